//go:build unix

// Package losstest makes real databases lose commits, by promoting a replica
// that is behind or by restoring a dump.
package losstest

import (
	"database/sql"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/servers"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

// Loss is a database that will lose what is committed between Begin and Strike.
type Loss struct {
	DB            testdb.DB // always leads to the current primary
	Begin, Strike func()
}

// Each runs f for every way to lose commits. A dump holds the given tables.
func Each(t *testing.T, tables []string, f func(*testing.T, Loss)) {
	for _, kind := range []string{"postgres", "mysql"} {
		t.Run("promoted replica/"+kind, func(t *testing.T) {
			t.Parallel()
			c := NewCluster(t, kind)
			f(t, Loss{DB: c.Link.DB, Begin: func() { check.Must(t, c.Detach()) }, Strike: func() {
				c.Switch()
				c.Primary.Crash()
			}})
		})
	}
	t.Run("restored dump", func(t *testing.T) {
		t.Parallel()
		testdb.Servers(t, func(t *testing.T, d testdb.DB) {
			var restore func()
			f(t, Loss{DB: d, Begin: func() { restore = Dump(t, d, tables...) }, Strike: func() { restore() }})
		})
	})
}

// Cluster is a pair of servers behind one address.
type Cluster struct {
	*servers.Pair
	Link *testdb.Link
	t    *testing.T
}

// NewCluster starts a cluster that ends with the test, with one empty schema.
func NewCluster(t *testing.T, kind string) Cluster {
	testdb.Env(t, kind+"_BIN")
	pair, err := servers.StartPair(kind)
	check.Must(t, err)
	t.Cleanup(pair.Stop)
	d := testdb.DB{Kind: kind, Driver: "pgx", DSN: pair.Primary.DSN, Schema: "public"}
	if kind == "mysql" {
		d.Driver, d.Schema = "mysql", "app"
		testdb.Exec(t, d.SQL(t), "CREATE SCHEMA app")
		d.DSN += d.Schema
	}
	return Cluster{pair, testdb.NewLink(t, d), t}
}

// Switch promotes the replica and sends new connections there. Old ones stay.
func (c Cluster) Switch() {
	check.Must(c.t, c.Promote())
	c.Link.Redirect(c.Replica.DSN)
}

// Demote turns the old primary read-only under the connections that it has.
func (c Cluster) Demote() {
	d := c.Link.DB
	d.DSN = c.Primary.DSN
	if d.IsMySQL() {
		testdb.Exec(c.t, d.SQL(c.t), "SET GLOBAL super_read_only = ON")
	} else {
		testdb.Exec(c.t, d.SQL(c.t), "ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()")
	}
}

// PGDump runs pg_dump on d's schema, and returns a function that runs pg_restore.
func PGDump(t *testing.T, d testdb.DB, tables ...string) (restore func(flags ...string)) {
	testdb.Env(t, "postgres_BIN")
	file := filepath.Join(t.TempDir(), "dump")
	run := func(tool string, args ...string) {
		server, _, _ := strings.Cut(d.DSN, "&search_path=")
		args = append(args, "-d", server)
		output, err := exec.CommandContext(t.Context(), servers.Tool("postgres", tool), args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", tool, err, output)
		}
	}
	args := []string{"-Fc", "-f", file}
	for _, table := range tables {
		args = append(args, "-t", d.Schema+"."+table)
	}
	run("pg_dump", args...)
	return func(flags ...string) { run("pg_restore", append(flags, "--exit-on-error", file)...) }
}

// Dump saves tables, and returns a function that restores them.
func Dump(t *testing.T, d testdb.DB, tables ...string) (restore func()) {
	if !d.IsMySQL() {
		pgRestore := PGDump(t, d, tables...)
		return func() { pgRestore("--clean") }
	}
	// MySQL's server packages have no mysqldump, so these are its steps.
	db, asText := d.SQL(t), d.With("parseTime=false").SQL(t)
	db.SetMaxOpenConns(1)
	defer asText.Close()
	var script []string
	for _, table := range tables {
		var ddl string
		check.Must(t, db.QueryRow("SHOW CREATE TABLE "+table).Scan(new(string), &ddl))
		script = append(script, "DROP TABLE IF EXISTS "+table, ddl, "LOCK TABLES "+table+" WRITE",
			"INSERT INTO "+table+" VALUES "+values(t, asText, table), "UNLOCK TABLES")
	}
	taken := time.Now()
	return func() {
		time.Sleep(time.Until(taken.Add(time.Second))) // a table's create_time counts whole seconds
		testdb.Exec(t, db, script...)
	}
}

// values lists a table's rows as SQL. No value may hold a quote.
func values(t *testing.T, db *sql.DB, table string) string {
	rows, err := db.Query("SELECT * FROM " + table)
	check.Must(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	check.Must(t, err)
	var list []string
	for rows.Next() {
		row, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		check.Must(t, rows.Scan(targets...))
		var texts []string
		for _, value := range row {
			texts = append(texts, map[bool]string{true: "'" + value.String + "'", false: "NULL"}[value.Valid])
		}
		list = append(list, "("+strings.Join(texts, ", ")+")")
	}
	check.Must(t, rows.Err())
	return strings.Join(list, ", ")
}

// Repeats counts the ids that are in the list more than once.
func Repeats(ids []int64) int {
	distinct := map[int64]bool{}
	for _, id := range ids {
		distinct[id] = true
	}
	return len(ids) - len(distinct)
}
