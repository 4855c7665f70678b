package idfield

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/server"
)

// A sql.Null hides its id's methods from GORM. So it gets no column type from us, and the driver gets a
// UUID's text, also in raw SQL and without the plugin. Sending bytes from only some statements would mix
// two forms in one column. Such a field is therefore refused where its column should hold bytes.

// idInNull returns T for a field of type sql.Null[T] where T is an id type, and otherwise nil.
func idInNull(field *schema.Field) reflect.Type {
	t := field.IndirectFieldType
	if t.Kind() != reflect.Struct || t.NumField() != 2 || t.PkgPath() != "database/sql" || field.Serializer != nil {
		return nil
	}
	if id := t.Field(0).Type; id.Kind() != reflect.Pointer && FormOf(id) != None {
		return id
	}
	return nil
}

func isNullUUID(field *schema.Field) bool {
	id := idInNull(field)
	return id != nil && FormOf(id) == UUID
}

// isNullText is true of a sql.Null of a UUID whose model says that it is kept as text. It reads
// the type tag, because GORM gives a foreign key the DataType of its key.
func isNullText(field *schema.Field) bool {
	if !isNullUUID(field) {
		return false
	}
	tag, _ := tagOf(field)
	return tag != "" || declaresText(&schema.Field{DataType: schema.DataType(field.TagSettings["TYPE"])})
}

// CheckNull returns an error for a sql.Null of a UUID whose text would go where UUIDs are bytes. On
// MySQL, a column of unknown type passes: it is one that takes text, or else the server refuses the value.
func CheckNull(field *schema.Field, s *server.Server) error {
	if !isNullUUID(field) || isNullText(field) || s.Family == server.Postgres {
		return nil
	}
	declared := strings.ToLower(field.TagSettings["TYPE"])
	isBinary := strings.Contains(declared, "binary") || strings.Contains(declared, "blob") || declared == "bytes"
	if !isBinary && !s.KeepsAnyValue {
		return nil
	}
	return fmt.Errorf("a sql.Null is stored as text, which no UUID in its 16 bytes is equal to; "+
		"use *%v, or if you want text, give it the tag type:char(36)", idInNull(field))
}

func checkNullUUIDs(stmt *gorm.Statement, field *schema.Field, values clause.Values) error {
	i := columnIndex(values, field)
	if i < 0 || hasPlugin(stmt) { // The plugin has checked the model, and knows the tags of Config.Tag.
		return nil
	}
	err := CheckNull(field, dialect.Of(stmt.Dialector))
	hasText := func(row []any) bool { return i < len(row) && isText(row[i]) }
	if err != nil && slices.ContainsFunc(values.Values, hasText) {
		return fmt.Errorf("gormid: %s: %w", name(field), err)
	}
	return nil
}

// isText reports whether the driver would get value as text.
func isText(value any) bool {
	if _, bindsItself := value.(gorm.Valuer); bindsItself {
		return false
	}
	stored, _ := driver.DefaultParameterConverter.ConvertValue(value)
	_, ok := stored.(string)
	return ok
}

// bindNull is bind for a field of type sql.Null[id].
func (b *binder) bindNull(field *schema.Field, id reflect.Type, value any, written bool) any {
	if FormOf(id) == Integer {
		plain := *field
		plain.FieldType, plain.IndirectFieldType = id, id
		return b.bind(&plain, value, written)
	}
	s := dialect.Of(b.Dialector)
	err := CheckNull(field, s)
	switch {
	case err != nil && written && isText(value):
		return b.fail(fmt.Errorf("%s: %w", name(field), err))
	case isNullText(field), err == nil && s.HasUUIDType && isSwapped(value):
		return asText(value)
	}
	return value
}

// isSwapped reports whether value is a UUID whose bytes are stored in another order than that of its text.
func isSwapped(value any) bool {
	id, ok := value.(interface{ Bytes() []byte })
	return ok && isUUID(value) && !reflect.Indirect(reflect.ValueOf(value)).Convert(reflect.TypeFor[[16]byte]()).
		Equal(reflect.ValueOf([16]byte(id.Bytes())))
}
