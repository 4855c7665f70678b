package sqltable

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/gormid/gormid/internal/server"
)

// With no driver to import, errors are told apart by their codes and their text. A miss
// costs a hint or some retries, never an id.

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent marks err as one that start-up cannot cure by trying again.
func Permanent(err error) error { return permanent{err} }

// IsPermanent reports whether err, or one that it wraps, has that mark.
func IsPermanent(err error) bool {
	return errors.As(err, new(permanent))
}

// ErrConflict is for a transaction to return when a row changed after it was
// read. The transaction then runs again.
var ErrConflict = errors.New("another transaction changed the row")

// isConflict reports whether another transaction was in the way and this one was undone.
func isConflict(err error) bool {
	return sqlState(err) == "40001" || errors.Is(err, ErrConflict) || mentions(err,
		"deadlock", "database is locked", "table is locked", "lock wait timeout",
		"(40001)", "SQLSTATE 40001", "could not serialize",
		"Error 3101", "errno 3101", // Group Replication
		"write conflict", "lock retry limit", // TiDB
		"record has changed since", // MariaDB with innodb_snapshot_isolation
	)
}

// IsMissing reports whether err says that the table is not there.
func IsMissing(err error) bool {
	return sqlState(err) == "42P01" || mentions(err, "no such table", "Error 1146", "42P01") ||
		mentions(err, "relation") && mentions(err, "does not exist")
}

func isTransient(err error) bool {
	return isConflict(err) || errors.As(err, new(net.Error)) || errors.Is(err, context.Canceled) ||
		errors.Is(err, driver.ErrBadConn) || mentions(err, "connection", "conn closed", "EOF", "interrupted", "timeout", "shutdown") ||
		mentions(err, "the database system is") // Postgres, while it starts or stops
}

// isBadDSN reports whether err says that this pool will never connect, however long one waits.
func isBadDSN(err error) bool {
	return mentions(err, "denied", "authentication failed", "unknown database", "does not exist",
		"unable to open database", "not a database", "database is closed")
}

// readOnlyCode matches SQLSTATE 25006, and MySQL's numbers for a read-only server,
// transaction and storage engine, as its driver and Vitess print them.
var readOnlyCode = regexp.MustCompile(`\(25006\)|SQLSTATE 25006|(Error|errno) (1290|1792|1836|1874)\b`)

// isReadOnly goes by the code first, because a server may not speak English.
func isReadOnly(err error) bool {
	if state := sqlState(err); state != "" {
		return state == "25006"
	}
	return err != nil && readOnlyCode.MatchString(err.Error()) || mentions(err, "read-only", "read only", "readonly", "read_only")
}

// MayNotWrite reports whether err says that the server or the role takes no writes.
func MayNotWrite(err error) bool { return isReadOnly(err) || server.IsDenied(err) }

// sqlState returns the code that a Postgres driver gives, or "".
func sqlState(err error) string {
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) {
		return coded.SQLState()
	}
	return ""
}

// mayBeDemoted reports whether err may come from a server that is no longer the
// primary. With rejectReadOnly=true, MySQL's driver says only "bad connection".
func (t *Table) mayBeDemoted(err error) bool {
	return !t.Server.LocksFile && isReadOnly(err) || t.Server.Family == server.MySQL && errors.Is(err, driver.ErrBadConn)
}

// mayLag reports whether err may come from a primary of Group Replication that
// has not yet applied another primary's CREATE TABLE.
func (t *Table) mayLag(ctx context.Context, err error) (several bool) {
	return t.Server.Family == server.MySQL && t.created.Load() && IsMissing(err) &&
		t.db.QueryRowContext(ctx, "SELECT NOT @@group_replication_single_primary_mode").Scan(&several) == nil && several
}

// saysReadOnly asks a MySQL server whether it refuses writes.
func (t *Table) saysReadOnly(ctx context.Context) bool {
	return t.db.QueryRowContext(ctx, "SHOW VARIABLES WHERE Value = 'ON' AND Variable_name IN "+
		"('read_only', 'innodb_read_only', 'transaction_read_only', 'tx_read_only')").Scan(new(string), new(string)) == nil
}

func (t *Table) explainRefusal(ctx context.Context, err error) error {
	switch {
	case isReadOnly(err) && t.Server.LocksFile:
		return Permanent(fmt.Errorf("the file with %s is read-only; let this process write it and its folder: %w", t.Name, err))
	case isReadOnly(err) || t.mayBeDemoted(err) && t.saysReadOnly(ctx):
		return Permanent(fmt.Errorf("the database is read-only; connect to the writable primary: %w", err))
	case mentions(err, "denied"):
		return Permanent(fmt.Errorf("%w; the role needs SELECT, INSERT and UPDATE on %s", err, t.Name))
	case t.Server.LocksFile && isConflict(err):
		return fmt.Errorf("an open transaction holds the SQLite file; keep %s in a file of its own: %w", t.Name, err)
	}
	return err
}

// explainWait names the cause when a deadline passed in the queue for a connection.
func explainWait(db *sql.DB, err error) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if s := db.Stats(); s.MaxOpenConnections > 0 && s.InUse >= s.MaxOpenConnections {
		return fmt.Errorf("the connection pool is starved: all %d connections are held, as by open transactions; "+
			"give gormid a pool of its own: %w", s.InUse, err)
	}
	return err
}

func mentions(err error, phrases ...string) bool {
	if err == nil {
		return false
	}
	text := strings.ToLower(err.Error())
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, strings.ToLower(p)) })
}
