package lease_test

import (
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gormid/gormid/internal/lease"
	"github.com/gormid/gormid/internal/sqltable"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/leasetest"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

// The simulation's findings carry over to SQL only as far as this suite holds
// the stores to the same behaviour.
func TestStoresConform(t *testing.T) {
	t.Run("memory", func(t *testing.T) { conform(t, &leasetest.Memory{}) })
	testdb.Each(t, conformSQL)
	for params, kinds := range map[string][]string{
		"autocommit=0":                               {"mysql", "mariadb"},
		"clientFoundRows=true":                       {"mysql", "mariadb"},
		"interpolateParams=true":                     {"mysql", "mariadb"},
		"time_zone=%27-07:00%27":                     {"mysql", "mariadb"},
		"transaction_isolation=%27SERIALIZABLE%27":   {"mysql"},
		"tx_isolation=%27SERIALIZABLE%27":            {"mariadb"},
		"timezone=Asia/Tokyo":                        {"postgres"},
		"default_transaction_isolation=serializable": {"postgres"},
		"default_query_exec_mode=simple_protocol":    {"postgres"},
	} {
		t.Run(params, func(t *testing.T) {
			testdb.On(t, kinds, func(t *testing.T, d testdb.DB) { conformSQL(t, d.With(params)) })
		})
	}
}

func conformSQL(t *testing.T, d testdb.DB) {
	table, err := sqltable.Open(t.Context(), d.SQL(t), sqltable.Nodes, "")
	check.Must(t, err)
	conform(t, lease.SQL{Table: table})
}

func conform(t *testing.T, s lease.Store) {
	ctx := t.Context()
	expect := func(first, last int64, want ...lease.Row) {
		t.Helper()
		snapshot, err := s.Read(ctx, first, last)
		check.Must(t, err)
		check.Equal(t, append([]lease.Row(nil), snapshot.Rows...), want)
	}
	swap := func(version int64, row lease.Row) (written int64) {
		swapped, err := s.Swap(ctx, lease.Guard{}, version, row)
		if err != nil {
			t.Error(err)
		}
		if swapped {
			return 1
		}
		return 0
	}

	check.Must(t, s.Prepare(ctx))
	now, err := s.Now(ctx)
	check.Must(t, err)
	if off := time.Since(now); off.Abs() > time.Minute {
		t.Fatalf("the clock is off by %v", off)
	}

	expect(lease.LayoutNode, math.MaxInt64)
	high := lease.Row{Node: 1 << 40, Version: math.MaxInt64, Hi: math.MaxInt64, Layout: "l", Host: "hôte'", PID: 7}
	low := lease.Row{Node: 0, Version: 1, Hi: 10, Layout: "l"}
	check.Equal(t, swap(1, low), 0)
	check.Must(t, s.Insert(ctx, lease.Guard{}, high))
	check.Must(t, s.Insert(ctx, lease.Guard{}, low))
	check.ErrorIs(t, s.Insert(ctx, lease.Guard{}, low), lease.ErrRace)
	expect(lease.LayoutNode, math.MaxInt64, low, high)
	expect(0, 0, low)

	released := lease.Row{Node: 0, Version: 2, Hi: 5, Released: true, Layout: "l", Host: "h", PID: 8}
	check.Equal(t, swap(3, released), 0)
	check.Equal(t, swap(1, released), 1)
	check.Equal(t, swap(1, low), 0)
	for range 3 { // on any pooled connection
		expect(0, math.MaxInt64, released, high)
	}

	snapshot, err := s.Read(ctx, 0, 0)
	check.Must(t, err)
	header := lease.Row{Node: lease.RecoveryNode, Version: 1, Hi: 9, Layout: "l"}
	check.ErrorIs(t, s.Insert(ctx, lease.Guard{Mark: "another"}, header), lease.ErrChanged)
	_, err = s.Swap(ctx, lease.Guard{Mark: "another"}, 2, low)
	check.ErrorIs(t, err, lease.ErrChanged)
	check.Must(t, s.Insert(ctx, snapshot.Guard(), header))
	_, err = s.Swap(ctx, snapshot.Guard(), 2, low) // recovery has started since
	check.ErrorIs(t, err, lease.ErrChanged)
	expect(0, 0, header, released)
	if snapshot.Started > 1 {
		earlier := lease.Guard{Mark: snapshot.Mark, RecoveryEnd: header.Hi, StartedBy: snapshot.Started - 60_000}
		check.ErrorIs(t, s.Insert(ctx, earlier, lease.Row{Node: 77, Version: 1, Layout: "l"}), lease.ErrChanged)
	}

	var (
		wg                sync.WaitGroup
		inserted, swapped atomic.Int64
	)
	for i := range int64(8) {
		wg.Go(func() {
			if s.Insert(ctx, lease.Guard{}, lease.Row{Node: 1, Version: 10 + i, Layout: "l"}) == nil {
				inserted.Add(1)
			}
			swapped.Add(swap(2, lease.Row{Node: 0, Version: 10 + i, Hi: 5, Layout: "l"}))
		})
	}
	wg.Wait()
	check.Equal(t, [2]int64{inserted.Load(), swapped.Load()}, [2]int64{1, 1})
}
