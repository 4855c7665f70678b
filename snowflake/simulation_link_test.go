package snowflake

import (
	"context"
	"errors"
	"time"

	"github.com/gormid/gormid/internal/lease"
)

// A process is its own lease.Store: the world's, seen through a bad network.

var errLink = errors.New("the link failed")

func (p *process) wall() time.Time { return p.skewed(&p.wallOffset) }

func (w *world) skewed(offset *time.Duration) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.faulty() {
		return time.Now().Add(*offset)
	}
	return time.Now()
}

func (p *process) isCrashed() (crashed bool) {
	p.set(func() { crashed = p.crashed })
	return crashed
}

// resume holds the caller for as long as the process is paused.
func (p *process) resume() {
	var until time.Time
	p.set(func() { until = p.pausedUntil })
	time.Sleep(time.Until(until))
}

// send delivers a request never, late or on time, and its reply or not.
func send[T any](ctx context.Context, p *process, deliver func() (T, error)) (none T, _ error) {
	request := func() (T, error) {
		var stranded bool
		if p.set(func() { stranded = p.born.Before(p.copyStarted) }); stranded {
			return none, errLink
		}
		return deliver()
	}
	p.resume()
	defer p.resume()
	var cut bool
	p.set(func() { cut = p.crashed || time.Now().Before(p.cutUntil) })
	switch {
	case cut || p.chance(30):
		time.Sleep(p.upTo(200 * time.Millisecond))
		return none, errLink
	case p.chance(200):
		<-ctx.Done()
		return none, ctx.Err()
	case p.chance(30):
		delay := p.upTo(3 * time.Second)
		p.tasks.Go(func() {
			time.Sleep(delay)
			_, _ = request()
		})
		return none, errLink
	}
	latency := 20 * time.Millisecond
	if p.chance(20) {
		latency = time.Second
	}
	time.Sleep(p.upTo(latency))
	reply, err := request()
	if p.chance(20) {
		return none, errLink
	}
	if latency > time.Second/2 {
		time.Sleep(p.upTo(latency))
	}
	return reply, err
}

func (p *process) Now(ctx context.Context) (time.Time, error) {
	return send(ctx, p, func() (time.Time, error) { return p.skewed(&p.dbOffset), nil })
}

func (p *process) IsClosed() bool { return false }

func (p *process) Prepare(context.Context) error { return nil }

func (p *process) Read(ctx context.Context, first, last int64) (lease.Snapshot, error) {
	return send(ctx, p, func() (lease.Snapshot, error) { return p.store.Read(ctx, first, last) })
}

func (p *process) Insert(ctx context.Context, guard lease.Guard, row lease.Row) error {
	_, err := send(ctx, p, func() (bool, error) { return true, p.store.Insert(ctx, guard, row) })
	return err
}

func (p *process) Swap(ctx context.Context, guard lease.Guard, version int64, row lease.Row) (bool, error) {
	return send(ctx, p, func() (bool, error) { return p.store.Swap(ctx, guard, version, row) })
}
