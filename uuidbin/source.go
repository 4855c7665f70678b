package uuidbin

import (
	crand "crypto/rand"
	"math/rand/v2"
	"sync"
	"time"
)

var process source

// source gives each UUID a time of its own and random bits.
type source struct {
	mu     sync.Mutex
	read   time.Time // the last reading of the wall clock
	last   int64     // the last time handed out, in Unix nanoseconds
	random rand.ChaCha8
	seed   [32]byte // A local variable would be allocated under the race detector.
}

func (s *source) next() (nanos, random uint64) {
	s.mu.Lock()
	// The monotonic clock costs half as much as time.Now, so it is used for
	// one millisecond after each reading of the wall clock.
	elapsed := time.Since(s.read)
	if elapsed < 0 || elapsed >= time.Millisecond {
		s.refresh()
		elapsed = 0
	}
	s.last = max(s.read.UnixNano()+int64(elapsed), s.last+1)
	nanos, random = uint64(s.last), s.random.Uint64()
	s.mu.Unlock()
	return nanos, random
}

// refresh reads the wall clock. It also takes a new seed, so that clones of a
// virtual machine do not go on making the same random bits.
func (s *source) refresh() {
	_, _ = crand.Read(s.seed[:]) // It never fails.
	s.random.Seed(s.seed)
	s.read = time.Now()
}
