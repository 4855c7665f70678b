package sqltable

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/gormid/gormid/internal/server"
)

// Table is one of the library's tables in one database. It need not exist yet.
type Table struct {
	Server *server.Server
	Name   string
	// Cluster is a mark for all the primaries of a cluster that has several, which
	// agree on each commit. Elsewhere it is "".
	Cluster string

	db           *sql.DB
	format       Format
	schema, bare string // the two parts of the full name
	quoted       string
	wrapped      bool // the driver keeps a transaction open around ours

	created     atomic.Bool              // Ensure has found the table or made it
	markQueries atomic.Pointer[[]Lookup] // nil until they are chosen
	hidesStart  atomic.Bool              // the server has refused to say when it started
	writtenMark atomic.Value             // of the last write, which has seen the key under it
}

// Open describes the server of db, and finds the table's schema. It writes nothing.
func Open(ctx context.Context, db *sql.DB, format Format, name string) (*Table, error) {
	s, err := detect(ctx, db)
	if err != nil {
		return nil, err
	}
	t := &Table{Server: s, Name: cmp.Or(name, format.DefaultName), db: db, format: format}
	t.schema, t.bare, err = splitName(t.Name)
	if err != nil {
		return nil, err
	}
	// The application may later point pooled connections at other schemas.
	if t.schema == "" {
		t.schema, err = t.findSchema(ctx)
		if err != nil {
			return nil, fmt.Errorf("finding the schema of %s: %w", t.Name, err)
		}
	}
	t.quoted = s.Family.Quote(t.schema, t.bare)
	if t.targetsShard(ctx) {
		t.quoted = s.Family.Quote(t.bare)
	}
	if s.Family == server.Postgres {
		t.wrapped, err = t.inTransaction(ctx)
	} else if s.Family == server.MySQL && !s.IsDistributed {
		t.Cluster, err = t.findCluster(ctx)
	}
	return t, err
}

// findSchema returns the schema that the table is in, or would be created in.
func (t *Table) findSchema(ctx context.Context) (string, error) {
	var row *sql.Row
	switch t.Server.Family {
	case server.Postgres:
		row = t.db.QueryRowContext(ctx, `SELECT coalesce((SELECT n.nspname FROM pg_class c
			JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = to_regclass($1)), current_schema())`,
			t.Server.Family.Quote(t.bare))
	case server.MySQL:
		row = t.db.QueryRowContext(ctx, "SELECT DATABASE()")
	default:
		return "main", nil
	}
	var schema sql.NullString
	if err := row.Scan(&schema); err != nil {
		return "", explainWait(t.db, err)
	}
	if schema.String == "" {
		return "", Permanent(errors.New("the connection has no current schema; " +
			"name one in the DSN, or give the table as schema.table"))
	}
	return schema.String, nil
}

// inTransaction reports whether the driver runs every statement inside one
// transaction, as drivers for tests do.
func (t *Table) inTransaction(ctx context.Context) (bool, error) {
	conn, err := t.db.Conn(ctx)
	if err != nil {
		return false, explainWait(t.db, err)
	}
	defer conn.Close()
	if t.Server.Family == server.Postgres { // now() stands still during a transaction
		var first, second string
		err := errors.Join(conn.QueryRowContext(ctx, "SELECT now()::text").Scan(&first),
			conn.QueryRowContext(ctx, "SELECT now()::text").Scan(&second))
		return first == second, err
	}
	var autocommit bool
	if err := conn.QueryRowContext(ctx, "SELECT @@autocommit").Scan(&autocommit); err != nil || !autocommit {
		return false, err
	}
	// Outside a transaction, a savepoint is forgotten at once.
	_, err = conn.ExecContext(ctx, "SAVEPOINT gormid")
	if err == nil {
		_, err = conn.ExecContext(ctx, "RELEASE SAVEPOINT gormid")
	}
	return err == nil, ctx.Err()
}

// Ensure creates the table unless it is there, and checks it. It reads first,
// because production roles often lack DDL rights, and lets a second read decide,
// because on Postgres all but one of several concurrent creations fail.
func (t *Table) Ensure(ctx context.Context) error {
	probeErr := t.probe(ctx)
	if probeErr == nil {
		t.created.Store(true)
		return t.check(ctx)
	}
	if err := t.refuseShardedKeyspace(ctx, probeErr); err != nil {
		return err
	}
	ddl := t.format.ddl(t.Server.Family, t.quoted)
	createErr := t.explainRefusal(ctx, t.create(ctx, ddl))
	t.created.Store(createErr == nil)
	switch err := t.probe(ctx); {
	case err == nil:
		return t.check(ctx)
	case !IsPermanent(createErr) && (isTransient(err) || isTransient(createErr)):
		return fmt.Errorf("table %s: %w", t.Name, cmp.Or(createErr, err))
	case createErr == nil:
		return Permanent(fmt.Errorf("table %s exists but cannot be read: %w; "+
			"it must be readable and look like this:\n%s", t.Name, err, ddl))
	default:
		return Permanent(fmt.Errorf("table %s cannot be read (%w) or created (%w); "+
			"have a role with DDL rights run this on the primary, and grant SELECT, "+
			"INSERT and UPDATE on it:\n%s", t.Name, err, createErr, ddl))
	}
}

func (t *Table) create(ctx context.Context, ddl string) error {
	if t.Server.DDLCommits {
		switch wrapped, err := t.inTransaction(ctx); {
		case err != nil:
			return err
		case wrapped:
			return Permanent(errors.New("the driver keeps a transaction open, and CREATE TABLE would commit it"))
		}
	}
	// This commit need not be durable yet. No id depends on it until a reservation
	// is committed, and that makes all earlier commits durable too.
	return t.transact(ctx, true, func(tx Tx) error {
		_, err := tx.tx.ExecContext(ctx, ddl)
		return err
	})
}

func (t *Table) probe(ctx context.Context) error {
	return t.read(ctx, func(tx Tx) error {
		_, err := tx.Exec(ctx, t.format.probe())
		return err
	})
}

// Now reads the database's clock.
func (t *Table) Now(ctx context.Context) (time.Time, error) {
	var micros int64
	err := t.db.QueryRowContext(ctx, t.clock()).Scan(&micros)
	return time.UnixMicro(micros).UTC(), explainWait(t.db, err)
}
