package main

import (
	"log/slog"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
)

func TestRecover(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, dsn := d.SQL(t), dsnOf(t, d)
		check.Must(t, db.Ping()) // which makes a SQLite file
		r := gormid("", "recover", "--dsn", dsn)
		check.Equal(t, r.code, exitFailure)
		wantMatch(t, r.err, "nothing to recover: gormid_nodes records no lease")

		store, err := segment.SQL(t.Context(), db, segment.SQLConfig{})
		check.Must(t, err)
		reserve := func() int64 {
			first, err := store.Reserve(t.Context(), "n", 1)
			check.Must(t, err)
			return first
		}
		check.Equal(t, reserve(), 1)
		r = gormid("", "recover", "--dsn", dsn)
		wantMatch(t, r.out, "leaf_alloc: every counter jumps")
		wantMatch(t, r.err, "warning: .* records no lease.*gormid new snowflake")
		check.Equal(t, []int{r.code, gormid("", "recover", "--dsn", dsn, "--table", "typo").code}, []int{0, exitFailure})
		check.Equal(t, []int64{reserve(), reserve()}, []int64{100_006, 100_007})

		succeed(t, "new", "--layout", "twitter", "--dsn", dsn)
		wantMatch(t, succeed(t, "nodes", "--dsn", dsn), "\nRecovery: none\n")
		r = gormid("", "recover", "--dsn", dsn, "--segment-table", "typo")
		check.Equal(t, r.code, exitFailure)
		wantMatch(t, r.err, "there is no table typo")
		testdb.Exec(t, d.Leases().SQL(t), "DELETE FROM gormid_nodes WHERE node = -2") // as the first release leaves the table
		for range 2 {
			wantMatch(t, succeed(t, "recover", "--dsn", dsn), `^gormid_nodes: new processes take spare nodes until 20\S+Z\n`)
		}
		g, err := snowflake.Lease(t.Context(), db, snowflake.LeaseConfig{Logger: slog.New(slog.DiscardHandler)})
		check.Must(t, err)
		defer g.Close()
		if s := g.Status(); !s.Recovering || s.Node%4 != 3 {
			t.Errorf("a new process has %+v", s)
		}
		wantMatch(t, succeed(t, "nodes", "--dsn", dsn), `(?s)\nRecovery: new processes take spare nodes until .* held [^\n]* spare\n`)
		check.Must(t, g.Close()) // hands the node over
		wantMatch(t, succeed(t, "nodes", "--dsn", dsn), ` released [^;\n]* spare\n`)
	})
}
