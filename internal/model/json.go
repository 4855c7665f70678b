package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/rows"
)

// RoundingCure is the advice for a field that holds large ids and is a JSON number.
const RoundingCure = `give it the type types.ID or the option json:",string", ` +
	`or use the layout snowflake.JSSafe() from the start`

// ErrRounded refuses a field for which nobody has chosen both large ids and a JSON number.
var ErrRounded = errors.New("Config.Tag gives it ids that pass 2^53, and JSON has it as a number, " +
	"which JavaScript rounds; " + RoundingCure + ". If no JavaScript reads these ids, " +
	"say so by setting Config.Lease.Layout to snowflake.Twitter(), which is the layout in use by default")

// checkJSON accepts a tag in the model, and a layout that the application has named, since somebody chose those.
func (r Resolver) checkJSON(c *Column) error {
	if r.LayoutIsDefault && c.Passes53Bits() && !r.hasOurs(c.Field.TagSettings) && IsJSONNumber(c.Field) {
		return ErrRounded
	}
	return nil
}

// unlikelyID is above 2^53, and no other field has it by chance.
const unlikelyID int64 = 0x5ca1ab1e0ddba11

// IsJSONNumber reports whether encoding/json writes an integer field as a number.
// It tries the model, and so follows tags, embedding and MarshalJSON methods.
func IsJSONNumber(field *schema.Field) bool {
	t := rows.UnwrapType(field.FieldType)
	if !rows.IsInteger(t) {
		return false
	}
	probe := unlikelyID >> (64 - t.Bits())
	row := reflect.New(field.Schema.ModelType)
	rows.SetInteger(field.ReflectValueOf(context.Background(), row.Elem()), probe)
	text := marshal(row)
	if text == nil { // the model refuses to be written while its other fields are empty
		row = reflect.New(reflect.StructOf([]reflect.StructField{{Name: "ID", Type: field.FieldType, Tag: field.Tag}}))
		rows.SetInteger(row.Elem().Field(0), probe)
		text = marshal(row)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for {
		if token, err := decoder.Token(); err != nil || token == json.Number(fmt.Sprint(probe)) {
			return err == nil
		}
	}
}

// marshal returns nil if a MarshalJSON method fails or panics.
func marshal(v reflect.Value) (text []byte) {
	defer func() { _ = recover() }()
	text, _ = json.Marshal(v.Interface())
	return text
}
