package lease_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/leasetest"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
)

// plainFile has none of the settings that would hide a second writer.
func plainFile(t *testing.T) testdb.DB {
	return testdb.DB{Kind: "sqlite", Driver: "sqlite", DSN: filepath.Join(t.TempDir(), "a b%#.db")}
}

func TestRenewalsAndTheApplicationsTransactionsNeverMeet(t *testing.T) {
	t.Parallel()
	db := plainFile(t).SQL(t)
	testdb.Exec(t, db, "PRAGMA foreign_keys = ON", "CREATE TABLE t (n int)")
	g := leased(t, db, quick)
	tx, err := db.Begin()
	check.Must(t, err)
	for _, statement := range []string{"SELECT count(*) FROM t", "INSERT INTO t VALUES (1)"} {
		_, err := tx.Exec(statement)
		check.Must(t, err)
		outlastWindow(t, g)
	}
	check.Must(t, tx.Commit())
	var isOn bool
	check.Must(t, db.QueryRow("PRAGMA foreign_keys").Scan(&isOn))
	check.Equal(t, []any{isOn, db.Stats().OpenConnections, g.Status().Err}, []any{true, 1, nil})
}

func TestTheApplicationsFileKeepsTheLayout(t *testing.T) {
	d, small := plainFile(t), snowflake.LeaseConfig{Layout: snowflake.JSSafe()}
	check.Must(t, leased(t, d.SQL(t), small).Close())
	check.Must(t, os.Remove(d.DSN+"-gormid")) // as in a backup
	_, err := snowflake.Lease(t.Context(), d.SQL(t), snowflake.LeaseConfig{})
	check.ErrorIs(t, err, snowflake.ErrLayoutMismatch)
	check.Must(t, leased(t, d.SQL(t), small).Close())

	check.Must(t, os.Remove(d.DSN)) // A developer starts again, and overlooks the other file.
	next(t, leased(t, d.SQL(t), snowflake.LeaseConfig{}))
}

func TestALeaseStaysInPlaceIfItsFileCannotBeMade(t *testing.T) {
	d, one := plainFile(t), snowflake.LeaseConfig{Nodes: 1}
	db := d.SQL(t)
	testdb.Exec(t, db, "CREATE TABLE t (n int)")
	check.Must(t, os.Symlink(filepath.Join(t.TempDir(), "no", "folder"), d.DSN+"-gormid"))
	leased(t, db, one)
	check.Equal(t, count(t, db, "gormid_nodes WHERE node = 0"), 1)

	// That window still counts for a process that does have the file.
	check.Must(t, os.Remove(d.DSN+"-gormid"))
	_, err := snowflake.Lease(t.Context(), db, one)
	check.ErrorIs(t, err, snowflake.ErrNoNode)
}

func TestPoolsThatAreClosedFirstEndTheirLeasesWithOneWarning(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		var log leasetest.Log
		cfg := snowflake.LeaseConfig{Window: time.Second, Logger: log.Logger()}
		for range 3 {
			db := d.SQL(t)
			g := leased(t, db, cfg)
			check.Must(t, db.Close())
			check.Eventually(t, "the lease ends", func() bool { err := g.Status().Err; return err != nil && strings.Contains(err.Error(), "closed") })
			check.Must(t, g.Close())
		}
		check.Equal(t, [2]int{log.Count("closed before"), log.Count("cannot renew")}, [2]int{1, 0})
	})
}

func TestADeletedLeaseFileStartsRecovery(t *testing.T) {
	d := plainFile(t)
	check.Equal(t, leased(t, d.SQL(t), snowflake.LeaseConfig{}).Status().Recovering, false)
	check.Equal(t, leased(t, d.SQL(t), snowflake.LeaseConfig{}).Status().Recovering, false)
	check.Must(t, os.Remove(d.DSN+"-gormid"))
	check.Equal(t, leased(t, d.SQL(t), snowflake.LeaseConfig{}).Status().Node%4, 3)
}

func TestADatabaseThatIsMadeAgainForgetsItsLeases(t *testing.T) {
	d := plainFile(t)
	for range 3 {
		db := d.SQL(t)
		leased(t, db, snowflake.LeaseConfig{Nodes: 1})
		check.Must(t, errors.Join(db.Close(), os.Remove(d.DSN)))
	}
}
