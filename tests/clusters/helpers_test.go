// Package clusters_test runs on the Vitess and the replication group that
// scripts/test-clusters starts. Without them, its tests are skipped.
package clusters_test

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

var shards = []string{"app:-80", "app:80-"}

type Order struct {
	ID     types.ID `gorm:"primaryKey;snowflake"`
	Number int64    `gorm:"segment"`
}

type Event struct {
	ID types.UUID `gorm:"primaryKey;uuidbin"`
}

// Account is sharded by its unique key, which makes that key unique across shards.
type Account struct {
	ID     types.ID `gorm:"primaryKey;snowflake"`
	Email  string   `gorm:"size:100;unique"`
	Visits int
}

// Control is an Account that the plugin has nothing to do with.
type Control struct {
	Email  string `gorm:"size:100;primaryKey"`
	Visits int
}

func env(t *testing.T, name string) string {
	t.Helper()
	value := os.Getenv("GORMID_TEST_" + name)
	if value == "" {
		t.Skipf("GORMID_TEST_%s is not set; scripts/test-clusters sets it", name)
	}
	return value
}

// vitess returns a keyspace, or one shard of it.
func vitess(t *testing.T, target string) testdb.DB {
	t.Helper()
	return testdb.DB{Kind: "mysql", Driver: "mysql", DSN: env(t, "VITESS") + target}
}

// newPrefix keeps the tables of tests apart, since they share the keyspaces.
func newPrefix() string { return "t" + strings.ToLower(rand.Text()[:10]) + "_" }

// migrate makes the models' tables in the sharded keyspace, and returns their prefix.
func migrate(t *testing.T) string {
	t.Helper()
	prefix, pool := newPrefix(), vitess(t, "app").SQL(t)
	db, err := withPrefix(pool, prefix)
	check.Must(t, err)
	for table, vindex := range map[string]string{
		"orders": "xxhash(id) USING xxhash", "events": "xxhash(id) USING xxhash",
		"accounts": "loose(email) USING unicode_loose_xxhash", "controls": "loose(email) USING unicode_loose_xxhash",
	} {
		testdb.Exec(t, pool, fmt.Sprintf("ALTER VSCHEMA ON %s%s ADD VINDEX %s", prefix, table, vindex))
		check.Eventually(t, "the VSchema has "+table, func() bool {
			return db.Exec("SHOW VSCHEMA VINDEXES ON "+prefix+table).Error == nil
		})
	}
	check.Must(t, db.AutoMigrate(&Order{}, &Event{}, &Account{}, &Control{}))
	return prefix
}

func withPrefix(pool *sql.DB, prefix string) (*gorm.DB, error) {
	return gorm.Open(mysql.New(mysql.Config{Conn: pool}),
		&gorm.Config{Logger: logger.Discard, NamingStrategy: schema.NamingStrategy{TablePrefix: prefix}})
}

// open uses the plugin on pool, with its own tables in the unsharded keyspace.
func open(t *testing.T, pool *sql.DB, prefix string) *gorm.DB {
	t.Helper()
	db, err := withPrefix(pool, prefix)
	check.Must(t, err)
	store, err := segment.SQL(t.Context(), pool, segment.SQLConfig{Table: "main." + prefix + "counters"})
	check.Must(t, err)
	counters := segment.New(store, segment.Config{Step: 5})
	plugin := gormid.New(gormid.Config{Lease: snowflake.LeaseConfig{Table: "main." + prefix + "nodes", Window: time.Second}, Segments: counters})
	check.Must(t, db.Use(plugin))
	t.Cleanup(func() { check.Must(t, errors.Join(plugin.Close(), counters.Close())) })
	return db
}

// column returns the first column of a query's rows.
func column[T any](t *testing.T, d testdb.DB, query string) (values []T) {
	t.Helper()
	check.Must(t, d.Gorm(t).Raw(query).Scan(&values).Error)
	return values
}
