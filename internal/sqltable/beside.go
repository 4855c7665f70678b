package sqltable

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gormid/gormid/internal/server"
)

// besideSuffix follows the name of a SQLite file, as -wal does, in the name of the file that is leased from.
const besideSuffix = "-gormid"

// File returns the SQLite file that holds the table, or "" for a database in memory.
// isSQLite is false for any other server.
func (t *Table) File(ctx context.Context) (file string, isSQLite bool, err error) {
	if t.Server.Family != server.SQLite {
		return "", false, nil
	}
	// As a plain pragma it takes no lock.
	//nolint:rowserrcheck // Records checks it
	databases, err := server.Records(t.db.QueryContext(ctx, "PRAGMA database_list"))
	for _, database := range databases {
		if strings.EqualFold(database["name"], t.schema) {
			return database["file"], true, nil
		}
	}
	return "", true, cmp.Or(err, Permanent(fmt.Errorf("no database is attached as %s", t.schema)))
}

// Beside returns the same table in a file beside a SQLite one, with a pool that the caller must Close.
// It returns nil if there is no such file, unless it may make one and can.
func (t *Table) Beside(ctx context.Context, mayMake bool) (*Table, error) {
	file, _, err := t.File(ctx)
	info, statErr := os.Stat(file)
	if err != nil || statErr != nil || t.db.Driver() == nil { // The file may be on another machine.
		return nil, err
	}
	file += besideSuffix
	_, statErr = os.Stat(file)
	isNew := errors.Is(statErr, os.ErrNotExist)
	if isNew && (!mayMake || !makeFile(file, info)) {
		return nil, nil
	}
	pool := sql.OpenDB(fileConnector{t.db.Driver(), "file:" + (&url.URL{Path: filepath.ToSlash(file)}).EscapedPath()})
	pool.SetMaxIdleConns(0) // A lease that is never closed then keeps no file open.
	beside, err := Open(ctx, pool, t.format, t.bare)
	if err == nil {
		// A driver for tests may lead every name to one database.
		if opened, _, _ := beside.File(ctx); filepath.Base(opened) == filepath.Base(file) {
			beside.Name += " in " + file
			return beside, nil
		}
	}
	if isNew && ctx.Err() == nil {
		_, err = os.Remove(file), nil
	}
	return nil, errors.Join(err, pool.Close())
}

// makeFile gives the new file to those who may use the database, as SQLite does with its own.
func makeFile(name string, database os.FileInfo) bool {
	permissions := database.Mode().Perm()
	f, err := os.OpenFile(name, os.O_RDONLY|os.O_CREATE, permissions) //nolint:gosec // SQLite has given the name
	if err != nil {
		return false
	}
	_ = f.Chmod(permissions) // which the umask may have cut
	copyOwner(f, database)
	return f.Close() == nil
}

// Close is for a table that Beside returned.
func (t *Table) Close() error { return t.db.Close() }

// IsClosed reports whether the application has closed the table's pool. It opens no connection.
func (t *Table) IsClosed() bool {
	cancelled, cancel := context.WithCancel(context.Background())
	cancel()
	_, err := t.db.Conn(cancelled) // A pool looks at its own state before the context's.
	return !errors.Is(err, context.Canceled)
}

type fileConnector struct {
	driver driver.Driver
	name   string
}

func (c fileConnector) Connect(context.Context) (driver.Conn, error) { return c.driver.Open(c.name) }
func (c fileConnector) Driver() driver.Driver                        { return c.driver }
