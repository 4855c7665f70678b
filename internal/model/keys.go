package model

import (
	"slices"
	"strings"

	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"
)

// UniqueKey is a set of columns that at most one row matches.
type UniqueKey struct {
	Parts []KeyPart
	Where []clause.Expression // of a partial index
}

// KeyPart is one column of a UniqueKey.
type KeyPart struct {
	Column                string
	Expression, Collation string // as the index declares them, if it does
}

// KeyOn returns the key on whole columns.
func KeyOn(columns ...string) (key UniqueKey) {
	for _, column := range columns {
		key.Parts = append(key.Parts, KeyPart{Column: column})
	}
	return key
}

// Has reports whether the column is a part of k.
func (k UniqueKey) Has(column string) bool {
	return slices.ContainsFunc(k.Parts, func(p KeyPart) bool { return p.Column == column })
}

// SameColumns reports whether both keys are on one set of columns, in any order.
func (k UniqueKey) SameColumns(other UniqueKey) bool {
	return len(k.Parts) == len(other.Parts) && !slices.ContainsFunc(k.Parts, func(p KeyPart) bool { return !other.Has(p.Column) })
}

// parseUniqueKeys returns the model's keys other than the primary one.
func (m *Model) parseUniqueKeys() ([]UniqueKey, error) {
	s, err := m.reparse() // ParseIndexes writes to the schema
	if err != nil {
		return nil, err
	}
	var keys []UniqueKey
	for _, name := range s.DBNames {
		if s.FieldsByDBName[name].Unique {
			keys = append(keys, KeyOn(name))
		}
	}
	for _, index := range s.ParseIndexes() {
		if strings.EqualFold(index.Class, "UNIQUE") {
			keys = append(keys, keyOfIndex(index))
		}
	}
	return slices.DeleteFunc(keys, KeyOn(s.PrimaryFieldDBNames...).SameColumns), nil
}

func keyOfIndex(index *schema.Index) (key UniqueKey) {
	for _, f := range index.Fields {
		key.Parts = append(key.Parts, KeyPart{f.DBName, f.Expression, f.Collate})
	}
	if index.Where != "" {
		key.Where = []clause.Expression{clause.Expr{SQL: index.Where}}
	}
	return key
}
