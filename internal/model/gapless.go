package model

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/table"
)

// gaplessSource leaves the work to package numbers, since they must come from the statement's transaction.
type gaplessSource struct{}

func (gaplessSource) when() When { return BeforeInsert }

func (gaplessSource) fill(*Cells, Pass) error { return nil }

// SetNumber writes a string or an int64 to row i, and for nil clears it.
func (c *Cells) SetNumber(i int, number any) {
	if number == nil {
		c.rows.Set(i, c.Field, reflect.Value.SetZero)
		return
	}
	c.set(i, func(v reflect.Value) {
		v = rows.Settable(v)
		v.Set(reflect.ValueOf(number).Convert(v.Type()))
	})
}

// checkSeries finds what is wrong with a gapless column, given the rest of its model.
func (m *Model) checkSeries(c *Column) error {
	for _, other := range m.Columns {
		if other.Gapless != nil && c.Gapless.Names(other.Field) {
			return fmt.Errorf("it cannot depend on %s, which is gapless too and has no number yet", other.Field.Name)
		}
	}
	keys, err := m.UniqueKeys()
	if err != nil {
		return err
	}
	c.Gapless.Keyed, err = c.KeyedFields(keys)
	if err != nil {
		return err
	}
	return c.HoldsNumber(c.Gapless.Shortest())
}

// KeyedFields returns the per fields of the unique key that keeps a gapless column's
// numbers from repeating. It fails unless each such key tells all series apart.
func (c *Column) KeyedFields(keys []table.UniqueKey) (keyed []*schema.Field, _ error) {
	found := false
	for _, key := range keys {
		per := slices.DeleteFunc(slices.Clone(c.Gapless.Per), func(f *schema.Field) bool { return !key.Has(f.DBName) })
		partial := key.Where != nil ||
			slices.ContainsFunc(key.Parts, func(p table.KeyPart) bool { return p.Expression != "" || p.Prefix > 0 })
		if !key.Has(c.Field.DBName) || len(key.Parts) != len(per)+1 || partial {
			continue
		}
		for _, field := range c.Gapless.Per {
			if !key.Has(field.DBName) && !c.Gapless.Prints(field) {
				return nil, fmt.Errorf("its unique key (%s) would refuse the same number for another %s; "+
					"add that field to the key, or print it in the format",
					strings.Join(key.Columns(), ", "), field.Name)
			}
		}
		if !found || len(per) < len(keyed) {
			found, keyed = true, per
		}
	}
	if !found {
		return nil, errors.New("it needs a unique key over all rows, on itself and its per fields and nothing else; " +
			"tag each with uniqueIndex:,composite:number, and migrate")
	}
	return keyed, nil
}

// HoldsNumber says why the field, or the column that the model declares, has no room for a string or an int64.
func (c *Column) HoldsNumber(number any) error {
	n, isInteger := number.(int64)
	switch v := reflect.Zero(rows.UnwrapType(c.Field.FieldType)); {
	case isInteger && (v.CanInt() && v.OverflowInt(n) || v.CanUint() && v.OverflowUint(uint64(n))):
		return fmt.Errorf("the number %d is too long for a %v; widen the field and its column", n, v.Type())
	case isInteger:
		return nil
	}
	return ColumnHolds(c.sqlType, number)
}

// ColumnHolds is HoldsNumber for a column of that type.
func ColumnHolds(t table.Type, number any) error {
	printed, fits := fmt.Sprint(number), true
	switch {
	case t.Class == table.Text:
		fits = t.Holds(table.Text, utf8.RuneCountInString(printed))
	case t.Class == table.Binary:
		fits = t.Holds(table.Binary, len(printed))
	case t.IsNumber():
		n, err := strconv.ParseUint(printed, 10, 64)
		fits = err == nil && t.HoldsInteger(n, false)
	}
	if !fits {
		return fmt.Errorf("the number %s is too long for a column of %s; widen the column, and any size or type tag",
			idtext.Excerpt(printed), t.Name)
	}
	return nil
}
