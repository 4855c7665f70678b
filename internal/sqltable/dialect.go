// Package sqltable owns the library's two tables: their formats, the checks
// that make them safe to use, their transactions, and the mark that shows when
// a database may have lost commits. It hides how MySQL, Postgres and SQLite
// differ, and imports no driver.
package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gormid/gormid/internal/server"
)

// detect describes the server. If it cannot, its error says whether to try again.
func detect(ctx context.Context, db *sql.DB) (*server.Server, error) {
	if db == nil {
		return nil, Permanent(errors.New("the database is nil"))
	}
	s, err := server.Detect(ctx, db)
	if err == nil {
		return s, nil
	}
	if !isTransient(err) && ctx.Err() == nil && db.PingContext(ctx) == nil {
		return nil, Permanent(fmt.Errorf("the server is not MySQL, MariaDB, Postgres or SQLite; "+
			"keep gormid's tables in one of those: %w", err))
	}
	err = fmt.Errorf("asking the database for its version: %w", explainWait(db, err))
	if server.IsBadLogin(err) {
		err = Permanent(err)
	}
	return nil, err
}

// splitName splits "table" or "schema.table".
func splitName(name string) (schema, table string, _ error) {
	parts := strings.Split(name, ".")
	if len(parts) > 2 || slices.Contains(parts, "") || strings.ContainsRune(name, 0) {
		return "", "", Permanent(fmt.Errorf("table name %q is not of the form table or schema.table", name))
	}
	if len(parts) == 1 {
		return "", name, nil
	}
	return parts[0], parts[1], nil
}

// txOptions sets no isolation level on MySQL. There it takes a SET TRANSACTION,
// which proxies turn into session state. Every write is guarded by the value
// that was read, so any level is safe.
func (t *Table) txOptions(write bool) *sql.TxOptions {
	switch t.Server.Family {
	case server.Postgres:
		return &sql.TxOptions{Isolation: sql.LevelReadCommitted}
	case server.SQLite:
		return &sql.TxOptions{ReadOnly: !write}
	}
	return nil
}

// clock selects microseconds since 1970 UTC in any session time zone.
func (t *Table) clock() string {
	switch t.Server.Family {
	case server.MySQL:
		return "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6))"
	case server.Postgres:
		return "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
	default:
		return "SELECT CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000"
	}
}
