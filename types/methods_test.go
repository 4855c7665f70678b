package types_test

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/types"
)

func TestIsZero(t *testing.T) {
	check.Equal(t, slices.DeleteFunc([]types.ID{-1, 0, 1}, types.ID.IsZero), []types.ID{-1, 1})
	check.Equal(t, slices.DeleteFunc([]types.UUID{{}, {15: 1}}, types.UUID.IsZero), []types.UUID{{15: 1}})
	check.Equal(t, slices.DeleteFunc([]types.SwappedUUID{{}, {1}}, types.SwappedUUID.IsZero), []types.SwappedUUID{{1}})
}

func TestOmitZeroLeavesOutNilAndPointersToZero(t *testing.T) {
	one := types.ID(1)
	data, err := json.Marshal(struct {
		Zero, One       types.ID    `json:",omitzero"`
		Nil, ToZero, To *types.ID   `json:",omitzero"`
		NilUUID         *types.UUID `json:",omitzero"`
		Kept            *types.ID   `json:",omitempty"`
	}{One: 1, ToZero: new(types.ID), To: &one, Kept: new(types.ID)})
	check.Must(t, err)
	check.Equal(t, string(data), `{"One":"1","To":"1","Kept":"0"}`)
}

func TestGraphQL(t *testing.T) {
	var out strings.Builder
	types.ID(1<<62 + 1).MarshalGQL(&out)
	types.UUID(example).MarshalGQL(&out)
	types.SwappedUUID(example).MarshalGQL(&out)
	check.Equal(t, out.String(), `"4611686018427387905""`+canonical+`""`+canonical+`"`)

	for _, value := range []any{"12", json.Number("12"), int64(12), 12, 12.0} {
		var id types.ID
		check.Must(t, id.UnmarshalGQL(value))
		check.Must(t, id.UnmarshalGQL(nil))
		check.Equal(t, id, 12)
	}
	for _, value := range []any{"x", int64(1 << 53), json.Number("1e18"), 1.5, math.NaN(), true, []any{"1"}} {
		check.ErrorHas(t, new(types.ID).UnmarshalGQL(value), "types: ")
		check.ErrorHas(t, new(types.UUID).UnmarshalGQL(value), "types: ")
		check.ErrorHas(t, new(types.SwappedUUID).UnmarshalGQL(value), "types: ")
	}
}
