package types

import (
	"context"
	"database/sql/driver"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/uuidbin"
)

// SwappedUUID is a [UUID] that is stored as MySQL's UUID_TO_BIN(u, 1) stores
// it, which puts version 1 UUIDs in time order. In memory and as text it is
// canonical. So it is in Postgres's uuid column, where it is not in time order.
//
// Use it for tables that already hold such keys, and UUID for new ones.
type SwappedUUID [16]byte

// String returns the canonical form, in lower case with dashes.
func (u SwappedUUID) String() string { return UUID(u).String() }

// Bytes returns the stored, swapped form, for plain database/sql on MySQL and SQLite.
func (u SwappedUUID) Bytes() []byte { return UUID(uuidbin.Swap(u)).Bytes() }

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

// GormDataType names the type to GORM.
func (SwappedUUID) GormDataType() string { return UUID{}.GormDataType() }

// GormDBDataType returns the column type for db, unless the field has a type tag.
func (SwappedUUID) GormDBDataType(db *gorm.DB, field *schema.Field) string {
	return UUID{}.GormDBDataType(db, field)
}

// GormValue binds canonical text on Postgres and swapped bytes elsewhere.
func (u SwappedUUID) GormValue(ctx context.Context, db *gorm.DB) clause.Expr {
	if db.Name() == "postgres" {
		return UUID(u).GormValue(ctx, db)
	}
	return clause.Expr{SQL: "?", Vars: []any{boundSwapped(u.Bytes())}}
}

// boundSwapped is to SwappedUUID what boundUUID is to UUID.
type boundSwapped []byte

func (b boundSwapped) String() string { return UUID(uuidbin.Unswap([16]byte(b))).String() }
