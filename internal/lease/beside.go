package lease

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/gormid/gormid/internal/sqltable"
)

// Beside is a Store for a SQLite file, which has one writer at a time. It leases from a file of
// its own, so that renewals and the application's transactions are never in each other's way.
// The application's file keeps the layout, because a backup will have only that file.
type Beside struct {
	SQL
	Home   SQL // in the application's file, and on its pool, which only start-up uses
	Layout string

	home []Row // as of start-up; the first is the layout's
}

// IsClosed implements Store.
func (b *Beside) IsClosed() bool { return b.Home.IsClosed() }

// Read implements Store. SQLite has no start, so it gives one that never changes.
func (b *Beside) Read(ctx context.Context, first, last int64) (Snapshot, error) {
	s, err := b.SQL.Read(ctx, first, last)
	s.Started = 1
	return s, err
}

// Prepare implements Store. It records the layout at home, and copies the windows that are reserved there.
func (b *Beside) Prepare(ctx context.Context) error {
	home, isStart := b.home, b.home == nil
	if isStart {
		var err error
		home, err = b.readHome(ctx)
		if err != nil {
			return err
		}
	}
	if err := b.SQL.Prepare(ctx); err != nil {
		return err
	}
	err := b.Table.Write(ctx, func(tx sqltable.Tx) error {
		if isStart { // A database that was deleted and made again has another row for its layout.
			const forget = "DELETE FROM {table} WHERE EXISTS (SELECT 1 FROM {table} WHERE node = ? AND version <> ?)"
			if _, err := tx.Exec(ctx, forget, LayoutNode, home[0].Version); err != nil {
				return err
			}
		}
		for _, r := range home {
			_, err := tx.Exec(ctx, `INSERT OR REPLACE INTO {table} (node, version, hi, released, layout, host, pid)
				SELECT ?, ?, ?, ?, ?, ?, ? WHERE NOT EXISTS (SELECT 1 FROM {table} WHERE node = ? AND hi >= ?)`,
				r.Node, r.Version, r.Hi, r.Released, r.Layout, r.Host, r.PID, r.Node, r.Hi)
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		b.home = home
	}
	return err
}

// readHome returns the rows that the file beside must have.
func (b *Beside) readHome(ctx context.Context) ([]Row, error) {
	if err := b.Home.Prepare(ctx); err != nil {
		return nil, err
	}
	before, err := b.Home.Read(ctx, 0, 0)
	if err != nil {
		return nil, err
	}
	s, err := (&Holder{Store: b.Home, Layout: b.Layout, Random: rand.Int64N}).read(ctx, 0, math.MaxInt64)
	rows := []Row{s.Row(LayoutNode)}
	if before.Row(LayoutNode).Version != 0 {
		// If the file beside is new, processes may be running on one that was deleted.
		// This makes that look like a restart.
		rows = append(rows, Row{Node: StartNode, Version: 1, Layout: b.Layout})
	}
	return append(rows, s.Rows...), err
}

// Close gives up the pool of the file that is leased from.
func (b *Beside) Close() error { return b.Table.Close() }
