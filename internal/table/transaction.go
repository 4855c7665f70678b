package table

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/server"
)

// basePool returns the pool under GORM's cache of prepared statements, and under an upsert's stand-in.
func basePool(pool gorm.ConnPool) gorm.ConnPool {
	switch p := pool.(type) {
	case *gorm.PreparedStmtDB:
		return basePool(p.ConnPool)
	case *gorm.PreparedStmtTX:
		return basePool(p.Tx)
	case interface{ BehindReturning() gorm.ConnPool }:
		return basePool(p.BehindReturning())
	}
	return pool
}

// Transaction returns the statement's transaction, or nil if it has none or middleware hides it.
func Transaction(db *gorm.DB) *sql.Tx {
	tx, _ := basePool(db.Statement.ConnPool).(*sql.Tx)
	return tx
}

// GORMCommits reports whether GORM began a transaction for this one statement.
func GORMCommits(db *gorm.DB) bool {
	_, began := db.InstanceGet("gorm:started_transaction")
	return began
}

// Abandon rolls a transaction back after a panic.
//
// If the panic came from inside a query, database/sql never returns from Rollback, and never
// sends it. So the statement is sent by hand first, and nothing is waited for long.
func Abandon(pool gorm.ConnPool) {
	tx, ok := pool.(gorm.TxCommitter)
	if !ok {
		return
	}
	sent := make(chan struct{})
	go func() {
		_, _ = basePool(pool).ExecContext(context.Background(), "ROLLBACK")
		close(sent)
		_ = tx.Rollback()
	}()
	select {
	case <-sent:
	case <-time.After(time.Second):
	}
}

// InTransaction is false only if each statement is sure to commit on its own.
func (c Conn) InTransaction() bool {
	_, isPool := c.pool.(*sql.DB)
	return !isPool
}

// IsBehindMiddleware reports whether something in the process may rewrite our SQL.
func (c Conn) IsBehindMiddleware() bool {
	switch c.pool.(type) {
	case *sql.DB, *sql.Conn, *sql.Tx:
		return false
	}
	return true
}

// LockFile makes a transaction on SQLite the writer, with a statement that changes nothing.
// One that reads first fails at once, with no wait, if another writes before it does.
func (c Conn) LockFile() error {
	if !c.Server.LocksFile || c.OnlyReads || !c.InTransaction() {
		return nil
	}
	_, err := c.pool.ExecContext(c.Context, "DELETE FROM "+c.Table+" WHERE 1 = 0")
	return err
}

// Survives reports whether the transaction can still commit what it has written,
// after a statement failed with cause. An error means that the server would not say.
//
// MySQL and SQLite end a transaction without telling database/sql, and then commit
// each statement on its own. That would part a later counter from its row, so an
// empty transaction takes the place of the one that ended.
func (c Conn) Survives(cause error) (bool, error) {
	switch c.Server.Family {
	case server.Postgres: // If this fails, for any reason, the transaction is aborted.
		return c.run("SELECT 1") == nil, nil
	case server.SQLite:
		err := c.run("BEGIN")
		if server.IsInTransaction(err) {
			return true, nil
		}
		return false, err
	}
	// Outside a transaction, a savepoint is forgotten at once. That test misses a
	// deadlock or the like on a session without autocommit, which is in a new transaction by now.
	if !server.EndsTransaction(cause) {
		if err := c.run("SAVEPOINT gormid"); err != nil {
			return false, err
		}
		if err := c.run("RELEASE SAVEPOINT gormid"); !server.IsMissingSavepoint(err) {
			return err == nil, err
		}
	}
	return false, errors.Join(c.run("ROLLBACK"), c.run("BEGIN"))
}

// BegunWithSQL returns the transaction that the application has begun by sending BEGIN on a
// connection of its own, or nil. database/sql does not know of it, and beginning another would commit it.
func (c Conn) BegunWithSQL() gorm.TxCommitter {
	if _, isOneConnection := c.pool.(*sql.Conn); !isOneConnection {
		return nil
	}
	isOpen := false
	if c.Server.LocksFile {
		err := c.run("BEGIN")
		isOpen = server.IsInTransaction(err)
		if err == nil {
			_ = c.run("ROLLBACK") // There is nothing to lose.
		}
	} else { // Outside a transaction, Postgres refuses a savepoint, and MySQL forgets it at once.
		isOpen = c.run("SAVEPOINT gormid") == nil && c.run("RELEASE SAVEPOINT gormid") == nil
	}
	if !isOpen {
		return nil
	}
	return sqlTransaction{c}
}

type sqlTransaction struct{ conn Conn }

func (t sqlTransaction) Commit() error { return t.conn.run("COMMIT") }

// Rollback begins an empty transaction, so that the caller's next statements do not commit one by one.
func (t sqlTransaction) Rollback() error {
	return errors.Join(t.conn.run("ROLLBACK"), t.conn.run("BEGIN"))
}
