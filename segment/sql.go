package segment

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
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
	// FailoverGap is how far every counter jumps when the database may have lost
	// commits, as in a failover or a restore. Make it more than any one counter
	// can reserve in the time that may be lost. With 0, a loss is only logged.
	FailoverGap int64
}

type sqlStore struct {
	table  *sqltable.Table
	config SQLConfig

	base       atomic.Int64              // the mark row's max_id when last seen, or 1 with no gap; 0 until the table is known to have rows
	emptySince atomic.Pointer[time.Time] // nil unless the table was found empty since then
}

// SQL returns a store in db, which may be MySQL, MariaDB, Postgres or SQLite.
// The context bounds start-up only. It fails if the table can be neither read
// nor created, if biz_tag has no unique key, or if FailoverGap is negative.
func SQL(ctx context.Context, db *sql.DB, config SQLConfig) (Store, error) {
	if config.FailoverGap < 0 {
		return nil, fmt.Errorf("segment: FailoverGap is %d; it must be 0 or more", config.FailoverGap)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	table, err := sqltable.Open(ctx, db, sqltable.Counters, config.Table)
	if err == nil {
		err = table.Ensure(ctx)
	}
	s := &sqlStore{table: table, config: config}
	if err == nil && config.FailoverGap > 0 {
		err = s.rememberBase(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("segment: %w", err)
	}
	return s, nil
}

func (s *sqlStore) Reserve(ctx context.Context, name string, n int64) (int64, error) {
	if err := checkName(name); err != nil {
		return 0, err
	}
	if n < 1 {
		return 0, fmt.Errorf("cannot reserve %d ids", n)
	}
	g, err := s.raise(ctx, request{name: name, n: n})
	return g.first, err
}

// raise lifts the counter above r.floor and r.had, and reserves r.n ids from
// there. The database's collation decides which names are one counter.
func (s *sqlStore) raise(ctx context.Context, r request) (g grant, err error) {
	if strings.EqualFold(strings.TrimSpace(r.name), sqltable.CounterMarkRow) {
		return g, errors.New("that name is kept for gormid's own use; choose another")
	}
	insertErrs := map[string]error{}
	for {
		err = s.table.Write(ctx, func(tx sqltable.Tx) (err error) {
			g, err = s.add(ctx, tx, r)
			return err
		})
		var missing string
		switch {
		case err == nil:
			s.base.Store(max(g.base, 1))
			s.emptySince.Store(nil)
			return g, nil
		case errors.Is(err, errNoMarkRow):
			missing = sqltable.CounterMarkRow
		case errors.Is(err, ErrUnknownName) && !s.config.NoCreate:
			missing = r.name
		default:
			return grant{}, err
		}
		// Another process may insert first, so the next update decides.
		if insertErr, tried := insertErrs[missing]; tried {
			return grant{}, cmp.Or(insertErr, err)
		}
		insertErrs[missing] = s.insert(ctx, missing)
	}
}

// add is Leaf's transaction, in which max_id is the first id not yet granted.
func (s *sqlStore) add(ctx context.Context, tx sqltable.Tx, r request) (grant, error) {
	g := grant{mark: tx.Mark}
	if s.config.FailoverGap > 0 {
		var err error
		if g.base, g.jumped, err = jumpAfterLoss(ctx, tx, r, s.config.FailoverGap); err != nil {
			return g, err
		}
	}
	stored, err := readCounter(ctx, tx, r.name, tx.ForUpdate())
	if err != nil {
		return g, err
	}
	g.wentBack = r.had.contradicts(stored)
	floor := max(r.floor, r.had.highest)
	if floor == math.MaxInt64 {
		return g, errOverflow
	}
	if g.first = max(stored, floor+1, g.base); g.first > math.MaxInt64-r.n {
		return g, errOverflow
	}
	// A cluster with several primaries locks the row on only one of them.
	n, err := tx.Exec(ctx, "UPDATE {table} SET max_id = ?, update_time = CURRENT_TIMESTAMP WHERE biz_tag = ? AND max_id = ?",
		g.first+r.n, r.name, stored)
	if err == nil && n == 0 && g.first+r.n != stored { // MySQL does not count a row that stays the same
		err = sqltable.ErrConflict
	}
	return g, err
}

func readCounter(ctx context.Context, tx sqltable.Tx, name, lock string) (maxID int64, err error) {
	err = tx.QueryRow(ctx, "SELECT max_id FROM {table} WHERE biz_tag = ?"+lock, name).Scan(&maxID)
	if errors.Is(err, sql.ErrNoRows) {
		err = ErrUnknownName
	}
	return maxID, err
}

func (s *sqlStore) insert(ctx context.Context, name string) error {
	if err := s.awaitRestore(ctx); err != nil {
		return err
	}
	return s.table.Write(ctx, func(tx sqltable.Tx) error {
		if err := tx.CheckKey(ctx); err != nil {
			return err
		}
		maxID, description := int64(1), sql.NullString{String: tx.Mark, Valid: name == sqltable.CounterMarkRow}
		if base := s.base.Load(); description.Valid && base > 0 {
			maxID, description.String = base, "lost" // this is no mark, so the counters jump
		}
		_, err := tx.Exec(ctx, "INSERT INTO {table} (biz_tag, max_id, step, description) VALUES (?, ?, ?, ?)", name, maxID, defaultStep, description)
		return err
	})
}
