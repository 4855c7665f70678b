package sqltable

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/gormid/gormid/internal/server"
)

// refuseShardedKeyspace keeps a table from being created in a sharded keyspace of
// Vitess. Each shard would get a copy, and no statement could reach any of them.
func (t *Table) refuseShardedKeyspace(ctx context.Context, probeErr error) error {
	if t.Server.Family != server.MySQL || !server.MayBeFromVitess(probeErr) {
		return nil
	}
	keyspace, shard := splitTarget(t.schema)
	if !slices.Contains([]string{"", "0", "-"}, shard) { // the last two name the only shard of an unsharded keyspace
		return Permanent(fmt.Errorf("table %s would be on the one shard %s of the Vitess keyspace %s, "+
			"but it needs an unsharded keyspace that all processes share; "+
			"leave the shard out of the DSN, and set Table to \"KEYSPACE.%s\"", t.Name, shard, keyspace, t.bare))
	}
	sharded, unsharded := t.keyspaces(ctx)
	if !slices.Contains(sharded, keyspace) {
		return nil
	}
	cure := fmt.Sprintf("create one, and set Table to \"KEYSPACE.%s\"", t.bare)
	if len(unsharded) > 0 {
		cure = fmt.Sprintf("name one in Table, as in %q", slices.Min(unsharded)+"."+t.bare)
	}
	return Permanent(fmt.Errorf("table %s needs an unsharded keyspace, but the Vitess keyspace %s is sharded; %s",
		t.Name, keyspace, cure))
}

// splitTarget splits what Vitess gives as the current schema: keyspace:shard@tablet_type.
func splitTarget(target string) (keyspace, shard string) {
	target, _, _ = strings.Cut(target, "@")
	keyspace, shard, _ = strings.Cut(target, ":")
	return keyspace, shard
}

// targetsShard reports whether the connection leads to one shard of Vitess. Statements
// then reach MySQL as they are, and it knows the schema under another name.
func (t *Table) targetsShard(ctx context.Context) bool {
	_, shard := splitTarget(t.schema)
	// Only Vitess has this variable.
	return t.Server.Family == server.MySQL && shard != "" &&
		t.db.QueryRowContext(ctx, "SELECT @@transaction_mode").Scan(new(string)) == nil
}

// keyspaces returns none unless the server is Vitess.
func (t *Table) keyspaces(ctx context.Context) (sharded, unsharded []string) {
	rows, err := t.db.QueryContext(ctx, "SHOW VSCHEMA KEYSPACES")
	if err != nil {
		return nil, nil
	}
	defer rows.Close()
	for rows.Next() {
		var (
			name      string
			isSharded bool
		)
		switch err := rows.Scan(&name, &isSharded, new(sql.NullString), new(sql.NullString)); {
		case err != nil:
			return nil, nil
		case isSharded:
			sharded = append(sharded, name)
		default:
			unsharded = append(unsharded, name)
		}
	}
	if rows.Err() != nil {
		return nil, nil
	}
	return sharded, unsharded
}

// catalogRow is the FROM and WHERE of the table's row in MySQL's information_schema.
//
// It has no placeholders. Vitess would prepare those on the connection's own
// keyspace, and so draw a second shard into the transaction.
func (t *Table) catalogRow() string {
	escape := strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace
	return fmt.Sprintf("FROM information_schema.tables WHERE table_schema = '%s' AND table_name = '%s'",
		escape(t.schema), escape(t.bare))
}
