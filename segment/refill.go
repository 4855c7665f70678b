package segment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gormid/gormid/internal/idrun"
)

// retryEvery spaces out failing refills that no caller is waiting for.
const retryEvery = time.Second

var errNoAnswer = errors.New("the store does not answer; " +
	"it is down, or open transactions hold its connections or its file, and it needs a pool or a file of its own")

// counter is one name's state.
type counter struct {
	name string
	idle atomic.Bool // nobody has asked for it since the last sweep
	run  idrun.Run   // lent by the cache

	mu       sync.Mutex
	cache    cache
	had      int64     // the highest id that the store has granted
	wanted   int64     // by the callers that are waiting
	refill   *job      // in flight, if any
	failedAt time.Time // zero unless the last refill failed
}

// job is work on the store that goes on in the background. Read err only after done is closed.
type job struct {
	done chan struct{}
	err  error
}

// lock makes the cache whole again. Use it in place of mu.Lock wherever the cache is used.
func (c *counter) lock() {
	c.mu.Lock()
	if unused := c.run.End(); unused > 0 {
		c.cache.giveBack(unused)
	}
}

func (c *counter) history() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.had
}

func (c *counter) wrap(err error) error {
	return fmt.Errorf("segment: counter %q: %w", c.name, err)
}

func (a *Allocator) fillFromCache(ctx context.Context, c *counter, dst []int64) error {
	n := int64(len(dst))
	if n == 1 {
		if id := c.run.Take(); id != 0 {
			dst[0] = id
			return nil
		}
	}
	c.lock()
	defer c.mu.Unlock()
	if c.cache.have < n {
		if err := a.await(ctx, c, n); err != nil {
			return err
		}
	}
	c.cache.take(dst)
	if c.cache.have <= c.cache.low && c.refill == nil && time.Since(c.failedAt) >= retryEvery {
		a.startRefill(c)
	}
	if n == 1 {
		if first, count := c.cache.lend(); count > 0 {
			c.run.Start(first, count)
		}
	}
	return nil
}

// await returns nil once n ids are cached. It releases c.mu while it waits.
func (a *Allocator) await(ctx context.Context, c *counter, n int64) error {
	c.wanted += n
	defer func() { c.wanted -= n }()
	timeout := time.NewTimer(maxWait)
	defer timeout.Stop()

	// A refill that was under way may have been doomed before this call came.
	earlier, cause := c.refill, c.wrap(errNoAnswer)
	for c.cache.have < n {
		if c.refill == nil && !a.startRefill(c) {
			return ErrClosed
		}
		r := c.refill
		c.mu.Unlock()
		var err error
		select {
		case <-r.done:
			cause = cmp.Or(r.err, cause)
			if r != earlier {
				err = r.err
			}
		case <-timeout.C:
			err = cause
		case <-ctx.Done():
			err = c.wrap(fmt.Errorf("waiting for a block: %w", ctx.Err()))
		}
		c.lock()
		if a.isClosed() {
			return ErrClosed
		}
		if err != nil && c.cache.have < n {
			return err
		}
	}
	return nil
}

// startRefill reports false after Close. The caller holds c.mu.
func (a *Allocator) startRefill(c *counter) bool {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if a.isClosed() {
		return false
	}
	r, size := &job{done: make(chan struct{})}, c.cache.nextSize(time.Now())
	n := max(size, c.wanted-c.cache.have)
	c.refill = r
	a.refills.Go(func() {
		b, err := a.reserve(a.life, c, n)

		c.lock()
		wasFailing := !c.failedAt.IsZero()
		c.refill, r.err = nil, err
		if err != nil {
			c.failedAt = time.Now()
		} else {
			c.failedAt = time.Time{}
			c.cache.add(b, size, time.Now())
		}
		c.mu.Unlock()
		close(r.done)

		if err != nil && !wasFailing && !a.isClosed() {
			a.config.Logger.Warn("segment: cannot refill a counter; cached ids are served while they last", "err", err)
		}
	})
	return true
}
