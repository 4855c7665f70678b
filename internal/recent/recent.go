// Package recent remembers values for a while, in bounded memory.
package recent

import (
	"hash/maphash"
	"sync"
	"time"
)

// A value is kept until the Period is over or Count others have followed it, and at
// most twice that long. All the values of one Add are kept, however many they are.
const (
	Period = time.Hour
	Count  = 100_000
)

// Set keeps 64-bit hashes, and so none of the values' memory. The zero value is empty.
type Set[T comparable] struct {
	mu           sync.Mutex
	young, older map[uint64]struct{}
	since        time.Time // when young was started
}

var seed = maphash.MakeSeed()

// Add remembers the values.
func (s *Set[T]) Add(values []T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expire()
	if s.young == nil || len(s.young) >= Count {
		s.turn()
	}
	for _, v := range values {
		s.young[maphash.Comparable(seed, v)] = struct{}{}
	}
}

// Has reports whether v is remembered.
func (s *Set[T]) Has(v T) bool {
	hash := maphash.Comparable(seed, v)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expire()
	_, isYoung := s.young[hash]
	_, isOlder := s.older[hash]
	return isYoung || isOlder
}

func (s *Set[T]) expire() {
	switch age := time.Since(s.since); {
	case s.young == nil:
	case age >= 2*Period:
		s.young, s.older = nil, nil
	case age >= Period:
		start := s.since.Add(Period)
		s.turn()
		s.since = start
	}
}

func (s *Set[T]) turn() {
	s.young, s.older, s.since = map[uint64]struct{}{}, s.young, time.Now()
}
