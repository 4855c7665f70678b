package sqltable

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"strings"

	"github.com/gormid/gormid/internal/server"
)

// A mark is a short text that changes when a replica is promoted and when the
// table is made again, as by a restore. Those are the times when a database may
// have lost commits. A mark may also change for harmless reasons.
//
// Marks are stored, and processes of different releases compare them. So the mark
// of a primary must stay the same, byte for byte.

// noMark is the mark of SQLite, and of a server that answers no mark query.
const noMark = "none"

const postgresStart = "extract(epoch FROM pg_postmaster_start_time())"

// MarkIsWeak reports whether the mark changes so often that a change proves nothing. Ask after a transaction.
func (t *Table) MarkIsWeak() bool {
	queries := t.markQueries.Load()
	return t.Cluster != "" || queries != nil && len(*queries) > 0 && strings.Contains((*queries)[0].SQL, postgresStart)
}

// findCluster knows Group Replication and Galera. It fails only if asking again may help.
func (t *Table) findCluster(ctx context.Context) (string, error) {
	//nolint:rowserrcheck // Records checks it
	records, err := server.Records(t.db.QueryContext(ctx,
		"SHOW GLOBAL VARIABLES WHERE Variable_name IN ('group_replication_single_primary_mode', "+
			"'group_replication_group_name', 'wsrep_on', 'wsrep_provider', 'wsrep_cluster_name')"))
	if isTransient(err) {
		return "", err
	}
	values := map[string]string{}
	for _, record := range records {
		values[record["variable_name"]] = record["value"]
	}
	var name string
	if values["group_replication_single_primary_mode"] == "OFF" {
		name = values["group_replication_group_name"]
	} else if values["wsrep_on"] == "ON" && values["wsrep_provider"] != "none" {
		name = values["wsrep_cluster_name"]
	}
	if name == "" {
		return "", nil
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(name))), nil
}

// markChoices lists the ways to read a mark, best first. The last always works.
//
// Each way begins by selecting no rows from the table. That keeps the table from
// being replaced during the transaction, and makes Vitess ask the right shard.
func (t *Table) markChoices() (choices [][]Lookup) {
	const from = ", COUNT(*)) FROM {table} WHERE {key} IS NULL"
	switch t.Server.Family {
	case server.Postgres:
		for _, identity := range []string{
			"(pg_control_system()).system_identifier, " +
				"CASE WHEN pg_is_in_recovery() THEN 'standby' ELSE left(pg_walfile_name(pg_current_wal_lsn()), 8) END",
			postgresStart,
		} {
			query := "SELECT concat_ws(' ', " + identity +
				", (SELECT oid FROM pg_database WHERE datname = current_database()), " +
				"pg_relation_filenode(to_regclass(?))" + from
			choices = append(choices, []Lookup{{SQL: query, Args: []any{t.quoted}}})
		}
	case server.MySQL:
		created := Lookup{SQL: "SELECT MAX(UNIX_TIMESTAMP(create_time)) " + t.catalogRow()}
		for _, identity := range []string{
			"@@server_uuid", "@@server_uid, @@server_id, @@hostname, @@port", "@@server_id, @@hostname, @@port",
		} {
			query := Lookup{SQL: "SELECT CONCAT_WS(' ', " + identity + from}
			choices = append(choices, []Lookup{query, created}, []Lookup{query})
		}
	}
	return append(choices, nil)
}

// withMark runs f in a transaction that has read its mark and the lookups. If the
// way to read the mark has stopped working, as on a new server, it chooses another.
func (t *Table) withMark(ctx context.Context, write bool, lookups []Lookup, f func(Tx) error) error {
	run, readMark := t.read, Tx.readMark
	if write {
		run, readMark = func(ctx context.Context, f func(Tx) error) error {
			return t.transact(ctx, true, f)
		}, Tx.readMarkToWrite
	}
	for fresh := false; ; {
		queries := t.markQueries.Load()
		if queries == nil {
			chosen, err := t.chooseMark(ctx)
			if err != nil {
				return err
			}
			queries, fresh = &chosen, true
			t.markQueries.Store(queries)
		}
		var markErr error
		err := run(ctx, func(tx Tx) error {
			tx.Mark, markErr = readMark(tx, ctx, *queries, lookups)
			if markErr != nil {
				return markErr
			}
			return f(tx)
		})
		if markErr == nil || fresh || ctx.Err() != nil || isTransient(markErr) || server.IsReadOnly(markErr) {
			return err
		}
		t.markQueries.Store(nil)
	}
}

// chooseMark passes over a way only if the server refuses it. All processes
// must come to the same choice, or each would see the mark change.
func (t *Table) chooseMark(ctx context.Context) (queries []Lookup, err error) {
	for _, queries = range t.markChoices() {
		err = t.read(ctx, func(tx Tx) error {
			_, err := tx.readMark(ctx, queries, nil)
			return err
		})
		if err == nil || ctx.Err() != nil || isTransient(err) {
			break
		}
		// The table, not the query, may be at fault, and may be back by the next try.
		if server.IsMissingTable(err) && strings.Contains(strings.ToLower(err.Error()), strings.ToLower(t.bare)) {
			break
		}
		if err := t.probe(ctx); err != nil {
			return nil, err
		}
	}
	return queries, err
}

// readMark sends the lookups with the mark's first query.
func (tx Tx) readMark(ctx context.Context, queries, lookups []Lookup) (string, error) {
	if len(queries) == 0 {
		return noMark, tx.lookUp(ctx, lookups)
	}
	hash := sha256.New()
	for _, query := range queries {
		var (
			part sql.NullString
			err  error
		)
		query.Into = &part
		if len(lookups) > 0 {
			err = tx.lookUp(ctx, append([]Lookup{query}, lookups...))
		} else { // a proxy routes a plain query more reliably than a subquery
			err = tx.QueryRow(ctx, query.SQL, query.Args...).Scan(query.Into)
		}
		if err != nil {
			return "", err
		}
		fmt.Fprintln(hash, part.String)
		lookups = nil
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil)), nil
}
