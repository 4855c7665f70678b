package sqltable

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
)

// With no driver to import, errors are told apart by their text. A miss costs
// a hint or some retries, never an id.

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent marks err as one that start-up cannot cure by trying again.
func Permanent(err error) error { return permanent{err} }

// IsPermanent reports whether err, or one that it wraps, has that mark.
func IsPermanent(err error) bool {
	return errors.As(err, new(permanent))
}

// Busy reports whether err says that another transaction was in the way and
// this one was undone.
func Busy(err error) bool {
	return mentions(err, "deadlock", "database is locked", "table is locked", "lock wait timeout")
}

func transient(err error) bool {
	return Busy(err) || errors.As(err, new(net.Error)) || errors.Is(err, context.Canceled) ||
		errors.Is(err, driver.ErrBadConn) || mentions(err, "connection", "conn closed", "EOF", "interrupted")
}

func (t *Table) explainRefusal(err error) error {
	switch {
	case mentions(err, "read-only", "read only", "readonly", "read_only"):
		return Permanent(fmt.Errorf("the database is read-only; connect to the writable primary: %w", err))
	case mentions(err, "denied"):
		return Permanent(fmt.Errorf("%w; the role needs SELECT, INSERT and UPDATE on %s", err, t.Name))
	case t.Dialect == SQLite && Busy(err):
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
