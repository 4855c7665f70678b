package segment

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gormid/gormid/internal/sqltable"
)

const (
	// A mark that comes back this often, each time within a day, belongs to one of several
	// servers that all take writes. It is then no sign of a loss, or counters would jump without end.
	returnsOfACluster = 3
	maxMarks          = 10 // which fit in a description
)

var errLoss = errors.New("the table may have lost commits")

// losses is the one row that a loss changes. Its count is in the description,
// because the last release raises every max_id when it jumps.
type losses struct {
	base      int64    // where a new counter starts, since it may be one whose row was lost
	count     int64    // of suspected losses
	marks     []string // the recent ones, newest first
	returns   int      // how often one of those has come back
	changedAt int64    // when the mark last changed, in Unix seconds
}

func parseLosses(r row) (l losses) {
	var marks string
	_, _ = fmt.Sscan(r.description.String, &marks, &l.count, &l.returns, &l.changedAt) // if it fails, the mark differs
	l.base, l.marks = r.maxID.Int64, strings.Split(marks, ",")
	return l
}

func (l losses) description() string {
	return fmt.Sprint(strings.Join(l.marks, ","), " ", l.count, " ", l.returns, " ", l.changedAt)
}

// under returns the row as it should be after a look under a mark, and whether it must be written.
// isLost is set if the caller has other signs of a loss.
func (l losses) under(mark string, isLost bool, gap int64, now time.Time) (_ losses, mustWrite bool) {
	isLost = isLost || l.marks[0] == sqltable.LostMark
	if mark != l.marks[0] {
		steady := now.Sub(time.Unix(l.changedAt, 0))
		if steady > 24*time.Hour {
			l.marks, l.returns = l.marks[:1], 0
		}
		isReturn := slices.Contains(l.marks, mark) || len(l.marks) == maxMarks && steady < time.Hour
		if isReturn && l.returns >= returnsOfACluster && !isLost {
			l.changedAt = now.Unix()
			return l, steady > 20*time.Minute // in time for the hour above
		}
		if isReturn && !isLost {
			l.returns++
		}
		others := slices.DeleteFunc(slices.Clone(l.marks), func(m string) bool { return m == mark || m == sqltable.LostMark })
		l.marks, l.changedAt, isLost = append([]string{mark}, others[:min(len(others), maxMarks-1)]...), now.Unix(), true
	}
	if isLost {
		l.base, l.count = plus(l.base, cmp.Or(gap, leastGap)), l.count+1
	}
	return l, isLost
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
	mayLag := s.table.Cluster != "" && time.Since(k.newest.at) < clusterLag
	isLost := k.still.Int64 < k.newest.next && l.count <= known.count && !mayLag
	if isLost { // The losses themselves may be among what was lost.
		l.base, l.count = max(l.base, known.base), known.count
	}
	return l.under(s.markOf(tx), isLost, s.config.FailoverGap, time.Now())
}

// markOf lets a cluster stand for its servers, if they agree on each commit.
func (s *sqlStore) markOf(tx sqltable.Tx) string { return cmp.Or(s.table.Cluster, tx.Mark) }

// recordLoss makes each counter jump at its next reservation. It reports false if another process was first.
func (s *sqlStore) recordLoss(ctx context.Context) (counted bool, err error) {
	k := s.newLook()
	err = s.table.Write(ctx, func(tx sqltable.Tx) error {
		l, mustWrite := s.judge(k, tx)
		if counted = l.count > parseLosses(k.losses).count; !mustWrite || !k.losses.maxID.Valid {
			return nil
		}
		return k.losses.replace(ctx, tx, sqltable.CounterLossRow, l.base, l.description())
	}, k.lookups(s.table.ForUpdate())...)
	return counted, err
}

// firstLosses is the row for a table that has none, given the mark that the last release stored, if any.
func (s *sqlStore) firstLosses(tx sqltable.Tx, released sql.NullString) losses {
	l := losses{base: 1, marks: []string{s.markOf(tx)}}
	if seen := s.newest.Load(); seen != nil && seen.losses.base > 0 { // The table has lost the row, and may have lost more.
		l.base, l.count, l.marks = seen.losses.base, seen.losses.count, []string{sqltable.LostMark}
	} else if released.Valid && released.String != tx.Mark && s.table.Cluster == "" {
		l.marks = []string{sqltable.LostMark}
	}
	return l
}
