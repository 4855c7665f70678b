package segment

import (
	"context"
	"fmt"
	"maps"
	"math"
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

// history is what the store has granted to this allocator on one counter.
type history struct {
	highest int64
	base    int64 // the lowest id that any counter could grant at that time
}

// contradicts reports whether a counter that stands at next has gone back.
func (h history) contradicts(next int64) bool { return h.highest > 0 && next <= h.highest }

// request asks for n ids above floor. With n at 0 it only lifts the counter.
type request struct {
	name     string
	n, floor int64
	had      history
}

// grant is a store's answer, with the signs of lost commits that it met.
type grant struct {
	first    int64
	wentBack bool // the counter was not above the request's history

	// Only the SQL store sets these.
	mark   string
	base   int64
	jumped bool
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
	c.had = history{highest: max(c.had.highest, g.first+n-1), base: g.base}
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
			"lifting each counter above the ids of this process; other ids may repeat unless FailoverGap covers the loss",
			"counter", r.name, "went_back", g.wentBack, "jumped", g.jumped)
		a.liftOthers(r.name)
	}
	return g, err
}

// raiseByReserving serves a request with the one method that every store has.
// Lifting costs an id, and overshoots when several processes do it at once.
func raiseByReserving(ctx context.Context, store Store, r request) (g grant, err error) {
	n, floor := max(r.n, 1), max(r.floor, r.had.highest)
	reserve := func(n int64) (int64, error) {
		first, err := store.Reserve(ctx, r.name, n)
		if err == nil && first > math.MaxInt64-n+1 {
			err = errOverflow
		}
		return first, err
	}
	if g.first, err = reserve(n); err != nil || g.first > floor {
		return g, err
	}
	g.wentBack = r.had.contradicts(g.first)
	if last := g.first + n - 1; last < floor {
		_, err = reserve(floor - last)
	}
	if err != nil || r.n == 0 {
		return g, err
	}
	if g.first, err = reserve(n); err == nil && g.first <= floor {
		err = fmt.Errorf("the store granted id %d, which is not above %d, even after the counter was lifted: it keeps losing writes", g.first, floor)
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
			if had := c.history(); had.highest > 0 && c.name != except {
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
	if g.jumped || m.mark != "" && m.mark != g.mark {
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
