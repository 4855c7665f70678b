//go:build unix

package lease_test

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/lib/pq" // the "postgres" driver

	"github.com/gormid/gormid/internal/lease"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/losstest"
	"github.com/gormid/gormid/internal/testkit/released"
	"github.com/gormid/gormid/internal/testkit/servers"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
)

// fillEach takes ids from all generators over the same ticks, so that two on
// one node would repeat each other.
func fillEach(t *testing.T, generators []*snowflake.Generator) (ids []int64) {
	for range 10 {
		for _, g := range generators {
			ids = append(ids, fill(t, g, 1000)...)
		}
	}
	return ids
}

func onSpare(g *snowflake.Generator) bool { return lease.IsSpare(int64(g.Status().Node)) }

// The table forgets 12 of 22 claims. Half of the old processes reconnect, and
// half are cut off.
func TestNoIDRepeatsAfterLostClaims(t *testing.T) {
	t.Parallel()
	losstest.Each(t, []string{"gormid_nodes"}, func(t *testing.T, loss losstest.Loss) {
		cfg := snowflake.LeaseConfig{Layout: snowflake.JSSafe(), Window: 24 * time.Second, Logger: quick.Logger}
		doomed := testdb.NewLink(t, loss.DB)
		pools := []*sql.DB{loss.DB.SQL(t), doomed.DB.SQL(t)}
		var all []*snowflake.Generator
		for i := range 22 {
			if i == 10 {
				loss.Begin()
			}
			all = append(all, leased(t, pools[i%2], cfg))
		}
		ids := fillEach(t, all)
		doomed.Cut()
		loss.Strike()

		for range 6 {
			g := leased(t, loss.DB.SQL(t), cfg)
			if s := g.Status(); !onSpare(g) || !s.Recovering || s.Lag > time.Second || s.Lead > time.Second {
				t.Errorf("a new process has %+v", s)
			}
			all = append(all, g)
		}
		ids = append(ids, fillEach(t, all)...)
		for i := 0; i < 22; i += 2 {
			check.Eventually(t, "an old process has renewed", func() bool { return all[i].Status().Recovering })
			check.Equal(t, int64(all[i].Status().Node), int64(cfg.Layout.Decode(ids[1000*i]).Node))
		}
		ids = append(ids, fillEach(t, all)...)
		check.Equal(t, losstest.Repeats(ids), 0)
	})
}

func TestASpareIsGivenBackAfterRecovery(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		db := d.SQL(t)
		check.Must(t, leased(t, db, quick).Close())
		time.Sleep(time.Second) // MySQL's create_time counts whole seconds
		testdb.Exec(t, db, "CREATE TABLE copy AS SELECT * FROM gormid_nodes", "ALTER TABLE copy ADD PRIMARY KEY (node)",
			"DROP TABLE gormid_nodes", "ALTER TABLE copy RENAME TO gormid_nodes")
		g := leased(t, db, quick)
		spare := g.Status().Node
		check.Equal(t, spare%4, 3)
		var ids []int64
		check.Eventually(t, "the spare is released", func() bool {
			ids = append(ids, fill(t, g, 100)...)
			return count(t, db, fmt.Sprint("gormid_nodes WHERE released AND node = ", spare)) == 1
		})
		if s := g.Status(); onSpare(g) || s.Recovering {
			t.Errorf("after recovery: %+v", s)
		}
		wantRising(t, append(ids, next(t, g)))
	})
}

// If the marks differed, old and new processes would start recovery over each other.
func TestMarksEqualThoseOfTheLastRelease(t *testing.T) {
	t.Parallel()
	program := released.Build(t)
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		db, old, cfg := d.SQL(t), program.Start(t, d), quick
		cfg.Layout = snowflake.JSSafe()
		old.Lease("gormid_nodes", "5m")
		old.SetGap(1000)
		check.Equal(t, old.Count("n", 1), []int64{1})

		check.Equal(t, leased(t, db, cfg).Status().Recovering, false)
		store, err := segment.SQL(t.Context(), db, segment.SQLConfig{FailoverGap: 1000})
		check.Must(t, err)
		next, err := store.Reserve(t.Context(), "n", 1)
		check.Must(t, err)
		check.Equal(t, append(old.Count("n", 1), next), []int64{3, 2})
	})
}

func TestTheLastReleaseRunsBesideNewProcesses(t *testing.T) {
	t.Parallel()
	program := released.Build(t)
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		db, old, cfg := d.SQL(t), program.Start(t, d), quick
		cfg.Layout, cfg.Window = snowflake.JSSafe(), 2*time.Second
		old.Lease("gormid_nodes", "2s") // the release makes both tables
		snowflakes, numbers := released.Snowflakes(1000, old), old.Count("n", 10)
		store, err := segment.SQL(t.Context(), db, segment.SQLConfig{})
		check.Must(t, err)

		for round := range 3 {
			var generators []*snowflake.Generator
			for range 8 {
				generators = append(generators, leased(t, db, cfg))
				old.Lease("gormid_nodes", "2s")
			}
			if round == 1 {
				testdb.Exec(t, db, "UPDATE gormid_nodes SET host = 'another-mark 0' WHERE node = -2")
				check.Eventually(t, "recovery starts", func() bool { return generators[0].Status().Recovering })
			}
			snowflakes = slices.Concat(snowflakes, released.Snowflakes(5000, old), fillEach(t, generators),
				outlastWindow(t, generators[0]), released.Snowflakes(5000, old), fillEach(t, generators))
			first, err := store.Reserve(t.Context(), "n", 1)
			check.Must(t, err)
			numbers = append(append(numbers, first), old.Count("n", 10)...)
			old.Close()
			for _, g := range generators {
				check.Must(t, g.Close())
			}
		}
		check.Eventually(t, "recovery ends", func() bool {
			old.Lease("gormid_nodes", "2s")
			defer old.Close()
			g := leased(t, db, cfg)
			defer g.Close()
			return !g.Status().Recovering
		})
		check.Distinct(t, snowflakes)
		wantRising(t, numbers)
		check.Equal(t, numbers[len(numbers)-1], int64(len(numbers)))
	})
}

