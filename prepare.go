package gormid

import (
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm/schema"
)

// prepare adjusts the statement so that GORM stores what was generated and
// leaves it in place. Every change is undone after the INSERT.
func (cr *create) prepare() error {
	stmt, selection := cr.db.Statement, cr.selection()
	selects := stmt.Selects
	var inserted []int
	for k, c := range cr.model.columns {
		if selection.passesOver(c) {
			stmt.Selects = append(slices.Clip(stmt.Selects), c.field.DBName)
		}
		if !selection.omits(c) {
			inserted = append(inserted, k)
		}
	}
	conflict, upsert := conflictOf(stmt), isUpsert(stmt)
	if !upsert && cr.rows.maps == nil && len(selects) == len(stmt.Selects) {
		return nil
	}
	cr.undo = append(cr.undo, func() { stmt.Selects = selects })

	if upsert {
		cr.planUpsert(conflict, inserted, selection)
	} else if cr.rows.maps == nil {
		return nil
	}
	if stmt.ReflectValue.Kind() == reflect.Slice && cr.rows.maps != nil {
		cr.shieldMaps()
	}
	return cr.swapSchema(inserted, conflict.UpdateAll)
}

// swapSchema has GORM build this INSERT as if the tagged columns had no database
// default and could not be updated. GORM takes a plain int64 key for
// auto-increment, and would overwrite it from LAST_INSERT_ID or, by position,
// from RETURNING. And UpdateAll would store new ids over old ones.
func (cr *create) swapSchema(inserted []int, updateAll bool) error {
	var names []string
	needed := false
	for _, k := range inserted {
		field := cr.model.columns[k].field
		names = append(names, field.DBName)
		needed = needed || field.HasDefaultValue || updateAll && !field.PrimaryKey
	}
	if !needed {
		return nil
	}
	variant, err := cr.model.insertSchema(names)
	if err != nil {
		return err
	}
	stmt := cr.db.Statement
	stmt.Schema = variant
	cr.undo = append(cr.undo, func() { stmt.Schema = cr.model.schema })
	return nil
}

func (m *model) insertSchema(columns []string) (*schema.Schema, error) {
	key := strings.Join(columns, "\x00")
	if s, ok := m.variants.Load(key); ok {
		return s.(*schema.Schema), nil
	}
	s, err := m.reparse()
	if err != nil {
		return nil, err
	}
	for _, name := range columns {
		field := s.FieldsByDBName[name]
		field.HasDefaultValue, field.Updatable = false, false
	}
	s.FieldsWithDefaultDBValue = slices.DeleteFunc(s.FieldsWithDefaultDBValue, func(f *schema.Field) bool { return !f.HasDefaultValue })
	m.variants.Store(key, s)
	return s, nil
}

// shieldMaps keeps GORM from appending what RETURNING gives to the caller's list
// of maps, or failing to. The values go into the maps that they belong to.
func (cr *create) shieldMaps() {
	stmt, dest := cr.db.Statement, cr.db.Statement.Dest
	list := slices.Clip(cr.rows.maps)
	stmt.Dest = &list
	cr.undo = append(cr.undo, func() {
		stmt.Dest = dest
		if len(list) != 2*cr.rows.len {
			return // positions mean nothing once a row was skipped
		}
		for i, returned := range list[cr.rows.len:] {
			for name, value := range returned {
				if field := cr.model.schema.LookUpField(name); field != nil && isZero(cr.rows.get(i, field)) {
					cr.rows.maps[i][cr.rows.key(i, field)] = value
				}
			}
		}
	})
}
