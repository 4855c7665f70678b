package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/gormid/gormid/internal/server"
)

// Started returns when the server started, and how far off that may be. A copied data folder
// changes no mark, but it does take a start. The time is zero if it says nothing or cannot be read.
func (t *Table) Started(ctx context.Context) (at time.Time, margin time.Duration, err error) {
	if t.Server.LocksFile || t.Server.IsDistributed || t.Cluster != "" || t.hidesStart.Load() || t.wrapped {
		return time.Time{}, 0, nil
	}
	var millis int64
	err = t.read(ctx, func(tx Tx) error {
		if t.Server.Family == server.Postgres {
			return tx.QueryRow(ctx, "SELECT ("+postgresStart+" * 1000)::bigint").Scan(&millis)
		}
		var uptime, now int64
		if err := tx.QueryRow(ctx, "SHOW GLOBAL STATUS LIKE 'Uptime'").Scan(new(string), &uptime); err != nil {
			return err
		}
		began := time.Now()
		err := tx.QueryRow(ctx, "SELECT UNIX_TIMESTAMP()").Scan(&now)
		// Both count whole seconds, and the second answer may have been slow.
		millis, margin = (now-uptime)*1000-time.Since(began).Milliseconds(), 2*time.Second
		return err
	})
	switch {
	case err == nil:
		return time.UnixMilli(millis), margin, nil
	case isTransient(err), ctx.Err() != nil:
		return time.Time{}, 0, err
	}
	t.hidesStart.Store(!server.IsMissingTable(err) && (server.IsRefusal(err) || errors.Is(err, sql.ErrNoRows)))
	return time.Time{}, 0, nil
}
