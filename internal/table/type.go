package table

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/gormid/gormid/internal/server"
)

// Type is a column's type.
type Type struct {
	Name  string // in the words of the database or of a tag
	Class Class
	Size  int // in characters, bytes or digits; 0 for no limit

	padded   bool   // it fills shorter bytes up to Size
	highest  uint64 // the largest integer that it keeps exactly; 0 if it is no number, or has no limit
	unsigned bool
}

// Class is a group of types that keep an id in the same form.
type Class int

// Unknown is for a type such as a Postgres domain, which is trusted. Unsuited
// holds neither every int64 nor a UUID.
const (
	Unknown Class = iota
	Unsuited
	Numeric
	Text
	Binary
	NativeUUID
)

var classes = func() map[string]Class {
	byName := map[string]Class{}
	for c, names := range map[Class]string{
		Numeric:    "bigint int8 bigserial serial8 decimal numeric",
		Text:       "string char character nchar varchar nvarchar tinytext text mediumtext longtext citext",
		Binary:     "bytes binary varbinary tinyblob blob mediumblob longblob bytea",
		NativeUUID: "uuid",
		Unsuited: "bool boolean bit tinyint smallint mediumint int integer int2 int4 smallserial serial " +
			"float float4 float8 double real date time datetime timestamp timestamptz",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = c
		}
	}
	return byName
}()

var (
	integerBits  = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "integer": 32, "bigint": 64}
	mantissaBits = map[string]int{"float": 24, "real": 24, "double": 53}
)

var typePattern = regexp.MustCompile(`^\s*(\w*)( varying)?\s*(?:\(\s*(\d+)\s*(?:,\s*(\d+))?)?`)

// ParseType reads the name of a type.
func ParseType(name string, family server.Family) Type {
	lower := strings.ToLower(name)
	match := typePattern.FindStringSubmatch(lower)
	size, _ := strconv.Atoi(match[3])
	scale, _ := strconv.Atoi(match[4])
	t := Type{Name: name, Class: classes[match[1]], Size: size - scale, unsigned: strings.Contains(lower, "unsigned")}
	word := match[1] + match[2]
	switch {
	case word == "bigint", word == "integer" && family == server.SQLite, word == "serial" && family == server.MySQL:
		t.Class, t.Size = Numeric, 0 // bigint(11) is only a display width
	case word == "char", word == "character", word == "binary":
		t.Size, t.padded = cmp.Or(t.Size, 1), word == "binary"
	case t.Class == Numeric && word != "int8" && family == server.MySQL:
		t.Size = cmp.Or(t.Size, 10)
	}
	switch bits := integerBits[word]; {
	case bits > 0 && t.unsigned:
		t.highest = math.MaxUint64 >> (64 - bits)
	case bits > 0:
		t.highest = math.MaxInt64 >> (64 - bits)
	case mantissaBits[word] > 0:
		t.highest = 1 << mantissaBits[word]
	}
	return t
}

// storedType is ParseType for a live column. SQLite ignores every limit in the name
// of a type, but it does turn an integer into a float for some names.
func storedType(name string, family server.Family) Type {
	t := ParseType(name, family)
	if family != server.SQLite {
		return t
	}
	if isFloat.MatchString(name) {
		return Type{Name: name, Class: Unsuited, highest: 1 << mantissaBits["double"]}
	}
	return Type{Name: name}
}

var isFloat = regexp.MustCompile(`(?i)^\s*(real|float|double)`)

// Holds reports whether every value of class c and that size fits.
func (t Type) Holds(c Class, size int) bool {
	return t.Class == Unknown || t.Class == c && t.hasRoom(size)
}

func (t Type) hasRoom(size int) bool { return t.Size == 0 || t.Size >= size }

// IsNumber reports whether the type keeps integers or decimals.
func (t Type) IsNumber() bool { return t.Class == Numeric || t.highest > 0 }

// HoldsInteger reports whether the integer with that magnitude and sign is kept exactly.
func (t Type) HoldsInteger(magnitude uint64, negative bool) bool {
	switch {
	case negative && t.unsigned:
		return false
	case negative && t.highest > 0:
		return magnitude-1 <= t.highest
	case t.highest > 0:
		return magnitude <= t.highest
	case t.Class == Unsuited:
		return true // a date or a truth value, which was not meant for an id
	}
	var buffer [20]byte
	length := len(strconv.AppendUint(buffer[:0], magnitude, 10))
	if negative && t.Class != Numeric {
		length++
	}
	return t.Class == Unknown || t.hasRoom(length)
}

// HoldsBytes reports whether that many bytes are kept, and none is added.
func (t Type) HoldsBytes(n int) bool {
	return t.Holds(Binary, n) && (!t.padded || t.Size == n)
}
