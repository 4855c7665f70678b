package snowflake

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

const (
	// unavailableAfter is how long a call waits for a new window once the reserve is spent.
	unavailableAfter = 3 * time.Second
	// overdueWait is how long calls wait for a late renewal before they use the reserve.
	overdueWait = time.Second
)

// Next returns a new id. Its shard bits, if the layout has any, are random.
//
// The context bounds waiting only. Next waits when ids are asked for faster
// than the layout allows, and for up to 3 seconds when the lease's reserve is
// spent, after which it returns [ErrUnavailable]. In a process that was frozen
// past its window, it waits up to a second for the renewal.
func (g *Generator) Next(ctx context.Context) (int64, error) {
	// take tries these two as well, but calling it would add a third to the cost.
	if t := g.currentTap(); t != nil && t.wholeIDs != nil {
		if id := t.wholeIDs.Take(); id != 0 && !t.isShut.Load() {
			return id, nil
		}
		if id, count := t.source.takeNow(1, &t.isShut); count > 0 {
			return id, nil
		}
	}
	return g.nextSlow(ctx)
}

func (g *Generator) nextSlow(ctx context.Context) (int64, error) {
	id, _, err := g.take(ctx, 1)
	if err != nil {
		return 0, err
	}
	if s := g.source(); s.layout.ShardBits > 0 {
		id |= s.host.random(1 << s.layout.ShardBits)
	}
	return id, nil
}

// Fill sets every element of dst to a new id, in rising order, much faster than
// calling [Generator.Next] for each. After an error, use none of them.
func (g *Generator) Fill(ctx context.Context, dst []int64) error {
	for len(dst) > 0 {
		id, n, err := g.take(ctx, int64(len(dst)))
		if err != nil {
			return err
		}
		s := g.source()
		part, step := dst[:n], int64(1)<<s.layout.ShardBits
		for i := range part {
			part[i] = id
			id += step
		}
		if step > 1 {
			for i := range part {
				part[i] |= s.host.random(step)
			}
		}
		dst = dst[n:]
	}
	return nil
}

// take returns 1 to n ids in a row.
func (g *Generator) take(ctx context.Context, n int64) (first, count int64, err error) {
	t := g.currentTap()
	if t == nil {
		return 0, 0, errNoGenerator
	}
	if n == 1 {
		if id := t.source.run.Take(); id != 0 && !t.isShut.Load() {
			return id << t.source.layout.ShardBits, 1, nil
		}
	}
	first, count = t.source.takeNow(n, &t.isShut)
	if count > 0 {
		return first, count, nil
	}
	return g.takeSlow(ctx, n)
}

func (g *Generator) takeSlow(ctx context.Context, n int64) (first, count int64, err error) {
	var giveUp time.Duration
	for patient := true; ; {
		t := g.tap.Load()
		s := t.source
		switch first, count, d := s.draw(n, &t.isShut, patient); d.outcome {
		case ready:
			return first, count, nil
		case unchecked:
			s.followWall()
		case sealed:
			if err := g.whyStopped(); err != nil {
				return 0, 0, err
			}
		case exhausted:
			return 0, 0, s.layout.exhausted()
		case overdue: // the reserve still has ids, so this wait never fails the call
			patient = g.sleep(ctx, t, d.wait, d.granted) == nil
		case early:
			if err := g.sleep(ctx, t, d.wait, nil); err != nil {
				return 0, 0, fmt.Errorf("snowflake: waiting for the next tick, "+
					"as ids are asked for faster than the layout allows: %w", err)
			}
		case spent:
			giveUp = cmp.Or(giveUp, s.elapsed()+unavailableAfter)
			wait := giveUp - s.elapsed()
			if wait <= 0 {
				return 0, 0, g.unavailable()
			}
			if err := g.sleep(ctx, t, wait, d.granted); err != nil {
				return 0, 0, fmt.Errorf("%w: %w", g.unavailable(), err)
			}
		}
	}
}

func (g *Generator) unavailable() error {
	if cause := g.Status().Err; cause != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, cause)
	}
	return fmt.Errorf("%w: the database has not answered yet", ErrUnavailable)
}

// sleep fails only if ctx ends first.
func (g *Generator) sleep(ctx context.Context, t *tap, d time.Duration, wake <-chan struct{}) error {
	// One reused timer keeps a caller at the layout's cap from allocating.
	timer := g.idleTimer.Swap(nil)
	if timer == nil {
		timer = time.NewTimer(d)
	}
	timer.Reset(d)
	defer func() {
		timer.Stop()
		g.idleTimer.Store(timer)
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
	case <-wake:
	case <-t.shut:
	}
	return nil
}
