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
	jumps  jumper

	base       atomic.Int64              // the mark row's max_id when last seen, or 1 with no gap; 0 until the table is known to have rows
	emptySince atomic.Pointer[time.Time] // nil unless the table was found empty since then
}

// SQL returns a store in db, which may be MySQL, MariaDB, Postgres or SQLite.
// It fails if the table can be neither read nor created, if biz_tag has no
// unique key, or if FailoverGap is negative.
//
// The context bounds start-up only. If the counters are due to jump, SQL waits
// for that until the context ends.
func SQL(ctx context.Context, db *sql.DB, config SQLConfig) (Store, error) {
	if config.FailoverGap < 0 {
		return nil, fmt.Errorf("segment: FailoverGap is %d; it must be 0 or more", config.FailoverGap)
	}
	s := &sqlStore{config: config}
	due, err := s.open(ctx, db)
	if err != nil {
		return nil, fmt.Errorf("segment: %w", err)
	}
	if due {
		// A program that exits at its first error would otherwise interrupt a long jump at every start.
		_ = s.jumps.await(ctx, s.jumps.start(ctx, 0)) // if it fails, the first reservation tries again
	}
	return s, nil
}

func (s *sqlStore) open(ctx context.Context, db *sql.DB) (jumpIsDue bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if s.table, err = sqltable.Open(ctx, db, sqltable.Counters, s.config.Table); err != nil {
		return false, err
	}
	if err := s.table.Ensure(ctx); err != nil || s.config.FailoverGap == 0 {
		return false, err
	}
	s.jumps.table, s.jumps.gap = s.table, s.config.FailoverGap
	base, due, err := s.jumps.look(ctx)
	s.base.Store(base) // so that a store that has granted nothing yet notices an emptied table too
	return due, err
}

func (s *sqlStore) Reserve(ctx context.Context, name string, n int64) (int64, error) {
	if err := checkName(name); err != nil {
		return 0, err
	}
	if n < 1 {
		return 0, fmt.Errorf("cannot reserve %d ids", n)
	}
	note := noteIn(ctx)
	g, err := s.raise(ctx, request{name: name, n: n, had: history{sql: note.had}})
	if err == nil {
		note.add(g)
	}
	return g.first, err
}

// raise lifts the counter above r.floor and r.had, and reserves r.n ids from
// there. The database's collation decides which names are one counter.
func (s *sqlStore) raise(ctx context.Context, r request) (grant, error) {
	if strings.EqualFold(strings.TrimSpace(r.name), sqltable.CounterMarkRow) {
		return grant{}, errors.New("that name is kept for gormid's own use; choose another")
	}
	if r.had.sql.store != s || r.had.sql.name != r.name { // a wrapper may choose among stores and names
		r.had.sql = receipt{}
	}
	if err := s.jumps.catchUp(ctx); err != nil {
		return grant{}, err
	}
	insertErrs, losses := map[string]error{}, map[string]int64{}
	for {
		g, err := s.add(ctx, r, losses)
		var missing string
		switch {
		case err == nil:
			s.base.Store(max(g.sql.base, 1))
			s.emptySince.Store(nil)
			g.jumped = s.jumps.jumped.Swap(false)
			return g, nil
		case errors.Is(err, errLoss):
			if err := s.jumps.await(ctx, s.jumps.start(ctx, g.sql.base)); err != nil {
				return grant{}, err
			}
			continue
		case errors.Is(err, errNoMarkRow):
			missing = sqltable.CounterMarkRow
		case errors.Is(err, ErrUnknownName) && !s.config.NoCreate:
			missing = r.name
		default:
			s.jumps.suspect(ctx)
			return grant{}, err
		}
		// Another process may insert first, so the next update decides.
		if insertErr, tried := insertErrs[missing]; tried {
			return grant{}, cmp.Or(insertErr, err)
		}
		insertErrs[missing] = s.insert(ctx, missing, r.floor)
	}
}

// add is Leaf's transaction, in which max_id is the first id not yet granted.
//
// It fails with errLoss if the counters must jump first. For each mark under
// which this request has met a loss, losses has the base of that time.
func (s *sqlStore) add(ctx context.Context, r request, losses map[string]int64) (g grant, err error) {
	var (
		had     = r.had.sql
		stored  sql.NullInt64
		row     markRow
		lookups = []sqltable.Lookup{{SQL: "SELECT max_id FROM {table} WHERE biz_tag = ?" + s.table.ForUpdate(), Args: []any{r.name}, Into: &stored}}
		guarded = s.config.FailoverGap > 0
	)
	if guarded { // with no lock, so that counters do not queue on the mark row
		lookups = append(lookups, row.lookups("")...)
	}
	err = s.table.Write(ctx, func(tx sqltable.Tx) error {
		base := row.base.Int64
		g = grant{mark: tx.Mark, wentBack: stored.Valid && wentBack(stored.Int64, had.highest), sql: receipt{store: s, name: r.name, base: base}}
		// One jump covers all that was lost before it. That also ends the loop on a
		// cluster, where each transaction may have another mark.
		before, met := losses[tx.Mark]
		lost := row.mark.String != tx.Mark || g.wentBack && base <= had.base
		switch {
		case guarded && !row.base.Valid:
			return errNoMarkRow
		case guarded && lost && (!met || base <= before):
			losses[tx.Mark] = base
			return errLoss
		case !stored.Valid:
			return ErrUnknownName
		}
		floor := max(r.floor, had.highest)
		if g.first = max(stored.Int64, floor+1, base); floor == math.MaxInt64 || g.first > math.MaxInt64-r.n {
			return errOverflow
		}
		next := g.first + r.n
		g.sql.highest = next - 1
		// A cluster with several primaries locks the row on only one of them.
		n, err := tx.Exec(ctx, "UPDATE {table} SET max_id = ?, update_time = CURRENT_TIMESTAMP WHERE biz_tag = ? AND max_id = ?", next, r.name, stored.Int64)
		if err == nil && n == 0 && next != stored.Int64 { // MySQL does not count a row that stays the same
			return sqltable.ErrConflict
		}
		return err
	}, lookups...)
	return g, err
}

// wouldCreate reports whether a reservation would make a new counter.
func (s *sqlStore) wouldCreate(ctx context.Context, name string) (bool, error) {
	if s.config.NoCreate {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	var stored sql.NullInt64
	lookup := sqltable.Lookup{SQL: "SELECT max_id FROM {table} WHERE biz_tag = ?", Args: []any{name}, Into: &stored}
	err := s.table.Read(ctx, func(sqltable.Tx) error { return nil }, lookup)
	return !stored.Valid, err
}

// insert starts a counter above the floor, so that no other process can reserve below it meanwhile.
func (s *sqlStore) insert(ctx context.Context, name string, floor int64) error {
	if err := s.awaitRestore(ctx); err != nil {
		return err
	}
	return s.table.Write(ctx, func(tx sqltable.Tx) error {
		if err := tx.CheckKey(ctx); err != nil {
			return err
		}
		maxID, description := int64(1), sql.NullString{String: tx.Mark, Valid: name == sqltable.CounterMarkRow}
		if !description.Valid {
			maxID = max(floor, 0) + 1
		}
		// If this store has seen the mark row before, the table has lost it, and may have lost more.
		if base := s.base.Load(); description.Valid && base > 0 {
			maxID, description.String = base, lostMark
		}
		_, err := tx.Exec(ctx, "INSERT INTO {table} (biz_tag, max_id, step, description) VALUES (?, ?, ?, ?)", name, maxID, defaultStep, description)
		return err
	})
}
