//go:build unix

package lease_test

import (
	"strings"
	"testing"

	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/sqltable"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/released"
	"github.com/gormid/gormid/internal/testkit/servers"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
)

// marksOf returns the mark that a read sees, and the one that a write sees.
func marksOf(t *testing.T, d testdb.DB, format sqltable.Format) (marks [2]string) {
	db := d.SQL(t)
	defer db.Close()
	table, err := sqltable.Open(t.Context(), db, format, "")
	check.Must(t, err)
	check.Must(t, table.Read(t.Context(), func(tx sqltable.Tx) error { marks[0] = tx.Mark; return nil }))
	check.Must(t, table.Write(t.Context(), func(tx sqltable.Tx) error { marks[1] = tx.Mark; return nil }))
	return marks
}

func TestTheMarkIsTheOneThatTheReleaseStores(t *testing.T) {
	t.Parallel()
	program := released.Build(t)
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		old := program.Start(t, d)
		old.SetGap(1000)
		old.Count("n", 1)
		var stored string
		check.Must(t, d.SQL(t).QueryRow("SELECT description FROM leaf_alloc WHERE biz_tag = 'gormid:mark'").Scan(&stored))
		check.Equal(t, marksOf(t, d, sqltable.Counters), [2]string{stored, stored})
	})
}

func TestAFirstStartBehindPgpoolWithAStandbyThatLags(t *testing.T) {
	check.Slow(t)
	t.Parallel()
	testdb.Env(t, "postgres_bin")
	testdb.Env(t, "pgpool_bin")
	pair, err := servers.StartPair("postgres", "-c", "recovery_min_apply_delay=1h")
	check.Must(t, err)
	t.Cleanup(pair.Stop)
	pgpool, err := pair.StartPgpool()
	check.Must(t, err)
	t.Cleanup(pgpool.Stop)

	for _, mode := range []string{"cache_statement", "simple_protocol"} {
		direct := testdb.NewOn(t, "postgres", pair.Primary.DSN).With("default_query_exec_mode=" + mode)
		proxied := direct
		proxied.DSN = strings.Replace(direct.DSN, pair.Primary.DSN, pgpool.DSN, 1)
		db := proxied.SQL(t)

		first, second := leased(t, db, quick), leased(t, db, quick)
		check.Equal(t, first.Status().Node == second.Status().Node, false)
		outlastWindow(t, first)

		store, err := segment.SQL(t.Context(), db, segment.SQLConfig{FailoverGap: 1000})
		check.Must(t, err)
		for want := range int64(5) { // a jump would show here
			got, err := store.Reserve(t.Context(), "n", 1)
			check.Must(t, err)
			check.Equal(t, got, want+1)
		}
		for _, format := range []sqltable.Format{sqltable.Nodes, sqltable.Counters} {
			check.Equal(t, marksOf(t, proxied, format), marksOf(t, direct, format))
		}

		type Account struct {
			ID    int64  `gorm:"primaryKey;snowflake"`
			Email string `gorm:"unique"`
		}
		direct.Gorm(t, &Account{})
		app, accounts := proxied.Gorm(t), []Account{{Email: "a"}, {Email: "a"}}
		check.Must(t, app.Use(gormid.New(gormid.Config{Snowflake: first})))
		for i := range accounts {
			check.Must(t, app.Clauses(clause.OnConflict{DoNothing: true}).Create(&accounts[i]).Error)
		}
		check.Equal(t, accounts[1], accounts[0])

		// The control: a plain read does go to the standby, which has no table yet.
		check.ErrorHas(t, db.QueryRow("SELECT count(*) FROM leaf_alloc").Scan(new(int)), "does not exist")
	}
}

func TestTheTablesAreUsedUnderSafeUpdates(t *testing.T) {
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		db := d.With("sql_safe_updates=1").SQL(t)
		leased(t, db, quick)
		store, err := segment.SQL(t.Context(), db, segment.SQLConfig{FailoverGap: 1000})
		check.Must(t, err)
		first, err := store.Reserve(t.Context(), "n", 1)
		check.Must(t, err)
		check.Equal(t, first, 1)

		testdb.Exec(t, db, "UPDATE leaf_alloc SET description = 'another' WHERE biz_tag = 'gormid:losses'")
		first, err = store.Reserve(t.Context(), "n", 1)
		check.Must(t, err)
		check.Equal(t, first, 1002)
	})
}

func TestWhoMayNotWriteStillReadsTheMark(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		reader, role := d.Restricted(t), d.Schema[:30]
		leased(t, d.SQL(t), quick)
		tables := "gormid_nodes"
		if d.IsMySQL() {
			tables = d.Schema + ".*"
		}
		testdb.Exec(t, d.SQL(t), "REVOKE INSERT, UPDATE ON "+tables+" FROM "+role)
		want := marksOf(t, d, sqltable.Nodes)[1]
		for _, d := range []testdb.DB{reader, d.ReadOnly()} {
			table, err := sqltable.Open(t.Context(), d.SQL(t), sqltable.Nodes, "")
			check.Must(t, err)
			check.Must(t, table.Read(t.Context(), func(tx sqltable.Tx) error { check.Equal(t, tx.Mark, want); return nil }))
		}
	})
}
