package binding

import (
	"cmp"
	"database/sql/driver"
	"encoding"
	"encoding/hex"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
	"github.com/gormid/gormid/types"
)

// convert returns nil for an argument that is right as it is.
func (p *place) convert(argument any, form form) (any, error) {
	if form == uuidBytes {
		return p.fromBytes(argument.(fmt.Stringer)), nil
	}
	text, isText := textOf(argument)
	switch {
	case p.IsHex: // The application wrote that function itself.
		return nil, nil
	case isText && p.field != nil && idfield.IsID(p.field):
		return p.byModel(text, form)
	case form == bigNumber:
		return p.fromNumber(argument), nil
	case form == idText:
		return p.byTable(text)
	}
	return nil, nil
}

func (p *place) isOfUUID() bool {
	return p.field != nil && p.isOwn && idfield.FormOf(p.field.FieldType) == idfield.UUID
}

// fromBytes is for a UUID that was given as itself.
func (p *place) fromBytes(id fmt.Stringer) any {
	if p.isOfUUID() && p.server.Family != server.Postgres {
		return nil
	}
	switch isText := p.holdsText(); {
	case isText && p.IsHex: // The function makes bytes of what it is given.
		return hex.EncodeToString([]byte(id.String()))
	case isText, p.content == table.UUIDs && !p.IsHex:
		return id.String()
	}
	return nil
}

// fromNumber keeps MySQL from comparing text with an integer as doubles, for which neighbouring ids are equal.
func (p *place) fromNumber(argument any) any {
	digits, isText := textOf(argument)
	isInteger := p.field != nil && p.isOwn && !idfield.IsString(p.field)
	switch {
	case p.IsWritten, idfield.IsSharded(p.DB): // That plugin hands the value to the application's own algorithm.
	case isText && p.holds() == table.Numbers:
		n, _ := strconv.ParseInt(digits, 10, 64)
		return n
	case !isText && !p.IsOrdered && (!isInteger || idfield.HoldsText(p.field)) && p.holdsText():
		return fmt.Sprint(reflect.Indirect(reflect.ValueOf(argument)))
	}
	return nil
}

// byModel reads text as its field's type does. Where the real column is not what the model says, the column counts.
func (p *place) byModel(text string, form form) (any, error) {
	id, err := idfield.ReadText(p.Statement, p.field, text, p.IsWritten)
	switch {
	case id == nil && err == nil && form == bigNumber:
		return p.fromNumber(text), nil
	case id == nil && err == nil:
		return p.fromOtherText(text, form)
	case err != nil && (isInt64(text) && idfield.HoldsText(p.field) || !p.isOwn && p.holds() == table.Characters):
		return nil, nil // It is the stored form, or no id at all.
	case err != nil && text == "" && !p.IsWritten && p.server.Family != server.Postgres: // as in "@id = '' OR id = @id"
		return p.noMatch(), nil
	case err != nil:
		return nil, err
	}
	stored, _ := id.Value()
	if stored == text && p.server.BindsUUIDAsText {
		return nil, nil
	}
	uuid, isUUID := id.(interface{ Bytes() []byte })
	switch content := p.holds(); {
	case content == table.Characters && idfield.ShapeOf(text) == idfield.UUIDText:
		return nil, nil // in the caller's own spelling
	case content == table.Characters, content == table.UUIDs, content == table.Uncertain && !p.isOwn && isUUID:
		return fmt.Sprint(stored), nil
	case !isUUID:
		return stored, nil
	}
	if bound := id.GormValue(p.Context, p.DB); bound.SQL == "?" {
		return bound.Vars[0], nil
	}
	if p.content == table.Uncertain && idfield.IsNative(p.field) {
		return stored, nil
	}
	return ptr(idfield.BoundUUID(uuid.Bytes())), nil
}

// noMatch stands in for text that is no id, where MySQL would read "3bj" as 3 and "abc" as 0.
// It equals no id and sorts after all, as such text does on SQLite.
func (p *place) noMatch() any {
	if p.server.ComparesAsDoubles && idfield.FormOf(p.field.FieldType) == idfield.Integer {
		return 1e19
	}
	return nil
}

