package model

import (
	"cmp"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/rows"
)

// Series is one run of consecutive numbers in some table.
type Series struct {
	*Format
	Values         []Value // of the per fields
	Touching       []Value // of the columns that are printed right beside the counter
	Prefix, Suffix string
}

// Value is what one row has in a field.
type Value struct {
	Field *schema.Field
	Bound any
	Text  string
}

// Of returns the series of a row, which is an addressable struct of the model as its table stores it.
// A field for which isDate is true is printed as it is, since a date has no zone.
func (f *Format) Of(row reflect.Value, isDate func(*schema.Field) bool) (s Series, err error) {
	s.Format = f
	for _, field := range f.Per {
		v := rows.FieldOf(row, field)
		if rows.IsZero(v) {
			return s, fmt.Errorf("its per field %s is zero; set it, or create a draft with Omit(%q)",
				field.Name, f.Field.Name)
		}
		text, err := part{field: field}.print(row, nil)
		if err != nil {
			return s, fmt.Errorf("its per field %s: %w", field.Name, err)
		}
		s.Values = append(s.Values, Value{field, v.Interface(), text})
	}
	s.Prefix, err = f.print(f.before, row, isDate)
	if err != nil {
		return s, err
	}
	for _, field := range f.touches {
		if v := rows.FieldOf(row, field); !rows.IsZero(v) {
			s.Touching = append(s.Touching, Value{Field: field, Bound: v.Interface()})
		}
	}
	s.Suffix, err = f.print(f.after, row, isDate)
	return s, err
}

func (f *Format) print(parts []part, row reflect.Value, isDate func(*schema.Field) bool) (text string, err error) {
	for _, p := range parts {
		if p.isLiteral() {
			text += p.text
			continue
		}
		zone := f.zone
		if p.layout != "" && p.field != nil && isDate(p.field) {
			zone = nil
		}
		piece, err := p.print(row, zone)
		if err != nil {
			return "", fmt.Errorf("printing %s: %w", p.text, err)
		}
		text += piece
	}
	return text, nil
}

// print leaves a time in its own zone if it is given none.
func (p part) print(row reflect.Value, zone *time.Location) (_ string, err error) {
	defer func() {
		if cause := recover(); cause != nil { // or a transaction would stay open
			err = fmt.Errorf("it panics: %.200q", fmt.Sprint(cause))
		}
	}()
	var v reflect.Value
	if p.field != nil {
		v = rows.FieldOf(row, p.field)
	} else {
		v = p.method.Call([]reflect.Value{row.Addr().Convert(p.method.Type().In(0))})[0]
	}
	if p.layout == "" {
		text, err := textOf(v)
		if p.field != nil && strings.HasSuffix(text, " ") && IsChar(string(p.field.DataType)) {
			text = Unpad(text)
		}
		return text, err
	}
	t := TimeOf(v)
	if t.IsZero() {
		return "", errors.New("the time is zero; set it, or tag it autoCreateTime")
	}
	return t.In(cmp.Or(zone, t.Location())).Format(p.layout), nil
}

// TimeOf returns the time in a value of a type that [IsTime] accepts, or the zero time for NULL.
func TimeOf(v reflect.Value) time.Time {
	v = rows.Unwrap(v)
	if !v.IsValid() {
		return time.Time{}
	}
	return v.Convert(timeType).Interface().(time.Time)
}

var timeType = reflect.TypeFor[time.Time]()

// IsTime reports whether t holds a time, which may be nullable.
func IsTime(t reflect.Type) bool { return rows.UnwrapType(t).ConvertibleTo(timeType) }

// hasText reports whether textOf can spell values of the type.
func hasText(t reflect.Type) bool {
	t = rows.UnwrapType(t)
	return rows.IsInteger(t) || rows.IsBytes(t) || t.Kind() == reflect.String ||
		t.Implements(reflect.TypeFor[driver.Valuer]())
}

