package model

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// Holder is a field that holds ids, its own or another table's. MySQL may cut or clamp
// a value with only a warning, and any database rounds one for a float column. So each
// value is compared with the live column before it is sent.
type Holder struct {
	Field *schema.Field

	isUUID       bool // it has an array type, which is bound as a UUID's text or bytes
	isBoundBytes bool
}

// Holders returns the tagged fields, those of an id type, and the foreign keys.
// Many models declare no relation for a foreign key, so its name counts too.
func (m *Model) Holders(s *server.Server) (holders []Holder) {
	for _, name := range m.Schema.DBNames {
		field := m.Schema.FieldsByDBName[name]
		t, column := rows.UnwrapType(field.FieldType), m.ColumnOf(field)
		isForeignKey := IsJoinTable(m.Schema) || strings.HasSuffix(name, "_id") ||
			strings.HasSuffix(field.Name, "ID") && !field.AutoIncrement || refers(field)
		canHold := rows.IsInteger(t) && t.Bits() == 64 ||
			t.Kind() == reflect.String || rows.IsUUID(t) || rows.IsBytes(t)
		switch {
		case field.Serializer != nil, !canHold, column != nil && column.Gapless != nil:
		case IsIDType(t):
			holders = append(holders, Holder{field, rows.IsUUID(t), IsIDType(field.FieldType) && !s.BindsUUIDAsText})
		case rows.IsUUID(t) && (column != nil || isForeignKey) && (bindsAs[string](t) || bindsAs[[]byte](t)):
			holders = append(holders, Holder{field, true, bindsAs[[]byte](t)})
		case (column != nil || isForeignKey) && !rows.IsUUID(t) && !bindsItself(t):
			holders = append(holders, Holder{Field: field})
		}
	}
	return holders
}

// bindsItself is true of a type whose stored form only its own methods know.
func bindsItself(t reflect.Type) bool {
	t = reflect.PointerTo(t)
	return t.Implements(reflect.TypeFor[driver.Valuer]()) || t.Implements(reflect.TypeFor[gorm.Valuer]())
}

// refers reports whether a relation that GORM has parsed so far has field as its foreign key.
func refers(field *schema.Field) bool {
	relations := &field.Schema.Relationships
	relations.Mux.RLock()
	defer relations.Mux.RUnlock()
	for _, relation := range relations.Relations {
		isItsReference := func(r *schema.Reference) bool { return r.ForeignKey == field && r.PrimaryKey != nil }
		if slices.ContainsFunc(relation.References, isItsReference) {
			return true
		}
	}
	return false
}

// Check says why the column would not keep a value of the field exactly. If it would, Check allocates nothing.
func (h Holder) Check(value reflect.Value, column *table.Column, s *server.Server) error {
	value = rows.Unwrap(value)
	switch {
	case rows.IsZero(value):
		return nil
	case h.isUUID && value.Kind() == reflect.Array && h.isBoundBytes && column.KeepsText:
		return FieldError(h.Field, errKeepsText(h.Field))
	case h.fits(value, column.Type, s):
		return nil
	}
	return FieldError(h.Field, fmt.Errorf("its column is %s, which cannot hold %s exactly; "+
		"change the column, for which gormid.Inspect has the SQL",
		column.Type.Name, h.describe(value)))
}

func (h Holder) fits(value reflect.Value, t table.Type, s *server.Server) bool {
	switch {
	case value.CanInt() && value.Int() < 0:
		return t.HoldsInteger(-uint64(value.Int()), true)
	case value.CanInt():
		return t.HoldsInteger(uint64(value.Int()), false)
	case value.CanUint():
		return t.HoldsInteger(value.Uint(), false)
	case value.Kind() == reflect.String:
		return IsIDType(h.Field.FieldType) || fitsText(value.String(), t) // binding refuses a map's bad text
	case s.KeepsAnyValue, t.Class == table.NativeUUID:
		return true
	case value.Kind() == reflect.Array && h.isBoundBytes:
		return t.HoldsBytes(value.Len())
	case value.Kind() == reflect.Array && h.isUUID:
		return t.Holds(table.Text, uuidLength) || t.HoldsBytes(uuidLength)
	case rows.IsBytes(value.Type()):
		return t.Class != table.Binary || t.Holds(table.Binary, value.Len())
	}
	return true // It is SQL, or a value that a map has and that binds itself.
}

func fitsText(text string, t table.Type) bool {
	switch {
	case t.Class == table.Text:
		return t.Holds(table.Text, utf8.RuneCountInString(strings.TrimRight(text, " ")))
	case t.Class == table.Binary:
		return t.Holds(table.Binary, len(text))
	case !t.IsNumber():
		return true
	}
	digits, negative := strings.CutPrefix(text, "-")
	if n, err := strconv.ParseUint(digits, 10, 64); err == nil {
		return t.HoldsInteger(n, negative)
	}
	_, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return err == nil
}

// describe says what sort of value a field has, for an error. It does not show the value, which may be
// a secret.
func (h Holder) describe(value reflect.Value) string {
	switch {
	case value.CanInt():
		return fmt.Sprintf("an integer of %d digits", len(strings.TrimPrefix(strconv.FormatInt(value.Int(), 10), "-")))
	case value.CanUint():
		return fmt.Sprintf("an integer of %d digits", len(strconv.FormatUint(value.Uint(), 10)))
	case value.Kind() == reflect.String:
		return fmt.Sprintf("this text of %d characters", utf8.RuneCountInString(value.String()))
	case value.Kind() == reflect.Array && !h.isBoundBytes:
		return "the text of a UUID"
	}
	return fmt.Sprintf("%d bytes", value.Len())
}
