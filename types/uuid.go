package types

import (
	"bytes"
	"database/sql/driver"
	"encoding/binary"
	"fmt"
	"time"
)

// UUID is a UUID that is stored in 16 bytes: binary(16) on MySQL, uuid on
// Postgres and blob on SQLite. It converts to and from any other [16]byte,
// such as github.com/google/uuid.UUID.
type UUID [16]byte

// String returns the canonical form, in lower case with dashes.
func (u UUID) String() string {
	var text [36]byte
	u.format(&text)
	return string(text[:])
}

// Bytes returns the stored form, for plain database/sql on MySQL and SQLite.
func (u UUID) Bytes() []byte { return u[:] }

// IsZero reports whether all 16 bytes are zero.
func (u UUID) IsZero() bool { return u == UUID{} }

// Compare returns -1, 0 or 1 as u sorts before, with or after other in a column.
func (u UUID) Compare(other UUID) int { return bytes.Compare(u[:], other[:]) }

// Time returns when a UUID of version 1, 6 or 7 was made, in UTC. For version 7
// that is to the millisecond. Other UUIDs have no time.
func (u UUID) Time() (time.Time, bool) {
	if u[8]>>6 != 0b10 {
		return time.Time{}, false
	}
	var intervals uint64 // of 100 ns since 1582-10-15
	switch hi := binary.BigEndian.Uint64(u[:8]); u[6] >> 4 {
	case 1:
		intervals = hi&0xfff<<48 | hi>>16&0xffff<<32 | hi>>32
	case 6:
		intervals = hi>>16<<12 | hi&0xfff
	case 7:
		return time.UnixMilli(int64(hi >> 16)).UTC(), true
	default:
		return time.Time{}, false
	}
	const secondsTo1970 = 12219292800
	return time.Unix(int64(intervals/1e7)-secondsTo1970, int64(intervals%1e7)*100).UTC(), true
}

// AppendText appends the canonical form.
func (u UUID) AppendText(b []byte) ([]byte, error) {
	var text [36]byte
	u.format(&text)
	return append(b, text[:]...), nil
}

// MarshalText returns the canonical form.
func (u UUID) MarshalText() ([]byte, error) {
	text := new([36]byte)
	u.format(text)
	return text[:], nil
}

// UnmarshalText reads what [ParseUUID] does. Empty text is zero.
func (u *UUID) UnmarshalText(text []byte) error { return unmarshal(u, text, parseUUID) }

// UnmarshalParam is UnmarshalText for gin's and echo's parameter binding.
func (u *UUID) UnmarshalParam(param string) error { return unmarshal(u, param, parseUUID) }

// MarshalJSON returns the canonical form as a JSON string.
func (u UUID) MarshalJSON() ([]byte, error) {
	text := &[38]byte{0: '"', 37: '"'}
	u.format((*[36]byte)(text[1:]))
	return text[:], nil
}

// UnmarshalJSON reads a string as UnmarshalText does. Null changes nothing.
func (u *UUID) UnmarshalJSON(data []byte) error { return unmarshalUUIDJSON(u, data, parseUUID) }

// Value returns the canonical text, which suits Postgres. It cannot return the
// bytes: GORM would take those for a list of 16 keys, so that First(&row, id)
// and Delete(&row, id) would match other rows.
func (u UUID) Value() (driver.Value, error) { return u.String(), nil }

// Scan reads 16 bytes or any text that [ParseUUID] does. NULL is zero.
func (u *UUID) Scan(src any) error {
	switch v := src.(type) {
	case nil:
		*u = UUID{}
	case [16]byte:
		*u = v
	case UUID:
		*u = v
	case []byte:
		if len(v) != len(u) {
			return parseInto(u, v, parseUUID)
		}
		*u = UUID(v)
	case string:
		return parseInto(u, v, parseUUID)
	default:
		return fmt.Errorf("types: cannot scan %T into a UUID", src)
	}
	return nil
}
