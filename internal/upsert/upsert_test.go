package upsert

import (
	"database/sql"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/types"
)

func TestTextIsEqualOnlyForEqualValues(t *testing.T) {
	at := time.Unix(1, 0).UTC()
	elsewhere := at.In(time.FixedZone("", 3600))
	for _, c := range []struct {
		a, b  []any
		loose bool
		equal bool
	}{
		{[]any{7, "a"}, []any{types.ID(7), sql.NullString{String: "a", Valid: true}}, false, true},
		{[]any{"ab", "c"}, []any{"a", "bc"}, false, false},
		{[]any{"a"}, []any{"A"}, false, false},
		{[]any{at}, []any{elsewhere}, false, true},
		{[]any{at}, []any{elsewhere}, true, false},
	} {
		s := &server.Server{TimesAreText: c.loose}
		if a, b := textOf(c.a, s), textOf(c.b, s); (a == b) != c.equal || a == "" {
			t.Errorf("%v is %q, and %v is %q", c.a, a, c.b, b)
		}
	}
	for _, unknown := range []any{nil, (*int)(nil), gorm.Expr("now()")} {
		check.Equal(t, textOf([]any{1, unknown}, &server.Server{}), "")
	}
}

func TestReadsArePaddedWithTheirLastRow(t *testing.T) {
	var got [][]int
	check.Must(t, inChunks([]int{0, 1, 2, 3, 4, 5}, 4, func(padded []int) error {
		got = append(got, padded)
		return nil
	}))
	check.Equal(t, got, [][]int{{0, 1, 2, 3}, {4, 5, 5, 5}})
}
