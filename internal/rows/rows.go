// Package rows reads and writes the value given to a Create, whether it is a
// struct, a map or a list of either. It owns the plugin's reflection.
package rows

import (
	"fmt"
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/idfield"
)

// Rows is the value given to Create: a struct or a map, or a list of either.
type Rows struct {
	stmt    *gorm.Statement
	len     int
	structs reflect.Value // a struct, or a slice or array of structs or of pointers to them
	maps    []map[string]any
}

// Load points r at the statement's value. It refuses whatever could not be
// filled, or would make GORM panic.
func (r *Rows) Load(stmt *gorm.Statement) error {
	if err := r.Read(stmt, stmt.ReflectValue); err != nil {
		return err
	}
	if r.maps == nil && r.len > 0 && !r.Struct(0).CanAddr() {
		return r.errorf(gorm.ErrInvalidValue, "cannot fill a copy; pass a pointer to the %v", r.structs.Kind())
	}
	return nil
}

// Read is Load for rows that will not be changed. They are the statement's maps, or else the given structs.
func (r *Rows) Read(stmt *gorm.Statement, structs reflect.Value) error {
	*r = Rows{stmt: stmt}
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
		r.structs = structs
		return r.countStructs()
	}
	r.len = len(r.maps)
	if i := slices.IndexFunc(r.maps, func(m map[string]any) bool { return m == nil }); i >= 0 {
		return r.errorf(gorm.ErrInvalidData, "map %d is nil", i)
	}
	return nil
}

func (r *Rows) countStructs() error {
	if !r.structs.IsValid() {
		return r.errorf(gorm.ErrInvalidValue, "the value is nil")
	}
	t, model := r.structs.Type(), r.stmt.Schema.ModelType
	r.len = 1
	if t == model {
		return nil
	}
	if r.IsList() {
		t, r.len = t.Elem(), r.structs.Len()
	}
	pointers := t.Kind() == reflect.Pointer
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	// GORM would reach into another struct by the model's field positions.
	if t != model && (t.Kind() != reflect.Struct || !t.ConvertibleTo(model)) {
		return r.errorf(gorm.ErrInvalidData, "cannot fill %v; "+
			"pass the model itself or a map[string]any", r.structs.Type())
	}
	for i := 0; pointers && i < r.len; i++ {
		if !r.Struct(i).IsValid() {
			return r.errorf(gorm.ErrInvalidData, "element %d is nil", i)
		}
	}
	return nil
}

func (r *Rows) errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("gormid: %s: %s: %w", r.stmt.Schema.Name, fmt.Sprintf(format, args...), kind)
}

// Len returns the number of rows.
func (r *Rows) Len() int { return r.len }

// Maps returns the rows if they are maps, and nil if they are structs.
func (r *Rows) Maps() []map[string]any { return r.maps }

// Structs returns the struct or the list of structs, and the invalid Value for maps.
func (r *Rows) Structs() reflect.Value { return r.structs }

// IsList reports whether the rows are a slice or an array of structs.
func (r *Rows) IsList() bool {
	return r.structs.Kind() == reflect.Slice || r.structs.Kind() == reflect.Array
}

// Struct returns struct i.
func (r *Rows) Struct(i int) reflect.Value {
	v := r.structs
	if v.Kind() != reflect.Struct {
		v = v.Index(i)
	}
	for v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	return v
}

