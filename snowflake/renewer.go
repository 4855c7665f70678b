package snowflake

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strings"
	"time"

	"github.com/gormid/gormid/internal/lease"
	"github.com/gormid/gormid/internal/recent"
	"github.com/gormid/gormid/internal/sqltable"
)

const (
	attemptTimeout = 5 * time.Second
	closeTimeout   = 2 * time.Second
	firstRetry     = 10 * time.Millisecond
	slowestRetry   = time.Second
	// An attempt that ends this long after its deadline was frozen meanwhile.
	frozenAfter = 100 * time.Millisecond
)

var errPoolClosed = errors.New("the database's pool is closed")

// renewer does a member's I/O. All lease SQL after start-up runs on its
// goroutine, never on a caller's or in a caller's transaction.
type renewer struct {
	member *member
	source *source // the team's, which has its clock
	host   host
	holder lease.Holder
	config LeaseConfig
	span   int64 // of the last window, in ticks

	clockSet bool

	life    context.Context
	cancel  context.CancelFunc
	stopped chan error // the outcome of the release
}

func newRenewer(m *member, store lease.Store, cfg LeaseConfig, h host) *renewer {
	l, s, longest := cfg.Layout, m.team.source, cfg.spanAt(defaultWindow)
	hostname, _ := os.Hostname() // only for operators to read
	life, cancel := context.WithCancel(context.Background())
	return &renewer{
		member: m, source: s, host: h, config: cfg, span: cfg.spanAt(0),
		life: life, cancel: cancel, stopped: make(chan error, 1),
		holder: lease.Holder{
			Store: store, Account: m.account, Layout: l.record(), First: int64(cfg.FirstNode), Count: int64(cfg.Nodes),
			Host: strings.ToValidUTF8(hostname, "?"), PID: int64(os.Getpid()),
			LongestTicks: longest, RestoreWaitTicks: min(longest/3, l.ticksIn(restoreWait)),
			// The last holder may have run ahead, by a clock a little ahead of ours.
			ReleasedGraceTicks: l.ticksIn(5*runAhead) + 1,
			Now:                s.currentTick, Random: h.random, Logger: h.logger,
		},
	}
}

// start returns once the member has ids, and then renews in the background.
func (r *renewer) start(ctx context.Context) (*Generator, error) {
	if err := r.host.keepTrying(ctx, r.slowestRetry(), r.enter); err != nil {
		r.member.leave()
		r.cancel()
		r.run() // It may hold a node on which the team did not agree.
		return nil, err
	}
	go r.run()
	return r.member.generator, nil
}

// enter renews until the team has let the member in.
func (r *renewer) enter(ctx context.Context) error {
	for {
		if err := r.renew(ctx); err != nil {
			r.member.fail(err, false)
			return err
		}
		r.rest(ctx, r.interval(), r.member.decided)
		isIn, failure := r.member.admission()
		switch {
		case isIn || failure != nil:
			return failure
		case ctx.Err() != nil:
			return errors.New("snowflake: this process's other databases have not moved to a common node in time")
		}
	}
}

// rest waits until the next renewal is due, the team asks for one, or done is closed. It returns false if ctx ends.
func (r *renewer) rest(ctx context.Context, wait time.Duration, done <-chan struct{}) bool {
	for due := r.host.after(wait); ; {
		select {
		case <-ctx.Done():
			return false
		case <-due:
			return true
		case <-done:
			return true
		case <-r.member.wake:
			if r.member.isAsked() {
				return true
			}
			r.releaseLeft(ctx)
		}
	}
}

// run renews until it is cancelled or the pool is closed, and then gives back what it can.
func (r *renewer) run() {
	var err error
	if isPoolClosed := r.keepRenewing(r.life); !isPoolClosed {
		err = r.release()
	}
	closeStore(r.holder.Store)
	r.stopped <- err
}

// warnedOfClosedPool keeps a test suite, which leaves a generator open in each test, to one warning.
var warnedOfClosedPool recent.Set[*slog.Logger]

func (r *renewer) keepRenewing(ctx context.Context) (isPoolClosed bool) {
	logger, failing := r.host.logger, false
	for wait := r.interval(); r.rest(ctx, wait, nil); {
		began := r.source.elapsed()
		err := r.renew(ctx)
		took := r.source.elapsed() - began
		switch {
		case ctx.Err() != nil:
			return false
		case errors.Is(err, errPoolClosed):
			r.member.fail(err, false)
			if !warnedOfClosedPool.Has(logger) {
				warnedOfClosedPool.Add([]*slog.Logger{logger})
				logger.Warn("snowflake: a database was closed before its generator or plugin, so its lease ends")
			}
			return true
		case err == nil:
			if failing {
				logger.Info("snowflake: the lease is renewed again")
			}
			failing, wait = false, max(firstRetry, r.interval()-took)
		case r.member.shouldRetry(err):
			wait = firstRetry
		case took > attemptTimeout+frozenAfter:
			r.member.fail(err, true)
			wait = firstRetry
		case failing:
			r.member.fail(err, false)
			wait = min(2*wait, r.slowestRetry())
		default:
			r.member.fail(err, false)
			logger.Warn("snowflake: cannot renew the lease; ids go on from the window and then its reserve", "err", err)
			failing, wait = true, firstRetry
		}
		if errors.Is(err, errNoCommonNode) { // Each try sets the whole team searching.
			wait = r.interval()
		}
	}
	return false
}

func (r *renewer) interval() time.Duration { return r.source.layout.intervalOf(r.span) }

