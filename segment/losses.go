package segment

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/gormid/gormid/internal/sqltable"
)

const (
	// A mark that has changed this often in a row belongs to one of several servers that all
	// take writes. It is then no sign of a loss, or counters would jump without end.
	changesOfACluster = 10
	// A mark that has lasted this long ends a row of changes.
	steadyAgain = 12 * time.Hour
)

var errLoss = errors.New("the table may have lost commits")

// losses is the one row that a loss changes. Its count is in the description,
// because the last release raises every max_id when it jumps.
type losses struct {
	base      int64 // where a new counter starts, since it may be one whose row was lost
	count     int64 // of suspected losses
	mark      string
	changes   int   // of the mark, in a row
	changedAt int64 // in Unix seconds
}

func parseLosses(r row) losses {
	l := losses{base: r.maxID.Int64}
	_, _ = fmt.Sscan(r.description.String, &l.mark, &l.count, &l.changes, &l.changedAt) // if it fails, the mark differs
	return l
}

func (l losses) description() string {
	return fmt.Sprint(l.mark, " ", l.count, " ", l.changes, " ", l.changedAt)
}

// under returns the row as it should be after a look under a mark, and whether it must be written.
// isLost is set if the caller has other signs of a loss.
func (l losses) under(mark string, isLost bool, gap int64, now time.Time) (_ losses, mustWrite bool) {
	isLost = isLost || l.mark == sqltable.LostMark
	if mark != l.mark {
		steady := now.Sub(time.Unix(l.changedAt, 0))
		if steady > steadyAgain {
			l.changes = 0
		}
		isLost = isLost || l.changes < changesOfACluster
		mustWrite = steady > time.Minute // A cluster's changes are noted only now and then.
		l.mark, l.changes, l.changedAt = mark, min(l.changes+1, changesOfACluster), now.Unix()
	}
	if isLost {
		l.base, l.count = plus(l.base, cmp.Or(gap, leastGap)), l.count+1
	}
	return l, mustWrite || isLost
}

// receipt is a store's newest write. Commits are lost from the end, so it speaks for all before it.
type receipt struct {
	name   string
	next   int64
	losses losses
	at     time.Time
}

// clusterLag is how long a primary may take to apply another's commit.
const clusterLag = 10 * time.Second

// look is what one transaction reads in order to notice a loss.
type look struct {
	newest receipt
	still  sql.NullInt64 // the newest write's counter now
	losses row
}

func (s *sqlStore) newLook() *look {
	return &look{newest: *cmp.Or(s.newest.Load(), new(receipt))}
}

func (k *look) lookups(lock string) []sqltable.Lookup {
	return append(k.losses.lookups(sqltable.CounterLossRow, lock), lookup("max_id", k.newest.name, "", &k.still))
}

// judge returns the row of losses as it should be, and whether it must be written first.
func (s *sqlStore) judge(k *look, tx sqltable.Tx) (losses, bool) {
	l, known := parseLosses(k.losses), k.newest.losses
	isLost := k.still.Int64 < k.newest.next && l.count <= known.count && !s.mayLag(k)
	if isLost { // The losses themselves may be among what was lost.
		l.base, l.count = max(l.base, known.base), known.count
	}
	return l.under(s.markOf(tx), isLost, s.config.FailoverGap, time.Now())
}

func (s *sqlStore) mayLag(k *look) bool {
	return s.table.Cluster != "" && time.Since(k.newest.at) < clusterLag
}

// markOf lets a cluster stand for its servers, if they agree on each commit.
func (s *sqlStore) markOf(tx sqltable.Tx) string { return cmp.Or(s.table.Cluster, tx.Mark) }

// recordLoss makes each counter jump at its next reservation. It reports false if another process was first.
func (s *sqlStore) recordLoss(ctx context.Context) (counted bool, err error) {
	k := s.newLook()
	err = s.table.Write(ctx, func(tx sqltable.Tx) error {
		l, mustWrite := s.judge(k, tx)
		counted = l.count > parseLosses(k.losses).count
		if !mustWrite || !k.losses.maxID.Valid {
			return nil
		}
		return k.losses.replace(ctx, tx, sqltable.CounterLossRow, l.base, l.description())
	}, k.lookups(s.table.ForUpdate())...)
	return counted, err
}

// firstLosses is the row for a table that has none, given the mark that the last release stored, if any.
func (s *sqlStore) firstLosses(tx sqltable.Tx, released sql.NullString) losses {
	l := losses{base: 1, mark: s.markOf(tx)}
	// The table has lost the row, and may have lost more.
	if seen := s.newest.Load(); seen != nil && seen.losses.base > 0 {
		l.base, l.count, l.mark = seen.losses.base, seen.losses.count, sqltable.LostMark
	} else if released.Valid && released.String != tx.Mark && s.table.Cluster == "" {
		l.mark = sqltable.LostMark
	}
	return l
}
