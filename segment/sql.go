package segment

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/sqltable"
)

const startTimeout = 15 * time.Second

// NoGap is a [SQLConfig.FailoverGap] with which counters never jump, so that
// ids can repeat after a failover or a restore. The store then writes no row
// of its own, and no description.
const NoGap = -1

// SQLConfig says where counters are kept. The zero value works.
type SQLConfig struct {
	// Table is "table" or "schema.table" in Leaf's format, and is created if it
	// is missing. Its step column is not read. The default is "leaf_alloc".
	Table string
	// NoCreate makes an unknown name ErrUnknownName, not a new counter.
	NoCreate bool
	// FailoverGap is how far each counter jumps when the database may have lost
	// commits, as in a failover or a restore. With 0, that is 100,000 plus several
	// times the counter's recent load. See also [NoGap].
	FailoverGap int64
}

type sqlStore struct {
	table  *sqltable.Table
	config SQLConfig

	newest     atomic.Pointer[receipt]   // nil until the table is known to have rows
	emptySince atomic.Pointer[time.Time] // nil unless the table was found empty since then
}

// SQL returns a store in db, which may be MySQL, MariaDB, Postgres or SQLite.
// It fails if the table can be neither read nor created, if biz_tag has no
// unique key, or if FailoverGap is below NoGap. The context bounds start-up only.
func SQL(ctx context.Context, db *sql.DB, config SQLConfig) (Store, error) {
	if config.FailoverGap < NoGap {
		return nil, fmt.Errorf("segment: FailoverGap is %d; it must be 0 or more, or NoGap", config.FailoverGap)
	}
	s := &sqlStore{config: config}
	if err := s.open(ctx, db); err != nil {
		return nil, fmt.Errorf("segment: %w", err)
	}
	return s, nil
}

func (s *sqlStore) jumps() bool { return s.config.FailoverGap != NoGap }

func (s *sqlStore) open(ctx context.Context, db *sql.DB) (err error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	s.table, err = sqltable.Open(ctx, db, sqltable.Counters, s.config.Table)
	if err != nil {
		return err
	}
	if err := s.table.Ensure(ctx); err != nil || !s.jumps() {
		return err
	}
	var r row
	if err = s.read(ctx, r.lookups(sqltable.CounterLossRow, "")...); r.maxID.Valid {
		// so that a store that has granted nothing yet notices an emptied table too
		s.newest.Store(&receipt{losses: parseLosses(r)})
	}
	return err
}

func (s *sqlStore) read(ctx context.Context, lookups ...sqltable.Lookup) error {
	return s.table.Read(ctx, func(sqltable.Tx) error { return nil }, lookups...)
}

func (s *sqlStore) Reserve(ctx context.Context, name string, n int64) (int64, error) {
	if err := checkName(name); err != nil {
		return 0, err
	}
	if n < 1 {
		return 0, fmt.Errorf("cannot reserve %d ids", n)
	}
	g, err := s.raise(ctx, request{name: name, n: n})
	if g.countedLoss { // An allocator logs this itself, unless a wrapper is in between.
		slog.ErrorContext(ctx, "segment: the store may have lost commits in a failover or a restore; "+
			"every counter jumps")
	}
	return g.first, err
}

// raise lifts the counter above r.floor and r.had, and reserves r.n ids from
// there. The database's collation decides which names are one counter.
func (s *sqlStore) raise(ctx context.Context, r request) (grant, error) {
	folded := strings.ToLower(strings.TrimSpace(r.name))
	if folded == sqltable.CounterMarkRow || folded == sqltable.CounterLossRow {
		return grant{}, errors.New("that name is kept for gormid's own use; choose another")
	}
	insertErrs, countedLoss := map[missingRow]error{}, false
	for {
		g, err := s.add(ctx, r)
		var missing missingRow
		switch {
		case err == nil:
			s.emptySince.Store(nil)
			g.countedLoss = countedLoss
			return g, nil
		case errors.Is(err, errLoss):
			counted, err := s.recordLoss(ctx)
			if err != nil {
				return grant{}, s.explain(err)
			}
			countedLoss = countedLoss || counted
			continue
		case !errors.As(err, &missing):
			return grant{}, s.explain(err)
		case string(missing) == r.name && s.config.NoCreate:
			return grant{}, ErrUnknownName
		}
		// Another process may insert first, so the next update decides.
		if insertErr, tried := insertErrs[missing]; tried {
			return grant{}, s.explain(cmp.Or(insertErr, fmt.Errorf("%w: %q", err, string(missing))))
		}
		insertErrs[missing] = s.insert(ctx, string(missing), r)
	}
}

