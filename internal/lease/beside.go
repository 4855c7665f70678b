package lease

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/gormid/gormid/internal/sqltable"
)

// Beside is a Store for a SQLite file, which has one writer at a time. It leases from a file of
// its own, so that renewals and the application's transactions are never in each other's way.
// The application's file keeps the layout, because a backup will have only that file.
type Beside struct {
	SQL
	Home   SQL // in the application's file, and on its pool, which only start-up uses
	Layout string

	hasMoved bool
}

// Now implements Store.
func (b *Beside) Now(ctx context.Context) (time.Time, error) {
	if b.Home.Table.IsClosed() {
		return time.Time{}, sqltable.Permanent(ErrPoolClosed)
	}
	return b.SQL.Now(ctx)
}

// Prepare implements Store. The first time, it records the layout at home, and copies the windows that are reserved there.
func (b *Beside) Prepare(ctx context.Context) error {
	if b.hasMoved {
		return b.SQL.Prepare(ctx)
	}
	if err := b.Home.Prepare(ctx); err != nil {
		return err
	}
	home, err := (&Holder{Store: b.Home, Layout: b.Layout, Random: rand.Int64N}).read(ctx, 0, math.MaxInt64)
	if err != nil {
		return err
	}
	if err := b.SQL.Prepare(ctx); err != nil {
		return err
	}
	// Rows of another layout are from a database that was deleted and made again.
	err = b.Table.Write(ctx, func(tx sqltable.Tx) error {
		_, err := tx.Exec(ctx, "DELETE FROM {table} WHERE layout <> ?", b.Layout)
		for i := 0; i < len(home.Rows) && err == nil; i++ {
			r := home.Rows[i]
			_, err = tx.Exec(ctx, `INSERT OR REPLACE INTO {table} (node, version, hi, released, layout, host, pid)
				SELECT ?, ?, ?, ?, ?, ?, ? WHERE NOT EXISTS (SELECT 1 FROM {table} WHERE node = ? AND hi >= ?)`,
				r.Node, r.Version, r.Hi, r.Released, r.Layout, r.Host, r.PID, r.Node, r.Hi)
		}
		return err
	})
	b.hasMoved = err == nil
	return err
}

// Close gives up the pool of the file that is leased from.
func (b *Beside) Close() error { return b.Table.Close() }
