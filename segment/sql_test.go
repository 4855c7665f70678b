package segment_test

import (
	"database/sql/driver"
	"testing"

	"github.com/DATA-DOG/go-sqlmock"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/segment"
)

// On a cluster with several primaries, FOR UPDATE does not keep other servers from writing.
func TestACounterThatMovedAfterItWasReadIsReadAgain(t *testing.T) {
	db, m, err := sqlmock.New()
	check.Must(t, err)
	answer := func(query string, values ...driver.Value) {
		m.ExpectQuery(query).WillReturnRows(sqlmock.NewRows(make([]string, len(values))).AddRow(values...))
	}
	m.MatchExpectationsInOrder(false)
	for range 5 {
		m.ExpectBegin()
		m.ExpectCommit()
		m.ExpectRollback()
		m.ExpectExec("WHERE 1 = 0").WillReturnResult(sqlmock.NewResult(0, 0))
		m.ExpectExec("WHERE 1 = 0").WillReturnResult(sqlmock.NewResult(0, 0))
		answer("pg_index", 1)
	}
	answer("^SELECT concat_ws", "mark")
	answer("version", "PostgreSQL")
	answer("now", "1")
	answer("now", "2")
	for stored, updated := range []int64{0, 1} {
		answer("SELECT max_id .* FOR UPDATE.*synchronous_commit", "mark", 1+100*stored, nil, "")
		m.ExpectExec(`SET max_id = \$1, .* AND max_id = \$3`).WithArgs(11+100*stored, "n", 1+100*stored).WillReturnResult(sqlmock.NewResult(0, updated))
	}

	store, err := segment.SQL(t.Context(), db, segment.SQLConfig{Table: "public.leaf_alloc", FailoverGap: segment.NoGap})
	check.Must(t, err)
	first, err := store.Reserve(t.Context(), "n", 10)
	check.Must(t, err)
	check.Equal(t, first, 101)
}
