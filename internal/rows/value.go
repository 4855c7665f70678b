package rows

import (
	"reflect"
	"strconv"

	"github.com/gormid/gormid/types"
)

// A field may wrap its value in pointers, or in a struct like sql.NullInt64.
// The functions here read and write the plain value inside.

func isNullable(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(0).IsExported() &&
		t.Field(1).Name == "Valid" && t.Field(1).Type.Kind() == reflect.Bool
}

// IsInteger reports whether t is a signed or unsigned integer.
func IsInteger(t reflect.Type) bool { return reflect.Int <= t.Kind() && t.Kind() <= reflect.Uint64 }

// IsUUID reports whether t is an array of 16 bytes.
func IsUUID(t reflect.Type) bool {
	return t.Kind() == reflect.Array && t.ConvertibleTo(reflect.TypeFor[[16]byte]())
}

// IsBytes reports whether t is a slice of bytes.
func IsBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// UnwrapType returns the type of the value inside t.
func UnwrapType(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if isNullable(t) {
		return t.Field(0).Type
	}
	return t
}

// Unwrap returns the value inside v, or the invalid Value for nil and NULL.
func Unwrap(v reflect.Value) reflect.Value {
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

// IsZero reports whether v holds nothing: nil, NULL, an empty slice or a zero value.
func IsZero(v reflect.Value) bool {
	if v.Kind() == reflect.Int64 {
		return v.Int() == 0
	}
	v = Unwrap(v)
	return !v.IsValid() || v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0
}

// Settable returns the value inside v, for writing. It makes the wrappers
// anew, since rows may share a pointer to zero.
func Settable(v reflect.Value) reflect.Value {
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

// SetInteger writes a positive n to a 64-bit integer field or a string field.
func SetInteger(field reflect.Value, n int64) {
	switch v := Settable(field); {
	case v.CanInt():
		v.SetInt(n)
	case v.CanUint():
		v.SetUint(uint64(n))
	default:
		v.SetString(strconv.FormatInt(n, 10))
	}
}

// SetUUID writes u to a field that is an array, a slice of bytes or a string.
func SetUUID(field reflect.Value, u types.UUID) {
	switch v := Settable(field); v.Kind() {
	case reflect.Array:
		copy(v.Bytes(), u[:])
	case reflect.Slice:
		v.SetBytes(u.Bytes())
	default:
		v.SetString(u.String())
	}
}
