package snowflake

import (
	"log/slog"
	"math"
	"sync/atomic"
	"time"

	"github.com/gormid/gormid/internal/lease"
)

// Fake returns a generator for tests. It reads no clock, sends no SQL, never
// waits, and gives the same ids on every run, so never store them for real.
//
// The ids have their full size, so a test notices if one passes through a
// JavaScript number. Their time is the middle of the layout's life.
// Tests that share a database should share one Fake.
func Fake(l Layout) (*Generator, error) {
	l = l.orDefault()
	if err := l.Validate(); err != nil {
		return nil, err
	}
	var calls atomic.Int64
	middle := l.lastTick()/2 + 1
	s := newSource(l, host{
		wall:   func() time.Time { return l.startOf(middle) },
		random: func(n int64) int64 { return calls.Add(1) % n }, // takes the shards in turn
		logger: slog.New(slog.DiscardHandler),
	})
	s.stopped, s.sequence.ahead = true, math.MaxInt64
	s.grant(lease.Window{Lo: middle - 1, Hi: l.lastTick()}, 0)
	s.followWall()
	return newGenerator(s), nil
}
