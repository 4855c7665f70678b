package gormid

import (
	"slices"
	"strings"

	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"
)

// uniqueKey is a set of columns that at most one row matches.
type uniqueKey struct {
	parts []keyPart
	where []clause.Expression // of a partial index
}

type keyPart struct {
	column                string
	expression, collation string // as the index declares them, if it does
}

func keyOn(columns ...string) (key uniqueKey) {
	for _, column := range columns {
		key.parts = append(key.parts, keyPart{column: column})
	}
	return key
}

func (k uniqueKey) has(column string) bool {
	return slices.ContainsFunc(k.parts, func(p keyPart) bool { return p.column == column })
}

func (k uniqueKey) sameColumns(other uniqueKey) bool {
	return len(k.parts) == len(other.parts) && !slices.ContainsFunc(k.parts, func(p keyPart) bool { return !other.has(p.column) })
}

// parseUniqueKeys returns the model's keys other than the primary one.
func (m *model) parseUniqueKeys() ([]uniqueKey, error) {
	s, err := m.reparse() // ParseIndexes writes to the schema
	if err != nil {
		return nil, err
	}
	var keys []uniqueKey
	for _, name := range s.DBNames {
		if s.FieldsByDBName[name].Unique {
			keys = append(keys, keyOn(name))
		}
	}
	for _, index := range s.ParseIndexes() {
		if strings.EqualFold(index.Class, "UNIQUE") {
			keys = append(keys, keyOfIndex(index))
		}
	}
	return slices.DeleteFunc(keys, keyOn(s.PrimaryFieldDBNames...).sameColumns), nil
}

func keyOfIndex(index *schema.Index) (key uniqueKey) {
	for _, f := range index.Fields {
		key.parts = append(key.parts, keyPart{f.DBName, f.Expression, f.Collate})
	}
	if index.Where != "" {
		key.where = []clause.Expression{clause.Expr{SQL: index.Where}}
	}
	return key
}

// otherKeys returns the keys besides the primary one that the upsert may hit,
// likeliest first. If sole, the database was told to handle no other conflict.
func (m *model) otherKeys(conflict clause.OnConflict, mysql bool) (keys []uniqueKey, sole bool, err error) {
	declared, err := m.uniqueKeys()
	if err != nil {
		return nil, false, err
	}
	keys = slices.Clone(declared)
	primary := keyOn(m.schema.PrimaryFieldDBNames...)
	target := uniqueKey{where: conflict.TargetWhere.Exprs}
	for _, column := range conflict.Columns {
		if column.Raw && m.schema.FieldsByDBName[column.Name] == nil {
			return keys, false, nil // an expression, which only a declared index can match
		}
		target.parts = append(target.parts, keyPart{column: column.Name})
	}
	if conflict.UpdateAll && len(target.parts) == 0 {
		target = primary // GORM's default
	}
	if i := slices.IndexFunc(keys, target.sameColumns); i >= 0 {
		target.parts = keys[i].parts
		keys = slices.Insert(slices.Delete(keys, i, i+1), 0, target)
	} else if len(target.parts) > 0 && !target.sameColumns(primary) {
		keys = append(keys, target)
	}

	switch {
	case mysql: // it takes no target, and has no partial indexes
		for i := range keys {
			keys[i].where = nil
		}
		return keys, false, nil
	case len(target.parts) == 0 || conflict.OnConstraint != "":
		return keys, false, nil
	case target.sameColumns(primary):
		return nil, true, nil
	}
	return []uniqueKey{target}, true, nil
}
