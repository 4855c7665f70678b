package idfield

import (
	"encoding"
	"fmt"
	"reflect"
	"runtime"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/idtext"
)

// Shape is what some text looks like.
type Shape int

// Decimal digits are NoID, since every database reads them.
const (
	NoID     Shape = iota
	UUIDText       // in any spelling
	Token          // an opaque id, or a ULID
	Prefixed
)

// ShapeOf allocates nothing.
func ShapeOf(text string) Shape {
	const shortest, longest = len("a_") + idtext.Len64, 64 + idtext.Len128
	if len(text) < shortest || len(text) > longest {
		return NoID
	}
	underscore := strings.LastIndexByte(text, '_')
	switch digits := text[underscore+1:]; {
	case underscore < 0 && isDigits(text):
	case underscore < 0 && isUUIDText(text):
		return UUIDText
	case !idtext.IsBase32(digits):
	case underscore > 0 && strings.Trim(text[:underscore], "abcdefghijklmnopqrstuvwxyz_") == "":
		return Prefixed
	case underscore < 0:
		return Token
	}
	return NoID
}

func isUUIDText(text string) bool {
	text = strings.TrimPrefix(strings.TrimPrefix(strings.Trim(text, "{}"), "urn:uuid:"), "0x")
	return (len(text) == 32 || len(text) == 36 && text[8] == '-') && strings.Trim(text, "0123456789abcdefABCDEF-") == ""
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return true
}

// ReadText returns the id that some text stands for in a field of an id type. It
// returns neither an id nor an error if the database reads that text rightly as it is.
func ReadText(stmt *gorm.Statement, field *schema.Field, text string, written bool) (ID, error) {
	b := binder{Statement: stmt, author: application}
	return b.readText(field, text, written)
}

func (b *binder) readText(field *schema.Field, text string, written bool) (ID, error) {
	zero := reflect.Zero(field.IndirectFieldType).Interface().(ID)
	isPublic := hasPublicText(field)
	switch {
	case !isPublic && idtext.TypesWithPrefixOf(text) != nil:
		return nil, idtext.Invalid(fmt.Errorf("%s: its type has no prefix, so it cannot read %s; "+
			"pass the parsed id", name(field), idtext.Excerpt(text)))
	case !isPublic && (!b.holdsBytes(field) || len(text) == 16): // A string of 16 bytes is the stored form.
		return nil, nil
	case isPublic && !written && text == "" && zero.String() != "":
		return nil, idtext.Invalid(fmt.Errorf("%s: the id is empty; want text such as %q", name(field), zero))
	case !written && hidesNumber(field) && (!isDigits(text) || !b.isFromRelation()):
		id, err := unmarshal(field.IndirectFieldType, text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name(field), err)
		}
		return id, nil
	}
	id, err := Parse(field, text)
	switch {
	case err == nil:
		return id.(ID), nil
	case written || isPublic: // SQLite would store the text, and MySQL reads "3bj" as 3.
		return nil, err
	}
	return nil, nil // It rightly matches no row.
}

func unmarshal(t reflect.Type, text string) (ID, error) {
	id := reflect.New(t)
	err := id.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
	return id.Elem().Interface().(ID), err
}

// hasPublicText reports whether the field's type shows clients something other than its stored form.
func hasPublicText(field *schema.Field) bool {
	k := idtext.KindOfID(field.IndirectFieldType)
	return k != nil && k.Prefix != "" || hidesNumber(field)
}

// hidesNumber reports whether a field of an id type is opaque, so that its digits must not find a row.
func hidesNumber(field *schema.Field) bool {
	return strings.HasSuffix(field.IndirectFieldType.PkgPath(), "/gormid/opaque")
}

// StoredText returns what a string foreign key must hold for prefixed text.
// It returns the text itself for any other field, and for a prefix that no model has.
func StoredText(field *schema.Field, text string) (stored string, err error) {
	hasOwnDataType := reflect.PointerTo(field.IndirectFieldType).
		Implements(reflect.TypeFor[schema.GormDataTypeInterface]())
	if !IsStringForeignKey(field) || hasOwnDataType { // which looks like one that a key gave it
		return text, nil
	}
	for _, t := range idtext.TypesWithPrefixOf(text) {
		var id ID
		id, err = unmarshal(t, text)
		if err == nil {
			return asText(id).(string), nil
		}
		err = fmt.Errorf("%s: %w", name(field), err)
	}
	return text, err
}

// author is who wrote a statement's conditions.
type author int

const (
	notAsked author = iota
	application
	relation
)

// isFromRelation reports whether GORM is following a relation, with the keys of rows that the
// application has. Its conditions look just like a caller's, so only the stack can tell.
func (b *binder) isFromRelation() bool {
	if b.author == notAsked {
		b.author = findAuthor()
	}
	return b.author == relation
}

func findAuthor() author {
	var callers [48]uintptr
	frames, isInGORM := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])]), false
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		function, isGORMs := strings.CutPrefix(frame.Function, "gorm.io/gorm")
		switch {
		case function == "/callbacks.preload", strings.HasPrefix(function, ".(*Association)"),
			function == "/callbacks.DeleteBeforeAssociations":
			return relation
		case function == ".(*processor).Execute":
			isInGORM = true
		case isInGORM && !isGORMs: // It has left the call that runs this statement.
			return application
		}
	}
	return application
}
