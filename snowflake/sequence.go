package snowflake

import "github.com/gormid/gormid/internal/lease"

// sequence decides which ids come next. It reads no clock and does no I/O.
// Its one promise is that ids rise and stay inside the window.
type sequence struct {
	layout           Layout
	ahead            int64 // how many ticks it may run ahead of the clock
	reserve          int64 // the window's last ticks, reached only by counting
	random           func(n int64) int64
	noise, noiseBits int64 // random bits that no tick has used yet

	window lease.Window
	tick   int64 // of the last id issued
	next   int64 // the next id, shard bits aside
	left   int64 // how many ids the tick still has, from next on
	moved  bool  // the tick was left because of a new window, not because it was full
	seen   int64 // the clock's tick at the last advance
}

// outcome is what came of asking for ids.
type outcome int

const (
	ready     outcome = iota
	early             // the next tick is too far ahead of the clock
	spent             // the window has no tick left
	exhausted         // the layout has no tick left
	overdue           // a renewal is late and is expected soon
	unchecked         // a fixed node must read the wall clock first
	sealed            // the generator's tap is shut
)

// grant moves the sequence to a newly reserved window.
func (s *sequence) grant(w lease.Window, reserve int64) {
	// Another node's ids in the same tick might be lower.
	if w.Node != s.window.Node || s.tick <= w.Lo || s.tick > w.Hi {
		s.left, s.moved = 0, true
	}
	s.window, s.reserve = w, reserve
}

// skipPast closes every tick up to the given one.
func (s *sequence) skipPast(tick int64) {
	if tick >= s.tick {
		s.tick, s.left, s.moved = tick, 0, true
	}
}

// targetTick returns the tick to issue ids in when the clock shows now. It
// stops where the reserve begins.
func (s *sequence) targetTick(now int64) int64 {
	if s.window.Hi == s.layout.lastTick() {
		return min(now, s.window.Hi)
	}
	return min(now, s.window.Hi-s.reserve)
}

// lastClosedTick returns the last tick that cannot be started any more.
func (s *sequence) lastClosedTick() int64 { return max(s.tick, s.window.Lo) }

// advance makes at least one id available if it can, given the clock's tick.
func (s *sequence) advance(now int64) outcome {
	ticked := now != s.seen
	s.seen = now
	closed, target := s.lastClosedTick(), s.targetTick(now)
	switch {
	case now > s.layout.lastTick():
		return exhausted
	case target > closed:
		s.start(target)
	case s.left > 0:
		// While the tick stands still, tables that take turns would each get a
		// fixed share of the remainders of id % N. Skipping an id at random keeps
		// them from falling into a pattern.
		if ticked && s.left > 1 {
			s.take(s.random(2))
		}
	case closed >= s.layout.lastTick():
		return exhausted
	case closed >= s.window.Hi:
		return spent
	case closed+1-now > s.ahead:
		return early
	default:
		s.start(closed + 1)
	}
	return ready
}

// start opens a tick. If every tick began at sequence 0, id % N would be 0 for
// every id at low traffic. Only a tick reached by overflow needs all its ids.
func (s *sequence) start(tick int64) {
	l := &s.layout
	size, first := int64(1)<<l.SequenceBits, int64(0)
	if overflowed := s.left == 0 && !s.moved && tick == s.tick+1; !overflowed && size > 1 {
		first = s.randomBits(l.SequenceBits - 1)
	}
	s.tick, s.left, s.moved = tick, size-first, false
	s.next = ((tick<<l.NodeBits|s.window.Node)<<l.SequenceBits | first) << l.ShardBits
}

// randomBits serves several ticks from one random number.
func (s *sequence) randomBits(n int) int64 {
	s.noiseBits -= int64(n)
	if s.noiseBits <= 0 {
		s.noise, s.noiseBits = s.random(1<<62), int64(62-n)
	}
	bits := s.noise & mask(n)
	s.noise >>= n
	return bits
}

// take hands out up to n ids of the current tick, one sequence number apart.
func (s *sequence) take(n int64) (first, count int64) {
	first, count = s.next, min(n, s.left)
	s.next += count << s.layout.ShardBits
	s.left -= count
	return first, count
}

// giveBack undoes the last n ids of the last take.
func (s *sequence) giveBack(n int64) {
	s.next -= n << s.layout.ShardBits
	s.left += n
}
