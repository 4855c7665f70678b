package segment

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/gormid/gormid/internal/sqltable"
)

// A restore may create the table some time before it loads the rows, and fails
// if one of them is there by then. So a store that finds its table empty pauses.
const (
	shortRestoreWait = time.Second
	restoreWait      = 30 * time.Second
)

var errRestoring = errors.New("the table has become empty; " +
	"it is left alone for 30 seconds, in case a restore is running")

// awaitRestore returns nil when the store may insert a row.
//
// Only a store that was given a FailoverGap fails calls while it waits. The others may
// belong to test suites, which empty their tables all the time.
func (s *sqlStore) awaitRestore(ctx context.Context) error {
	if s.newest.Load() == nil {
		return nil
	}
	for paused := false; ; paused = true {
		err := s.table.Read(ctx, func(tx sqltable.Tx) error {
			return tx.QueryRow(ctx, "SELECT max_id FROM {table} LIMIT 1").Scan(new(int64))
		})
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		now := time.Now()
		s.emptySince.CompareAndSwap(nil, &now)
		switch since := s.emptySince.Load(); {
		case since != nil && now.Sub(*since) >= restoreWait, paused && s.config.FailoverGap <= 0:
			return nil
		case paused:
			return errRestoring
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(shortRestoreWait):
		}
	}
}
