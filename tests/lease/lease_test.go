package lease_test

import (
	"database/sql"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
)

// quick renews three times a second.
var quick = snowflake.LeaseConfig{Window: time.Second, Logger: slog.New(slog.DiscardHandler)}

func leased(t *testing.T, db *sql.DB, cfg snowflake.LeaseConfig) *snowflake.Generator {
	t.Helper()
	g, err := snowflake.Lease(t.Context(), db, cfg)
	check.Must(t, err)
	t.Cleanup(func() { _ = g.Close() })
	return g
}

func next(t *testing.T, g *snowflake.Generator) int64 {
	t.Helper()
	return fill(t, g, 1)[0]
}

func fill(t *testing.T, g *snowflake.Generator, n int) []int64 {
	t.Helper()
	ids := make([]int64, n)
	check.Must(t, g.Fill(t.Context(), ids))
	return ids
}

func wantRising(t *testing.T, ids []int64) {
	t.Helper()
	for i := 1; i < len(ids); i++ {
		if ids[i] <= ids[i-1] {
			t.Fatalf("id %d came after %d", ids[i], ids[i-1])
		}
	}
}

// outlastWindow takes ids until one has a true timestamp that only a renewal
// after the call can have allowed.
func outlastWindow(t *testing.T, g *snowflake.Generator) (ids []int64) {
	t.Helper()
	end := time.Now().Add(g.Status().Remaining)
	check.Eventually(t, "the lease is renewed", func() bool {
		id := next(t, g)
		ids = append(ids, id)
		made := g.Status().Layout.Decode(id).Time
		return made.After(end) && time.Since(made).Abs() < time.Second
	})
	return ids
}

// shareOneNode holds the only node, is renewed, keeps others out, and hands over.
func shareOneNode(t *testing.T, db *sql.DB, table string) {
	cfg := quick
	cfg.Table, cfg.Nodes = table, 1
	first := leased(t, db, cfg)
	ids := outlastWindow(t, first)

	cfg.Window = time.Minute
	check.Must(t, first.Close())
	second := leased(t, db, cfg)
	ids = append(ids, fill(t, second, 300_000)...)
	_, err := snowflake.Lease(t.Context(), db, cfg)
	check.ErrorIs(t, err, snowflake.ErrNoNode)
	check.Must(t, second.Close())
	ids = append(ids, fill(t, leased(t, db, cfg), 10_000)...)

	wantRising(t, ids)
	check.Distinct(t, ids)
}

func TestLeaseInRealSetUps(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ mysql, postgres string }{
		"one connection":  {},
		"session options": {"autocommit=0&clientFoundRows=true&time_zone=%27%2B09:00%27", "timezone=America/Lima"},
		"serializable":    {"transaction_isolation=%27SERIALIZABLE%27", "default_transaction_isolation=serializable"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testdb.Each(t, func(t *testing.T, d testdb.DB) {
				switch {
				case c.mysql == "":
				case d.Kind == "mysql":
					d = d.With(c.mysql)
				case d.Kind == "mariadb":
					d = d.With(strings.Replace(c.mysql, "transaction_", "tx_", 1))
				case d.Kind == "postgres":
					d = d.With(c.postgres)
				default:
					t.Skip("SQLite has no such setting")
				}
				db := d.SQL(t)
				if c.mysql == "" {
					db.SetMaxOpenConns(1)
				}
				shareOneNode(t, db, "")
			})
		})
	}
	t.Run("PgBouncer in transaction mode", func(t *testing.T) {
		t.Parallel()
		pooled := testdb.DB{Driver: "pgx", DSN: testdb.Env(t, "pgbouncer")}
		schema := testdb.New(t, "postgres").Schema
		shareOneNode(t, pooled.SQL(t), schema+".nodes")
	})
}

func TestOnlyOneOfTwoRacingLayoutsWins(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		var (
			wg   sync.WaitGroup
			errs [2]error
			db   = d.SQL(t)
		)
		for i, l := range []snowflake.Layout{snowflake.Twitter(), snowflake.JSSafe()} {
			wg.Go(func() {
				var g *snowflake.Generator
				g, errs[i] = snowflake.Lease(t.Context(), db, snowflake.LeaseConfig{Layout: l})
				_ = g.Close()
			})
		}
		wg.Wait()
		winner, loser := snowflake.Twitter(), errs[1]
		if errs[0] != nil {
			winner, loser = snowflake.JSSafe(), errs[0]
			check.Must(t, errs[1])
		}
		check.ErrorIs(t, loser, snowflake.ErrLayoutMismatch)
		check.ErrorHas(t, loser, "node=10", "node=5", "another Table")

		winner.DatacenterBits = 2
		leased(t, db, snowflake.LeaseConfig{Layout: winner})
	})
}

func TestWithoutDDLRightsTheErrorGivesTheDDL(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		db := d.Restricted(t).SQL(t)
		_, err := snowflake.Lease(t.Context(), db, snowflake.LeaseConfig{})
		check.ErrorHas(t, err, "DDL rights", "CREATE TABLE")
		_, ddl, _ := strings.Cut(err.Error(), "on it:\n")
		testdb.Exec(t, d.SQL(t), ddl)
		next(t, leased(t, db, snowflake.LeaseConfig{}))
	})
}

