package opaque

import (
	"cmp"
	"context"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/types"
)

// Kind ties an [ID] type to its codec. Declare an empty struct for each kind of
// thing, with a Codec method that works on its zero value.
//
// A Kind that also has the method IDPrefix() string gets that prefix and an underscore
// before its tokens, as [types.IDOf] does. It still reads tokens with no prefix.
type Kind interface {
	Codec() *Codec
}

// ID is a bigint in SQL, like [types.ID], and a token in JSON, text and forms.
// The snowflake and segment tags fill it. Convert it to int64 for the number.
//
// The zero ID is written as "", and "" is read as zero. JSON's null changes
// nothing, and a JSON number is an error.
type ID[K Kind] int64

func (ID[K]) codec() *Codec {
	var zero K
	if t := reflect.TypeFor[K]().Kind(); t == reflect.Pointer || t == reflect.Interface {
		return nil // The zero value is nil, so calling its method could panic.
	}
	return zero.Codec()
}

// String returns the token. If the Kind has no codec yet, that is text which no id reads.
func (id ID[K]) String() string {
	switch {
	case id == 0:
		return ""
	case !id.codec().hasKeys():
		return "<opaque id with no codec>"
	}
	return string(idtext.KindOf[K]().Prefix) + id.codec().Encode(int64(id))
}

// IsZero reports whether the id is 0.
func (id ID[K]) IsZero() bool { return id == 0 }

// Compare returns -1, 0 or 1 by the stored numbers, not by the tokens.
func (id ID[K]) Compare(other ID[K]) int { return cmp.Compare(id, other) }

// MarshalText returns the token. It fails if the Kind has a bad prefix, or no codec yet.
func (id ID[K]) MarshalText() ([]byte, error) {
	if err := idtext.KindOf[K]().Err; err != nil {
		return nil, fmt.Errorf("opaque: %w", err)
	}
	if id != 0 && !id.codec().hasKeys() {
		return nil, errNoCodec
	}
	return []byte(id.String()), nil
}

// UnmarshalText reads a token.
func (id *ID[K]) UnmarshalText(text []byte) error { return id.UnmarshalParam(string(text)) }

// UnmarshalParam is UnmarshalText for gin's and echo's parameter binding.
func (id *ID[K]) UnmarshalParam(param string) error {
	if param == "" {
		*id = 0
		return nil
	}
	n, err := decodeKind(idtext.KindOf[K](), id.codec(), param)
	if err == nil {
		*id = ID[K](n)
	}
	return err
}

func decodeKind(k *idtext.Kind, c *Codec, text string) (int64, error) {
	if k.Err != nil {
		return 0, fmt.Errorf("opaque: %w", k.Err)
	}
	if k.Prefix == "" || !c.hasKeys() {
		return c.Decode(text)
	}
	allowed := idtext.UpperCase // in the bare tokens that were given out before the prefix
	token, prefixed := strings.CutPrefix(text, string(k.Prefix))
	if prefixed {
		allowed = 0
	}
	if id, ok := c.decode(token, allowed); ok {
		return id, nil
	}
	return 0, fmt.Errorf("%w: %s is no %s id; want %q and then a token, in lower case",
		ErrInvalid, idtext.Excerpt(text), c.label, k.Prefix)
}

// MarshalGQL writes the token as a GraphQL string, for gqlgen. It cannot return
// an error, so it writes null if the Kind has no codec yet.
func (id ID[K]) MarshalGQL(w io.Writer) {
	data, err := json.Marshal(id)
	if err != nil {
		data = []byte("null")
	}
	_, _ = w.Write(data)
}

// UnmarshalGQL reads a token, for gqlgen. Null changes nothing.
func (id *ID[K]) UnmarshalGQL(value any) error {
	switch v := value.(type) {
	case nil:
		return nil
	case string:
		return id.UnmarshalParam(v)
	}
	return fmt.Errorf("%w: want a string, not %T", ErrInvalid, value)
}

// Value implements [driver.Valuer].
func (id ID[K]) Value() (driver.Value, error) { return int64(id), nil }

// Scan reads the number, as [types.ID.Scan] does.
func (id *ID[K]) Scan(src any) error { return (*types.ID)(id).Scan(src) }

// GormDataType is like [types.ID.GormDataType].
func (ID[K]) GormDataType() string { return types.ID(0).GormDataType() }

// GormDBDataType is like [types.ID.GormDBDataType].
func (ID[K]) GormDBDataType(db *gorm.DB, field *schema.Field) string {
	return types.ID(0).GormDBDataType(db, field)
}

// GormValue is like [types.ID.GormValue].
func (id ID[K]) GormValue(ctx context.Context, db *gorm.DB) clause.Expr {
	return types.ID(id).GormValue(ctx, db)
}

// QueryClauses is like [types.ID.QueryClauses].
func (ID[K]) QueryClauses(field *schema.Field) []clause.Interface {
	// Check has always let other kinds refer to each other.
	if k := idtext.KindOf[K](); k.Prefix != "" || k.Err != nil {
		idtext.DeclareKind[ID[K], K]()
	}
	idfield.Adapt[ID[K]](field)
	return nil
}
