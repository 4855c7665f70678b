package testdb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/testkit/check"
)

// Wire sees each statement that a pool gives to its driver, also those that GORM does not log.
type Wire struct {
	Statements
	// Fault, if set, is asked after each statement that worked. Its error takes the place of the reply.
	Fault func(query string) error

	driver driver.Driver
	dsn    string
}

// Wired is Gorm on a pool whose statements the Wire sees.
func (d DB) Wired(t testing.TB, models ...any) (*gorm.DB, *Wire) {
	t.Helper()
	w := &Wire{driver: d.SQL(t).Driver(), dsn: d.DSN}
	pool := sql.OpenDB(w)
	t.Cleanup(func() { check.Must(t, pool.Close()) })
	db := d.gormOn(t, pool, models)
	w.Take()
	return db, w
}

// Driver implements driver.Connector.
func (w *Wire) Driver() driver.Driver { return w.driver }

// Connect implements driver.Connector.
func (w *Wire) Connect(context.Context) (driver.Conn, error) {
	conn, err := w.driver.Open(w.dsn)
	if err != nil {
		return nil, err
	}
	return wiredConn{conn.(fullConn), w}, nil
}

// saw passes over a statement that database/sql is about to send again, as a prepared one.
func (w *Wire) saw(query string, err error) error {
	if errors.Is(err, driver.ErrSkip) {
		return err
	}
	w.add(query)
	if err == nil && w.Fault != nil {
		return w.Fault(query)
	}
	return err
}

type fullConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
}

type wiredConn struct {
	fullConn
	wire *Wire
}

func (c wiredConn) CheckNamedValue(v *driver.NamedValue) error {
	if checker, ok := c.fullConn.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(v)
	}
	return driver.ErrSkip
}

func (c wiredConn) Prepare(query string) (driver.Stmt, error) {
	c.wire.add(query)
	return c.fullConn.Prepare(query)
}

func (c wiredConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	result, err := c.fullConn.ExecContext(ctx, query, args)
	return result, c.wire.saw(query, err)
}

func (c wiredConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	rows, queryErr := c.fullConn.QueryContext(ctx, query, args)
	err := c.wire.saw(query, queryErr)
	if err != nil && queryErr == nil {
		rows.Close()
	}
	return rows, err
}
