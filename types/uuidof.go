package types

import (
	"cmp"
	"context"
	"database/sql/driver"
	"io"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/idtext"
)

// UUIDOf is a [UUID] for one kind of thing, as [IDOf] is an ID.
//
// If K or *K has the method IDPrefix() string, the text is a TypeID: that prefix, an
// underscore, and 26 base32 digits, as in "cus_01h455vb4pex5vsknk084sn02q". Otherwise
// the text is a UUID's. The stored form is always a UUID's.
type UUIDOf[K any] [16]byte

// ParseUUIDOf reads what [UUIDOf.String] writes. If K has no prefix, it is [ParseUUID].
func ParseUUIDOf[K any](s string) (UUIDOf[K], error) { return parseUUIDOf[K](s) }

func parseUUIDOf[K any, T string | []byte](s T) (UUIDOf[K], error) {
	k := idtext.KindOf[K]()
	if isPlain(k) {
		u, err := parseUUID(s)
		return UUIDOf[K](u), err
	}
	u, err := idtext.ParseUUID(k.Prefix, s)
	if err = cmp.Or(k.Err, err); err != nil {
		return UUIDOf[K]{}, ours(err)
	}
	return u, nil
}

// String returns the id's text. If K's prefix is bad, which the marshalers report, that is a UUID's text.
func (u UUIDOf[K]) String() string {
	if prefix := idtext.KindOf[K]().Prefix; prefix != "" {
		return string(prefix.AppendUUID(make([]byte, 0, 64), u))
	}
	return UUID(u).String()
}

// Bytes is like [UUID.Bytes].
func (u UUIDOf[K]) Bytes() []byte { return UUID(u).Bytes() }

// IsZero reports whether all 16 bytes are zero.
func (u UUIDOf[K]) IsZero() bool { return UUID(u).IsZero() }

// Compare is like [UUID.Compare].
func (u UUIDOf[K]) Compare(other UUIDOf[K]) int { return UUID(u).Compare(UUID(other)) }

// Time is like [UUID.Time].
func (u UUIDOf[K]) Time() (time.Time, bool) { return UUID(u).Time() }

// AppendText appends the id's text.
func (u UUIDOf[K]) AppendText(b []byte) ([]byte, error) {
	k := idtext.KindOf[K]()
	if k.Prefix != "" {
		return k.Prefix.AppendUUID(b, u), nil
	}
	b, _ = UUID(u).AppendText(b)
	return b, ours(k.Err)
}

// MarshalText returns the id's text.
func (u UUIDOf[K]) MarshalText() ([]byte, error) { return u.AppendText(make([]byte, 0, 36)) }

// UnmarshalText reads what [ParseUUIDOf] does. Empty text is zero.
func (u *UUIDOf[K]) UnmarshalText(text []byte) error {
	return unmarshal(u, text, parseUUIDOf[K, []byte])
}

// UnmarshalParam is UnmarshalText for gin's and echo's parameter binding.
func (u *UUIDOf[K]) UnmarshalParam(param string) error { return unmarshal(u, param, ParseUUIDOf[K]) }

// MarshalJSON returns the id's text as a JSON string.
func (u UUIDOf[K]) MarshalJSON() ([]byte, error) { return quoted(u) }

// UnmarshalJSON reads a string as UnmarshalText does. Null changes nothing.
func (u *UUIDOf[K]) UnmarshalJSON(data []byte) error {
	if isPlain(idtext.KindOf[K]()) {
		return (*UUID)(u).UnmarshalJSON(data)
	}
	return unmarshalPrefixedJSON(u, data, parseUUIDOf[K, []byte])
}

// MarshalGQL is like [IDOf.MarshalGQL].
func (u UUIDOf[K]) MarshalGQL(w io.Writer) { writeJSON(w, u) }

// UnmarshalGQL reads what [UUIDOf.UnmarshalJSON] does, for gqlgen.
func (u *UUIDOf[K]) UnmarshalGQL(value any) error { return unmarshalGQL(u, value) }

// Value returns the canonical text with no prefix, as [UUID.Value] does.
func (u UUIDOf[K]) Value() (driver.Value, error) { return UUID(u).Value() }

// Scan reads the stored form, as [UUID.Scan] does.
func (u *UUIDOf[K]) Scan(src any) error {
	if v, ok := src.(UUIDOf[K]); ok {
		src = UUID(v)
	}
	return (*UUID)(u).Scan(src)
}

// GormDataType is like [UUID.GormDataType].
func (UUIDOf[K]) GormDataType() string { return UUID{}.GormDataType() }

// GormDBDataType is like [UUID.GormDBDataType].
func (UUIDOf[K]) GormDBDataType(db *gorm.DB, field *schema.Field) string {
	return UUID{}.GormDBDataType(db, field)
}

// GormValue is like [UUID.GormValue].
func (u UUIDOf[K]) GormValue(ctx context.Context, db *gorm.DB) clause.Expr {
	return UUID(u).GormValue(ctx, db)
}

// QueryClauses is like [IDOf.QueryClauses].
func (UUIDOf[K]) QueryClauses(field *schema.Field) []clause.Interface {
	idtext.DeclareKind[UUIDOf[K], K]()
	idfield.Adapt[UUIDOf[K]](field)
	return nil
}
