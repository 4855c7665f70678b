package gormid

import (
	"fmt"
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"
)

// rows is the value given to Create: a struct or a map, or a list of either.
type rows struct {
	stmt    *gorm.Statement
	len     int
	structs reflect.Value // a struct, or a slice or array of structs or of pointers to them
	maps    []map[string]any
}

// load refuses whatever could not be filled, or would make GORM panic.
func (r *rows) load(stmt *gorm.Statement) error {
	r.stmt = stmt
	switch dest := stmt.Dest.(type) {
	case map[string]any:
		r.maps = []map[string]any{dest}
	case *map[string]any:
		r.maps = []map[string]any{*dest}
	case []map[string]any:
		r.maps = dest
	case *[]map[string]any:
		r.maps = *dest
	default:
		r.structs = stmt.ReflectValue
		return r.countStructs()
	}
	r.len = len(r.maps)
	if i := slices.IndexFunc(r.maps, func(m map[string]any) bool { return m == nil }); i >= 0 {
		return r.errorf(gorm.ErrInvalidData, "map %d is nil", i)
	}
	return nil
}

func (r *rows) countStructs() error {
	t, model := r.structs.Type(), r.stmt.Schema.ModelType
	r.len = 1
	if r.isList() {
		t, r.len = t.Elem(), r.structs.Len()
	}
	pointers := t.Kind() == reflect.Pointer
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	// GORM would reach into another struct by the model's field positions.
	if t != model && (t.Kind() != reflect.Struct || !t.ConvertibleTo(model)) {
		return r.errorf(gorm.ErrInvalidData, "cannot fill %v; pass the model itself or a map[string]any", r.structs.Type())
	}
	for i := 0; pointers && i < r.len; i++ {
		if !r.at(i).IsValid() {
			return r.errorf(gorm.ErrInvalidData, "element %d is nil", i)
		}
	}
	if r.len > 0 && !r.at(0).CanAddr() {
		return r.errorf(gorm.ErrInvalidValue, "cannot fill a copy; pass a pointer to the %v", r.structs.Kind())
	}
	return nil
}

func (r *rows) errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("gormid: %s: %s: %w", r.stmt.Schema.Name, fmt.Sprintf(format, args...), kind)
}

func (r *rows) isList() bool {
	return r.structs.Kind() == reflect.Slice || r.structs.Kind() == reflect.Array
}

// at returns struct i.
func (r *rows) at(i int) reflect.Value {
	v := r.structs
	if v.Kind() != reflect.Struct {
		v = v.Index(i)
	}
	for v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	return v
}

// get returns the invalid Value for a field that row i lacks.
func (r *rows) get(i int, field *schema.Field) reflect.Value {
	if r.maps != nil {
		return reflect.ValueOf(r.maps[i][r.key(i, field)])
	}
	v := r.at(i)
	for _, index := range field.StructField.Index {
		if index >= 0 {
			v = v.Field(index)
		} else if v = v.Field(-index - 1).Elem(); !v.IsValid() { // how GORM marks an embedded pointer
			break
		}
	}
	return v
}

// set has write change a field of row i. Unlike field.Set, it allocates nothing for a struct.
func (r *rows) set(i int, field *schema.Field, write func(reflect.Value)) {
	if r.maps == nil {
		write(field.ReflectValueOf(r.stmt.Context, r.at(i)))
		return
	}
	v := reflect.New(field.FieldType).Elem()
	write(v)
	r.maps[i][r.key(i, field)] = v.Interface()
}

// key returns the name that map i has for a field, or else the column's.
func (r *rows) key(i int, field *schema.Field) string {
	if _, ok := r.maps[i][field.DBName]; !ok {
		for key := range r.maps[i] {
			if field.Schema.LookUpField(key) == field {
				return key
			}
		}
	}
	return field.DBName
}
