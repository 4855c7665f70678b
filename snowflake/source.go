package snowflake

import (
	"cmp"
	"log/slog"
	"math"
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

// checkEvery is how often a fixed node that is in use reads the wall clock.
const checkEvery = time.Second

const never = math.MaxInt64

// source is the state that ids are drawn from. One mutex guards it all, so
// node, window, tick and sequence change together. Only the methods of source
// take that mutex.
type source struct {
	layout  Layout
	host    host
	origin  time.Time // of monotonic time
	stopped bool      // monotonic time stands still, for Fake

	mu       sync.Mutex
	checkDue time.Duration // when a fixed node next reads the wall clock
	clock    clock
	clockAt  position // of clock.at
	run      run
	sequence sequence
	monitor  clockMonitor
	granted  chan struct{} // closed when a renewal ends; nil unless someone waits

	// A caller that finds the window used up waits for a renewal only while
	// expectRenewal is set, and only until waitEnds. See [source.overdueFor].
	expectRenewal bool
	waitEnds      time.Duration
}

func newSource(l Layout, h host) *source {
	return &source{
		layout: l, host: h, origin: time.Now(), checkDue: never,
		run:      run{busyAfter: never},
		monitor:  clockMonitor{layout: l},
		sequence: sequence{layout: l, random: h.random},
	}
}

func newLeasedSource(l Layout, h host) *source {
	s := newSource(l, h)
	s.sequence.ahead = l.ticksIn(runAhead)
	s.allowRuns()
	return s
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
	s.grant(lease.Window{Node: int64(node), Lo: l.tickAt(now), Hi: l.lastTick()}, 0)
	s.checkDue = checkEvery
	s.followWall()
	return s, nil
}

func (s *source) elapsed() time.Duration {
	if s.stopped {
		return 0
	}
	return time.Since(s.origin)
}

// followWall keeps a fixed node's clock true without a goroutine. Monotonic
// time alone would miss a suspend or a correction.
func (s *source) followWall() {
	before := s.elapsed()
	wall, after := s.host.wall(), s.elapsed()
	s.host.warn(s.correct(reading{reference: wall, wall: wall, delay: after - before, elapsed: after}))
}

// correct sets the clock by r. Log its warnings with no lock held, since a log handler may ask for an id.
func (s *source) correct(r reading) []warning {
	s.mu.Lock()
	defer s.mu.Unlock()
	elapsed := s.elapsed()
	s.endRun()
	s.run.timerSet = false
	s.clock = s.clock.corrected(r, elapsed)
	s.clockAt = s.layout.positionOf(s.clock.at)
	return s.monitor.check(r, s.clock.now(elapsed))
}

// grant moves to a new window, whose last reserve ticks are kept for an outage.
func (s *source) grant(w lease.Window, reserve int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endRun()
	s.sequence.grant(w, reserve)
	s.endRenewal(true)
}

// narrow gives up the ticks that are not in w.
func (s *source) narrow(w lease.Window) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endRun()
	s.sequence.grant(s.sequence.window.Overlap(w), s.sequence.reserve)
}

// split returns a new source with the same clock, which takes over the rest of the window.
func (s *source) split() *source {
	rest := newLeasedSource(s.layout, s.host)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endRun()
	rest.origin, rest.clock, rest.clockAt, rest.monitor = s.origin, s.clock, s.clockAt, s.monitor
	w := s.sequence.window
	rest.sequence.grant(w, s.sequence.reserve)
	rest.sequence.skipPast(s.sequence.tick)
	s.sequence.grant(lease.Window{Node: w.Node, Lo: w.Hi, Hi: w.Hi}, 0)
	return rest
}

// skipPast makes the next id higher than any of the given tick.
func (s *source) skipPast(tick int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endRun()
	s.sequence.skipPast(tick)
}

// fail records a failed renewal. If the process was frozen during it, the
// failure says nothing about the database.
func (s *source) fail(frozen bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endRenewal(frozen)
}

// endRenewal wakes the callers that wait for a renewal. The caller holds mu.
func (s *source) endRenewal(expectNext bool) {
	s.expectRenewal, s.waitEnds = expectNext, 0
	if s.granted != nil {
		close(s.granted)
		s.granted = nil
	}
}

func (s *source) now() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clock.now(s.elapsed())
}

func (s *source) currentTick() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tickAt(s.elapsed())
}

