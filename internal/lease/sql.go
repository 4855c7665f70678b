package lease

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/sqltable"
)

// SQL is a Store on a table in the sqltable.Nodes format.
type SQL struct {
	Table *sqltable.Table
}

// Now implements Store.
func (s SQL) Now(ctx context.Context) (time.Time, error) {
	return s.Table.Now(ctx)
}

// IsClosed implements Store.
func (s SQL) IsClosed() bool { return s.Table.IsClosed() }

// Prepare implements Store.
func (s SQL) Prepare(ctx context.Context) error {
	return s.Table.Ensure(ctx)
}

// Read implements Store.
func (s SQL) Read(ctx context.Context, first, last int64) (snapshot Snapshot, err error) {
	err = s.Table.Read(ctx, func(tx sqltable.Tx) error {
		snapshot = Snapshot{Mark: tx.Mark}
		rows, err := tx.Query(ctx, `SELECT node, version, hi, released, layout, host, pid
			FROM {table} WHERE node BETWEEN ? AND ? OR node BETWEEN ? AND ? ORDER BY node`,
			StartNode, LayoutNode, first, last)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var r Row
			if err := rows.Scan(&r.Node, &r.Version, &r.Hi, &r.Released, &r.Layout, &r.Host, &r.PID); err != nil {
				return err
			}
			snapshot.Rows = append(snapshot.Rows, r)
		}
		return rows.Err()
	})
	if server.IsMissingTable(err) {
		return snapshot, fmt.Errorf("%w: %w", ErrNoTable, err)
	}
	if err != nil {
		return snapshot, err
	}
	// This is read after the rows, so that those of a copy never come with the start of the original.
	started, margin, err := s.Table.Started(ctx)
	snapshot.MarkIsWeak = s.Table.MarkIsWeak()
	if !started.IsZero() {
		snapshot.Started, snapshot.StartMargin = started.UnixMilli(), margin.Milliseconds()
	}
	return snapshot, err
}

// Insert implements Store. It is no upsert, because with clientFoundRows=true
// an upsert that lost reports one row.
func (s SQL) Insert(ctx context.Context, guard Guard, r Row) error {
	return s.write(ctx, guard, func(tx sqltable.Tx) error {
		if err := tx.CheckKey(ctx); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `INSERT INTO {table} (node, version, hi, released, layout, host, pid)
			VALUES (?, ?, ?, ?, ?, ?, ?)`, r.Node, r.Version, r.Hi, r.Released, r.Layout, r.Host, r.PID)
		if server.IsDuplicate(err) {
			return ErrRace
		}
		return err
	})
}

// Swap implements Store.
func (s SQL) Swap(ctx context.Context, guard Guard, version int64, r Row) (bool, error) {
	var n int64
	err := s.write(ctx, guard, func(tx sqltable.Tx) (err error) {
		n, err = tx.Exec(ctx, `UPDATE {table} SET version = ?, hi = ?, released = ?, host = ?, pid = ?
			WHERE node = ? AND version = ?`, r.Version, r.Hi, r.Released, r.Host, r.PID, r.Node, version)
		return err
	})
	return err == nil && n == 1, err
}

func (s SQL) write(ctx context.Context, guard Guard, f func(sqltable.Tx) error) error {
	err := s.Table.Write(ctx, func(tx sqltable.Tx) error {
		if guard == (Guard{}) {
			return f(tx)
		}
		found := Guard{Mark: tx.Mark}
		err := tx.QueryRow(ctx, "SELECT hi FROM {table} WHERE node = ?", RecoveryNode).Scan(&found.RecoveryEnd)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		if !guard.Allows(found) {
			return ErrChanged
		}
		return f(tx)
	})
	if err != nil || guard.StartedBy == 0 {
		return err
	}
	started, _, err := s.Table.Started(ctx)
	if err == nil && !guard.AllowsStart(started.UnixMilli()) {
		return ErrChanged
	}
	return err
}
