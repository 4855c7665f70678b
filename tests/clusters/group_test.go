package clusters_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/leasetest"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
)

const clients = 4

// balancer sends each new connection to the other primary.
type balancer struct {
	dsns [2]string
	next atomic.Uint32
}

func (b *balancer) Connect(context.Context) (driver.Conn, error) {
	return b.Driver().Open(b.dsns[b.next.Add(1)%2])
}

func (*balancer) Driver() driver.Driver { return mysql.MySQLDriver{} }

// newGroupSchema returns an empty schema, as reached through each primary.
func newGroupSchema(t *testing.T) (a, b testdb.DB) {
	a = testdb.NewOn(t, "mysql", env(t, "GROUP_A"))
	// A primary leaves the group if it must apply a write to a schema that it has dropped.
	caughtUp := a.With("group_replication_consistency='BEFORE'").SQL(t)
	t.Cleanup(func() { testdb.Exec(t, caughtUp, "SELECT count(*) FROM mysql.user") })
	b = a
	b.DSN = env(t, "GROUP_B") + a.Schema
	waiting := b.SQL(t)
	check.Eventually(t, "both have the schema", func() bool { return waiting.Ping() == nil })
	return a, b
}

// balanced returns a pool that changes sides for each transaction.
func balanced(t *testing.T, a, b testdb.DB) *sql.DB {
	pool := sql.OpenDB(&balancer{dsns: [2]string{a.DSN, b.DSN}})
	pool.SetMaxIdleConns(0)
	t.Cleanup(func() { pool.Close() })
	return pool
}

// onGroup runs f on an empty schema for each way to reach two primaries, with a pool for each client.
func onGroup(t *testing.T, f func(t *testing.T, pools []*sql.DB)) {
	for _, way := range []string{"each client on one primary", "behind a balancer"} {
		t.Run(way, func(t *testing.T) {
			a, b := newGroupSchema(t)
			pools := make([]*sql.DB, clients)
			for i := range pools {
				if pools[i] = []testdb.DB{a, b}[i%2].SQL(t); way == "behind a balancer" {
					pools[i] = balanced(t, a, b)
				}
			}
			f(t, pools)
		})
	}
}

// atOnce runs f for each pool, and returns all their ids.
func atOnce(t *testing.T, pools []*sql.DB, f func(*sql.DB) ([]int64, error)) []int64 {
	var wg sync.WaitGroup
	ids := make([][]int64, len(pools))
	for i, pool := range pools {
		wg.Go(func() {
			var err error
			if ids[i], err = f(pool); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	return slices.Concat(ids...)
}

func TestTheLeaseOnTwoPrimaries(t *testing.T) {
	onGroup(t, func(t *testing.T, pools []*sql.DB) {
		var log leasetest.Log
		ids := atOnce(t, pools, func(pool *sql.DB) (ids []int64, err error) {
			// Few nodes make the clients race for them.
			g, err := snowflake.Lease(t.Context(), pool, snowflake.LeaseConfig{Nodes: 16, Window: 2 * time.Second, Logger: log.Logger()})
			if err != nil {
				return nil, err
			}
			for i := 0; i < 600 && err == nil; i++ {
				some := make([]int64, 100)
				err = errors.Join(g.Fill(t.Context(), some), g.Status().Err)
				ids = append(ids, some...)
				time.Sleep(10 * time.Millisecond)
			}
			return ids, errors.Join(err, g.Close())
		})
		check.Equal(t, len(ids), clients*600*100)
		check.Distinct(t, ids)
		wantQuiet(t, &log)
	})
}

func TestCountersOnTwoPrimaries(t *testing.T) {
	onGroup(t, func(t *testing.T, pools []*sql.DB) {
		var log leasetest.Log
		ids := atOnce(t, pools, func(pool *sql.DB) ([]int64, error) {
			store, err := segment.SQL(t.Context(), pool, segment.SQLConfig{})
			if err != nil {
				return nil, err
			}
			// In strict mode every id is a reservation, and all of them are on one row.
			counters := segment.New(store, segment.Config{Strict: true, Logger: log.Logger()})
			defer counters.Close()
			ids := make([]int64, 100)
			for i := range ids {
				if ids[i], err = counters.Next(t.Context(), "orders"); err != nil {
					return ids[:i], err
				}
			}
			return ids, nil
		})
		check.Equal(t, len(ids), clients*100)
		check.Distinct(t, ids)
		check.Equal(t, ids[len(ids)-1], clients*100) // The group's name is its mark, so nothing jumps.
		check.Equal(t, log.Count("\n"), 0)
	})
}

func TestANewTableMayReachTheOtherPrimaryLate(t *testing.T) {
	for _, order := range []string{"a first", "b first"} {
		t.Run(order, func(t *testing.T) {
			a, b := newGroupSchema(t)
			// The lock keeps b from applying a's CREATE TABLE, until its connection closes.
			lock := b.SQL(t)
			testdb.Exec(t, lock, "LOCK INSTANCE FOR BACKUP")
			time.AfterFunc(500*time.Millisecond, func() { lock.Close() })
			if order == "b first" {
				a, b = b, a
			}
			store, err := segment.SQL(t.Context(), balanced(t, a, b), segment.SQLConfig{})
			check.Must(t, err)
			first, err := store.Reserve(t.Context(), "orders", 1)
			check.Must(t, err)
			check.Equal(t, first, 1)
		})
	}
}

// wantQuiet allows each client one line about lost commits. The first change of
// primary looks just like a failover.
func wantQuiet(t *testing.T, log *leasetest.Log) {
	t.Helper()
	t.Log(log)
	if lines := log.Count("\n"); lines > clients || lines != log.Count("may have lost commits") {
		t.Fatalf("the log has %d lines:\n%s", lines, log)
	}
}
