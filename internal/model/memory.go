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
	// key is the row's, for a column in which the caller may rightly set the same value.
	key string
}

func (c *Cells) madeValue(i int) madeValue {
	made := madeValue{model: c.Field.Schema.ModelType, column: c.Field.DBName, value: PlainText(c.Get(i))}
	if c.Tag != SnowflakeTag && c.Tag != UUIDTag {
		for _, field := range c.Field.Schema.PrimaryFields {
			if !field.HasDefaultValue { // or the database may give a retry another key
				made.key += PlainText(c.rows.Get(i, field)) + "\x00"
			}
		}
	}
	return made
}

// PlainText spells a value for use as a key. It calls no method of an id, which may be slow or need a codec.
func PlainText(v reflect.Value) string {
	switch v = rows.Unwrap(v); {
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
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
		if c.IsGenerated(i) {
			values = append(values, c.madeValue(i))
		}
	}
	if values == nil {
		return nil
	}
	return func() { madeEarlier.Add(values) }
}

// IsRemembered reports whether row i has a value that an earlier call generated, and that may be in no row.
func (c *Cells) IsRemembered(i int) bool {
	return !c.Field.PrimaryKey && c.Series == nil && !rows.IsZero(c.Get(i)) && madeEarlier.Has(c.madeValue(i))
}
