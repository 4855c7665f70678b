package model

import (
	"fmt"
	"reflect"
	"strconv"

	"github.com/gormid/gormid/internal/recent"
	"github.com/gormid/gormid/internal/rows"
)

// madeEarlier has generated values that the application may bring again, in a retry or
// after Assign. It serves the whole process, since Assign may choose the database.
var madeEarlier recent.Set[madeValue]

// madeValue is a value of one column of one model.
type madeValue struct {
	model         reflect.Type
	column, value string
	// key is the row's, since the caller may rightly copy the value to another row. It
	// is "" for a row that has none yet.
	key string
}

// anyNewKey stands for the key of a row that has lost its old one, as in a retry that resets it.
const anyNewKey = "new"

func (c *Cells) madeValue(i int, key string) madeValue {
	return madeValue{c.Field.Schema.ModelType, c.Field.DBName, PlainText(c.Get(i)), key}
}

func (c *Cells) keyText(i int) (text string) {
	for _, field := range c.Field.Schema.PrimaryFields {
		part := c.rows.Get(i, field)
		if rows.IsZero(part) {
			return ""
		}
		text += PlainText(part) + "\x00"
	}
	return text
}

// isOneOfAKind reports whether each generated value of the column is new. A user's Func may give many
// rows one value.
func (c *Cells) isOneOfAKind() bool { return c.Tag != "" }

// PlainText spells a value for use as a key. It calls no method of an id, which may be slow or need a codec.
func PlainText(v reflect.Value) string {
	v = rows.Unwrap(v)
	switch {
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	case v.Kind() == reflect.String:
		return v.String()
	case v.IsValid() && rows.IsUUID(v.Type()):
		u := v.Convert(reflect.TypeFor[[16]byte]()).Interface().([16]byte)
		return string(u[:])
	}
	return fmt.Sprint(v)
}

// Memo returns a function that remembers the generated values now in the rows, or nil if there are none.
func (c *Cells) Memo() (remember func()) {
	var values []madeValue
	for i := range c.rows.Len() {
		if !c.IsGenerated(i) {
			continue
		}
		values = append(values, c.madeValue(i, c.keyText(i)))
		if c.isOneOfAKind() {
			values = append(values, c.madeValue(i, anyNewKey))
		}
	}
	if values == nil {
		return nil
	}
	return func() { madeEarlier.Add(values) }
}

// IsRemembered reports whether row i has a value that an earlier call generated, and that may be in no row.
func (c *Cells) IsRemembered(i int, hasNewKey bool) bool {
	if c.Field.PrimaryKey || c.Gapless != nil || rows.IsZero(c.Get(i)) {
		return false
	}
	wasMadeFor := func(key string) bool { return madeEarlier.Has(c.madeValue(i, key)) }
	return wasMadeFor(c.keyText(i)) || c.isOneOfAKind() && (wasMadeFor("") || hasNewKey && wasMadeFor(anyNewKey))
}
