package snowflake

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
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

// renewer keeps a source supplied with windows. All lease SQL after start-up
// runs on its goroutine, never on a caller's or in a caller's transaction.
type renewer struct {
	source *source
	holder lease.Holder
	config LeaseConfig
	span   int64 // of the last window, in ticks

	clockSet bool

	cancel  context.CancelFunc
	last    int64      // the last tick issued; set before cancel
	stopped chan error // the outcome of the release
}

// start reserves the first window and then renews in the background.
func (r *renewer) start(ctx context.Context) error {
	if err := r.source.host.keepTrying(ctx, r.slowestRetry(), r.renew); err != nil {
		return err
	}
	ctx, r.cancel = context.WithCancel(context.Background())
	r.stopped = make(chan error, 1)
	go func() {
		var err error
		if r.run(ctx) {
			err = r.release()
		}
		closeStore(r.holder.Store)
		r.stopped <- err
	}()
	return nil
}

// warnedOfClosedPool keeps a test suite, which leaves a generator open in each test, to one warning.
var warnedOfClosedPool recent.Set[*slog.Logger]

// run renews until ctx ends, or until the pool is closed, after which there is nothing to release with.
func (r *renewer) run(ctx context.Context) (canRelease bool) {
	logger, failing := r.source.host.logger, false
	for wait := r.interval(); r.source.host.pause(ctx, wait); {
		began := r.source.elapsed()
		err := r.renew(ctx)
		took := r.source.elapsed() - began
		switch {
		case ctx.Err() != nil:
			return true
		case errors.Is(err, lease.ErrPoolClosed):
			r.source.fail(err, false)
			if !warnedOfClosedPool.Has(logger) {
				warnedOfClosedPool.Add([]*slog.Logger{logger})
				logger.Warn("snowflake: the database was closed before its generator or plugin, so the lease ends; call their Close first")
			}
			return false
		case err == nil:
			if failing {
				logger.Info("snowflake: the lease is renewed again")
			}
			failing, wait = false, max(firstRetry, r.interval()-took)
		case took > attemptTimeout+frozenAfter:
			r.source.fail(err, true)
			wait = firstRetry
		case failing:
			r.source.fail(err, false)
			wait = min(2*wait, r.slowestRetry())
		default:
			r.source.fail(err, false)
			logger.Warn("snowflake: cannot renew the lease; ids go on from the window and then its reserve", "err", err)
			failing, wait = true, firstRetry
		}
	}
	return true
}

// interval leaves two thirds of the window for trouble. Clocks are checked at
// each renewal, so a very long window does not stretch it.
func (r *renewer) interval() time.Duration {
	l := r.source.layout
	return min(l.startOf(r.span).Sub(l.startOf(0))/3, time.Hour)
}

func (r *renewer) slowestRetry() time.Duration { return min(r.interval()/3, slowestRetry) }

// renew makes one attempt to set the clock and reserve a window.
func (r *renewer) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	s, l := r.source, r.source.layout

	now, err := r.setClock(ctx)
	if err != nil {
		return err
	}
	if err := l.usableAt(now); err != nil {
		return sqltable.Permanent(err)
	}

	tick, span := l.tickAt(now), r.config.spanAt(s.elapsed())
	window, err := r.holder.Reserve(ctx, tick+min(span, l.lastTick()-tick))
	if err != nil {
		return r.explain(err, now)
	}
	r.span = span
	lastIssued := s.grant(window, span/10, r.holder.RecoveryEnd())
	_ = r.holder.ReleaseLeft(ctx, lastIssued) // if it fails, that node frees when its window ends
	return nil
}

// setClock corrects the source's clock by the database's, and returns the time.
func (r *renewer) setClock(ctx context.Context) (time.Time, error) {
	s := r.source
	asked := s.elapsed()
	reference, err := r.holder.Store.Now(ctx)
	if err != nil {
		return time.Time{}, fmt.Errorf("snowflake: reading the database's clock: %w", err)
	}
	wall, answered := s.host.wall(), s.elapsed()
	read := reading{reference: reference, delay: answered - asked, wall: wall, elapsed: answered}

	// Once it is set, the clock itself refuses a jump that the host does not confirm.
	if !r.clockSet && read.isFarOff() {
		newest, err := r.newestWindowEnd(ctx)
		if err != nil {
			return time.Time{}, r.explain(err, wall)
		}
		if !newest.IsZero() && read.isRefutedBy(newest) {
			s.host.logger.Error("snowflake: the database's clock is over a day away from the host's and from the table's rows; "+
				"using the host's clock; correct the database's", "database", stamp(reference), "host", stamp(wall))
			read.reference = wall
		}
	}
	r.clockSet = true
	return s.correct(read), nil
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
		return sqltable.Permanent(fmt.Errorf("%w: nodes %d to %d of %s are all held; the first frees in %v, at %s, unless its holder renews it; "+
			"close generators before exit, widen the node range or shorten Window",
			ErrNoNode, c.FirstNode, c.FirstNode+c.Nodes-1, c.Table, frees.Sub(now).Round(time.Millisecond), stamp(frees)))
	case errors.As(err, &wary):
		ends := c.Layout.startOf(wary.End)
		return sqltable.Permanent(fmt.Errorf("%w: %s may have forgotten running processes in a failover or a restore, and no spare node is free; "+
			"recovery ends in %v, at %s; until then, stop a process before you start another, or widen the node range",
			ErrNoNode, c.Table, ends.Sub(now).Round(time.Millisecond), stamp(ends)))
	case errors.As(err, &other):
		return sqltable.Permanent(fmt.Errorf("%w: %s records %s, but this process has %s; use the recorded layout, or another Table for a separate id space",
			ErrLayoutMismatch, c.Table, other.Stored, c.Layout.record()))
	}
	return fmt.Errorf("snowflake: leasing from %s: %w", c.Table, err)
}

func (r *renewer) release() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return r.holder.Release(ctx, r.last)
}

// stop ends renewal and gives back the ticks after last.
func (r *renewer) stop(last int64) error {
	r.last = last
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