// tickAt returns the clock's tick. The caller holds mu.
func (s *source) tickAt(elapsed time.Duration) int64 {
	return s.clockAt.tickAfter(s.clock.advanced(elapsed), s.layout.Tick)
}

func (s *source) window() lease.Window {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sequence.window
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
	l, elapsed := s.layout, s.elapsed()
	now := s.clock.now(elapsed)
	tick := max(s.sequence.lastClosedTick(), s.sequence.targetTick(l.tickAt(now)))
	next := max(s.sequence.tick, s.sequence.targetTick(l.tickAt(now)))
	return Status{
		Layout:    l,
		Node:      int(s.sequence.window.Node),
		Lag:       max(0, now.Sub(l.endOf(tick))),
		Lead:      max(0, l.startOf(next).Sub(s.monitor.last.earlierClock(elapsed))),
		Remaining: max(0, l.endOf(s.sequence.window.Hi).Sub(now)),
		Err:       l.usableAt(now),
	}
}

// takeNow returns up to n ids in the usual case: the clock's tick is inside the window,
// short of the reserve, and not used up. It is apart from draw because at a low rate
// the processor has forgotten this code between calls, and every branch costs.
//
// The flag of the generator's tap is read under the lock, here and in draw. So once
// the flag is set, lastIssuedTick is final: a run never leaves that tick.
func (s *source) takeNow(n int64, isShut *atomic.Bool) (first, count int64) {
	s.mu.Lock()
	q, elapsed := &s.sequence, s.elapsed()
	if now := s.tickAt(elapsed); now <= q.window.Hi-q.reserve && elapsed < s.checkDue && !isShut.Load() {
		s.endRun()
		if now > q.lastClosedTick() {
			q.seen, s.run.singles = now, 0
			q.start(now)
		}
		if now == q.seen {
			first, count = q.take(n)
		}
		if n == 1 && count == 1 {
			s.run.singles++
			if s.run.singles >= s.run.busyAfter {
				s.startRun(elapsed)
			}
		}
	}
	s.mu.Unlock()
	return first, count
}

// drawn says whether there were ids, or what to wait for before drawing again.
type drawn struct {
	outcome outcome
	wait    time.Duration
	granted <-chan struct{}
}

// draw brings the sequence up to the clock and takes up to n ids. Only a
// patient caller is asked to wait for a renewal that is overdue.
func (s *source) draw(n int64, isShut *atomic.Bool, patient bool) (first, count int64, d drawn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if isShut.Load() {
		return 0, 0, drawn{outcome: sealed}
	}
	elapsed := s.elapsed()
	if elapsed >= s.checkDue {
		s.checkDue = elapsed + checkEvery
		return 0, 0, drawn{outcome: unchecked}
	}
	now := s.tickAt(elapsed)
	if wait := s.overdueFor(now, elapsed); wait > 0 && patient {
		return 0, 0, drawn{outcome: overdue, wait: wait, granted: s.nextRenewal()}
	}
	s.endRun()
	if now != s.sequence.seen {
		s.run.singles = 0
	}
	d.outcome = s.sequence.advance(now)
	switch d.outcome {
	case ready:
		first, count = s.sequence.take(n)
	case early:
		// Waking costs as much as a tick's ids do, so sleep until two ticks are free if they are short.
		lead := s.sequence.ahead - min(1, s.sequence.ahead/50)
		d.wait = s.clock.until(s.layout.endOf(s.sequence.lastClosedTick()-lead), elapsed)
	case spent:
		d.granted = s.nextRenewal()
	}
	return first, count, d
}

// overdueFor returns how long to wait for a renewal before using the reserve.
//
// If the clock reaches the reserve and no renewal has failed, the process was
// frozen, as a serverless one is between requests. A waiting caller keeps it
// running until the renewal ends. Otherwise it might never finish one.
// The caller holds mu.
func (s *source) overdueFor(now int64, elapsed time.Duration) time.Duration {
	if !s.expectRenewal || s.sequence.targetTick(now) == now || s.sequence.window.Hi == s.layout.lastTick() {
		return 0
	}
	s.waitEnds = cmp.Or(s.waitEnds, elapsed+overdueWait)
	return s.waitEnds - elapsed
}

// nextRenewal returns a channel that is closed when a renewal ends. The caller holds mu.
func (s *source) nextRenewal() <-chan struct{} {
	if s.granted == nil {
		s.granted = make(chan struct{})
	}
	return s.granted
}
