package sqltable

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/gormid/gormid/internal/server"
)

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
func isConflict(err error) bool { return errors.Is(err, ErrConflict) || server.IsConflict(err) }

func isTransient(err error) bool { return errors.Is(err, ErrConflict) || server.IsTransient(err) }

// MayNotWrite reports whether err says that the server or the role takes no writes.
func MayNotWrite(err error) bool { return server.IsReadOnly(err) || server.IsDenied(err) }

// mayBeDemoted reports whether err may come from a server that is no longer the
// primary. With rejectReadOnly=true, MySQL's driver says only "bad connection".
func (t *Table) mayBeDemoted(err error) bool {
	return !t.Server.LocksFile && server.IsReadOnly(err) ||
		t.Server.Family == server.MySQL && errors.Is(err, driver.ErrBadConn)
}

// mayLag reports whether err may come from a primary of Group Replication that
// has not yet applied another primary's CREATE TABLE.
func (t *Table) mayLag(ctx context.Context, err error) (several bool) {
	return t.Server.Family == server.MySQL && t.created.Load() && server.IsMissingTable(err) &&
		t.db.QueryRowContext(ctx, "SELECT NOT @@group_replication_single_primary_mode").Scan(&several) == nil && several
}

// saysReadOnly asks a MySQL server whether it refuses writes.
func (t *Table) saysReadOnly(ctx context.Context) bool {
	return t.db.QueryRowContext(ctx, "SHOW VARIABLES WHERE Value = 'ON' AND Variable_name IN ('read_only', "+
		"'innodb_read_only', 'transaction_read_only', 'tx_read_only')").Scan(new(string), new(string)) == nil
}

func (t *Table) explainRefusal(ctx context.Context, err error) error {
	switch {
	case server.IsReadOnly(err) && t.Server.LocksFile:
		return Permanent(fmt.Errorf("the file with %s is read-only; "+
			"let this process write it and its folder: %w", t.Name, err))
	case server.IsReadOnly(err) || t.mayBeDemoted(err) && t.saysReadOnly(ctx):
		return Permanent(fmt.Errorf("the database is read-only; connect to the writable primary: %w", err))
	case server.IsDenied(err):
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
