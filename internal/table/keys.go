package table

import (
	"slices"
	"strings"

	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/server"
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
	return len(k.Parts) == len(other.Parts) &&
		!slices.ContainsFunc(k.Parts, func(p KeyPart) bool { return !other.Has(p.Column) })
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
	return k.Where == nil && !k.NullsEqual &&
		!slices.ContainsFunc(k.Parts, func(p KeyPart) bool { return p != KeyPart{Column: p.Column} })
}

// Predicate returns the Where of an index with that condition, which may be empty.
func Predicate(sql string) []clause.Expression {
	if sql == "" {
		return nil
	}
	return []clause.Expression{clause.Expr{SQL: sql}}
}

// UniqueKeys returns the unique indexes, the primary one among them, that can be searched
// with values for the given columns. MySQL's are in the order that it checks them.
func (d *Description) UniqueKeys(columns []string) (keys []UniqueKey) {
	for _, index := range d.indexes {
		key := UniqueKey{Name: index.Name, Where: Predicate(index.Predicate), NullsEqual: index.NullsEqual}
		for _, part := range index.Parts {
			key.Parts = append(key.Parts, keyPart(part, columns))
		}
		if !key.Has("") {
			keys = append(keys, key)
		}
	}
	return keys
}

// keyPart has no Column unless the part depends on exactly one of columns.
func keyPart(part server.IndexPart, columns []string) KeyPart {
	var used []string
	for _, column := range columns {
		if strings.EqualFold(part.Column, column) || part.Expression != "" && mentions(part.Expression, column) {
			used = append(used, column)
		}
	}
	if len(used) != 1 {
		return KeyPart{}
	}
	return KeyPart{Column: used[0], Expression: part.Expression, Collation: part.Collation, Prefix: part.Prefix}
}
