package shardkey_test

import (
	"database/sql"
	"math"
	"reflect"
	"testing"

	"github.com/google/uuid"

	"github.com/gormid/gormid/internal/shardkey"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/types"
)

// Stored ids hold these numbers. If this test fails, the code is wrong, not the test.
func TestTheNumberOfAKeyNeverChanges(t *testing.T) {
	const text, count = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f", 1 << 40
	u := uuid.MustParse(text)
	for want, keys := range map[int64][]any{
		0:          {0, "0", new(int), sql.NullInt64{Valid: true}},
		42:         {42, uint8(42), types.ID(42), "42", "0042", "+42", sql.NullString{String: "42", Valid: true}},
		count - 1:  {-1, "-1", uint64(math.MaxUint64), int64(math.MaxInt64)},
		96778814:   {"acme"},
		3528791887: {"9223372036854775808"},
		3035708805: {" 42"},
		3567574705: {text, u, &u, [16]byte(u), u[:], types.UUID(u), types.SwappedUUID(u), uuid.NullUUID{UUID: u, Valid: true}},
	} {
		for _, key := range keys {
			if got, err := shardkey.Of(reflect.ValueOf(key), count); got != want || err != nil {
				t.Errorf("%T %v: got %d, %v; want %d", key, key, got, err, want)
			}
		}
	}
}

func TestWhatIsNoKey(t *testing.T) {
	for _, key := range []any{nil, "", (*int)(nil), sql.NullInt64{}, types.UUID{}, []byte{}} {
		_, err := shardkey.Of(reflect.ValueOf(key), 8)
		check.ErrorIs(t, err, shardkey.ErrEmpty)
	}
	for _, key := range []any{1.5, true, []byte("short"), []int{1}, struct{ A int }{1}, sql.NullFloat64{Float64: 1, Valid: true}} {
		_, err := shardkey.Of(reflect.ValueOf(key), 8)
		check.ErrorHas(t, err, "an integer, a string or a UUID")
	}
}
