// Package idfield makes GORM treat a model's field of an id type as it treats an
// integer. It owns the field's getter and setter, the conversion of UUIDs that
// arrive as text, and what a model says about its UUID columns.
//
// None of this needs the plugin. GORM calls a type's QueryClauses method while
// it parses a model, before another goroutine can see the field, and the id
// types call [Adapt] from there.
package idfield

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"reflect"

	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"
)

// id is a pointer to one of the id types.
type id[T any] interface {
	*T
	sql.Scanner
}

// Adapt changes a field of type T or *T. It leaves alone a field with a
// serializer, and a field whose type only embeds T.
func Adapt[T any, P id[T]](field *schema.Field) {
	if field == nil || field.Set == nil || field.Serializer != nil || field.IndirectFieldType != reflect.TypeFor[T]() {
		return
	}
	adaptSet[T, P](field)
	if field.FieldType.Kind() == reflect.Pointer {
		adaptValueOf[T](field)
	}
	adaptStringForeignKeys(field)
	if field.IndirectFieldType.Kind() == reflect.Array {
		markNativeColumn(field)
		convertText(field)
		refuseStringJoins(field)
	}
}

// adaptSet corrects GORM's setter for a Scanner. That setter ignores a nil
// pointer, so that a cleared key comes back with the next Save, and it leaves a
// pointer to zero behind when it cannot use a value.
func adaptSet[T any, P id[T]](field *schema.Field) {
	set := field.Set
	field.Set = func(ctx context.Context, row reflect.Value, value any) error {
		if scanned, ok := value.(**T); ok && scanned != nil {
			value = *scanned
		}
		switch v := value.(type) {
		case T:
			return set(ctx, row, value)
		case *T:
			if v == nil {
				return set(ctx, row, nil)
			}
			return set(ctx, row, value)
		case clause.Expr:
			return nil // Only the database knows the result.
		}

		value, err := driver.DefaultParameterConverter.ConvertValue(underlying[T](value))
		if err == nil && value == nil {
			return set(ctx, row, nil)
		}
		var parsed T
		if err == nil {
			err = P(&parsed).Scan(value)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name(field), err)
		}
		return set(ctx, row, parsed)
	}
}

// underlying turns a bare [16]byte, which database/sql does not know, into T.
func underlying[T any](value any) any {
	if v, t := reflect.ValueOf(value), reflect.TypeFor[T](); v.Kind() == reflect.Array && v.CanConvert(t) {
		return v.Convert(t).Interface()
	}
	return value
}

// adaptValueOf returns a plain nil for a nil pointer. GORM calls the Value
// method of whatever it gets, which panics on a nil *T.
func adaptValueOf[T any](field *schema.Field) {
	valueOf := field.ValueOf
	field.ValueOf = func(ctx context.Context, row reflect.Value) (any, bool) {
		value, zero := valueOf(ctx, row)
		if pointer, ok := value.(*T); ok && pointer == nil {
			return nil, true
		}
		return value, zero
	}
}

func name(field *schema.Field) string { return field.Schema.Name + "." + field.Name }
