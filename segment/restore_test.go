package segment_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
)

func TestAnEmptiedTableIsLeftForItsRestoreAndThenJumps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := testdb.New(t, "sqlite").SQL(t)
		store, err := segment.SQL(t.Context(), db, segment.SQLConfig{FailoverGap: 1000})
		check.Must(t, err)
		reserve := func(name string) int64 {
			first, err := store.Reserve(t.Context(), name, 1)
			check.Must(t, err)
			return first
		}
		empty := func() {
			testdb.Exec(t, db, "DELETE FROM leaf_alloc")
			for range 3 {
				_, err := store.Reserve(t.Context(), "b", 1)
				check.ErrorHas(t, err, "in case a restore is running")
				time.Sleep(5 * time.Second)
			}
		}
		check.Equal(t, reserve("a"), 1)
		testdb.Exec(t, db, "CREATE TABLE dump AS SELECT * FROM leaf_alloc")
		store, err = segment.SQL(t.Context(), db, segment.SQLConfig{FailoverGap: 1000}) // a process that is still idle
		check.Must(t, err)

		empty()
		testdb.Exec(t, db, "INSERT INTO leaf_alloc SELECT * FROM dump")
		check.Equal(t, reserve("a"), 2)

		for _, want := range []int64{1001, 2001} { // no restore comes
			empty()
			time.Sleep(30 * time.Second)
			check.Equal(t, reserve("b"), want)
		}
	})
}