// intervalOf leaves two thirds of a window for trouble. Clocks are checked at
// each renewal, so a very long window does not stretch it.
func (l Layout) intervalOf(span int64) time.Duration {
	return min(l.startOf(span).Sub(l.startOf(0))/3, time.Hour)
}

func (r *renewer) slowestRetry() time.Duration { return min(r.interval()/3, slowestRetry) }

// renew makes one attempt to set the clock and reserve a window.
func (r *renewer) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	m, l := r.member, r.source.layout
	if r.holder.Store.IsClosed() {
		return sqltable.Permanent(errPoolClosed)
	}
	m.begin()
	now, err := r.setClock(ctx)
	if err != nil {
		return err
	}
	if err := l.usableAt(now); err != nil {
		return sqltable.Permanent(err)
	}

	turn, tick, span := m.nextTurn(), l.tickAt(now), r.config.spanAt(r.source.elapsed())
	window, err := r.holder.Reserve(ctx, tick+min(span, l.lastTick()-tick), turn.wish)
	if err != nil {
		return m.refused(turn, r.explain(err, now))
	}
	r.span = span
	m.report(turn, reservation{window, span}, r.holder.RecoveryEnd(), r.holder.Taken())
	for b := m.uncovered(); b != nil; b = m.uncovered() {
		covered, err := r.holder.Cover(ctx, b.source.window())
		if err != nil {
			return r.explain(err, now)
		}
		m.cover(b, covered)
	}
	r.releaseLeft(ctx)
	return nil
}

// setClock offers the database's time to the team's clock, and returns the time.
func (r *renewer) setClock(ctx context.Context) (time.Time, error) {
	s := r.source
	asked := s.elapsed()
	reference, err := r.holder.Store.Now(ctx)
	if err != nil {
		return time.Time{}, fmt.Errorf("snowflake: reading the database's clock: %w", err)
	}
	wall, answered := r.host.wall(), s.elapsed()
	read := reading{reference: reference, delay: answered - asked, wall: wall, elapsed: answered}

	// Once it is set, the clock itself refuses a jump that the host does not confirm.
	if !r.clockSet && read.isFarOff() {
		newest, err := r.newestWindowEnd(ctx)
		if err != nil {
			return time.Time{}, r.explain(err, wall)
		}
		if !newest.IsZero() && read.isRefutedBy(newest) {
			r.host.logger.Error("snowflake: the database's clock is over a day away from the host's and from the "+
				"table's rows; using the host's clock; correct the database's",
				"database", stamp(reference), "host", stamp(wall))
			read.reference = wall
		}
	}
	r.clockSet = true
	r.host.warn(r.member.offerClock(read))
	return s.now(), nil
}

// newestWindowEnd returns the zero time if the table has no window of this layout.
func (r *renewer) newestWindowEnd(ctx context.Context) (time.Time, error) {
	s, err := r.holder.Store.Read(ctx, 0, math.MaxInt64)
	if errors.Is(err, lease.ErrNoTable) {
		err = nil
	}
	var hi int64
	for _, row := range s.Rows {
		if row.Node >= 0 && row.Layout == r.holder.Layout {
			hi = max(hi, row.Hi)
		}
	}
	if hi == 0 {
		return time.Time{}, err
	}
	return r.source.layout.endOf(hi), err
}

func (r *renewer) explain(err error, now time.Time) error {
	var (
		c     = r.config
		full  lease.FullError
		other lease.LayoutError
		wary  lease.RecoveryError
	)
	switch {
	case errors.As(err, &full):
		frees := c.Layout.endOf(full.Hi)
		return sqltable.Permanent(fmt.Errorf("%w: nodes %d to %d of %s are all held; the first frees in %v, at %s, "+
			"unless its holder renews it; close generators before exit, widen the node range or shorten Window",
			ErrNoNode, c.FirstNode, c.FirstNode+c.Nodes-1, c.Table, frees.Sub(now).
				Round(time.Millisecond), stamp(frees)))
	case errors.As(err, &wary):
		ends := c.Layout.startOf(wary.End)
		return sqltable.Permanent(fmt.Errorf("%w: %s may have forgotten running processes in a failover or a restore, "+
			"and no spare node is free; recovery ends in %v, at %s; "+
			"until then, stop a process before you start another, or widen the node range",
			ErrNoNode, c.Table, ends.Sub(now).Round(time.Millisecond), stamp(ends)))
	case errors.As(err, &other):
		return sqltable.Permanent(fmt.Errorf("%w: %s records %s, but this process has %s; "+
			"use the recorded layout, or another Table for a separate id space",
			ErrLayoutMismatch, c.Table, other.Stored, c.Layout.record()))
	}
	return fmt.Errorf("snowflake: leasing from %s: %w", c.Table, err)
}

// releaseLeft is tried again at the next renewal if it does not get its turn.
func (r *renewer) releaseLeft(ctx context.Context) {
	if r.holder.HasLeft() {
		_ = r.member.team.inTurn(ctx, func(ctx context.Context) error {
			r.holder.ReleaseLeft(ctx, r.member.lastTick)
			return nil
		})
	}
}

func (r *renewer) release() error {
	return r.member.team.inTurn(context.Background(), func(ctx context.Context) error {
		return r.holder.Release(ctx, r.member.lastTick)
	})
}

// stop ends renewal and gives back the unused ticks. The member must have left its team.
func (r *renewer) stop() error {
	r.cancel()
	var err error
	select {
	case err = <-r.stopped:
	case <-time.After(closeTimeout + time.Second): // a driver that ignores its context
		err = context.DeadlineExceeded
	}
	if err != nil {
		return fmt.Errorf("snowflake: the node stays held until its window ends, but no id is at risk: %w", err)
	}
	return nil
}
