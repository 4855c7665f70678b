package types

import (
	"database/sql/driver"
	"time"

	"github.com/gormid/gormid/uuidbin"
)

// SwappedUUID is a [UUID] that is stored as MySQL's UUID_TO_BIN(u, 1) stores
// it, which puts version 1 UUIDs in time order. In memory and as text its bytes
// are not swapped. Postgres's uuid column also gets them unswapped, so the rows
// are not in time order there.
//
// Use it for tables that already hold such keys, and UUID for new ones.
type SwappedUUID [16]byte

// String returns the canonical form, in lower case with dashes.
func (u SwappedUUID) String() string { return UUID(u).String() }

// Bytes returns the stored, swapped form, for plain database/sql on MySQL and SQLite.
func (u SwappedUUID) Bytes() []byte { return UUID(uuidbin.Swap(u)).Bytes() }

// IsZero reports whether all 16 bytes are zero.
func (u SwappedUUID) IsZero() bool { return u == SwappedUUID{} }

// Compare returns -1, 0 or 1 by the order of the swapped bytes, which for version
// 1 UUIDs is the order in time. Postgres's uuid column sorts by the text instead.
func (u SwappedUUID) Compare(other SwappedUUID) int {
	return UUID(uuidbin.Swap(u)).Compare(uuidbin.Swap(other))
}

// Time is like [UUID.Time].
func (u SwappedUUID) Time() (time.Time, bool) { return UUID(u).Time() }

// AppendText appends the canonical form.
func (u SwappedUUID) AppendText(b []byte) ([]byte, error) { return UUID(u).AppendText(b) }

// MarshalText returns the canonical form.
func (u SwappedUUID) MarshalText() ([]byte, error) { return UUID(u).MarshalText() }

// UnmarshalText is like [UUID.UnmarshalText], but takes the "0x" form to be in
// swapped order, since that is how the mysql client prints the stored bytes.
func (u *SwappedUUID) UnmarshalText(text []byte) error { return unmarshal(u, text, parseSwapped) }

// UnmarshalParam is UnmarshalText for gin's and echo's parameter binding.
func (u *SwappedUUID) UnmarshalParam(param string) error { return unmarshal(u, param, parseSwapped) }

// MarshalJSON returns the canonical form as a JSON string.
func (u SwappedUUID) MarshalJSON() ([]byte, error) { return UUID(u).MarshalJSON() }

// UnmarshalJSON reads a string as UnmarshalText does. Null changes nothing.
func (u *SwappedUUID) UnmarshalJSON(data []byte) error {
	return unmarshalUUIDJSON(u, data, parseSwapped)
}

// Value returns the canonical text, for the reason given at [UUID.Value].
func (u SwappedUUID) Value() (driver.Value, error) { return u.String(), nil }

// Scan reads 16 swapped bytes, or text as UnmarshalText does. NULL is zero.
func (u *SwappedUUID) Scan(src any) error {
	switch v := src.(type) {
	case SwappedUUID:
		*u = v
	case []byte:
		if len(v) != len(u) {
			return parseInto(u, v, parseSwapped)
		}
		*u = uuidbin.Unswap([16]byte(v))
	case string:
		return parseInto(u, v, parseSwapped)
	default:
		return (*UUID)(u).Scan(src)
	}
	return nil
}
