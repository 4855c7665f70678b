package segment_test

import (
	"errors"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
)

func TestStartAboveMovesOnlyANewCounter(t *testing.T) {
	test := func(t *testing.T, store segment.Store) {
		// Each call stands for a new process.
		next := func(name string, highest int64, fault error) (int64, error) {
			counters := segment.New(store, segment.Config{Strict: true})
			defer counters.Close()
			if err := counters.StartAbove(t.Context(), name, func() (int64, error) { return highest, fault }); err != nil {
				return 0, err
			}
			return counters.Next(t.Context(), name)
		}
		fault := errors.New("the table cannot be read")
		_, err := next("old", 0, fault)
		check.ErrorIs(t, err, fault)
		for _, c := range []struct {
			name              string
			highest, from, to int64
		}{{"empty", 0, 1, 1}, {"old", 5000, 5001, 5002}, {"old", 1 << 60, 5002, 5005}} {
			id, err := next(c.name, c.highest, nil)
			check.Must(t, err)
			if id < c.from || id > c.to {
				t.Errorf("%s, above %d: got %d", c.name, c.highest, id)
			}
		}
	}
	t.Run("memory", func(t *testing.T) { test(t, newMemory()) })
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		store, err := segment.SQL(t.Context(), d.SQL(t), segment.SQLConfig{})
		check.Must(t, err)
		test(t, store)
	})
}

func TestAStartThatWasCutShortIsFinished(t *testing.T) {
	m := newMemory()
	_, err := m.Reserve(t.Context(), "c", 1) // as the first step of StartAbove does
	check.Must(t, err)
	counters := segment.New(m, segment.Config{})
	defer counters.Close()
	check.Must(t, counters.StartAbove(t.Context(), "c", func() (int64, error) { return 5000, nil }))
	id, err := counters.Next(t.Context(), "c")
	check.Must(t, err)
	check.Equal(t, id, 5001)
}
