package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/gormid/gormid/internal/server"
)

// check refuses a table that would let two processes have the same ids.
func (t *Table) check(ctx context.Context) error {
	if t.Server.Family == server.Postgres {
		_, _ = t.db.ExecContext(ctx, t.format.Closing(t.quoted)) // Some servers that speak its protocol have no DO.
	}
	return t.read(ctx, func(tx Tx) error {
		if err := tx.checkEngine(ctx); err != nil {
			return err
		}
		return tx.CheckKey(ctx)
	})
}

// checkEngine refuses MyISAM and its like, which acknowledge writes that a
// crash loses and let two transactions read the same counter.
func (tx Tx) checkEngine(ctx context.Context) error {
	t := tx.table
	if t.Server.Family != server.MySQL {
		return nil
	}
	var engine string
	query := "SELECT engine " + t.catalogRow() +
		" AND engine IN ('MyISAM', 'MRG_MyISAM', 'MEMORY', 'Aria', 'BLACKHOLE')"
	switch err := tx.QueryRow(ctx, query).Scan(&engine); {
	case errors.Is(err, sql.ErrNoRows):
		return nil
	case err != nil:
		return err
	}
	return Permanent(fmt.Errorf("table %s uses %s, which has no transactions; "+
		"run ALTER TABLE %s ENGINE=InnoDB", t.Name, engine, t.quoted))
}

// CheckKey fails unless the key column is unique on its own. Call it before an
// INSERT, which decides a race only if the loser is refused.
func (tx Tx) CheckKey(ctx context.Context) error {
	t, key := tx.table, tx.table.format.key()
	if n, err := tx.countKeys(ctx); err != nil || n > 0 {
		return err
	}
	repair := fmt.Sprintf("ALTER TABLE %s ADD PRIMARY KEY (%s)", t.quoted, key)
	if t.Server.Family == server.SQLite {
		repair = fmt.Sprintf("CREATE UNIQUE INDEX %s ON %s (%s)",
			t.Server.Family.Quote(t.schema, t.bare+"_key"), t.Server.Family.Quote(t.bare), key)
	}
	return Permanent(fmt.Errorf("table %s has no unique key on %s, so ids could repeat; if a restore is running, "+
		"let it finish; otherwise keep only the highest row for each %[2]s and run: %s", t.Name, key, repair))
}

// countKeys counts the unique indexes that cover the key column and no other.
func (tx Tx) countKeys(ctx context.Context) (n int, err error) {
	switch t := tx.table; t.Server.Family {
	case server.Postgres:
		err = tx.QueryRow(ctx,
			`SELECT count(*) FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[0]
			WHERE i.indrelid = to_regclass(?) AND i.indisunique AND i.indisvalid AND i.indnkeyatts = 1
				AND i.indpred IS NULL
			AND a.attname = '{key}'`, t.quoted).Scan(&n)
	case server.SQLite:
		// An INTEGER PRIMARY KEY has no index, so primary keys are counted apart.
		err = tx.QueryRow(ctx, `SELECT count(*) FROM (
			SELECT group_concat(name) AS names FROM pragma_table_info(?, ?) WHERE pk > 0
			UNION ALL
			SELECT group_concat(coalesce(c.name, '')) FROM pragma_index_list(?, ?) i, pragma_index_info(i.name, ?) c
			WHERE i."unique" AND NOT i.partial GROUP BY i.name
			) WHERE lower(names) = '{key}'`, t.bare, t.schema, t.bare, t.schema, t.schema).Scan(&n)
	default:
		return tx.countMySQLKeys(ctx)
	}
	return n, err
}

// countMySQLKeys uses SHOW, because behind Vitess information_schema knows the
// table under another schema's name.
func (tx Tx) countMySQLKeys(ctx context.Context) (n int, _ error) {
	records, err := server.Records(tx.Query(ctx, "SHOW INDEX FROM {table}")) //nolint:rowserrcheck // Records checks it
	for _, index := range server.UniqueIndexes(records) {
		if len(index.Parts) == 1 && strings.EqualFold(index.Parts[0].Column, tx.table.format.key()) {
			n++
		}
	}
	return n, err
}
