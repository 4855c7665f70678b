package types

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/gormid/gormid/internal/idtext"
)

// MarshalGQL writes the id as a GraphQL string, which makes ID a gqlgen scalar.
func (id ID) MarshalGQL(w io.Writer) { writeQuoted(w, id.String()) }

// UnmarshalGQL reads what [ID.UnmarshalJSON] does, for gqlgen.
func (id *ID) UnmarshalGQL(value any) error { return unmarshalGQL(id, value) }

// MarshalGQL writes the canonical form as a GraphQL string, for gqlgen.
func (u UUID) MarshalGQL(w io.Writer) { writeQuoted(w, u.String()) }

// UnmarshalGQL reads what [UUID.UnmarshalJSON] does, for gqlgen.
func (u *UUID) UnmarshalGQL(value any) error { return unmarshalGQL(u, value) }

// MarshalGQL writes the canonical form as a GraphQL string, for gqlgen.
func (u SwappedUUID) MarshalGQL(w io.Writer) { writeQuoted(w, u.String()) }

// UnmarshalGQL reads what [SwappedUUID.UnmarshalJSON] does, for gqlgen.
func (u *SwappedUUID) UnmarshalGQL(value any) error { return unmarshalGQL(u, value) }

// writeQuoted drops the writer's error, because gqlgen gives no way to return it.
func writeQuoted(w io.Writer, text string) { _, _ = io.WriteString(w, `"`+text+`"`) }

// unmarshalGQL goes through JSON, so that GraphQL has the same rules for numbers.
func unmarshalGQL(dst json.Unmarshaler, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return idtext.Invalid(fmt.Errorf("types: cannot read a GraphQL value of type %T as an id: %w", value, err))
	}
	return dst.UnmarshalJSON(data)
}