func TestAReadOnlyServerIsNamed(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		for _, hasTable := range []bool{false, true} {
			if hasTable && d.Kind == "sqlite" { // The lease is in another file, which may be written.
				next(t, leased(t, d.ReadOnly().SQL(t), snowflake.LeaseConfig{}))
				return
			}
			_, err := snowflake.Lease(t.Context(), d.ReadOnly().SQL(t), snowflake.LeaseConfig{})
			check.ErrorHas(t, err, "read-only", map[bool]string{false: "primary", true: "folder"}[d.Kind == "sqlite"])
			if strings.Contains(err.Error(), "gave up") {
				t.Fatalf("start-up kept trying: %v", err)
			}
			leased(t, d.SQL(t), snowflake.LeaseConfig{})
		}
	})
}

func TestATableWithoutTransactionsIsRefused(t *testing.T) {
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		db := d.SQL(t)
		check.Must(t, leased(t, db, snowflake.LeaseConfig{}).Close())
		testdb.Exec(t, db, "ALTER TABLE gormid_nodes ENGINE=MyISAM")
		_, err := snowflake.Lease(t.Context(), db, snowflake.LeaseConfig{})
		check.ErrorHas(t, err, "MyISAM", "ENGINE=InnoDB")
	})
}

func TestTableNamesAreQuoted(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := d.SQL(t)
		for _, name := range []string{"order", "a`b\"c'd ?$1; --"} {
			leased(t, db, snowflake.LeaseConfig{Table: name, Nodes: 1})
			_, err := snowflake.Lease(t.Context(), db, snowflake.LeaseConfig{Table: name, Nodes: 1})
			check.ErrorIs(t, err, snowflake.ErrNoNode)
		}
		for _, name := range []string{"a.b.c", "a.", "a\x00"} {
			_, err := snowflake.Lease(t.Context(), db, snowflake.LeaseConfig{Table: name})
			check.ErrorHas(t, err, "schema.table")
		}
	})
}

// Whatever this test writes by hand is the released format.
func TestATableFromTheFirstReleaseIsRead(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		const layout = "'epoch=2010-11-04T01:42:54.657Z,tick=1ms,time=41,node=10,sequence=12,shard=0'"
		db := d.SQL(t)
		testdb.Exec(t, db,
			`CREATE TABLE gormid_nodes (node bigint NOT NULL PRIMARY KEY, version bigint NOT NULL, hi bigint NOT NULL,
				released boolean NOT NULL, layout varchar(255) NOT NULL, host varchar(255) NOT NULL, pid bigint NOT NULL)`,
			"INSERT INTO gormid_nodes VALUES (-1, 1, 0, false, "+layout+", 'a', 1), (0, 2, 2000000000000, false, "+layout+", 'a', 1), "+
				"(1, 3, 2000000000000, true, "+layout+", 'a', 1), (2, 4, 5, false, "+layout+", 'a', 1)")
		check.Equal(t, leased(t, db, snowflake.LeaseConfig{Nodes: 3}).Status().Node, 2)
	})
}

func TestProcessesOutliveAnOperatorsDeletions(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := d.SQL(t)
		a, b := leased(t, db, quick), leased(t, db, quick)
		var ids []int64
		leases := d.Leases().SQL(t)
		for _, statement := range []string{"DELETE FROM gormid_nodes WHERE node >= 0", "DROP TABLE gormid_nodes"} {
			testdb.Exec(t, leases, statement)
			ids = slices.Concat(ids, outlastWindow(t, a), outlastWindow(t, b))
			var rows int
			check.Must(t, leases.QueryRow("SELECT count(*) FROM gormid_nodes WHERE node >= -2").Scan(&rows))
			check.Equal(t, rows, 4)
		}
		check.Distinct(t, ids)
	})
}

func TestASilentLinkStopsNeitherIDsNorClose(t *testing.T) {
	check.Slow(t)
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		link := testdb.NewLink(t, d)
		g := leased(t, link.DB.SQL(t), quick)
		link.Silence(true)
		check.Eventually(t, "the outage has lasted three windows", func() bool {
			next(t, g)
			return g.Status().Lag > 3*quick.Window && g.Status().Err != nil
		})
		link.Silence(false)
		outlastWindow(t, g)

		link.Silence(true)
		check.ErrorHas(t, g.Close(), "stays held")
	})
}

func TestInMemoryDatabasesShareOneSequenceAndNoTable(t *testing.T) {
	db := testdb.DB{Driver: "sqlite", DSN: ":memory:"}.SQL(t)
	a, b := leased(t, db, snowflake.LeaseConfig{}), leased(t, db, snowflake.LeaseConfig{})
	ids := []int64{next(t, a), next(t, b), next(t, a)}
	check.Must(t, a.Close())
	check.ErrorIs(t, a.Status().Err, snowflake.ErrClosed)
	ids = append(ids, next(t, b))
	wantRising(t, ids)
	check.Distinct(t, ids)
	_, err := db.Exec("SELECT * FROM gormid_nodes")
	check.ErrorHas(t, err, "no such table")
}

func TestBadLeaseConfigs(t *testing.T) {
	for want, cfg := range map[string]snowflake.LeaseConfig{
		"FirstNode 1024": {FirstNode: 1024}, "Nodes is -1": {Nodes: -1}, "has 24 nodes": {FirstNode: 1000, Nodes: 25},
		"at least 1s": {Window: time.Millisecond}, "no Epoch": {Layout: snowflake.Layout{TimeBits: 1}}, "database is nil": {},
	} {
		_, err := snowflake.Lease(t.Context(), nil, cfg)
		check.ErrorHas(t, err, want)
	}
}
