package sqltable

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/gormid/gormid/internal/server"
)

const (
	conflictPause = 20 * time.Millisecond
	// longestLag is how long one primary may take to get a table from another.
	longestLag = 3 * time.Second

	forUpdate = " FOR UPDATE"
)

// Tx is a transaction on a Table. In its queries {table} stands for the quoted
// name, {key} for the key column and ? for an argument.
type Tx struct {
	// Mark identifies the server and the table that this transaction runs on.
	Mark string

	tx    *sql.Tx
	table *Table
}

// Read runs f in a transaction, and again after a conflict. Under autocommit=0
// a bare SELECT would leave a snapshot open on the pooled connection.
func (t *Table) Read(ctx context.Context, f func(Tx) error, lookups ...Lookup) error {
	return t.withMark(ctx, false, lookups, f)
}

// Write runs f in a transaction, and again after a conflict. Nil means that the
// commit was acknowledged as durable. After an error, the write may have
// happened all the same.
func (t *Table) Write(ctx context.Context, f func(Tx) error, lookups ...Lookup) error {
	if t.Server.Family == server.Postgres && !t.wrapped {
		// The timeout frees the row if this process freezes or loses its link.
		lookups = append(slices.Clip(lookups), Lookup{SQL: "SELECT set_config('synchronous_commit', 'on', true) || " +
			"set_config('idle_in_transaction_session_timeout', '10s', true)", Into: new(any)})
	}
	checked := func(tx Tx) error {
		// A restore makes the table anew, which changes the mark, and may add the key last.
		if tx.Mark == noMark || t.writtenMark.Load() != tx.Mark {
			if err := tx.CheckKey(ctx); err != nil {
				return err
			}
			t.writtenMark.Store(tx.Mark)
		}
		return f(tx)
	}
	// After a switchover, every idle connection may lead to the old primary.
	// Each one that refuses is dropped, so the last try has a new connection.
	for idle := t.db.Stats().Idle; ; idle-- {
		err := t.withMark(ctx, true, lookups, checked)
		if idle == 0 || !t.mayBeDemoted(err) {
			return t.explainRefusal(ctx, err)
		}
	}
}

// transact tries again for as long as other transactions are in the way, and for
// a short time if the table has not yet reached this server.
func (t *Table) transact(ctx context.Context, write bool, f func(Tx) error) error {
	for began := time.Now(); ; {
		err := t.transactOnce(ctx, write, f)
		if !isConflict(err) && (time.Since(began) > longestLag || !t.mayLag(ctx, err)) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(rand.N(conflictPause)):
		}
	}
}

// transactOnce begins and commits through the driver, never with SQL of its
// own. A driver that wraps a test in a transaction turns these into savepoints.
func (t *Table) transactOnce(ctx context.Context, write bool, f func(Tx) error) error {
	life := ctx
	if t.Server.Family == server.SQLite {
		// When a transaction's context ends, database/sql drops the connection,
		// and an in-memory database would go with it.
		life = context.WithoutCancel(ctx)
	}
	conn, begun, err := t.begin(ctx, life, write)
	if err != nil {
		return err
	}
	tx := Tx{tx: begun, table: t}
	err = f(tx)

	// A driver's Commit takes no context, and can wait long on a silent link.
	ended := make(chan error, 1)
	go func(err error) { ended <- tx.end(conn, err) }(err)
	select {
	case err = <-ended:
	case <-life.Done():
	}
	// If a COMMIT is cancelled while it waits for a synchronous standby, Postgres
	// reports success although the standby may never get it.
	if ctx.Err() != nil && (err == nil || errors.Is(err, sql.ErrTxDone)) {
		return fmt.Errorf("the commit was not confirmed in time: %w", ctx.Err())
	}
	return err
}

// begin passes over idle connections that have died, which some drivers notice only now.
func (t *Table) begin(ctx, life context.Context, write bool) (*sql.Conn, *sql.Tx, error) {
	for idle := t.db.Stats().Idle; ; idle-- {
		conn, err := t.db.Conn(ctx)
		if err != nil {
			return nil, nil, explainWait(t.db, err)
		}
		tx, err := conn.BeginTx(life, t.txOptions(write))
		if err == nil {
			return conn, tx, nil
		}
		_ = conn.Close() // fails only if the connection is already dropped
		if idle == 0 || !errors.Is(err, driver.ErrBadConn) {
			return nil, nil, err
		}
	}
}

// end commits unless err is set, and gives the connection back to the pool. It
// drops one that may still be in a transaction, or that leads to a replica.
func (tx Tx) end(conn *sql.Conn, err error) error {
	var endErr error
	if err == nil {
		endErr = tx.tx.Commit()
		err = endErr
	} else {
		endErr = tx.tx.Rollback()
	}
	// SQLite refuses ROLLBACK if an interrupt has already undone the transaction.
	if endErr != nil && !server.HasNoTransaction(endErr) || tx.table.mayBeDemoted(err) {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	_ = conn.Close() // fails only if the connection is already dropped
	return err
}

// Exec runs a statement and returns how many rows it affected.
func (tx Tx) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := tx.tx.ExecContext(ctx, tx.expand(query), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Query runs a query that returns rows.
func (tx Tx) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return tx.tx.QueryContext(ctx, tx.expand(query), args...)
}

// QueryRow runs a query that returns at most one row.
func (tx Tx) QueryRow(ctx context.Context, query string, args ...any) *sql.Row {
	return tx.tx.QueryRowContext(ctx, tx.expand(query), args...)
}

// ForUpdate is the suffix that makes a SELECT in a Write lock its rows. On
// SQLite a Write holds the whole file from the start.
func (t *Table) ForUpdate() string {
	if t.Server.LocksFile {
		return ""
	}
	return forUpdate
}

// expand puts the name in last, since a name may itself contain a ?.
func (tx Tx) expand(query string) string {
	t := tx.table
	return strings.NewReplacer("{table}", t.quoted, "{key}", t.format.key()).Replace(t.Server.Family.Bind(query))
}
