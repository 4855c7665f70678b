package model

import (
	"slices"
	"strings"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/table"
)

// parseUniqueKeys returns the model's keys other than the primary one.
func (m *Model) parseUniqueKeys() ([]table.UniqueKey, error) {
	s, err := m.reparse() // ParseIndexes writes to the schema
	if err != nil {
		return nil, err
	}
	var keys []table.UniqueKey
	for _, name := range s.DBNames {
		if s.FieldsByDBName[name].Unique {
			keys = append(keys, table.KeyOn(name))
		}
	}
	for _, index := range s.ParseIndexes() {
		if strings.EqualFold(index.Class, "UNIQUE") {
			keys = append(keys, keyOfIndex(index))
		}
	}
	return slices.DeleteFunc(keys, table.KeyOn(s.PrimaryFieldDBNames...).SameColumns), nil
}

func keyOfIndex(index *schema.Index) (key table.UniqueKey) {
	for _, f := range index.Fields {
		key.Parts = append(key.Parts, table.KeyPart{Column: f.DBName, Expression: f.Expression, Collation: f.Collate})
	}
	key.Where = table.Predicate(index.Where)
	return key
}
