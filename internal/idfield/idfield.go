// Package idfield makes GORM treat an id as it treats a small integer. Its rule is
// that a value which meets a column is bound in that column's form.
//
// None of this needs the plugin. GORM calls a type's QueryClauses method while it
// parses a model, before another goroutine can see it, and the id types call [Adapt]
// from there. The plugin only adds the models that have no field of an id type.
package idfield

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding"
	"fmt"
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"
)

// ID is a value of an id type. Its Value is the stored form, which its pointer
// scans. Its text is what clients see, which its pointer unmarshals.
type ID interface {
	driver.Valuer
	gorm.Valuer
	schema.QueryClausesInterface
	encoding.TextMarshaler
	fmt.Stringer
}

// Form is how an id type is stored.
type Form int

// None is the form of every other type, also of a struct that embeds an id.
const (
	None Form = iota
	Integer
	UUID
)

// FormOf returns the form of t, or of the type that t points to.
func FormOf(t reflect.Type) Form {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Int64 && t.Kind() != reflect.Array {
		return None
	}
	if _, ok := reflect.Zero(t).Interface().(ID); !ok {
		return None
	}
	if t.Kind() == reflect.Array {
		return UUID
	}
	return Integer
}

// Adapt changes a field of type T or *T, unless it has a serializer, and its model.
func Adapt[T ID](field *schema.Field) {
	if field == nil || field.Set == nil || field.Serializer != nil || field.IndirectFieldType != reflect.TypeFor[T]() {
		return
	}
	adaptSet[T](field)
	adaptValueOf[T](field)
	adaptColumn(field)
	keepNilStruct(field)
	if !IsAdapted(field.Schema) {
		adaptModel(field.Schema)
	}
}

func adaptModel(model *schema.Schema) {
	// These go first, because soft delete builds the SQL in its own modifier.
	model.CreateClauses = slices.Insert(model.CreateClauses, 0, clause.Interface(newInsertModifier(model)))
	for _, clauses := range []*[]clause.Interface{&model.QueryClauses, &model.UpdateClauses, &model.DeleteClauses} {
		*clauses = slices.Insert(*clauses, 0, clause.Interface(modifier{}))
	}
	for _, field := range model.Fields {
		if IsString(field) {
			acceptIDs(field)
		}
	}
}

// IsID reports whether Adapt changes the field.
func IsID(field *schema.Field) bool {
	return field.Serializer == nil && FormOf(field.FieldType) != None
}

// IsAdapted reports whether the model has a field of an id type.
func IsAdapted(model *schema.Schema) bool {
	return slices.Contains(model.QueryClauses, clause.Interface(modifier{}))
}

// adaptSet corrects GORM's setter for a Scanner. That setter ignores a nil
// pointer, so that a cleared key comes back with the next Save, and it leaves a
// pointer to zero behind when it cannot use a value.
func adaptSet[T ID](field *schema.Field) {
	set, valueOf := field.Set, field.ValueOf
	field.Set = func(ctx context.Context, row reflect.Value, value any) (err error) {
		if scanned, ok := value.(**T); ok && scanned != nil && *scanned != nil {
			return set(ctx, row, *scanned)
		}
		switch value.(type) {
		case T:
		case clause.Expr:
			return nil // Only the database knows the result.
		default:
			value, err = Parse(field, value)
			if err != nil {
				return err
			}
		}
		// Setting NULL would make the struct behind an embedded pointer.
		if value == nil && field.FieldType.Kind() != reflect.Pointer {
			if _, zero := valueOf(ctx, row); zero {
				return nil
			}
		}
		return set(ctx, row, value)
	}
}

// Parse returns value as the field's id type, or nil for NULL. Text may be the stored form or the public one.
func Parse(field *schema.Field, value any) (any, error) {
	id := reflect.New(field.IndirectFieldType)
	if v := reflect.ValueOf(value); v.Kind() == reflect.Array && v.CanConvert(field.IndirectFieldType) {
		return v.Convert(field.IndirectFieldType).Interface(), nil // database/sql does not know a bare [16]byte.
	}
	stored, err := driver.DefaultParameterConverter.ConvertValue(value)
	if err == nil && stored == nil {
		return nil, nil
	}
	if err == nil {
		err = id.Interface().(sql.Scanner).Scan(stored)
	}
	if text, ok := stored.(string); ok && err != nil {
		err = id.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name(field), err)
	}
	return id.Elem().Interface(), nil
}

// acceptIDs makes a string field take an id or any other integer as its digits, not as one character.
func acceptIDs(field *schema.Field) {
	set := field.Set
	field.Set = func(ctx context.Context, row reflect.Value, value any) error {
		if _, ok := value.(ID); ok {
			value = asText(value)
		} else if v := reflect.ValueOf(value); v.CanInt() || v.CanUint() {
			value = asDigits(value)
		}
		return set(ctx, row, value)
	}
}

func name(field *schema.Field) string { return field.Schema.Name + "." + field.Name }
