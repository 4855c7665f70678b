package snowflake

import (
	"cmp"
	"log/slog"
	"math/rand/v2"
	"sync"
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
// node, window, tick and sequence change together (rule 5).
type source struct {
	layout Layout
	host   host
	origin time.Time // of monotonic time
	watch  watch

	mu       sync.Mutex
	tickEnds time.Duration // until then the clock stays in the tick that the sequence last saw
	sequence sequence
	clock    clock
	checkDue time.Duration // when a fixed node next reads the wall clock
	failure  error         // of the last renewal
	granted  chan struct{} // closed at the next grant; nil unless someone waits
}

func newSource(l Layout, h host) *source {
	return &source{
		layout: l, host: h, origin: time.Now(),
		watch:    watch{layout: l, logger: h.logger},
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
	s.mu.Unlock()
	s.watch.check(r, now)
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

// advance brings the sequence up to the clock. If that is early, it also says
// for how long. The caller holds mu.
func (s *source) advance() (outcome, time.Duration) {
	elapsed := s.elapsed()
	now := s.layout.tickAt(s.clock.now(elapsed))
	result := s.sequence.advance(now)
	switch result {
	case ready:
		s.tickEnds = elapsed + s.clock.until(s.layout.endOf(now), elapsed)
	case early:
		return early, s.clock.until(s.layout.endOf(s.sequence.floor()-s.sequence.ahead), elapsed)
	case spent:
		if s.granted == nil {
			s.granted = make(chan struct{})
		}
	case exhausted:
	}
	return result, 0
}
