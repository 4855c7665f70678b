// Package testdb gives each test an empty database of its own.
//
// SQLite is always there. The others are used when GORMID_TEST_MYSQL,
// GORMID_TEST_MARIADB (go-sql-driver DSNs) or GORMID_TEST_POSTGRES (a URL) is
// set, as scripts/test does. Those accounts must be able to create databases,
// schemas and roles.
package testdb

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glebarez/sqlite"
	mysqldriver "github.com/go-sql-driver/mysql"
	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/gormid/gormid/internal/testkit/check"
)

// DB says how to reach one database.
type DB struct {
	Kind   string // "sqlite", "mysql", "mariadb" or "postgres"
	Driver string // for sql.Open
	DSN    string
	Schema string // the database on MySQL, the schema on Postgres
}

// Each runs f on all four databases.
func Each(t *testing.T, f func(*testing.T, DB)) {
	t.Helper()
	On(t, []string{"sqlite", "mysql", "mariadb", "postgres"}, f)
}

// Servers runs f on every database but SQLite.
func Servers(t *testing.T, f func(*testing.T, DB)) {
	t.Helper()
	On(t, []string{"mysql", "mariadb", "postgres"}, f)
}

// On runs f as a parallel subtest for each kind of database.
func On(t *testing.T, kinds []string, f func(*testing.T, DB)) {
	t.Helper()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			f(t, New(t, kind))
		})
	}
}

// Env returns GORMID_TEST_<name>, and skips the test if it is not set. Under -short,
// it also skips a test that asks for a program, since starting one takes seconds.
func Env(t testing.TB, name string) string {
	t.Helper()
	if strings.HasSuffix(name, "_BIN") {
		check.Slow(t)
	}
	name = "GORMID_TEST_" + strings.ToUpper(name)
	value := os.Getenv(name)
	if value == "" {
		t.Skipf("%s is not set; scripts/test sets it", name)
	}
	return value
}

// New makes a database that is dropped when the test ends.
func New(t testing.TB, kind string) DB {
	t.Helper()
	if kind == "sqlite" {
		file := filepath.Join(t.TempDir(), "test.db")
		return DB{
			Kind:   kind,
			Driver: "sqlite",
			DSN:    file + "?_pragma=busy_timeout(20000)&_pragma=synchronous(off)&_txlock=immediate",
		}
	}
	return NewOn(t, kind, Env(t, kind))
}

// NewOn is New on the server at dsn.
func NewOn(t testing.TB, kind, dsn string) DB {
	t.Helper()
	d := DB{Kind: kind, Driver: "mysql", DSN: dsn, Schema: "gormid_" + strings.ToLower(rand.Text())}
	drop := "DROP SCHEMA " + d.Schema
	if kind == "postgres" {
		d.Driver, drop = "pgx", drop+" CASCADE"
	}
	admin := d.SQL(t)
	admin.SetMaxIdleConns(0)
	Exec(t, admin, "CREATE SCHEMA "+d.Schema)
	t.Cleanup(func() { Exec(t, admin, drop) })

	if kind == "postgres" {
		return d.With("search_path=" + d.Schema)
	}
	config, err := mysqldriver.ParseDSN(dsn)
	check.Must(t, err)
	config.DBName, config.ParseTime = d.Schema, true
	d.DSN = config.FormatDSN()
	return d
}

// IsMySQL is true of MariaDB too.
func (d DB) IsMySQL() bool { return d.Driver == "mysql" }

// IsBefore reports whether d is of that kind, and older than that major version.
func (d DB) IsBefore(t testing.TB, kind string, major int) bool {
	t.Helper()
	if d.Kind != kind {
		return false
	}
	var version string
	check.Must(t, d.SQL(t).QueryRow("SELECT version()").Scan(&version))
	var has int
	_, err := fmt.Sscanf(strings.TrimPrefix(version, "PostgreSQL "), "%d", &has)
	check.Must(t, err)
	return has < major
}

// Needs skips a test whose own SQL is too new for d.
func (d DB) Needs(t testing.TB, kind string, major int) {
	t.Helper()
	if d.IsBefore(t, kind, major) {
		t.Skipf("this needs %s %d", kind, major)
	}
}

// With adds parameters such as "a=1&b=2" to the DSN.
func (d DB) With(params string) DB {
	if strings.Contains(d.DSN, "?") {
		d.DSN += "&" + params
	} else {
		d.DSN += "?" + params
	}
	return d
}

// Leases returns the database that d's nodes are leased from, which for SQLite is another file.
func (d DB) Leases() DB {
	if d.Kind == "sqlite" {
		d.DSN = strings.Replace(d.DSN, "?", "-gormid?", 1)
	}
	return d
}

// SQL opens a pool that is closed when the test ends.
func (d DB) SQL(t testing.TB) *sql.DB {
	t.Helper()
	db, err := sql.Open(d.Driver, d.DSN)
	check.Must(t, err)
	t.Cleanup(func() { _ = db.Close() }) // It may fail if the test has killed the server.
	return db
}

// Dialector is GORM's driver on a new pool.
func (d DB) Dialector(t testing.TB) gorm.Dialector {
	t.Helper()
	return d.dialectorOn(d.SQL(t))
}

func (d DB) dialectorOn(pool *sql.DB) gorm.Dialector {
	switch d.Kind {
	case "sqlite":
		return sqlite.Dialector{Conn: pool}
	case "postgres":
		return postgres.New(postgres.Config{Conn: pool})
	default:
		return mysql.New(mysql.Config{Conn: pool})
	}
}

// Gorm opens a quiet GORM handle with no plugin, and migrates the models.
func (d DB) Gorm(t testing.TB, models ...any) *gorm.DB {
	t.Helper()
	return d.gormOn(t, d.SQL(t), models)
}

func (d DB) gormOn(t testing.TB, pool *sql.DB, models []any) *gorm.DB {
	t.Helper()
	db, err := gorm.Open(d.dialectorOn(pool), &gorm.Config{Logger: logger.Discard})
	check.Must(t, err)
	check.Must(t, db.AutoMigrate(models...))
	return db
}

// Exec runs statements that must succeed.
func Exec(t testing.TB, db *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

// Restricted returns d as seen by a new role that may read and write rows, but
// has no DDL rights.
func (d DB) Restricted(t testing.TB) DB {
	t.Helper()
	admin, role := d.SQL(t), d.Schema[:30]
	if d.IsMySQL() {
		Exec(t, admin, "CREATE USER "+role+" IDENTIFIED BY 'secret'",
			"GRANT SELECT, INSERT, UPDATE ON "+d.Schema+".* TO "+role)
		t.Cleanup(func() { Exec(t, admin, "DROP USER "+role) })
		d.DSN = role + ":secret" + d.DSN[strings.LastIndex(d.DSN, "@"):]
		return d
	}
	Exec(t, admin, "CREATE ROLE "+role, "GRANT USAGE ON SCHEMA "+d.Schema+" TO "+role,
		"ALTER DEFAULT PRIVILEGES IN SCHEMA "+d.Schema+" GRANT SELECT, INSERT, UPDATE ON TABLES TO "+role)
	t.Cleanup(func() { Exec(t, admin, "DROP OWNED BY "+role, "DROP ROLE "+role) })
	return d.With("role=" + role)
}

// ReadOnly returns d as seen by sessions that refuse every write.
func (d DB) ReadOnly() DB {
	return d.With(map[string]string{
		"sqlite": "_pragma=query_only(1)", "mysql": "transaction_read_only=1",
		"mariadb": "tx_read_only=1", "postgres": "default_transaction_read_only=on",
	}[d.Kind])
}
