package model

import (
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"unicode/utf8"

	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/table"
	"github.com/gormid/gormid/types"
)

// convert turns what a Func returned into a value of the field's type, exactly or not at all.
func (c *Column) convert(result any) (reflect.Value, error) {
	src, field := rows.Unwrap(reflect.ValueOf(result)), reflect.New(c.Field.FieldType).Elem()
	if rows.IsZero(src) {
		return field, errors.New("its generator returned a zero value")
	}
	misfit := func() error {
		return fmt.Errorf("its generator returned %T(%.40s), which does not fit a %v field in a column of %s",
			result, fmt.Sprint(src), field.Type(), c.sqlType.Name)
	}
	dst := rows.Settable(field)
	scanner, scans := dst.Addr().Interface().(sql.Scanner)
	switch from, to := src.Type(), dst.Type(); {
	case rows.IsInteger(from) && rows.IsInteger(to):
		dst.Set(src.Convert(to))
		if !dst.Convert(from).Equal(src) || (src.CanInt() && src.Int() < 0) != (dst.CanInt() && dst.Int() < 0) {
			return field, misfit()
		}
	case src.CanInt() && to.Kind() == reflect.String:
		dst.SetString(strconv.FormatInt(src.Int(), 10))
	case src.CanUint() && to.Kind() == reflect.String:
		dst.SetString(strconv.FormatUint(src.Uint(), 10))
	case rows.IsUUID(from) && (rows.IsBytes(to) || to.Kind() == reflect.String):
		rows.SetUUID(dst, src.Convert(reflect.TypeFor[types.UUID]()).Interface().(types.UUID))
	case from.AssignableTo(to), from.Kind() == to.Kind() && from.ConvertibleTo(to):
		dst.Set(src.Convert(to))
	case !scans || scanner.Scan(src.Interface()) != nil || rows.IsZero(dst):
		return field, misfit()
	}
	t := c.sqlType
	if dst.Kind() == reflect.String && t.Class == table.Text &&
		!t.Holds(table.Text, utf8.RuneCountInString(dst.String())) {
		return field, misfit()
	}
	return field, nil
}
