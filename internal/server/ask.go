package server

import (
	"context"
	"database/sql"
	"strings"
)

// Querier is a pool, a connection or a transaction. It has no QueryRowContext,
// because GORM's prepared statements make that panic when a prepare fails.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Detect describes the server behind a pool whose driver is not known, as it may be
// wrapped. Other families refuse some of its queries, so it needs a pool and not a
// transaction. After an error, the server is unreachable or of no known family.
func Detect(ctx context.Context, db *sql.DB) (*Server, error) {
	var version string
	switch _, err := scanRow(ctx, db, "SELECT version()", &version); {
	case err != nil:
		if found, _ := scanRow(ctx, db, "SELECT sqlite_version()", &version); found {
			return &sqlite, nil
		}
		return nil, err
	case strings.Contains(version, "PostgreSQL"), strings.Contains(version, "CockroachDB"):
		return &postgres, nil
	}
	return mysql.Learn(ctx, db) // other servers have a version() too, and fail here
}

// Learn adds what only the server can say to what its driver knows. It sends nothing
// that the family refuses, and reads no table, so it is safe in any transaction.
// Keep the answer.
func (s *Server) Learn(ctx context.Context, q Querier) (*Server, error) {
	if s.Family != MySQL {
		return s, nil
	}
	var version, comment sql.NullString
	if _, err := scanRow(ctx, q, "SELECT VERSION(), @@version_comment", &version, &comment); err != nil {
		return nil, err
	}
	s = OfMySQLVersion(version.String + " " + comment.String)
	if s != &mariaDB {
		return s, nil
	}
	// Each of MariaDB's release series got this setting at a version of its own.
	has, err := scanRow(ctx, q, "SHOW VARIABLES LIKE 'innodb_snapshot_isolation'", new(string), new(string))
	if err != nil {
		return nil, err
	}
	learned := s.with(func(s *Server) { s.MayIsolateSnapshots = has })
	return &learned, nil
}

// IsolatesSnapshots reports whether this session would be refused a write to any row
// that is newer than its first plain read. Only a server that has the setting is asked.
func (s *Server) IsolatesSnapshots(ctx context.Context, session Querier) (on bool) {
	if !s.MayIsolateSnapshots {
		return false
	}
	_, err := scanRow(ctx, session, "SELECT @@innodb_snapshot_isolation", &on)
	return err == nil && on
}

func scanRow(ctx context.Context, q Querier, query string, into ...any) (found bool, _ error) {
	rows, err := q.QueryContext(ctx, query)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	if !rows.Next() {
		return false, rows.Err()
	}
	return true, rows.Scan(into...)
}
