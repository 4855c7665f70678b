package types

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"math"
	"strconv"
)

// ID is a 64-bit id. It is a bigint in SQL, never auto-increment, and a decimal
// string in JSON, because a JavaScript number keeps only 53 bits.
type ID int64

// maxSafe is JavaScript's Number.MAX_SAFE_INTEGER.
const maxSafe = 1<<53 - 1

// ParseID reads a decimal integer with an optional minus sign.
func ParseID(s string) (ID, error) { return parseID(s) }

// String returns the id in decimal.
func (id ID) String() string { return string(id.format(new([24]byte))) }

// IsZero reports whether the id is 0. Like any method with a value receiver, it
// panics on a nil pointer.
func (id ID) IsZero() bool { return id == 0 }

// Compare returns -1, 0 or 1 as id is less than, equal to or greater than other.
func (id ID) Compare(other ID) int { return cmp.Compare(id, other) }

// AppendText appends the id in decimal.
func (id ID) AppendText(b []byte) ([]byte, error) { return append(b, id.format(new([24]byte))...), nil }

// MarshalText returns the id in decimal.
func (id ID) MarshalText() ([]byte, error) { return id.format(new([24]byte)), nil }

// UnmarshalText reads what [ParseID] does. Empty text is zero.
func (id *ID) UnmarshalText(text []byte) error { return unmarshal(id, text, parseID) }

// UnmarshalParam is UnmarshalText for gin's and echo's parameter binding.
func (id *ID) UnmarshalParam(param string) error { return unmarshal(id, param, parseID) }

// MarshalJSON returns the id as a JSON string.
func (id ID) MarshalJSON() ([]byte, error) {
	b := append(make([]byte, 0, 22), '"')
	return append(append(b, id.format(new([24]byte))...), '"'), nil
}

// UnmarshalJSON reads a string, or a bare integer within ±(2^53-1). A larger
// number is an error, since its sender may have rounded it. Null changes nothing.
func (id *ID) UnmarshalJSON(data []byte) error {
	if text, ok := jsonString(data); ok {
		return id.UnmarshalText(text)
	}
	if string(data) == "null" {
		return nil
	}
	if n, err := parseID(data); err == nil && -maxSafe <= n && n <= maxSafe {
		*id = n
		return nil
	}
	if f, _ := strconv.ParseFloat(string(data), 64); math.Abs(f) > maxSafe {
		return badID(data, "JavaScript may have rounded a number this large; send the id as a string. "+
			`If it was sent as one, remove the ",string" option from the field's json tag`)
	}
	return badID(data, "want a string of decimal digits")
}

// Value implements [driver.Valuer].
func (id ID) Value() (driver.Value, error) { return int64(id), nil }

// Scan reads an integer or its decimal text. NULL is zero. A value that an ID
// cannot hold exactly is an error.
func (id *ID) Scan(src any) error {
	switch v := src.(type) {
	case nil:
		*id = 0
	case int64:
		*id = ID(v)
	case int32:
		*id = ID(v)
	case int:
		*id = ID(v)
	case ID:
		*id = v
	case uint64:
		return parseInto(id, strconv.FormatUint(v, 10), parseID)
	case float64:
		if v != math.Trunc(v) || math.Abs(v) > maxSafe {
			return fmt.Errorf("types: cannot scan the float %g into an ID exactly; "+
				"use a bigint column, or cast the expression", v)
		}
		*id = ID(v)
	case []byte:
		return parseInto(id, v, parseID)
	case string:
		return parseInto(id, v, parseID)
	default:
		return fmt.Errorf("types: cannot scan %T into an ID", src)
	}
	return nil
}
