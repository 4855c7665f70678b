package segment_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/gormid/gormid/segment"
)

type instant struct{ last atomic.Int64 }

func (s *instant) Reserve(_ context.Context, _ string, n int64) (int64, error) {
	return s.last.Add(n) - n + 1, nil
}

func BenchmarkNext(b *testing.B) {
	for name, counters := range map[string][2]string{"one counter": {"a", "a"}, "two counters": {"a", "b"}} {
		b.Run(name, func(b *testing.B) {
			a, ctx := segment.New(new(instant), segment.Config{Step: 1e12}), b.Context()
			defer a.Close()
			for i := 0; b.Loop(); i++ {
				if _, err := a.Next(ctx, counters[i&1]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