// Postgres reports success for a COMMIT that is cancelled while it waits for a
// standby. lib/pq sends that cancellation when the context ends.
func TestACommitThatNoStandbyConfirmedGrantsNothing(t *testing.T) {
	t.Parallel()
	testdb.Env(t, "postgres_BIN")
	server, err := servers.Start("postgres")
	check.Must(t, err)
	t.Cleanup(server.Stop)
	d := testdb.DB{Driver: "postgres", DSN: server.DSN}
	admin := d.With("synchronous_commit=local").SQL(t)
	setStandby := func(name string) {
		testdb.Exec(t, admin, "ALTER SYSTEM SET synchronous_standby_names = '"+name+"'", "SELECT pg_reload_conf()")
	}
	for _, driver := range []string{"postgres", "pgx"} {
		d.Driver = driver
		db := d.SQL(t)
		g := leased(t, db, snowflake.LeaseConfig{Window: time.Hour, Logger: quick.Logger})
		store, err := segment.SQL(t.Context(), db, segment.SQLConfig{})
		check.Must(t, err)
		_, err = store.Reserve(t.Context(), "n", 1)
		check.Must(t, err)

		setStandby("absent")
		time.Sleep(time.Second) // for the server to load the setting
		before := count(t, admin, "gormid_nodes")
		for _, commit := range []func(context.Context) error{
			func(ctx context.Context) error { _, err := store.Reserve(ctx, "n", 1); return err },
			func(ctx context.Context) error { _, err := snowflake.Lease(ctx, db, quick); return err },
		} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			check.ErrorIs(t, commit(ctx), context.DeadlineExceeded)
			cancel()
		}
		setStandby("")
		check.Eventually(t, "the claim shows as committed", func() bool { return count(t, admin, "gormid_nodes") > before })
		next(t, g)
	}
}

func TestADemotedPrimaryIsLeft(t *testing.T) {
	t.Parallel()
	for kind, options := range map[string][]string{"mysql": {"rejectReadOnly=false", "rejectReadOnly=true"}, "postgres": {"timezone=UTC"}} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			var (
				c          = losstest.NewCluster(t, kind)
				generators []*snowflake.Generator
				stores     []segment.Store
			)
			for _, option := range options {
				d := c.Link.DB.With(option)
				store, err := segment.SQL(t.Context(), withIdleConnections(t, d, 5), segment.SQLConfig{})
				check.Must(t, err)
				stores, generators = append(stores, store), append(generators, leased(t, withIdleConnections(t, d, 5), quick))
			}
			check.Must(t, c.Detach())
			c.Demote()
			for i := range options {
				check.Eventually(t, "renewals fail", func() bool { return generators[i].Status().Err != nil })
				check.ErrorHas(t, generators[i].Status().Err, "read-only", "primary")
			}
			c.Switch()
			for i := range options {
				_, err := stores[i].Reserve(t.Context(), "n", 1)
				check.Must(t, err)
				outlastWindow(t, generators[i])
			}
		})
	}
}

func withIdleConnections(t *testing.T, d testdb.DB, n int) *sql.DB {
	db := d.SQL(t)
	db.SetMaxIdleConns(n)
	for range n {
		conn, err := db.Conn(t.Context())
		check.Must(t, err)
		defer conn.Close()
	}
	return db
}

func TestNothingIsWrittenInTheMiddleOfARestore(t *testing.T) {
	t.Parallel()
	d := testdb.New(t, "postgres")
	db, cfg := d.SQL(t), quick
	cfg.Window = 15 * time.Second
	g := leased(t, db, cfg)
	store, err := segment.SQL(t.Context(), db, segment.SQLConfig{})
	check.Must(t, err)
	_, err = store.Reserve(t.Context(), "n", 10)
	check.Must(t, err)
	restore := losstest.PGDump(t, d, "gormid_nodes", "leaf_alloc")

	// These are the steps of pg_restore --clean, with a renewal after each.
	failsWith := func(phrase string) {
		check.Eventually(t, "a renewal fails with "+phrase, func() bool { return strings.Contains(fmt.Sprint(g.Status().Err), phrase) })
		_, err = store.Reserve(t.Context(), "n", 10)
		check.ErrorHas(t, err)
		next(t, g)
	}
	testdb.Exec(t, db, "DROP TABLE gormid_nodes, leaf_alloc")
	failsWith("in case a restore is running")
	restore("--section=pre-data", "--section=data")
	failsWith("no unique key")
	check.ErrorHas(t, err, "no unique key")
	restore("--section=post-data")

	check.Eventually(t, "the lease is renewed", func() bool { return g.Status().Recovering })
	first, err := store.Reserve(t.Context(), "n", 10)
	check.Must(t, err)
	check.Equal(t, first, 11+100_000+4*10)
}

func TestDeadIdleConnectionsFailNoCall(t *testing.T) {
	d := testdb.New(t, "postgres")
	d.Needs(t, "postgres", 14)
	pq := d.With("application_name=" + d.Schema)
	pq.Driver = "postgres"
	store, err := segment.SQL(t.Context(), withIdleConnections(t, pq, 4), segment.SQLConfig{})
	check.Must(t, err)
	testdb.Exec(t, d.SQL(t), "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = '"+d.Schema+"'")
	first, err := store.Reserve(t.Context(), "n", 1)
	check.Must(t, err)
	check.Equal(t, first, 1)
}
