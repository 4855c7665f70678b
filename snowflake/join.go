package snowflake

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gormid/gormid/internal/lease"
)

// keepIdleTeam is how long a team with no open database remembers its node and its last writes.
const keepIdleTeam = time.Hour

// Join is like [Lease], for a process that may use several databases. All the generators that it
// joins with one Layout and Table form a team: they share a node, which the process holds in each
// of their databases. So their ids differ from each other, and from those of every process that
// shares with this one a database that answers both. No database is special.
//
// Join returns once every database of the team that answers holds the node. If one cannot renew,
// its generator goes on from its window and its reserve, and the others move to another node.
//
// Node ranges that do not overlap make separate teams. Join fails if they overlap in part.
func Join(ctx context.Context, db *sql.DB, cfg LeaseConfig) (*Generator, error) {
	if isInBubble() {
		return Lease(ctx, db, cfg)
	}
	return open(ctx, db, cfg, processTeams.starter(nil))
}

// isInBubble reports whether the caller runs under testing/synctest, whose clock has no monotonic reading.
// Such a test cannot share a clock, a timer or a channel with the rest of the process.
func isInBubble() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // Equal ignores the reading.
}

var processTeams teams

// teams is the teams of one process. Its mutex comes before a team's.
type teams struct {
	mu      sync.Mutex
	bySpace map[idSpace][]*rangedTeam
}

type idSpace struct{ layout, table string }

type rangedTeam struct {
	*team
	first, count int
}

func (ts *teams) starter(group *Group) starter {
	return func(ctx context.Context, store lease.Store, cfg LeaseConfig, h host) (*Generator, error) {
		r, err := ts.add(store, cfg, h, group)
		if err != nil {
			closeStore(store)
			return nil, err
		}
		return r.start(ctx)
	}
}

func (ts *teams) add(store lease.Store, cfg LeaseConfig, h host, group *Group) (*renewer, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	space := idSpace{cfg.Layout.record(), cfg.Table}
	var own *rangedTeam
	for _, t := range slices.Clone(ts.bySpace[space]) {
		switch isSame := t.first == cfg.FirstNode && t.count == cfg.Nodes; {
		// An idle team may have followed a wrong clock, which must not outlast its database.
		case isSame && (t.source.now().Sub(h.wall()) < maxJump || !ts.dropIfIdle(space, t)):
			own = t
		case isSame || max(t.first, cfg.FirstNode) >= min(t.first+t.count, cfg.FirstNode+cfg.Nodes):
		case !ts.dropIfIdle(space, t):
			return nil, fmt.Errorf("snowflake: nodes %d to %d overlap nodes %d to %d, which this process "+
				"leases in another %s; give both the same FirstNode and Nodes, or ranges that do not overlap",
				cfg.FirstNode, cfg.FirstNode+cfg.Nodes-1, t.first, t.first+t.count-1, cfg.Table)
		}
	}
	if own == nil {
		own = ts.newTeam(space, cfg, h)
	}
	return own.add(store, cfg, h, group), nil
}

func (ts *teams) newTeam(space idSpace, cfg LeaseConfig, h host) *rangedTeam {
	t := &rangedTeam{newTeam(cfg, h), cfg.FirstNode, cfg.Nodes}
	t.expiry = time.AfterFunc(keepIdleTeam, func() {
		ts.mu.Lock()
		defer ts.mu.Unlock()
		ts.dropIfIdle(space, t)
	})
	if ts.bySpace == nil {
		ts.bySpace = map[idSpace][]*rangedTeam{}
	}
	ts.bySpace[space] = append(ts.bySpace[space], t)
	return t
}

// dropIfIdle forgets a team that has no open pool. The caller holds ts.mu.
func (ts *teams) dropIfIdle(space idSpace, t *rangedTeam) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if slices.ContainsFunc(t.members, func(m *member) bool { return !m.store.IsClosed() }) {
		return false
	}
	for _, m := range slices.Clone(t.members) {
		t.remove(m, errLeft)
	}
	t.expiry.Stop()
	ts.bySpace[space] = slices.DeleteFunc(ts.bySpace[space], func(other *rangedTeam) bool { return other == t })
	if len(ts.bySpace[space]) == 0 {
		delete(ts.bySpace, space)
	}
	return true
}
