//go:build !race

package compare_test

import (
	"database/sql/driver"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/gormid/gormid/opaque"
	"github.com/gormid/gormid/types"
)

// keyTypes has one line for each type of key.
var keyTypes = []keyType{
	idType("types.ID", "snowflake", integer[types.ID]),
	idType("types.UUID", "uuidbin", uuid[types.UUID]),
	idType("types.SwappedUUID", "uuidbin", uuid[types.SwappedUUID]),
	idType("opaque.ID", "snowflake", integer[opaque.ID[orders]]),
	idType("types.IDOf", "snowflake", integer[types.IDOf[prefixed]]),
	idType("types.UUIDOf", "uuidbin", uuid[types.UUIDOf[prefixed]]),
	plainType("int64", "snowflake", integer[int64]),
	plainType("string", "snowflake", func(seed uint64, n int) string { return strconv.FormatInt(integer[int64](seed, n), 10) }),
	plainType("uint", "", integer[uint]),
}

// keyType builds worlds for one type of key.
type keyType struct {
	name     string
	tag      string // "" for a key that Config.Tag gives a snowflake
	isIDType bool
	goType   reflect.Type
	nth      keyMaker[any]
	build    func(*testing.T, choices, uint64) side
	accounts map[string]accountModels // by the choice "unique key"
}

func (k keyType) isUUID() bool    { return k.goType.Kind() == reflect.Array }
func (k keyType) isInteger() bool { return !k.isUUID() && k.goType.Kind() != reflect.String }

// keyMaker returns the nth key of a world. Keys rise with n.
type keyMaker[K any] func(seed uint64, n int) K

func plainType[K comparable](name, tag string, key keyMaker[K]) keyType {
	k := keyType{name: name, tag: tag, goType: reflect.TypeFor[K](), accounts: accountModelsOf[K]()}
	k.nth = func(seed uint64, n int) any { return key(seed, n) }
	k.build = func(t *testing.T, c choices, seed uint64) side {
		switch c["foreign key"] {
		case "pointer":
			return newWorld(t, c, seed, k, key, addGenerics[K, *K])
		case "value":
			return newWorld[K, K](t, c, seed, k, key, nil)
		case "string":
			return newWorld(t, c, seed, k, key, addGenerics[K, string])
		}
		return newWorld[K, *string](t, c, seed, k, key, nil)
	}
	return k
}

func idType[K comparable](name, tag string, key keyMaker[K]) keyType {
	k := plainType(name, tag, key)
	k.isIDType = true
	return k
}

// newControl has small integers for keys and foreign keys, and no plugin.
func newControl(t *testing.T, c choices) side {
	c = c.with("plugin", "off")
	key := func(_ uint64, n int) int64 { return 1_000_001 + int64(n) }
	if c["foreign key"] == "pointer" || c["foreign key"] == "*string" {
		return newWorld(t, c, 0, keyType{}, key, addGenerics[int64, *int64])
	}
	return newWorld(t, c, 0, keyType{}, key, addGenerics[int64, int64])
}

func keyNames() (names []string) {
	for _, k := range keyTypes {
		names = append(names, k.name)
	}
	return names
}

func keyNamed(name string) keyType { return keyTypes[slices.Index(keyNames(), name)] }

// integer makes neighbours that are one number as a float64.
func integer[K ~int64 | ~uint](seed uint64, n int) K {
	return K(1<<62+rand.New(rand.NewPCG(seed, 0)).Int64N(1<<40)<<12) + K(n)
}

// uuid makes keys that rise whether they are swapped or not. They hold zero bytes,
// quotes, placeholders, and bytes that MySQL reads as small numbers.
func uuid[K ~[16]byte](seed uint64, n int) K {
	awkward := [][16]byte{
		{0, 1, 15: 1},
		{0x01, 0xa2, 0xac, 0xd1, 0x0b, 0x95, 0x74, 0x9c, 0x81, 0, 0x5e, 0x7f, 0x3a, 0x9b, 0x6c, 0x2d},
		{'\'', '\\', '?', 0xff, '"', '@', 0x75, '?', 0x80, '$', '1'},
		{'1', '2', '3', '4', '5', '6', 0x76, '8', '9', '0', '1', '2', '3', '4', ' ', ' '},
	}
	if n < len(awkward) {
		return awkward[n]
	}
	u := [16]byte{0xfe, byte(n >> 8), byte(n), 0, 0, 0, 0x7f, 0, 0xbf}
	for i, r := 9, rand.New(rand.NewPCG(seed, uint64(n))); i < len(u); i++ {
		u[i] = byte(r.Uint32())
	}
	return u
}

// textOf returns the digits or the canonical text of a key.
func textOf(key any) string {
	if valuer, ok := key.(driver.Valuer); ok {
		key, _ = valuer.Value()
	}
	return fmt.Sprint(key)
}

var orderCodec, _ = opaque.New("order", []byte("a key that only these tests use!"))

type orders struct{}

func (orders) Codec() *opaque.Codec { return orderCodec }

type prefixed struct{}

func (prefixed) IDPrefix() string { return "key" }
