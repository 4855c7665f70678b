package snowflake

import (
	"cmp"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gormid/gormid/internal/lease"
)

// host is what a generator takes from its machine, monotonic time aside. The
// simulation supplies its own.
type host struct {
	wall   func() time.Time
	random func(n int64) int64
	logger *slog.Logger
}

func realHost(logger *slog.Logger) host {
	return host{
		wall:   func() time.Time { return time.Now().Round(0) },
		random: rand.Int64N,
		logger: cmp.Or(logger, slog.Default()),
	}
}

// source is the state that ids are drawn from. One mutex guards it all, so
// node, window, tick and sequence change together. Only the methods of source
// take that mutex.
type source struct {
	layout Layout
	host   host
	origin time.Time // of monotonic time

	mu       sync.Mutex
	tickEnds time.Duration // until then the clock stays in the tick that the sequence last saw
	sequence sequence
	clock    clock
	monitor  clockMonitor
	checkDue time.Duration // when a fixed node next reads the wall clock
	failure  error         // of the last renewal
	granted  chan struct{} // closed at the next grant; nil unless someone waits
}

func newSource(l Layout, h host) *source {
	return &source{
		layout: l, host: h, origin: time.Now(),
		monitor:  clockMonitor{layout: l},
		sequence: sequence{layout: l, random: h.random},
	}
}

// fixedSource owns every tick of a node after the current one. A process that
// ran just before this one may have used the current one.
func fixedSource(l Layout, node int, h host) (*source, error) {
	if err := l.Validate(); err != nil {
		return nil, err
	}
	if err := fits("node", node, l.NodeBits); err != nil {
		return nil, err
	}
	now := h.wall()
	if err := l.usableAt(now); err != nil {
		return nil, err
	}
	s := newSource(l, h)
	s.grant(lease.Window{Node: int64(node), Lo: l.tickAt(now), Hi: l.lastTick()})
	s.followWall()
	return s, nil
}

func (s *source) elapsed() time.Duration { return time.Since(s.origin) }

// followWall keeps a fixed node's clock true without a goroutine. Monotonic
// time alone would miss a suspend or a correction.
func (s *source) followWall() {
	s.mu.Lock()
	elapsed := s.elapsed()
	due := elapsed >= s.checkDue
	if due {
		s.checkDue = elapsed + time.Second
	}
	s.mu.Unlock()
	if due {
		wall := s.host.wall()
		after := s.elapsed()
		s.correct(reading{reference: wall, wall: wall, delay: after - elapsed, elapsed: after})
	}
}

// correct sets the clock by r and returns the time.
func (s *source) correct(r reading) time.Time {
	s.mu.Lock()
	elapsed := s.elapsed()
	s.clock, s.tickEnds = s.clock.corrected(r, elapsed), 0
	now := s.clock.now(elapsed)
	warnings := s.monitor.check(r, now)
	s.mu.Unlock()
	// A log handler may itself ask for an id, so the lock is not held here.
	for _, w := range warnings {
		s.host.logger.Warn(w.message, w.key, w.value)
	}
	return now
}

func (s *source) grant(w lease.Window) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sequence.grant(w)
	s.tickEnds, s.failure = 0, nil
	if s.granted != nil {
		close(s.granted)
		s.granted = nil
	}
}

func (s *source) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = err
}

// lastIssuedTick returns the tick of the last id.
func (s *source) lastIssuedTick() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sequence.tick
}

func (s *source) status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, now := s.layout, s.clock.now(s.elapsed())
	tick := max(s.sequence.lastClosedTick(), s.sequence.targetTick(l.tickAt(now)))
	return Status{
		Layout:    l,
		Node:      int(s.sequence.window.Node),
		Lag:       max(0, now.Sub(l.endOf(tick))),
		Remaining: max(0, l.endOf(s.sequence.window.Hi).Sub(now)),
		Err:       cmp.Or(l.usableAt(now), s.failure),
	}
}

// takeInTick returns up to n ids of the current tick, or none if that tick is
// over. It costs one reading of the monotonic clock, made outside the lock.
//
// The generator's closed flag is read under the lock, here and in draw. So once
// the flag is set, lastIssuedTick is final.
func (s *source) takeInTick(n int64, closed *atomic.Bool) (first, count int64) {
	elapsed := s.elapsed()
	s.mu.Lock()
	if elapsed < s.tickEnds && !closed.Load() {
		first, count = s.sequence.take(n)
	}
	s.mu.Unlock()
	return first, count
}

// drawn is a run of ids, or what to wait for before drawing again.
type drawn struct {
	outcome      outcome
	first, count int64
	wait         time.Duration
	granted      <-chan struct{}
}

// draw brings the sequence up to the clock and takes up to n ids.
func (s *source) draw(n int64, closed *atomic.Bool) drawn {
	s.mu.Lock()
	defer s.mu.Unlock()
	if closed.Load() {
		return drawn{outcome: sealed}
	}
	elapsed := s.elapsed()
	now := s.layout.tickAt(s.clock.now(elapsed))
	d := drawn{outcome: s.sequence.advance(now)}
	switch d.outcome {
	case ready:
		s.tickEnds = elapsed + s.clock.until(s.layout.endOf(now), elapsed)
		d.first, d.count = s.sequence.take(n)
	case early:
		d.wait = s.clock.until(s.layout.endOf(s.sequence.lastClosedTick()-s.sequence.ahead), elapsed)
	case spent:
		if s.granted == nil {
			s.granted = make(chan struct{})
		}
		d.granted = s.granted
	}
	return d
}
