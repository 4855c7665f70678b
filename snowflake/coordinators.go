package snowflake

import (
	"context"
	"math"
	"sync"

	"github.com/gormid/gormid/internal/lease"
)

// openLeases lists this process's leases, to find those that could issue the
// same ids because they come from different tables.
var openLeases leaseList

type leaseList struct {
	mu     sync.Mutex
	warned map[*renewer]bool // has every open lease as a key
}

// add lists r, and warns if it overlaps a lease from another table. A set of
// overlapping leases gets one warning.
func (l *leaseList) add(ctx context.Context, r *renewer) {
	others := l.join(r)
	if stranger := r.findOnAnotherTable(ctx, others); stranger != nil && l.markWarned(append(others, r)) {
		r.source.host.logger.Warn("snowflake: this process leases the same nodes from two different tables, so ids can repeat; "+
			"lease once and share that generator, or give each table its own range with FirstNode and Nodes",
			"table", r.config.Table, "other_table", stranger.config.Table)
	}
}

// join returns the open leases that have r's layout and some of its nodes.
func (l *leaseList) join(r *renewer) (overlapping []*renewer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for other := range l.warned {
		a, b := r.config, other.config
		if a.FirstNode-b.FirstNode < b.Nodes && b.FirstNode-a.FirstNode < a.Nodes && r.holder.Layout == other.holder.Layout {
			overlapping = append(overlapping, other)
		}
	}
	if l.warned == nil {
		l.warned = map[*renewer]bool{}
	}
	l.warned[r] = false
	return overlapping
}

// markWarned reports whether none of the leases had been warned about.
func (l *leaseList) markWarned(leases []*renewer) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := true
	for _, r := range leases {
		if warned, open := l.warned[r]; open {
			first, l.warned[r] = first && !warned, true
		}
	}
	return first
}

func (l *leaseList) has(r *renewer) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, open := l.warned[r]
	return open
}

func (l *leaseList) remove(r *renewer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.warned, r)
}

// findOnAnotherTable returns a lease whose window is not in r's table, or nil.
// Names and pools would not tell, since shards have the same names and one table
// may have many pools.
func (r *renewer) findOnAnotherTable(ctx context.Context, others []*renewer) *renewer {
	if len(others) == 0 {
		return nil
	}
	windows := map[*renewer]lease.Window{}
	for _, other := range others {
		windows[other] = other.source.window()
	}
	s, err := r.holder.Store.Read(ctx, 0, math.MaxInt64)
	if err != nil || s.Recovery().Active(r.source.currentTick()) { // one table may have forgotten the other lease
		return nil
	}
	for other, w := range windows {
		// The row may rightly differ if that lease has ended or moved.
		if status := other.source.status(); status.Remaining == 0 || int64(status.Node) != w.Node || !openLeases.has(other) {
			continue
		}
		row := s.Row(w.Node)
		if w.Node == r.source.window().Node || row.Hi < w.Hi || row.Host != r.holder.Host || row.PID != r.holder.PID {
			return other
		}
	}
	return nil
}