// All returns the index of each row.
func (r *Rows) All() []int {
	indexes := make([]int, r.len)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// Distinct returns the indexes of the rows, but for repeats of a struct that the list points to many times.
func (r *Rows) Distinct() (indexes []int) {
	pointers := r.IsList() && r.structs.Type().Elem().Kind() == reflect.Pointer
	seen := map[uintptr]bool{}
	for i := range r.len {
		if pointers {
			address := r.Struct(i).UnsafeAddr()
			if seen[address] {
				continue
			}
			seen[address] = true
		}
		indexes = append(indexes, i)
	}
	return indexes
}

// Get returns a field of row i, or the invalid Value if the row lacks it.
func (r *Rows) Get(i int, field *schema.Field) reflect.Value {
	if r.maps == nil {
		return FieldOf(r.Struct(i), field)
	}
	value := r.maps[i][r.Key(i, field)]
	// Text is stored as the id that it spells. Bad text fails when it is bound.
	if idfield.FormOf(field.FieldType) != idfield.None && Unwrap(reflect.ValueOf(value)).Kind() == reflect.String {
		if id, err := idfield.Parse(field, value); err == nil {
			value = id
		}
	}
	return reflect.ValueOf(value)
}

// FieldOf returns a field of a struct, or the invalid Value if it lies behind a nil pointer.
func FieldOf(v reflect.Value, field *schema.Field) reflect.Value {
	for _, index := range field.StructField.Index {
		if index >= 0 {
			v = v.Field(index)
			continue
		}
		v = v.Field(-index - 1).Elem() // how GORM marks an embedded pointer
		if !v.IsValid() {
			break
		}
	}
	return v
}

// With returns a copy of a struct, in which write has set a field that it gets as zero. The original stays as it is.
func With(row reflect.Value, field *schema.Field, write func(reflect.Value)) reflect.Value {
	copyOf := func(t reflect.Type, original reflect.Value) reflect.Value {
		pointer := reflect.New(t)
		if original.IsValid() {
			pointer.Elem().Set(original)
		}
		return pointer
	}
	copied := copyOf(row.Type(), row).Elem()
	v := copied
	for _, index := range field.StructField.Index {
		v = v.Field(max(index, -index-1))
		if index < 0 {
			v.Set(copyOf(v.Type().Elem(), v.Elem()))
			v = v.Elem()
		}
	}
	v.SetZero()
	write(v)
	return copied
}

// IsAbsent reports whether a field of row i is [Absent].
func (r *Rows) IsAbsent(i int, field *schema.Field) bool {
	return r.maps == nil && len(field.StructField.Index) > 1 && Absent(r.Struct(i), field)
}

// Absent reports whether a field lies in an optional part of a struct that is not there: behind a nil
// pointer that is embedded under a name of its own. The model's only key is never optional.
func Absent(v reflect.Value, field *schema.Field) bool {
	if field.PrimaryKey && len(field.Schema.PrimaryFields) == 1 {
		return false
	}
	t := v.Type()
	for _, index := range field.StructField.Index {
		position := max(index, -index-1) // GORM marks an embedded pointer with a negative index
		declared := t.Field(position)
		t = declared.Type
		if v.IsValid() {
			v = v.Field(position)
		}
		if index >= 0 {
			continue
		}
		t = t.Elem()
		if v.IsValid() {
			v = v.Elem()
		}
		if !v.IsValid() && !declared.Anonymous {
			return true
		}
	}
	return false
}

// Clear makes a field of row i zero. A map loses the entry, since an update would write a zero in it.
func (r *Rows) Clear(i int, field *schema.Field) {
	if r.maps != nil {
		delete(r.maps[i], r.Key(i, field))
	} else if cell := r.Get(i, field); cell.IsValid() {
		cell.SetZero()
	}
}

// Set calls write to change a field of row i. Unlike field.Set, it allocates nothing for a struct.
func (r *Rows) Set(i int, field *schema.Field, write func(reflect.Value)) {
	if r.maps == nil {
		write(field.ReflectValueOf(r.stmt.Context, r.Struct(i)))
		return
	}
	v := reflect.New(field.FieldType).Elem()
	write(v)
	r.maps[i][r.Key(i, field)] = v.Interface()
}

// Key returns the name that map i has for a field, or else the column's.
func (r *Rows) Key(i int, field *schema.Field) string {
	if _, ok := r.maps[i][field.DBName]; !ok {
		for key := range r.maps[i] {
			if field.Schema.LookUpField(key) == field {
				return key
			}
		}
	}
	return field.DBName
}
