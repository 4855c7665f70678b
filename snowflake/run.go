package snowflake

import (
	"sync/atomic"
	"time"
)

const (
	// maxRun bounds how many ids could have an old timestamp if a timer were late.
	maxRun = 256
	// busyAfter is how many single ids a tick must see before a run is worth its timer.
	busyAfter = 32
)

// run is a few ids of the current tick that the sequence has lent out, so that
// Next can take one without the lock and without reading the clock.
//
// Whatever else uses the sequence ends the run first, so ids still rise. A timer
// ends it when its tick is over, so the first id after a pause has a true time.
type run struct {
	// next is the next id, shifted right past its shard bits, or 0 if there is no run.
	// A run always ends at a multiple of size, so this one word describes it.
	next atomic.Int64
	size int64 // a power of two that divides a tick

	// The source's mutex guards the rest.
	timer   *time.Timer   // nil if the source makes no runs
	firesAt time.Duration // 0 unless the timer is set
	singles int64         // ids that were taken one at a time since the clock last ticked
}

// take returns 0 if there is no run.
func (r *run) take() int64 {
	for {
		id := r.next.Load()
		if id == 0 {
			return 0
		}
		following := id + 1
		if following&(r.size-1) == 0 {
			following = 0
		}
		if r.next.CompareAndSwap(id, following) {
			return id
		}
	}
}

// allowRuns must be called before the source is shared.
func (s *source) allowRuns() {
	s.run.size = min(maxRun, mask(s.layout.SequenceBits)+1)
	s.run.timer = time.AfterFunc(time.Hour, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.run.firesAt = 0
		s.endRun()
	})
	s.run.timer.Stop()
}

// startRunIfBusy is called after a single id was taken. The caller holds mu.
func (s *source) startRunIfBusy(elapsed time.Duration) {
	r, shift := &s.run, s.layout.ShardBits
	if r.singles++; r.timer == nil || r.singles < min(busyAfter, r.size/2) || s.sequence.left == 0 {
		return
	}
	// In a burst the sequence is ahead of the clock, and its ids stay fresh for longer.
	ends := s.tickEnds
	if s.sequence.tick > s.sequence.seen {
		ends = elapsed + s.clock.until(s.layout.endOf(s.sequence.tick), elapsed)
	}
	if r.firesAt == 0 || r.firesAt > ends {
		r.firesAt = ends
		r.timer.Reset(ends - elapsed)
	}
	first, _ := s.sequence.take(r.size - s.sequence.next>>shift&(r.size-1))
	r.next.Store(first >> shift)
}

// endRun gives the unused ids back to the sequence. The caller holds mu.
func (s *source) endRun() {
	if s.run.next.Load() == 0 { // only a holder of mu starts a run, so this is safe and cheaper
		return
	}
	if next := s.run.next.Swap(0); next != 0 {
		s.sequence.giveBack(next << s.layout.ShardBits)
	}
}