func (s *sqlStore) explain(err error) error {
	const orElse = "or set FailoverGap to segment.NoGap, with which ids can repeat after a failover"
	switch {
	case s.jumps() && server.IsDenied(err):
		return fmt.Errorf("%w; grant INSERT and UPDATE on the whole table, %s", err, orElse)
	case s.jumps() && server.IsBadData(err):
		return fmt.Errorf("%w; gormid adds a row and writes descriptions, so make that column a varchar(%d) "+
			"and give any column of your own a default, %s", err, maxDescription, orElse)
	}
	return err
}

// add is Leaf's transaction, in which max_id is the first id not yet granted.
// It fails with errLoss or a missingRow if something else must be written first.
func (s *sqlStore) add(ctx context.Context, r request) (g grant, err error) {
	var (
		counter, aside row
		releasedBase   sql.NullInt64
		k, written     = s.newLook(), receipt{name: r.name}
		lookups        = counter.lookups(r.name, s.table.ForUpdate())
	)
	if s.jumps() { // with no lock, so that counters do not queue on these rows
		lookups = append(lookups, k.lookups("")...)
		lookups = append(lookups, lookup("max_id", sqltable.CounterMarkRow, "", &releasedBase))
	}
	err = s.table.Write(ctx, func(tx sqltable.Tx) error {
		stored, now := counter.maxID.Int64, time.Now()
		_, hasLoss := s.judge(k, tx)
		own, used := cutUsage(counter.description.String)
		isAside := s.jumps() && !hasRoomForUsage(own)
		switch {
		case s.jumps() && !k.losses.maxID.Valid:
			return missingRow(sqltable.CounterLossRow)
		case s.jumps() && hasLoss:
			return errLoss
		case !counter.maxID.Valid:
			return missingRow(r.name)
		case isAside:
			if err := aside.lock(ctx, tx, usageRowOf(r.name), s.table.ForUpdate()); err != nil {
				return err
			}
			_, used = cutUsage(aside.description.String)
		}

		written.losses = parseLosses(k.losses)
		isCounted := written.losses.count > min(used.losses, k.newest.losses.count)
		if s.jumps() && wentBack(stored, r.had) && !isCounted && !s.mayLag(k) {
			// Other processes may have hidden the loss of the newest write, so this one speaks for it.
			s.newest.Store(&receipt{name: r.name, next: plus(r.had, 1), losses: written.losses})
			return errLoss
		}
		floor := max(r.floor, r.had)
		from := plus(max(stored, releasedBase.Int64),
			used.jump(written.losses.count, max(0, s.config.FailoverGap), now))
		g = grant{first: max(from, floor+1), mark: s.markOf(tx), wentBack: wentBack(stored, r.had)}
		if floor == math.MaxInt64 || from == math.MaxInt64 && from > stored || g.first > math.MaxInt64-r.n {
			return errOverflow
		}
		written.next = g.first + r.n

		switch record := used.after(r.n, stored, written.next, written.losses.count, now).String(); {
		case !s.jumps():
			own = ""
		case isAside:
			if err := aside.replace(ctx, tx, usageRowOf(r.name), aside.maxID.Int64, record); err != nil {
				return err
			}
			own = ""
		default:
			own += record
		}
		return counter.replace(ctx, tx, r.name, written.next, own)
	}, lookups...)
	if err == nil && written.next > counter.maxID.Int64 {
		written.at = time.Now()
		s.newest.Store(&written)
	}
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
	err := s.read(ctx, lookup("max_id", name, "", &stored))
	return !stored.Valid, err
}

// insert adds a row that the request needs.
func (s *sqlStore) insert(ctx context.Context, name string, r request) error {
	if err := s.awaitRestore(ctx); err != nil {
		return err
	}
	var (
		stored       row
		releasedMark sql.NullString
	)
	return s.table.Write(ctx, func(tx sqltable.Tx) error {
		if err := tx.CheckKey(ctx); err != nil {
			return err
		}
		maxID, description := int64(1), ""
		switch l := parseLosses(stored); name {
		case sqltable.CounterLossRow:
			l = s.firstLosses(tx, releasedMark)
			maxID, description = l.base, l.description()
		case r.name: // It starts above the floor, so that no other process can reserve below that meanwhile.
			maxID = max(r.floor, 0) + 1
			if s.jumps() {
				maxID, description = max(maxID, l.base), usage{losses: l.count}.String()
			}
		}
		_, err := tx.Exec(ctx, "INSERT INTO {table} (biz_tag, max_id, step, description) VALUES (?, ?, ?, ?)",
			name, maxID, defaultStep, sql.NullString{String: description, Valid: description != ""})
		return err
	}, append(stored.lookups(sqltable.CounterLossRow, ""),
		lookup("description", sqltable.CounterMarkRow, "", &releasedMark))...)
}
