package model

import (
	"slices"
	"strings"

	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"
)

// UniqueKey is a set of columns that at most one row matches.
type UniqueKey struct {
	Name       string // as the database knows it; empty for a key that the model declares
	Parts      []KeyPart
	Where      []clause.Expression // of a partial index
	NullsEqual bool                // as with NULLS NOT DISTINCT
}

// KeyPart is one column of a UniqueKey.
type KeyPart struct {
	Column                string
	Expression, Collation string // as the index declares them, if it does
	Prefix                int    // how many leading characters a MySQL index covers; 0 for all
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

// Columns returns the column of each part.
func (k UniqueKey) Columns() []string {
	columns := make([]string, len(k.Parts))
	for i, part := range k.Parts {
		columns[i] = part.Column
	}
	return columns
}

// IsPlain reports whether k covers every row, and compares its columns as = does.
func (k UniqueKey) IsPlain() bool {
	return k.Where == nil && !k.NullsEqual && !slices.ContainsFunc(k.Parts, func(p KeyPart) bool { return p != KeyPart{Column: p.Column} })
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
		key.Parts = append(key.Parts, KeyPart{Column: f.DBName, Expression: f.Expression, Collation: f.Collate})
	}
	key.Where = Predicate(index.Where)
	return key
}

// Predicate returns the Where of an index with that condition, which may be empty.
func Predicate(sql string) []clause.Expression {
	if sql == "" {
		return nil
	}
	return []clause.Expression{clause.Expr{SQL: sql}}
}
