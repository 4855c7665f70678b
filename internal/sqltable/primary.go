package sqltable

import (
	"context"
	"slices"
	"strings"

	"github.com/gormid/gormid/internal/server"
)

// A proxy that splits reads from writes may send a transaction's reads to a replica
// until its first write. A replica has another mark, and may lack the newest rows or
// the table itself. So a transaction here begins with a write that changes nothing.

// touch is that write. On SQLite it does what BEGIN IMMEDIATE would.
func (tx Tx) touch(ctx context.Context) error {
	_, err := tx.Exec(ctx, tx.table.format.touch())
	return err
}

// read runs f on the server that takes the writes. If this connection may not
// write, as for a tool with a read-only role, f runs wherever it is sent.
func (t *Table) read(ctx context.Context, f func(Tx) error) error {
	if t.Server.LocksFile {
		return t.transact(ctx, false, f)
	}
	var touchErr error
	err := t.transact(ctx, false, func(tx Tx) error {
		if touchErr = tx.touch(ctx); touchErr != nil {
			return touchErr
		}
		return f(tx)
	})
	if touchErr == nil || server.IsMissingTable(touchErr) || isTransient(touchErr) && !t.mayBeDemoted(touchErr) {
		return err
	}
	return t.transact(ctx, false, f)
}

// readMarkToWrite begins a write, and reads the mark of the server that will take it.
//
// A locking lookup saves the touch its round trip, since proxies send one to the primary.
// Not all of them send the next query there too, so that only confirms a known mark.
func (tx Tx) readMarkToWrite(ctx context.Context, queries, lookups []Lookup) (string, error) {
	locks := slices.ContainsFunc(lookups, func(l Lookup) bool { return strings.HasSuffix(l.SQL, forUpdate) })
	if known := tx.table.writtenMark.Load(); locks && known != nil {
		if mark, err := tx.readMark(ctx, queries, lookups); err != nil || mark == known {
			return mark, err
		}
	}
	if err := tx.touch(ctx); err != nil {
		return "", err
	}
	return tx.readMark(ctx, queries, lookups)
}
