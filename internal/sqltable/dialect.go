// Package sqltable hides how MySQL, Postgres and SQLite differ for the
// library's own tables. It imports no driver.
package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Dialect is a family of databases, named as GORM's drivers name themselves.
type Dialect string

// MariaDB counts as MySQL.
const (
	MySQL    Dialect = "mysql"
	Postgres Dialect = "postgres"
	SQLite   Dialect = "sqlite"
)

// detect asks the server rather than the driver, which may be wrapped.
func detect(ctx context.Context, db *sql.DB) (Dialect, error) {
	if db == nil {
		return "", errors.New("the database is nil")
	}
	var version string
	err := db.QueryRowContext(ctx, "SELECT version()").Scan(&version)
	switch {
	case err == nil && (strings.Contains(version, "PostgreSQL") || strings.Contains(version, "CockroachDB")):
		return Postgres, nil
	case err == nil:
		return MySQL, nil
	case db.QueryRowContext(ctx, "SELECT sqlite_version()").Scan(&version) == nil:
		return SQLite, nil
	}
	return "", fmt.Errorf("asking the database for its version: %w", explainWait(db, err))
}

// quote makes an identifier of "table" or "schema.table".
func (d Dialect) quote(name string) (string, error) {
	parts := strings.Split(name, ".")
	if len(parts) > 2 || slices.Contains(parts, "") || strings.ContainsRune(name, 0) {
		return "", fmt.Errorf("table name %q is not of the form table or schema.table", name)
	}
	mark := `"`
	if d == MySQL {
		mark = "`"
	}
	for i, part := range parts {
		parts[i] = mark + strings.ReplaceAll(part, mark, mark+mark) + mark
	}
	return strings.Join(parts, "."), nil
}

// bind rewrites each ? as the dialect's placeholder.
func (d Dialect) bind(query string) string {
	for n := 1; d == Postgres && strings.Contains(query, "?"); n++ {
		query = strings.Replace(query, "?", "$"+strconv.Itoa(n), 1)
	}
	return query
}

// begin returns the statements that open a transaction which behaves the same
// whatever the session's defaults are.
func (d Dialect) begin(write bool) []string {
	switch {
	case d == MySQL:
		// READ COMMITTED cannot write under a statement-based binary log.
		return []string{"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION"}
	case d == Postgres && write:
		// The timeout frees the row if this process freezes or loses its link.
		return []string{"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = on; " +
			"SET LOCAL idle_in_transaction_session_timeout = '10s'"}
	case d == Postgres:
		return []string{"BEGIN ISOLATION LEVEL READ COMMITTED"}
	case write:
		return []string{"BEGIN IMMEDIATE"}
	}
	return []string{"BEGIN"}
}

// clock selects microseconds since 1970 UTC in any session time zone.
func (d Dialect) clock() string {
	switch d {
	case MySQL:
		return "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6))"
	case Postgres:
		return "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
	default:
		return "SELECT CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000"
	}
}
