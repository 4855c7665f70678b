package model

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/types"
)

// The most that an int64 and a UUID take as text.
const (
	integerDigits = 19
	uuidLength    = 36
)

// sqlType is a column's type as the model declares it. Asking the database
// would cost a statement.
type sqlType struct {
	name  string
	class class
	size  int // in characters, bytes or digits; 0 for no limit
}

type class int

const (
	unknown  class = iota // such as a Postgres domain, which is trusted
	unsuited              // holds neither an int64 nor a UUID
	numeric
	text
	binary
	nativeUUID
)

var classes = func() map[string]class {
	byName := map[string]class{}
	for c, names := range map[class]string{
		numeric:    "bigint int8 bigserial serial8 decimal numeric",
		text:       "string char character nchar varchar nvarchar tinytext text mediumtext longtext citext",
		binary:     "bytes binary varbinary tinyblob blob mediumblob longblob bytea",
		nativeUUID: "uuid",
		unsuited: "bool boolean bit tinyint smallint mediumint int integer int2 int4 smallserial serial " +
			"float float4 float8 double real date time datetime timestamp timestamptz",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = c
		}
	}
	return byName
}()

var typePattern = regexp.MustCompile(`^\s*(\w*)( varying)?\s*(?:\(\s*(\d+)\s*(?:,\s*(\d+))?)?`)

func declaredType(field *schema.Field, family dialect.Family) sqlType {
	switch field.DataType {
	case schema.Int, schema.Uint:
		if field.Size <= 32 {
			return sqlType{name: fmt.Sprintf("a %d-bit integer", field.Size), class: unsuited}
		}
		return sqlType{name: "bigint", class: numeric}
	case schema.String, schema.Bytes:
		t := sqlType{name: string(field.DataType), class: classes[string(field.DataType)], size: max(0, field.Size)}
		if t.size > 0 {
			t.name += fmt.Sprintf(" of size %d", t.size)
		}
		return t
	}
	match := typePattern.FindStringSubmatch(strings.ToLower(string(field.DataType)))
	size, _ := strconv.Atoi(match[3])
	scale, _ := strconv.Atoi(match[4])
	t := sqlType{name: string(field.DataType), class: classes[match[1]], size: size - scale}
	switch word := match[1] + match[2]; {
	case word == "bigint", word == "integer" && family == dialect.SQLite, word == "serial" && family == dialect.MySQL:
		t.class, t.size = numeric, 0 // bigint(11) is only a display width
	case word == "char", word == "character", word == "binary":
		t.size = cmp.Or(t.size, 1)
	case t.class == numeric && word != "int8" && family == dialect.MySQL:
		t.size = cmp.Or(t.size, 10)
	}
	return t
}

// holds reports whether a value of class c and that size fits.
func (t sqlType) holds(c class, size int) bool {
	return t.class == unknown || t.class == c && (t.size == 0 || t.size >= size)
}

func holdsInteger(tag string, field *schema.Field, t sqlType) error {
	if goType := rows.UnwrapType(field.FieldType); goType.Kind() != reflect.String && (!rows.IsInteger(goType) || goType.Bits() < 64) {
		return fmt.Errorf("the %s tag needs a 64-bit integer or a string, not %v", tag, field.FieldType)
	}
	if !t.holds(numeric, integerDigits) && !t.holds(text, integerDigits) {
		return fmt.Errorf("the %s tag needs a column that holds %d digits, such as bigint, not %s", tag, integerDigits, t.name)
	}
	return nil
}

// holdsUUID goes by how the field's type is bound: as bytes or as text.
func holdsUUID(field *schema.Field, t sqlType, family dialect.Family) error {
	goType := rows.UnwrapType(field.FieldType)
	ours := goType == reflect.TypeFor[types.UUID]() || goType == reflect.TypeFor[types.SwappedUUID]()
	switch {
	case ours && field.TagSettings["TYPE"] == "":
	case ours && family == dialect.Postgres, goType.Kind() == reflect.String, !ours && bindsAsText(goType):
		if !t.holds(text, uuidLength) && t.class != nativeUUID {
			return fmt.Errorf("%v is bound as text and needs a uuid column or one of %d characters, not %s; "+
				"types.UUID with no type tag is stored in 16 bytes", field.FieldType, uuidLength, t.name)
		}
	case ours && family == dialect.SQLite && (t.class == nativeUUID || t.holds(text, uuidLength)): // any column keeps a blob
	case ours, rows.IsBytes(goType):
		padded := strings.HasPrefix(strings.ToLower(t.name), "binary") && t.size != 16
		if !t.holds(binary, 16) || padded {
			return fmt.Errorf("%v is bound as 16 bytes and needs a column such as binary(16), not %s; "+
				"for a text column use a string field", field.FieldType, t.name)
		}
	default:
		return fmt.Errorf("the uuidbin tag needs types.UUID, types.SwappedUUID, []byte, a string or uuid.UUID, not %v", field.FieldType)
	}
	return nil
}

// bindsAsText recognises github.com/google/uuid.UUID and its like, without importing them.
func bindsAsText(t reflect.Type) bool {
	valuer, ok := reflect.New(t).Interface().(driver.Valuer)
	if !ok || !rows.IsUUID(t) {
		return false
	}
	value, _ := valuer.Value()
	_, ok = value.(string)
	return ok
}
