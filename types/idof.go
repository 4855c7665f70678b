package types

import (
	"cmp"
	"context"
	"database/sql/driver"
	"io"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/idtext"
)

// IDOf is an [ID] for one kind of thing, so that the compiler keeps it apart from
// other ids. K is any type, usually the model.
//
// If K or *K has the method IDPrefix() string, the text is that prefix, an underscore,
// and 13 base32 digits, as in "ord_1v9kq2m8x0004". Positive ids sort as their text
// does. Otherwise the text is an ID's. The stored form is always an ID's.
type IDOf[K any] int64

// ParseIDOf reads what [IDOf.String] writes.
func ParseIDOf[K any](s string) (IDOf[K], error) { return parseIDOf[K](s) }

func parseIDOf[K any, T string | []byte](s T) (IDOf[K], error) {
	k := idtext.KindOf[K]()
	if isPlain(k) {
		id, err := parseID(s)
		return IDOf[K](id), err
	}
	id, err := idtext.ParseInteger(k.Prefix, s)
	if err = cmp.Or(k.Err, err); err != nil {
		return 0, ours(err)
	}
	return IDOf[K](id), nil
}

// String returns the id's text. If K's prefix is bad, which the marshalers report, that is an ID's text.
func (id IDOf[K]) String() string {
	if prefix := idtext.KindOf[K]().Prefix; prefix != "" {
		return string(prefix.AppendInteger(make([]byte, 0, 64), int64(id)))
	}
	return ID(id).String()
}

// IsZero reports whether the id is 0.
func (id IDOf[K]) IsZero() bool { return id == 0 }

// Compare is like [ID.Compare].
func (id IDOf[K]) Compare(other IDOf[K]) int { return ID(id).Compare(ID(other)) }

// AppendText appends the id's text.
func (id IDOf[K]) AppendText(b []byte) ([]byte, error) {
	k := idtext.KindOf[K]()
	if k.Prefix != "" {
		return k.Prefix.AppendInteger(b, int64(id)), nil
	}
	b, _ = ID(id).AppendText(b)
	return b, ours(k.Err)
}

// MarshalText returns the id's text.
func (id IDOf[K]) MarshalText() ([]byte, error) { return id.AppendText(make([]byte, 0, 24)) }

// UnmarshalText reads what [ParseIDOf] does. Empty text is zero.
func (id *IDOf[K]) UnmarshalText(text []byte) error { return unmarshal(id, text, parseIDOf[K, []byte]) }

// UnmarshalParam is UnmarshalText for gin's and echo's parameter binding.
func (id *IDOf[K]) UnmarshalParam(param string) error { return unmarshal(id, param, ParseIDOf[K]) }

// MarshalJSON returns the id's text as a JSON string.
func (id IDOf[K]) MarshalJSON() ([]byte, error) { return quoted(id) }

// UnmarshalJSON is like [ID.UnmarshalJSON], but reads no number if K has a prefix.
func (id *IDOf[K]) UnmarshalJSON(data []byte) error {
	if isPlain(idtext.KindOf[K]()) {
		return (*ID)(id).UnmarshalJSON(data)
	}
	return unmarshalPrefixedJSON(id, data, parseIDOf[K, []byte])
}

// MarshalGQL writes the id's text as a GraphQL string, for gqlgen. It writes null if K's prefix is bad.
func (id IDOf[K]) MarshalGQL(w io.Writer) { writeJSON(w, id) }

// UnmarshalGQL reads what [IDOf.UnmarshalJSON] does, for gqlgen.
func (id *IDOf[K]) UnmarshalGQL(value any) error { return unmarshalGQL(id, value) }

// Value implements [driver.Valuer].
func (id IDOf[K]) Value() (driver.Value, error) { return ID(id).Value() }

// Scan reads the stored form, as [ID.Scan] does.
func (id *IDOf[K]) Scan(src any) error {
	if v, ok := src.(IDOf[K]); ok {
		src = ID(v)
	}
	return (*ID)(id).Scan(src)
}

// GormDataType is like [ID.GormDataType].
func (IDOf[K]) GormDataType() string { return ID(0).GormDataType() }

// GormDBDataType is like [ID.GormDBDataType].
func (IDOf[K]) GormDBDataType(db *gorm.DB, field *schema.Field) string {
	return ID(0).GormDBDataType(db, field)
}

// GormValue is like [ID.GormValue].
func (id IDOf[K]) GormValue(ctx context.Context, db *gorm.DB) clause.Expr {
	return ID(id).GormValue(ctx, db)
}

// QueryClauses is like [ID.QueryClauses]. It also makes GORM read prefixed text wherever it knows the column.
func (IDOf[K]) QueryClauses(field *schema.Field) []clause.Interface {
	idtext.DeclareKind[IDOf[K], K]()
	idfield.Adapt[IDOf[K]](field)
	return nil
}
