package create

import (
	"reflect"
	"slices"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
)

// Several rows of a batch may each have a struct for one association, such as a tag. GORM saves
// only the first of those that have the same key, and then copies each struct's own key into a
// foreign key. So if the read-back gives the first one another key, its twins need that too.

// keysOfAssociations returns the key that each row is sent with, or nil if no row can have a twin.
func (s *statement) keysOfAssociations() (keys []string) {
	if !s.isAssociation || !s.parent.list.IsValid() || s.rows.Maps() != nil {
		return nil
	}
	for i := range s.rows.Len() {
		keys = append(keys, keyOf(s.rows.Struct(i), s.model.Schema))
	}
	return keys
}

// keyOf returns "" if a part of the key is zero. GORM saves every such struct.
func keyOf(row reflect.Value, s *schema.Schema) (key string) {
	for _, field := range s.PrimaryFields {
		part := rows.FieldOf(row, field)
		if rows.IsZero(part) {
			return ""
		}
		key += model.PlainText(part) + "\x00"
	}
	return key
}

// updateTwins copies the key and the tagged fields of each row whose key has changed to its twins.
func (s *statement) updateTwins() {
	if s.sentKeys == nil || s.rows.Len() != len(s.sentKeys) {
		return
	}
	changed := map[string]reflect.Value{} // by the key that it was sent with
	isSaved := map[uintptr]bool{}
	for i, sent := range s.sentKeys {
		row := s.rows.Struct(i)
		isSaved[row.UnsafeAddr()] = true
		if sent != "" && sent != keyOf(row, s.model.Schema) {
			changed[sent] = row
		}
	}
	if len(changed) == 0 {
		return
	}
	fields := slices.Clone(s.model.Schema.PrimaryFields)
	for _, c := range s.model.Columns {
		fields = append(fields, c.Field)
	}
	for _, twin := range s.parent.associated(s.model.Schema) {
		first, isTwin := changed[keyOf(twin, s.model.Schema)]
		if !isTwin || !twin.CanAddr() || isSaved[twin.UnsafeAddr()] {
			continue
		}
		for _, field := range fields {
			if from, to := rows.FieldOf(first, field), rows.FieldOf(twin, field); from.IsValid() && to.CanSet() {
				to.Set(from)
			}
		}
	}
}

// associated returns the structs of one model that the parent's rows refer to.
func (p parent) associated(s *schema.Schema) (structs []reflect.Value) {
	for _, relation := range p.relations {
		if relation.FieldSchema != s {
			continue
		}
		for _, row := range structsIn(p.list) {
			structs = append(structs, structsIn(rows.FieldOf(row, relation.Field))...)
		}
	}
	return structs
}

// structsIn takes a struct or a list of them, and passes over nil pointers.
func structsIn(v reflect.Value) (structs []reflect.Value) {
	for v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.Struct:
		return []reflect.Value{v}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			structs = append(structs, structsIn(v.Index(i))...)
		}
	}
	return structs
}