// textOf spells the stored form of a value. NULL is "", and bytes are in hex.
func textOf(v reflect.Value) (string, error) {
	v = rows.Unwrap(v)
	if !v.IsValid() {
		return "", nil
	}
	if _, isValuer := v.Interface().(driver.Valuer); v.CanUint() && !isValuer { // MySQL's driver takes all 64 bits
		return strconv.FormatUint(v.Uint(), 10), nil
	}
	stored, err := driver.DefaultParameterConverter.ConvertValue(v.Interface())
	switch stored := stored.(type) {
	case nil:
		return "", err
	case int64:
		return strconv.FormatInt(stored, 10), err
	case string:
		return stored, err
	case []byte:
		return hex.EncodeToString(stored), err
	}
	return "", fmt.Errorf("it is stored as a %T, not as an integer, text or bytes", stored)
}

// Equal reports whether both have the same name in any table.
func (s Series) Equal(other Series) bool {
	return s.Format == other.Format && s.Prefix == other.Prefix && s.Suffix == other.Suffix && s.HasValuesOf(other)
}

// HasValuesOf reports whether both have the same per values.
func (s Series) HasValuesOf(other Series) bool {
	return slices.EqualFunc(s.Values, other.Values, func(a, b Value) bool { return a.Text == b.Text })
}

// Name is a stored format, which must never change:
//
//	app.invoices,number,shop_id=7,INV-2026-#
//
// That is the table with no quotes, the column, each per column with its value, and
// the text around the number. Inside those, each of % , = # and each byte outside
// printable ASCII is written as %XX, so no two series share a name, and a table of any
// character set can hold it.
func (s Series) Name(table string) string {
	name := appendEscaped(make([]byte, 0, 64), table)
	name = appendEscaped(append(name, ','), s.Field.DBName)
	for _, v := range s.Values {
		name = appendEscaped(append(name, ','), v.Field.DBName)
		name = appendEscaped(append(name, '='), v.Text)
	}
	name = appendEscaped(append(name, ','), s.Prefix)
	return string(appendEscaped(append(name, '#'), s.Suffix))
}

func appendEscaped(name []byte, text string) []byte {
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || strings.IndexByte("%,=#", c) >= 0 {
			name = fmt.Appendf(name, "%%%02X", c)
		} else {
			name = append(name, c)
		}
	}
	return name
}

// Number returns the nth number: a string or an int64, as the field needs.
func (s Series) Number(n int64) any {
	if !s.IsText() {
		return n
	}
	digits := strconv.FormatInt(n, 10)
	return s.Prefix + strings.Repeat("0", max(0, s.width-len(digits))) + digits + s.Suffix
}

// Position is the reverse of Number, also for fewer leading zeros than that prints.
// It returns 0 for a number that does not fit the pattern.
func (s Series) Position(number string) int64 {
	n, isDoubtful := s.Read(number)
	if isDoubtful {
		return 0
	}
	return n
}

// Read is Position for any digits. They are doubtful if they have more leading zeros
// than Number prints, as in F26060002 for F26{####}, which may hold a month.
func (s Series) Read(number string) (position int64, isDoubtful bool) {
	digits, hasPrefix := strings.CutPrefix(Unpad(number), s.Prefix)
	digits, hasSuffix := strings.CutSuffix(digits, Unpad(s.Suffix))
	n, err := strconv.ParseUint(digits, 10, 63)
	if !hasPrefix || !hasSuffix || err != nil || n == 0 {
		return 0, false
	}
	return int64(n), len(digits) > s.width && digits[0] == '0'
}

// IsChar reports whether a column type has a fixed width, so that spaces at the end of a value mean nothing.
var IsChar = regexp.MustCompile(`(?i)^\s*(char|character|bpchar|nchar)\s*\(`).MatchString

// Unpad drops the spaces that a char column adds or removes.
func Unpad(text string) string { return strings.TrimRight(text, " ") }
