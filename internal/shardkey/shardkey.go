// Package shardkey owns the rule that turns a key into a shard. It is the rule of
// gorm.io/sharding. Stored ids hold its results, so it can never change.
//
// An integer is its own number, and so is a string that is a decimal int64. Any
// other string is its CRC-32 (IEEE), and a UUID is the CRC-32 of its canonical
// text. The shard is that number modulo the count, and is never negative.
package shardkey

import (
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"strconv"

	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/types"
)

// ErrEmpty means that there is no key: it is nil, NULL, "" or the zero UUID.
var ErrEmpty = errors.New("the key is nil or empty")

// Accepts reports whether a field of type t can be a key.
func Accepts(t reflect.Type) bool {
	t = rows.UnwrapType(t)
	return rows.IsInteger(t) || t.Kind() == reflect.String || rows.IsUUID(t) || rows.IsBytes(t)
}

// Of returns which of n shards a key is on. n must be positive.
func Of(key reflect.Value, n int64) (int64, error) {
	switch v := rows.Unwrap(key); {
	case v.CanInt():
		return modulo(v.Int(), n), nil
	case v.CanUint():
		return int64(v.Uint() % uint64(n)), nil
	case rows.IsZero(v):
		return 0, ErrEmpty
	case v.Kind() == reflect.String:
		return ofText(v.String(), n), nil
	case rows.IsUUID(v.Type()):
		return ofText(v.Convert(reflect.TypeFor[types.UUID]()).Interface().(types.UUID).String(), n), nil
	case rows.IsBytes(v.Type()) && v.Len() == len(types.UUID{}):
		// The bytes that a SwappedUUID is bound as know their canonical text.
		if text, ok := v.Interface().(fmt.Stringer); ok {
			if u, err := types.ParseUUID(text.String()); err == nil {
				return Of(reflect.ValueOf(u), n)
			}
		}
		return Of(reflect.ValueOf(types.UUID(v.Bytes())), n)
	}
	return 0, fmt.Errorf("a key must be an integer, a string or a UUID, not %v", key.Type())
}

func ofText(text string, n int64) int64 {
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		number = int64(crc32.ChecksumIEEE([]byte(text)))
	}
	return modulo(number, n)
}

func modulo(number, n int64) int64 {
	number %= n
	if number < 0 {
		return number + n
	}
	return number
}
