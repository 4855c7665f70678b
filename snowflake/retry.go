package snowflake

import (
	"context"
	"fmt"
	"time"

	"github.com/gormid/gormid/internal/sqltable"
)

// keepTrying repeats a step of start-up until it works, fails for good, or ctx
// ends. The pauses in between grow up to slowest.
func (h host) keepTrying(ctx context.Context, slowest time.Duration, step func(context.Context) error) error {
	var cause error
	for wait := firstRetry; ; wait = min(2*wait, slowest) {
		err := step(ctx)
		if err == nil || sqltable.IsPermanent(err) {
			return err
		}
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		if !h.pause(ctx, wait) {
			return fmt.Errorf("%w (gave up: %w)", cause, ctx.Err())
		}
	}
}

// pause returns false if ctx ends first.
func (h host) pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-h.after(d):
		return true
	}
}

// after waits for a little less than d, so that processes that started together drift apart.
func (h host) after(d time.Duration) <-chan time.Time {
	return time.After(d - time.Duration(h.random(int64(d/4))))
}
