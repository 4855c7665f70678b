package sqltable

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Table is one of the library's tables in one database. It need not exist yet.
type Table struct {
	Dialect Dialect
	Name    string

	db     *sql.DB
	format Format
	quoted string
}

// Open finds the dialect of db. It writes nothing.
func Open(ctx context.Context, db *sql.DB, format Format, name string) (*Table, error) {
	d, err := detect(ctx, db)
	if err != nil {
		return nil, err
	}
	t := &Table{Dialect: d, Name: cmp.Or(name, format.DefaultName), db: db, format: format}
	if t.quoted, err = d.quote(t.Name); err != nil {
		return nil, err
	}
	return t, nil
}

// Ensure creates the table unless it is there. It reads first, because
// production roles often lack DDL rights, and lets a second read decide,
// because on Postgres all but one of several concurrent creations fail.
func (t *Table) Ensure(ctx context.Context) error {
	if t.probe(ctx) == nil {
		return t.checkEngine(ctx)
	}
	ddl, err := t.format.DDL(t.Dialect, t.Name)
	if err != nil {
		return err
	}
	createErr := t.Write(ctx, func(tx Tx) error {
		_, err := tx.conn.ExecContext(ctx, ddl)
		return err
	})
	err = t.probe(ctx)
	switch {
	case err == nil:
		return t.checkEngine(ctx)
	case !IsPermanent(createErr) && (transient(err) || transient(createErr)):
		return fmt.Errorf("table %s: %w", t.Name, cmp.Or(createErr, err))
	case createErr == nil:
		return Permanent(fmt.Errorf("table %s exists but cannot be read: %w; it must be readable and look like this:\n%s", t.Name, err, ddl))
	}
	return Permanent(fmt.Errorf("table %s cannot be read (%w) or created (%w); "+
		"have a role with DDL rights run this on the primary, and grant SELECT, INSERT and UPDATE on it:\n%s", t.Name, err, createErr, ddl))
}

func (t *Table) probe(ctx context.Context) error {
	return t.Read(ctx, func(tx Tx) error {
		_, err := tx.Exec(ctx, t.format.probe())
		return err
	})
}

// checkEngine refuses MyISAM and its like, which acknowledge writes that a
// crash loses and let two transactions read the same counter.
func (t *Table) checkEngine(ctx context.Context) error {
	if t.Dialect != MySQL {
		return nil
	}
	schema, name, ok := strings.Cut(t.Name, ".")
	if !ok {
		schema, name = "", t.Name
	}
	var engine string
	err := t.Read(ctx, func(tx Tx) error {
		return tx.QueryRow(ctx, `SELECT engine FROM information_schema.tables
			WHERE table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ?
			AND engine IN ('MyISAM', 'MRG_MyISAM', 'MEMORY', 'Aria', 'BLACKHOLE')`, schema, name).Scan(&engine)
	})
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil
	case err != nil:
		return err
	}
	return Permanent(fmt.Errorf("table %s uses %s, which has no transactions; run ALTER TABLE %s ENGINE=InnoDB", t.Name, engine, t.quoted))
}

// Now reads the database's clock.
func (t *Table) Now(ctx context.Context) (time.Time, error) {
	var micros int64
	err := t.db.QueryRowContext(ctx, t.Dialect.clock()).Scan(&micros)
	return time.UnixMicro(micros).UTC(), explainWait(t.db, err)
}

// InMemory reports whether the database is a SQLite one with no file.
func (t *Table) InMemory(ctx context.Context) (bool, error) {
	if t.Dialect != SQLite {
		return false, nil
	}
	var (
		seq        int
		name, file string
	)
	// The first row is the main database. As a plain pragma it takes no lock.
	err := t.db.QueryRowContext(ctx, "PRAGMA database_list").Scan(&seq, &name, &file)
	return err == nil && file == "", err
}
