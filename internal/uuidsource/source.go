// Package uuidsource makes the UUIDs of one process, singly for uuidbin and in batches for the plugin.
package uuidsource

import (
	crand "crypto/rand"
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	// A call that comes within busyGap of the one before is taken as the start of many.
	busyGap = 20 * time.Microsecond
	// busyFor is how long those calls share one reading of the wall clock and one seed. It is
	// short, so that clones of a virtual machine do not go on making the same random bits.
	busyFor = time.Millisecond
)

var process source

// source gives each UUID a time of its own and random bits. A lone call asks the
// system for both. A busy source uses the monotonic clock, which costs half as
// much, and a generator that the system has seeded.
type source struct {
	mu     sync.Mutex
	read   time.Time // the last reading of the wall clock
	last   int64     // the last time handed out, in Unix nanoseconds
	busy   bool
	random rand.ChaCha8
	buffer [32]byte // A local variable would be allocated under the race detector.
}

// Next returns the time and the random bits of one UUID.
func Next() (nanos, random uint64) { return process.next() }

func (s *source) next() (nanos, random uint64) {
	s.mu.Lock()
	nanos = s.reserve(1)
	if s.busy {
		random = s.random.Uint64()
	} else {
		_, _ = crand.Read(s.buffer[:8]) // It never fails.
		random = binary.LittleEndian.Uint64(s.buffer[:])
	}
	s.mu.Unlock()
	return nanos, random
}

// reserve returns the first of n nanoseconds that no other UUID gets. The caller holds mu.
func (s *source) reserve(n int) uint64 {
	var elapsed time.Duration
	if s.busy {
		elapsed = time.Since(s.read)
	}
	if !s.busy || elapsed < 0 || elapsed >= busyFor {
		now := time.Now()
		s.busy = now.Sub(s.read).Abs() < busyGap
		if s.busy {
			_, _ = crand.Read(s.buffer[:])
			s.random.Seed(s.buffer)
		}
		s.read, elapsed = now, 0
	}
	first := max(s.read.UnixNano()+int64(elapsed), s.last+1)
	s.last = first + int64(n) - 1
	return uint64(first)
}

// Batch makes several UUIDs from one lock, one reading of the clock and one seed.
type Batch struct {
	nanos, end uint64
	random     rand.ChaCha8
}

// Reserve prepares the next n calls of Next, and drops what was left.
func (b *Batch) Reserve(n int) {
	b.end = b.nanos
	if n < 2 {
		return // Seeding would cost more than it saves.
	}
	s := &process
	s.mu.Lock()
	defer s.mu.Unlock()
	b.nanos = s.reserve(n)
	b.end = b.nanos + uint64(n)
	_, _ = crand.Read(s.buffer[:])
	b.random.Seed(s.buffer)
}

// Next is like the function [Next], which it calls if nothing is reserved.
func (b *Batch) Next() (nanos, random uint64) {
	if b.nanos == b.end {
		return Next()
	}
	b.nanos++
	return b.nanos - 1, b.random.Uint64()
}
