package sqltable

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strings"
	"time"
)

const rollbackTimeout = 500 * time.Millisecond

// Tx is a transaction on a Table. In its queries {table} stands for the
// quoted name and ? for an argument.
//
// It is not a sql.Tx, whose Commit takes no context and so can wait forever on
// a link that went silent.
type Tx struct {
	conn  *sql.Conn
	table *Table
}

// Read runs f in a transaction. Under autocommit=0 a bare SELECT would leave
// a snapshot open on the pooled connection.
func (t *Table) Read(ctx context.Context, f func(Tx) error) error {
	return t.transact(ctx, false, f)
}

// Write runs f in a transaction. Nil means that the commit was acknowledged
// as durable. After an error, the write may have happened all the same.
func (t *Table) Write(ctx context.Context, f func(Tx) error) error {
	return t.explainRefusal(t.transact(ctx, true, f))
}

func (t *Table) transact(ctx context.Context, write bool, f func(Tx) error) (err error) {
	conn, err := t.db.Conn(ctx)
	if err != nil {
		return explainWait(t.db, err)
	}
	defer func() {
		if err != nil {
			rollBack(ctx, conn)
		}
		_ = conn.Close() // fails only if the connection is already discarded
	}()
	for _, statement := range t.Dialect.begin(write) {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	if err := f(Tx{conn, t}); err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, "COMMIT")
	return err
}

// rollBack makes sure that no open transaction goes back to the pool.
func rollBack(ctx context.Context, conn *sql.Conn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollbackTimeout)
	defer cancel()
	// SQLite refuses ROLLBACK outside a transaction, and discarding its
	// connection would drop an in-memory database.
	if _, err := conn.ExecContext(ctx, "ROLLBACK"); err != nil && !mentions(err, "no transaction is active") {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
}

// Exec runs a statement and returns how many rows it affected.
func (tx Tx) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := tx.conn.ExecContext(ctx, tx.expand(query), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Query runs a query that returns rows.
func (tx Tx) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return tx.conn.QueryContext(ctx, tx.expand(query), args...)
}

// QueryRow runs a query that returns at most one row.
func (tx Tx) QueryRow(ctx context.Context, query string, args ...any) *sql.Row {
	return tx.conn.QueryRowContext(ctx, tx.expand(query), args...)
}

// ForUpdate is the suffix that makes a SELECT in a Write lock its rows. On
// SQLite a Write holds the whole file from the start.
func (tx Tx) ForUpdate() string {
	if tx.table.Dialect == SQLite {
		return ""
	}
	return " FOR UPDATE"
}

// expand puts the name in last, since a name may itself contain a ?.
func (tx Tx) expand(query string) string {
	return strings.ReplaceAll(tx.table.Dialect.bind(query), "{table}", tx.table.quoted)
}
