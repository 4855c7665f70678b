package lease

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const (
	// recordTimeout keeps a lock on the recovery row from stopping renewals.
	recordTimeout = time.Second
	// After this many changes of mark in close succession, the database is
	// taken for a cluster with several primaries, where changes are normal.
	changesOfACluster = 3
	// A change is in close succession within this many windows of a recovery's end.
	closeSuccession = 10
)

// Cause is why recovery started. A suspicion prolongs a recovery, and leaves its cause.
type Cause int

// The last release records no cause, and drops one when it writes the row.
const (
	noLoss Cause = iota - 1
	Unknown
	Suspicion // a restart, or a silent table
	Evidence  // a changed mark, or a write that is gone
)

var causeNames = []string{Unknown: "", Suspicion: "suspicion", Evidence: "evidence"}

// Recovery is what the table knows about commits that it may have lost.
type Recovery struct {
	Mark    string // under which the table was last used
	Changes int    // of the mark, in close succession
	Longest int64  // the longest window in use, in ticks
	End     int64  // the first tick after recovery; 0 if there never was one
	Cause   Cause
	// EvidenceEnd is where End would be if no suspicion had followed the evidence.
	EvidenceEnd int64
}

// Recovery decodes the recovery row. A missing row gives the zero value.
func (s Snapshot) Recovery() Recovery {
	row := s.Row(RecoveryNode)
	r := Recovery{Longest: row.PID, End: row.Hi}
	var cause string
	_, _ = fmt.Sscan(row.Host, &r.Mark, &r.Changes, &cause, &r.EvidenceEnd) // Earlier releases write the first two.
	r.Cause = Cause(max(0, slices.Index(causeNames, cause)))
	return r
}

// row uses the columns that nodes have, because roles often may not add one.
func (r Recovery) row(layout string, version int64) Row {
	host := strings.TrimSpace(fmt.Sprint(r.Mark, " ", r.Changes, " ", causeNames[r.Cause]))
	if r.Cause == Evidence {
		host += fmt.Sprint(" ", r.EvidenceEnd)
	}
	return Row{Node: RecoveryNode, Version: version, Hi: r.End, Layout: layout, Host: host, PID: r.Longest}
}

// Active reports whether new claims must take spares at tick now.
func (r Recovery) Active(now int64) bool { return now < r.End }

func (r Recovery) differs(mark string) bool { return r.Mark != "" && r.Mark != mark }

// updated returns the state after a process looks at the table. The process uses
// windows of up to longest ticks, and may have found a cause of its own.
func (r Recovery) updated(s Snapshot, now, longest int64, found Cause) Recovery {
	mark, changed := s.Mark, r.differs(s.Mark)
	// A table that was restored may not have known that windows are this long.
	if longer := longest - r.Longest; longer > 0 && r.End > 0 {
		// An end that stays in the past must not move, since a guard takes any change for a loss.
		if end := min(twoWindowsAfter(r.End, longer), twoWindowsAfter(now, longest)); end > now {
			r.End = max(r.End, end)
			if r.Cause == Evidence {
				r.EvidenceEnd = r.End
			}
		}
	}
	r.Mark, r.Longest = mark, max(r.Longest, longest)
	if changed {
		if (now-r.End)/closeSuccession > r.Longest {
			r.Changes = 0
		}
		r.Changes, found = min(r.Changes+1, changesOfACluster), Evidence
	}
	// Evidence does not last longer because suspicions follow it.
	if r.Cause == Evidence && r.Active(now) && now >= r.EvidenceEnd {
		r.Cause, r.EvidenceEnd = Suspicion, 0
	}
	if found != noLoss {
		wasActive := r.Active(now)
		r.End = max(r.End, twoWindowsAfter(now, r.Longest))
		switch {
		case s.MarkIsWeak, changed && r.Changes >= changesOfACluster:
			r.Cause, r.EvidenceEnd = Unknown, 0
		case found == Evidence:
			r.Cause, r.EvidenceEnd = Evidence, r.End
		case !wasActive:
			r.Cause, r.EvidenceEnd = found, 0
		}
		// Processes with longer windows say so again at their next renewal.
		r.Longest = longest
	}
	return r
}

// twoWindowsAfter is when a recovery ends. Every forgotten window ends within the
// first. The second allows for clocks that differ.
func twoWindowsAfter(tick, window int64) int64 { return tick + 2*min(window, (math.MaxInt64-tick)/2) }

// Recover starts recovery, for a loss that did not change the mark. The snapshot
// must have a layout row. If the table records no window, fallback stands in.
func Recover(ctx context.Context, store Store, s Snapshot, now, fallback int64) (Recovery, error) {
	r := s.Recovery()
	if r.Longest == 0 {
		r.Longest = fallback
	}
	r = r.updated(s, now, r.Longest, Evidence)
	return r, put(ctx, store, s.Guard(), s.Row(RecoveryNode),
		r.row(s.Row(LayoutNode).Layout, 1+rand.Int64N(math.MaxInt64)))
}