// fromOtherText is for text that a plain id type need not convert: its digits, or what is no id of that type.
// Such text may come from a search box, as in "id = ? OR name = ?".
func (p *place) fromOtherText(text string, form form) (any, error) {
	isUUID := idfield.FormOf(p.field.FieldType) == idfield.UUID
	if text == "" && p.server.Family != server.Postgres || isRead(text, isUUID) {
		return nil, nil
	}
	_, err := idfield.Parse(p.field, text)
	switch content := p.holds(); {
	case content == table.Characters, content == table.Bytes, len(text) == 16 && isUUID && content != table.UUIDs:
	case content == table.Uncertain && (!p.isOwn || idfield.HoldsText(p.field)):
	case form == idText, p.server.Family == server.Postgres: // It would refuse too, and abort the transaction.
		return nil, cmp.Or(err, p.errNoID(text, "it is empty"))
	case !p.IsWritten:
		return p.noMatch(), nil
	}
	return nil, nil
}

// isRead reports whether a server may read text as a UUID or as a number, in a spelling that the id types do not.
func isRead(text string, asUUID bool) bool {
	text = strings.TrimSpace(text)
	if asUUID {
		_, err := types.ParseUUID(strings.ReplaceAll(text, "-", ""))
		return err == nil
	}
	_, err := strconv.ParseFloat(text, 64)
	return err == nil && strings.Trim(text, "0123456789+-.eE") == ""
}

// byTable is for an id's text and a column that no field of an id type describes. A table knows no
// prefix or codec, and cannot tell a swapped UUID column from a plain one. Version 7 is never swapped.
func (p *place) byTable(text string) (any, error) {
	if p.field != nil && p.isOwn && idfield.IsString(p.field) {
		if stored, err := idfield.StoredText(p.field, text); stored != text || err != nil {
			return stored, err
		}
	}
	if bytes := p.parseAsField(text); bytes != nil {
		return bytes, nil
	}
	if p.hasRows || p.server.KeepsAnyValue && p.field != nil && p.isOwn && p.sendsText() {
		return nil, nil // SQLite keeps that text in a column of any type.
	}
	// A model with no id type may be searched for any text, as in "id = ? OR name = ?".
	isUnrelated := p.field != nil && p.isOwn && !idfield.IsAdapted(p.field.Schema) &&
		idtext.TypesWithPrefixOf(text) == nil
	u, err := types.ParseUUID(text)
	switch content := p.holds(); {
	case content == table.Numbers && isUnrelated:
	case content == table.UUIDBytes && err == nil && u[6]>>4 == 7 && u[8]>>6 == 0b10:
		return ptr(idfield.BoundUUID(u.Bytes())), nil
	case content == table.UUIDBytes && len(text) != 16, content == table.Numbers, content == table.UUIDs && err != nil:
		return nil, p.errNoID(text, "no model of the statement says how to read it; "+
			"name one with Model, or pass the parsed id")
	}
	return nil, nil
}

// sendsText is true of a string field, and of one like google's UUID.
func (p *place) sendsText() bool {
	_, isText := textOf(reflect.New(p.field.IndirectFieldType).Interface())
	return isText || idfield.IsString(p.field) || isNullOf16Bytes(p.field.IndirectFieldType)
}

// parseAsField returns the bytes for a field of another library's type, such as a ULID, or else nil.
func (p *place) parseAsField(text string) []byte {
	if p.field == nil || !has16Bytes(p.field.IndirectFieldType) || p.field.Serializer != nil {
		return nil
	}
	id, ok := reflect.New(p.field.IndirectFieldType).Interface().(interface {
		encoding.TextUnmarshaler
		driver.Valuer
	})
	if !ok || id.UnmarshalText([]byte(text)) != nil || p.holds() == table.Characters {
		return nil
	}
	stored, _ := id.Value()
	bytes, _ := stored.([]byte)
	return bytes
}

func (p *place) errNoID(text, reason string) error {
	column := p.Column
	if p.column != nil {
		column = p.column.Name
	}
	return idtext.Invalid(fmt.Errorf("gormid: %s.%s keeps no text, so it cannot take %s: %s",
		p.table.Name, column, idtext.Excerpt(text), reason))
}

func ptr[T any](v T) *T { return &v }
