//go:build unix

package counters_test

import (
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/leasetest"
	"github.com/gormid/gormid/internal/testkit/losstest"
	"github.com/gormid/gormid/internal/testkit/released"
	"github.com/gormid/gormid/internal/testkit/segmenttest"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
)

const gap = 1_000_000

// process is a strict allocator with a pool and a log of its own.
type process struct {
	*segment.Allocator
	t   *testing.T
	log *leasetest.Log
}

func start(t *testing.T, d testdb.DB, config segment.SQLConfig) process {
	log := new(leasetest.Log)
	a := segment.New(store(t, d.SQL(t), config), segment.Config{Strict: true, Logger: log.Logger()})
	t.Cleanup(func() { check.Must(t, a.Close()) })
	return process{a, t, log}
}

// take may be called from any goroutine.
func (p process) take(name string, n int) []int64 {
	ids := make([]int64, n)
	if err := p.Fill(p.t.Context(), name, ids); err != nil {
		p.t.Error(err)
	}
	return ids
}

func maxID(t *testing.T, d testdb.DB, table, name string) (n int64) {
	db := d.SQL(t)
	defer db.Close()
	check.Must(t, db.QueryRow("SELECT max_id FROM "+table+" WHERE biz_tag = '"+name+"'").Scan(&n))
	return n
}

func TestCountersThroughLostCommits(t *testing.T) {
	t.Parallel()
	program := released.Build(t)
	losstest.Each(t, []string{"with_gap", "no_gap", "plain", "leaf_alloc"}, func(t *testing.T, loss losstest.Loss) {
		withGap, noGap := segment.SQLConfig{Table: "with_gap", FailoverGap: gap}, segment.SQLConfig{Table: "no_gap", FailoverGap: segment.NoGap}
		plain, control := segment.SQLConfig{Table: "plain"}, program.Start(t, loss.DB)
		old, survivor, gone := start(t, loss.DB, withGap), start(t, loss.DB, noGap), start(t, loss.DB, plain)
		control.Count("a", 100)
		for _, p := range []process{old, survivor, gone} {
			p.take("a", 100)
			p.take("b", 100)
		}
		loss.Begin()
		for _, p := range []process{old, survivor, gone} {
			for _, name := range []string{"a", "b", "made and lost"} {
				p.take(name, 32_000)
			}
		}
		control.Count("a", 32_000)
		loss.Strike()

		// With no setting and no survivor, the last release issues the lost ids again.
		check.Equal(t, program.Start(t, loss.DB).Count("a", 1), []int64{101})
		for _, name := range []string{"a", "made and lost"} {
			check.Equal(t, start(t, loss.DB, plain).take(name, 1)[0] > 32_100, true)
		}

		// New processes notice at the same time, and the counters jump once.
		var (
			wg      sync.WaitGroup
			ids     [4][]int64
			reports [4]int64
		)
		for i := range ids {
			p := start(t, loss.DB, withGap)
			wg.Go(func() { ids[i], reports[i] = p.take("a", 1), int64(p.log.Count("level=ERROR")) })
		}
		wg.Wait()
		check.Equal(t, slices.Sorted(slices.Values(slices.Concat(ids[:]...))), []int64{gap + 101, gap + 102, gap + 103, gap + 104})
		check.Equal(t, slices.Sorted(slices.Values(reports[:])), []int64{0, 0, 0, 1})
		check.Equal(t, start(t, loss.DB, withGap).take("made and lost", 1), []int64{gap + 1})

		// The first call may meet a connection to the old primary.
		for p, want := range map[process]int64{old: gap + 101, survivor: 32_101} {
			var id int64
			check.Eventually(t, "an old process reconnects", func() bool {
				var err error
				id, err = p.Next(t.Context(), "b")
				return err == nil
			})
			check.Equal(t, id, want)
			p.take("b", 1)
			check.Equal(t, p.log.Count("level=ERROR"), 1)
		}
		check.Eventually(t, "the survivor has lifted its other counter", func() bool { return maxID(t, loss.DB, "no_gap", "a") == 32_101 })
	})
}

func TestALossThatChangesNoMarkMakesOneJump(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		config := segment.SQLConfig{FailoverGap: 10}
		a, b := start(t, d, config), start(t, d, config)
		a.take("n", 5)
		b.take("n", 100)
		check.Must(t, start(t, d, config).Advance(t.Context(), "full", math.MaxInt64-5))
		testdb.Exec(t, d.SQL(t), "UPDATE leaf_alloc SET max_id = 3 WHERE biz_tag = 'n'")

		check.Equal(t, a.take("n", 1), []int64{13})
		check.Equal(t, b.take("n", 1), []int64{106}) // the gap was too small for it
		check.Equal(t, maxID(t, d, "leaf_alloc", "gormid:losses"), 11)
		_, err := a.Next(t.Context(), "full")
		check.ErrorHas(t, err, "overflow")
		check.Equal(t, [2]int{a.log.Count("level=ERROR"), b.log.Count("level=ERROR")}, [2]int{1, 1})

		_, err = a.Next(t.Context(), "gormid:losses")
		check.ErrorHas(t, err, "choose another")
		_, err = segment.SQL(t.Context(), d.SQL(t), segment.SQLConfig{FailoverGap: -2})
		check.ErrorHas(t, err, "FailoverGap is -2")
	})
}

func TestAStoreWithNoGapConforms(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		segmenttest.Conform(t, func() segment.Store { return store(t, d.SQL(t), segment.SQLConfig{FailoverGap: segment.NoGap}) })
	})
}
