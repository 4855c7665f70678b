package model

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"strings"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
	"github.com/gormid/gormid/types"
)

const uuidLength = 36 // as text

// declaredType returns the column type that the model's tags ask for.
func declaredType(field *schema.Field, family server.Family) table.Type {
	if IsUUIDType(field.FieldType) && field.TagSettings["TYPE"] == "" {
		return table.Type{Name: "uuid"} // the type itself picks a column that suits it
	}
	t := table.ParseType(string(field.DataType), family)
	switch field.DataType {
	case schema.Int, schema.Uint:
		if field.Size <= 32 {
			return table.Type{Name: fmt.Sprintf("a %d-bit integer", field.Size), Class: table.Unsuited}
		}
		return table.Type{Name: "bigint", Class: table.Numeric}
	case schema.String, schema.Bytes:
		if field.Size > 0 {
			t.Name, t.Size = fmt.Sprintf("%s of size %d", t.Name, field.Size), field.Size
		}
	}
	return t
}

// HoldsInteger reports why a field, or its column of the given type, cannot hold
// a 64-bit id. The error begins with who needs that.
func (m *Model) HoldsInteger(who string, field *schema.Field, columnType string, s *server.Server) error {
	if s.IntegersAreWide && strings.Contains(strings.ToLower(columnType), "int") {
		columnType = "bigint"
	}
	return holdsInteger(who, field, table.ParseType(columnType, s.Family), m.IDDigits)
}

// HoldsDigits reports whether a column keeps integers of that length, as numbers or as text.
func HoldsDigits(t table.Type, digits int) bool {
	return t.Holds(table.Numeric, digits) || t.Holds(table.Text, digits)
}

// HoldsUUID is HoldsInteger for a UUID.
func HoldsUUID(who string, field *schema.Field, column *table.Column, s *server.Server) error {
	if column.KeepsText && IsUUIDType(field.FieldType) {
		return errKeepsText(field)
	}
	return holdsUUID(who, field, table.ParseType(column.Type.Name, s.Family), s)
}

func errKeepsText(field *schema.Field) error {
	return fmt.Errorf("%s is bound as 16 bytes, but its column keeps text, which those never match; "+
		"use a string field, or convert the column to a blob", typeName(field.FieldType))
}

// HoldsText reports whether the model declares a column of characters.
func (c *Column) HoldsText() bool { return c.sqlType.Class == table.Text }

// AreAlike reports whether two column types keep an id in the same form, or may do.
func AreAlike(a, b string, s *server.Server) bool {
	x, y := table.ParseType(a, s.Family).Class, table.ParseType(b, s.Family).Class
	return x == y || x == table.Unknown || y == table.Unknown || s.KeepsAnyValue
}

func holdsInteger(who string, field *schema.Field, t table.Type, digits int) error {
	goType := rows.UnwrapType(field.FieldType)
	isWideInteger := rows.IsInteger(goType) && goType.Bits() == 64
	if goType.Kind() != reflect.String && !isWideInteger {
		return fmt.Errorf("%s needs a 64-bit integer or a string, not %s", who, typeName(field.FieldType))
	}
	if !HoldsDigits(t, digits) {
		return fmt.Errorf("%s needs a column that holds %d digits, such as bigint, not %s", who, digits, t.Name)
	}
	return nil
}

// holdsUUID goes by how the field's type is bound: as bytes or as text.
func holdsUUID(who string, field *schema.Field, t table.Type, s *server.Server) error {
	goType, name := rows.UnwrapType(field.FieldType), typeName(field.FieldType)
	ours := IsUUIDType(field.FieldType) // inside a sql.Null, our types are bound as text
	switch {
	case !ours && IsUUIDType(goType) && t.Class == table.NativeUUID && s.Family == server.MySQL && !s.HasUUIDType:
		return fmt.Errorf("%s is bound as text and has the column type uuid, which MySQL lacks; "+
			"use a pointer to the UUID instead", name)
	case ours && s.Family == server.Postgres && t.Class == table.NativeUUID:
	case ours && s.BindsUUIDAsText, goType.Kind() == reflect.String, !ours && bindsAs[string](goType):
		if !t.Holds(table.Text, uuidLength) && t.Class != table.NativeUUID {
			return fmt.Errorf("%s is bound as text and needs a uuid column or one of %d characters, not %s; "+
				"give it such a type tag, or use types.UUID, which is stored in 16 bytes", name, uuidLength, t.Name)
		}
	case ours && s.KeepsAnyValue && (t.Class == table.NativeUUID || t.Holds(table.Text, uuidLength)):
		// any column keeps a blob
	case ours && goType != reflect.TypeFor[types.SwappedUUID]() &&
		s.Family == server.MySQL && t.Class == table.NativeUUID:
		// MariaDB's, which would keep swapped bytes as another UUID
	case ours, rows.IsBytes(goType), bindsAs[[]byte](goType):
		if !t.HoldsBytes(16) {
			return fmt.Errorf("%s is bound as 16 bytes and needs a column such as binary(16), not %s; "+
				"for a text column use a string field", name, t.Name)
		}
	default:
		return fmt.Errorf("%s needs types.UUID, types.SwappedUUID, []byte, a string, "+
			"or a UUID type that database/sql can bind, not %s", who, name)
	}
	return nil
}

// IsIDType reports whether t is one of the id types, or a pointer to one.
func IsIDType(t reflect.Type) bool { return idfield.FormOf(t) != idfield.None }

// IsUUIDType is IsIDType for the types that hold a UUID.
func IsUUIDType(t reflect.Type) bool { return idfield.FormOf(t) == idfield.UUID }

// bindsAs recognises other libraries' types without importing them. The UUIDs of
// github.com/google/uuid and the standard library bind as text, and oklog's ULID as bytes.
func bindsAs[T string | []byte](t reflect.Type) bool {
	if !rows.IsUUID(t) {
		return false
	}
	value, _ := driver.DefaultParameterConverter.ConvertValue(reflect.New(t).Interface())
	_, ok := value.(T)
	return ok
}

// typeName gives the whole package path of a type called UUID, since many packages have one.
func typeName(t reflect.Type) string {
	if inner := rows.UnwrapType(t); inner.Name() == "UUID" && !IsUUIDType(inner) {
		return strings.Replace(t.String(), inner.String(), inner.PkgPath()+".UUID", 1)
	}
	return t.String()
}
