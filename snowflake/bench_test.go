package snowflake_test

import (
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/snowflake"
)

// wide has a sequence that never fills up, so no benchmark measures waiting.
func wide(b *testing.B) *snowflake.Generator {
	l := snowflake.Twitter()
	l.NodeBits, l.DatacenterBits, l.SequenceBits = 0, 0, 22
	g, err := snowflake.New(l, 0)
	check.Must(b, err)
	b.ReportAllocs()
	return g
}

func BenchmarkNext(b *testing.B) {
	for g, ctx := wide(b), b.Context(); b.Loop(); {
		if _, err := g.Next(ctx); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkNextParallel(b *testing.B) {
	g, ctx := wide(b), b.Context()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := g.Next(ctx); err != nil {
				b.Error(err)
			}
		}
	})
}

func BenchmarkFill1000(b *testing.B) {
	for g, ctx, ids := wide(b), b.Context(), make([]int64, 1000); b.Loop(); {
		if err := g.Fill(ctx, ids); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkNextForShard waits for ticks, since each id takes 64 of the default layout's sequence numbers.
func BenchmarkNextForShard(b *testing.B) {
	g, err := snowflake.New(snowflake.Twitter(), 0)
	check.Must(b, err)
	for i := 0; b.Loop(); i++ {
		if _, err := g.NextForShard(b.Context(), i%64, 64); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "ids/s")
}
