package upsert

import (
	"database/sql"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/types"
)

func TestTextIsEqualOnlyForEqualValues(t *testing.T) {
	at := time.Unix(1, 0).UTC()
	elsewhere := at.In(time.FixedZone("", 3600))
	for _, c := range []struct {
		a, b   []any
		family dialect.Family
		equal  bool
	}{
		{[]any{7, "a"}, []any{types.ID(7), sql.NullString{String: "a", Valid: true}}, dialect.MySQL, true},
		{[]any{"ab", "c"}, []any{"a", "bc"}, dialect.MySQL, false},
		{[]any{"a"}, []any{"A"}, dialect.MySQL, false},
		{[]any{at}, []any{elsewhere}, dialect.Postgres, true},
		{[]any{at}, []any{elsewhere}, dialect.SQLite, false},
	} {
		if a, b := textOf(c.a, c.family), textOf(c.b, c.family); (a == b) != c.equal || a == "" {
			t.Errorf("%v is %q, and %v is %q", c.a, a, c.b, b)
		}
	}
	for _, unknown := range []any{nil, (*int)(nil), gorm.Expr("now()")} {
		check.Equal(t, textOf([]any{1, unknown}, dialect.MySQL), "")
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

func TestCasts(t *testing.T) {
	for family, casts := range map[dialect.Family]map[string]string{
		dialect.MySQL:    {"TIMESTAMP(3) NULL": "datetime(3)", "decimal(8,2) unsigned": "decimal(8,2)", "date": "date", "binary(16)": "", "varchar(9)": ""},
		dialect.Postgres: {"timestamp(3) with time zone": "timestamp(3) with time zone", "timestamptz": "timestamptz", "date[]": "", "daterange": ""},
		dialect.SQLite:   {"date": ""},
	} {
		for columnType, want := range casts {
			check.Equal(t, castFor(columnType, family), want)
		}
	}
}
