// Package segmenttest is the suite that every segment.Store must pass.
package segmenttest

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/segment"
)

// Conform tests stores from open, which all see the same counters, at first none.
func Conform(t *testing.T, open func() segment.Store) {
	reserve := func(t *testing.T, s segment.Store, name string, n int64) int64 {
		first, err := s.Reserve(t.Context(), name, n)
		if err != nil {
			t.Error(err)
		}
		return first
	}
	s := open()

	t.Run("counters start at 1, are dense, and outlive a store", func(t *testing.T) {
		for _, name := range []string{"a", "b", "発注 '\"?", strings.Repeat("é", 128)} {
			check.Equal(t, []int64{reserve(t, s, name, 2000), reserve(t, s, name, 1), reserve(t, open(), name, 5)},
				[]int64{1, 2001, 2002})
		}
	})
	t.Run("concurrent grants never overlap", func(t *testing.T) {
		var (
			wg  sync.WaitGroup
			ids [6][]int64
		)
		for i := range ids {
			s := open()
			wg.Go(func() {
				for n := range int64(20) {
					for first, k := reserve(t, s, "shared", n+1), int64(0); k <= n; k++ {
						ids[i] = append(ids[i], first+k)
					}
				}
			})
		}
		wg.Wait()
		all := slices.Concat(ids[:]...)
		check.Distinct(t, all)
		check.Equal(t, all[len(all)-1], int64(len(all)))
	})
	t.Run("large counters are exact and never wrap", func(t *testing.T) {
		reserve(t, s, "large", math.MaxInt64-10)
		_, err := s.Reserve(t.Context(), "large", 11)
		check.ErrorHas(t, err, "overflow")
		check.Equal(t, reserve(t, s, "large", 1), math.MaxInt64-9)
	})
	t.Run("a bad request grants nothing", func(t *testing.T) {
		reserve(t, s, "bad", 10)
		for _, n := range []int64{0, -5} {
			_, err := s.Reserve(t.Context(), "bad", n)
			check.ErrorHas(t, err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := s.Reserve(ctx, "bad", 1)
		check.ErrorHas(t, err, "canceled")
		check.Equal(t, reserve(t, s, "bad", 1), 11)
	})
	t.Run("Advance raises and never lowers", func(t *testing.T) {
		a := segment.New(s, segment.Config{Strict: true})
		defer a.Close()
		check.Must(t, a.Advance(t.Context(), "advanced", 500))
		check.Equal(t, reserve(t, s, "advanced", 1), 501)
		check.Must(t, a.Advance(t.Context(), "advanced", 5))
		if first := reserve(t, s, "advanced", 1); first <= 501 {
			t.Fatalf("the counter went back to %d", first)
		}
	})
}
