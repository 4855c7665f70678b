package segment

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/gormid/gormid/internal/sqltable"
)

const startTimeout = 15 * time.Second

// SQLConfig says where counters are kept. The zero value works.
type SQLConfig struct {
	// Table is "table" or "schema.table" in Leaf's format, and is created if it
	// is missing. Its step column is not read. The default is "leaf_alloc".
	Table string
	// NoCreate makes an unknown name ErrUnknownName, not a new counter at 1.
	NoCreate bool
}

type sqlStore struct {
	table    *sqltable.Table
	noCreate bool
}

// SQL returns a store in db, which may be MySQL, MariaDB, Postgres or SQLite.
// The context bounds start-up only. It fails if the table can be neither read
// nor created.
func SQL(ctx context.Context, db *sql.DB, config SQLConfig) (Store, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	table, err := sqltable.Open(ctx, db, sqltable.Counters, config.Table)
	if err == nil {
		err = whileBusy(ctx, func() error { return table.Ensure(ctx) })
	}
	if err != nil {
		return nil, fmt.Errorf("segment: %w", err)
	}
	return sqlStore{table, config.NoCreate}, nil
}

func (s sqlStore) Reserve(ctx context.Context, name string, n int64) (int64, error) {
	if err := checkName(name); err != nil {
		return 0, err
	}
	if n < 1 {
		return 0, fmt.Errorf("cannot reserve %d ids", n)
	}
	return s.raise(ctx, name, 1, n)
}

// raise lifts the counter to at least least, reserves n ids from there, and
// returns the first. The database's collation decides which names are one counter.
func (s sqlStore) raise(ctx context.Context, name string, least, n int64) (first int64, err error) {
	update := func() error {
		return s.table.Write(ctx, func(tx sqltable.Tx) (err error) {
			first, err = add(ctx, tx, name, max(least, 1), n)
			return err
		})
	}
	if err = whileBusy(ctx, update); !errors.Is(err, ErrUnknownName) || s.noCreate {
		return first, err
	}
	// Another process may insert first, so the second update decides.
	insertErr := whileBusy(ctx, func() error {
		return s.table.Write(ctx, func(tx sqltable.Tx) error {
			_, err := tx.Exec(ctx, "INSERT INTO {table} (biz_tag, max_id, step) VALUES (?, 1, ?)", name, defaultStep)
			return err
		})
	})
	if err = whileBusy(ctx, update); errors.Is(err, ErrUnknownName) && insertErr != nil {
		err = insertErr
	}
	return first, err
}

// add is Leaf's transaction, in which max_id is the first id not yet granted.
func add(ctx context.Context, tx sqltable.Tx, name string, least, n int64) (int64, error) {
	var stored int64
	switch err := tx.QueryRow(ctx, "SELECT max_id FROM {table} WHERE biz_tag = ?"+tx.ForUpdate(), name).Scan(&stored); {
	case errors.Is(err, sql.ErrNoRows):
		return 0, ErrUnknownName
	case err != nil:
		return 0, err
	}
	first := max(stored, least)
	if first > math.MaxInt64-n {
		return 0, errOverflow
	}
	_, err := tx.Exec(ctx, "UPDATE {table} SET max_id = ?, update_time = CURRENT_TIMESTAMP WHERE biz_tag = ?", first+n, name)
	return first, err
}

// whileBusy tries f again for as long as other transactions are in its way.
func whileBusy(ctx context.Context, f func() error) error {
	for {
		err := f()
		if !sqltable.Busy(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(10 * time.Millisecond):
		}
	}
}
