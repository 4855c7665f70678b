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
	// These hold ids that are shifted right past their shard bits.
	taken atomic.Uint64 // the last one taken, or above end once none is left
	end   atomic.Uint64 // the last one of the run, or 0 if there is no run

	// The source's mutex guards the rest.
	timer    *time.Timer // nil if the source makes no runs
	timerSet bool        // by the clock as it is now
	singles  int64       // ids that were taken one at a time since the clock last ticked
}

// ended is above every id, with room for any number of late additions.
const ended = 1 << 63

// take returns 0 if there is no run, or it is used up.
//
// It reads end first. If a later run has started by the addition, that one ends no
// earlier, so an id up to the old end lies in it.
func (r *run) take() int64 {
	if end := r.end.Load(); end != 0 {
		if id := r.taken.Add(1); id <= end {
			return int64(id)
		}
	}
	return 0
}

// allowRuns must be called before the source is shared.
func (s *source) allowRuns() {
	s.run.timer = time.AfterFunc(time.Hour, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.run.timerSet = false
		s.endRun()
	})
	s.run.timer.Stop()
}

// startRunIfBusy is called after a single id was taken. The caller holds mu.
func (s *source) startRunIfBusy(elapsed time.Duration) {
	r, shift := &s.run, s.layout.ShardBits
	if r.singles++; r.timer == nil || r.singles < min(busyAfter, 1+mask(s.layout.SequenceBits)/2) || s.sequence.left == 0 {
		return
	}
	// A timer that is still set fires at the end of this tick or of an earlier one.
	if !r.timerSet {
		// In a burst the sequence is ahead of the clock, and its ids stay fresh for longer.
		r.timer.Reset(s.clock.until(s.layout.endOf(max(s.sequence.tick, s.sequence.seen)), elapsed))
		r.timerSet = true
	}
	first, count := s.sequence.take(maxRun)
	r.taken.Store(uint64(first>>shift) - 1)
	r.end.Store(uint64(first>>shift + count - 1))
}

// endRun gives the unused ids back to the sequence. The caller holds mu.
func (s *source) endRun() {
	if end := s.run.end.Load(); end != 0 {
		taken := s.run.taken.Swap(ended)
		s.run.end.Store(0)
		s.sequence.giveBack(int64(end - min(taken, end)))
	}
}
