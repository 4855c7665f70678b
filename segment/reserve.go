package segment

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// One loss shows in several counters, but all within this time.
	oneLoss = time.Minute
	// A cluster with several primaries changes its mark all the time, so a
	// change is news only after the mark has been steady for this long.
	steadyMark = time.Hour
)

// wentBack reports whether a counter that stands at next would repeat the id highest.
func wentBack(next, highest int64) bool { return highest > 0 && next <= highest }

// request asks for n ids above floor. With n at 0 it only lifts the counter.
type request struct {
	name     string
	n, floor int64
	had      int64 // the highest id that this allocator has had
}

// grant is a store's answer, with the signs of lost commits that it met.
type grant struct {
	first    int64
	wentBack bool // the counter was not above what the request had

	// Only the SQL store sets these.
	mark        string
	countedLoss bool
}

// reserve asks the store for n ids above all that it has granted before.
func (a *Allocator) reserve(ctx context.Context, c *counter, n int64) (block, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	r := request{name: c.name, n: n, had: c.history()}
	g, err := a.ask(ctx, r)
	if err != nil {
		return block{}, c.wrap(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.had = max(c.had, g.first+n-1) // strict calls may end in any order
	return block{g.first, n}, nil
}

// ask sends r to the store, and deals with any loss that the answer shows.
func (a *Allocator) ask(ctx context.Context, r request) (g grant, err error) {
	if s, ok := a.store.(*sqlStore); ok {
		g, err = s.raise(ctx, r)
	} else {
		g, err = raiseByReserving(ctx, a.store, r)
	}
	if err == nil && a.losses.isNews(g, time.Now()) {
		a.config.Logger.Error("segment: the store may have lost commits in a failover or a restore; "+
			"lifting each counter above the ids of this process; a SQL store's counters also jump, unless it has NoGap",
			"counter", r.name, "went_back", g.wentBack, "this_process_recorded_it", g.countedLoss)
		a.liftOthers(r.name)
	}
	return g, err
}

// liftOthers lifts the other counters now. By their next refill, other
// processes might have been given ids that this one has had.
func (a *Allocator) liftOthers(except string) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if a.isClosed() {
		return
	}
	counters := slices.Collect(maps.Values(a.counters))
	a.refills.Go(func() {
		for _, c := range counters {
			if had := c.history(); had > 0 && c.name != except && !a.isClosed() {
				ctx, cancel := context.WithTimeout(a.life, storeTimeout)
				_, _ = a.ask(ctx, request{name: c.name, had: had}) // if it fails, the next refill lifts the counter
				cancel()
			}
		}
	})
}

// lossMonitor decides which signs of lost commits belong to a new loss.
type lossMonitor struct {
	mu                    sync.Mutex
	mark                  string
	changedAt, reportedAt time.Time
}

func (m *lossMonitor) isNews(g grant, now time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	news := g.wentBack
	if g.countedLoss || m.mark != "" && m.mark != g.mark {
		news = news || now.Sub(m.changedAt) > steadyMark
		m.changedAt = now
	}
	m.mark = g.mark
	if !news || now.Sub(m.reportedAt) < oneLoss {
		return false
	}
	m.reportedAt = now
	return true
}
