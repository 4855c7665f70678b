package gormid

import (
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"unicode/utf8"

	"github.com/gormid/gormid/types"
)

// A field may wrap its value in pointers, or in a struct like sql.NullInt64.
// The functions here read and write the plain value inside.

func isNullable(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(0).IsExported() &&
		t.Field(1).Name == "Valid" && t.Field(1).Type.Kind() == reflect.Bool
}

func isInteger(t reflect.Type) bool { return reflect.Int <= t.Kind() && t.Kind() <= reflect.Uint64 }
func isUUID(t reflect.Type) bool {
	return t.Kind() == reflect.Array && t.ConvertibleTo(reflect.TypeFor[[16]byte]())
}
func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

func plainType(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if isNullable(t) {
		return t.Field(0).Type
	}
	return t
}

// plain returns the invalid Value for nil and NULL.
func plain(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	if v.Kind() == reflect.Struct && isNullable(v.Type()) {
		if !v.Field(1).Bool() {
			return reflect.Value{}
		}
		return v.Field(0)
	}
	return v
}

func isZero(v reflect.Value) bool {
	if v.Kind() == reflect.Int64 {
		return v.Int() == 0
	}
	v = plain(v)
	return !v.IsValid() || v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0
}

// settable makes the wrappers anew, since rows may share a pointer to zero.
func settable(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if v.Kind() == reflect.Struct && isNullable(v.Type()) {
		v.Field(1).SetBool(true)
		return v.Field(0)
	}
	return v
}

// integerOf returns the bits of an integer, or of its decimal text in a map.
func integerOf(v reflect.Value) (int64, bool) {
	switch v = plain(v); {
	case v.CanInt():
		return v.Int(), true
	case v.CanUint():
		return int64(v.Uint()), true
	case v.Kind() == reflect.String:
		n, err := strconv.ParseInt(v.String(), 10, 64)
		return n, err == nil
	}
	return 0, !v.IsValid()
}

// setInteger needs a field that passed holdsInteger, and a positive n.
func setInteger(field reflect.Value, n int64) {
	switch v := settable(field); {
	case v.CanInt():
		v.SetInt(n)
	case v.CanUint():
		v.SetUint(uint64(n))
	default:
		v.SetString(strconv.FormatInt(n, 10))
	}
}

// setUUID needs a field that passed holdsUUID.
func setUUID(field reflect.Value, u types.UUID) {
	switch v := settable(field); v.Kind() {
	case reflect.Array:
		copy(v.Bytes(), u[:])
	case reflect.Slice:
		v.SetBytes(u.Bytes())
	default:
		v.SetString(u.String())
	}
}

// convert turns what a Func returned into a value of the field's type, exactly or not at all.
func (c *column) convert(result any) (reflect.Value, error) {
	src, field := plain(reflect.ValueOf(result)), reflect.New(c.field.FieldType).Elem()
	if isZero(src) {
		return field, errors.New("its generator returned a zero value")
	}
	misfit := func() error {
		return fmt.Errorf("its generator returned %T(%.40s), which does not fit a %v field in a column of %s",
			result, fmt.Sprint(src), field.Type(), c.sqlType.name)
	}
	dst := settable(field)
	scanner, scans := dst.Addr().Interface().(sql.Scanner)
	switch from, to := src.Type(), dst.Type(); {
	case isInteger(from) && isInteger(to):
		dst.Set(src.Convert(to))
		if !dst.Convert(from).Equal(src) || (src.CanInt() && src.Int() < 0) != (dst.CanInt() && dst.Int() < 0) {
			return field, misfit()
		}
	case src.CanInt() && to.Kind() == reflect.String:
		dst.SetString(strconv.FormatInt(src.Int(), 10))
	case src.CanUint() && to.Kind() == reflect.String:
		dst.SetString(strconv.FormatUint(src.Uint(), 10))
	case isUUID(from) && (isBytes(to) || to.Kind() == reflect.String):
		setUUID(dst, src.Convert(reflect.TypeFor[types.UUID]()).Interface().(types.UUID))
	case from.AssignableTo(to), from.Kind() == to.Kind() && from.ConvertibleTo(to):
		dst.Set(src.Convert(to))
	case !scans || scanner.Scan(src.Interface()) != nil || isZero(dst):
		return field, misfit()
	}
	if t := c.sqlType; dst.Kind() == reflect.String && t.class == text && !t.holds(text, utf8.RuneCountInString(dst.String())) {
		return field, misfit()
	}
	return field, nil
}
