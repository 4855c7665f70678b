package snowflake

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
)

// early2000 is Twitter's layout moved to before synctest's clock.
func early2000() Layout {
	l := Twitter()
	l.Epoch = utc("1999-01-01T00:00:00Z")
	return l
}

func fixed(t *testing.T, l Layout, node int) *Generator {
	t.Helper()
	g, err := New(l, node)
	check.Must(t, err)
	return g
}

func next(t *testing.T, g *Generator) int64 {
	t.Helper()
	id, err := g.Next(t.Context())
	check.Must(t, err)
	return id
}

func fill(t *testing.T, g *Generator, n int) []int64 {
	t.Helper()
	ids := make([]int64, n)
	check.Must(t, g.Fill(t.Context(), ids))
	return ids
}

func TestNewRefuses(t *testing.T) {
	future, over := Twitter(), Twitter()
	future.Epoch, over.TimeBits = time.Now().Add(time.Hour), 20
	_, err := New(future, 0)
	check.ErrorHas(t, err, "future")
	_, err = New(over, 0)
	check.ErrorIs(t, err, ErrExhausted)
	for _, node := range []int{-1, 1024} {
		_, err = New(Layout{}, node)
		check.ErrorHas(t, err, "0 to 1023")
	}
	for _, g := range []*Generator{nil, {}} {
		_, err = g.Next(t.Context())
		check.ErrorHas(t, err, "Lease or New")
		check.ErrorHas(t, g.Status().Err, "Lease or New")
		check.Must(t, g.Close())
	}
}

func TestAFixedNodeRisesAndNeverRunsAheadInAnyLayout(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		synctest.Test(t, func(t *testing.T) {
			l := Layout{
				Epoch: time.Now().AddDate(-random.IntN(2)*400, 0, 0), Tick: time.Millisecond << random.IntN(12),
				NodeBits: random.IntN(6), SequenceBits: random.IntN(6), ShardBits: random.IntN(4),
			}
			l.TimeBits = 63 - l.timeShift()
			node := int(random.Int64() & mask(l.NodeBits))
			g, last := fixed(t, l, node), l.MinID(time.Now().Add(l.Tick))-1
			for range 20 {
				for _, id := range append(fill(t, g, random.IntN(40)), next(t, g)) {
					if p := l.Decode(id); id <= last || p.Node != node || p.Time.After(time.Now()) {
						t.Fatalf("%+v: %d (%+v) after %d at %v", l, id, p, last, time.Now())
					}
					last = id
				}
				time.Sleep(time.Duration(random.Int64N(int64(2 * l.Tick))))
			}
		})
	}
}

func TestAFixedNodeRestartedWithinATickRepeatsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ids []int64
		for range 20 {
			ids = append(ids, fill(t, fixed(t, early2000(), 1), 3000)...)
		}
		check.Distinct(t, ids)
	})
}

func TestConcurrentCallersNeverShareAnID(t *testing.T) {
	g := fixed(t, Layout{}, 1)
	var (
		wg   sync.WaitGroup
		runs [4][]int64
	)
	for i := range runs {
		wg.Go(func() {
			for range 5000 {
				id, err := g.Next(t.Context())
				batch := make([]int64, 3)
				if err := errors.Join(err, g.Fill(t.Context(), batch)); err != nil {
					t.Error(err)
					return
				}
				runs[i] = append(append(runs[i], id), batch...)
			}
		})
	}
	wg.Wait()
	check.Distinct(t, slices.Concat(runs[:]...))
}

func TestRunningOutOfTimeIsFinal(t *testing.T) {
	for name, open := range map[string]func(*testing.T, Layout) *Generator{
		"fixed":  func(t *testing.T, l Layout) *Generator { return fixed(t, l, 1) },
		"leased": func(t *testing.T, l Layout) *Generator { return newRig(t).lease(LeaseConfig{Layout: l}) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := Layout{Epoch: time.Now(), Tick: time.Second, TimeBits: 4, NodeBits: 30, SequenceBits: 2, ShardBits: 27}
				g := open(t, l)
				var last int64
				id, err := g.Next(t.Context())
				for ; err == nil; id, err = g.Next(t.Context()) {
					if id <= last {
						t.Fatalf("id %d came after %d", id, last)
					}
					last = id
				}
				check.ErrorIs(t, err, ErrExhausted)
				check.Equal(t, last>>59, 15)
				time.Sleep(time.Hour)
				check.ErrorIs(t, g.Fill(t.Context(), []int64{0}), ErrExhausted)
				check.ErrorIs(t, g.Status().Err, ErrExhausted)
			})
		})
	}
}

func TestAWaitEndsWithItsContextOrWithClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := fixed(t, Layout{Epoch: time.Now(), Tick: time.Hour, TimeBits: 40}, 0)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		_, err := g.Next(ctx)
		check.ErrorIs(t, err, context.DeadlineExceeded)
		time.AfterFunc(time.Second, func() { _ = g.Close() })
		_, err = g.Next(t.Context())
		check.ErrorIs(t, err, ErrClosed)
		check.Equal(t, time.Since(start), 2*time.Second)
	})
}

// wantEven runs a chi-squared test for every shard count, with a bound far
// above what chance gives an even spread.
func wantEven(t *testing.T, ids []int64, maxShards int64) {
	t.Helper()
	for n := int64(2); n <= maxShards; n++ {
		counts := make([]float64, n)
		for _, id := range ids {
			counts[id%n]++
		}
		var chi2 float64
		mean := float64(len(ids)) / float64(n)
		for _, count := range counts {
			chi2 += (count - mean) * (count - mean) / mean
		}
		if chi2 > 1.5*float64(n)+80 {
			t.Fatalf("id %% %d is uneven: chi-squared %.0f", n, chi2)
		}
	}
}

func TestIDsSpreadEvenly(t *testing.T) {
	for _, c := range []struct {
		gap    time.Duration
		tables int
	}{{2 * time.Millisecond, 1}, {1031 * time.Millisecond, 1}, {time.Millisecond, 2}, {2 * time.Millisecond, 4}, {0, 1}} {
		t.Run(fmt.Sprintf("%d tables every %v", c.tables, c.gap), func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				g := r.lease(LeaseConfig{})
				ids := make([][]int64, c.tables)
				for range 10_000 {
					for table := range ids {
						ids[table] = append(ids[table], next(t, g))
					}
					time.Sleep(c.gap)
				}
				wantEven(t, ids[0], 1024)
				wantEven(t, ids[c.tables-1], 64)
			})
		})
	}
	t.Run("in step with the clock", func(t *testing.T) {
		withRig(t, func(t *testing.T, r *rig) {
			g := r.lease(LeaseConfig{})
			var ids []int64
			for range 10_000 {
				ids = append(ids, next(t, g))
				time.Sleep(time.Second)
			}
			wantEven(t, ids, 256)
		})
	})
	t.Run("two tables in an outage", func(t *testing.T) {
		withRig(t, func(t *testing.T, r *rig) {
			g := r.lease(LeaseConfig{})
			r.down.Store(true)
			time.Sleep(time.Hour)
			var ids []int64
			for range 5000 {
				ids = append(ids, fill(t, g, 2)[0])
				time.Sleep(time.Millisecond)
			}
			wantEven(t, ids, 64)
		})
	})
	t.Run("shard bits without a key", func(t *testing.T) {
		l := Twitter()
		l.SequenceBits, l.ShardBits = 8, 4
		g := fixed(t, l, 1)
		wantEven(t, fill(t, g, 5000), 16)
		var ids []int64
		for range 5000 {
			ids = append(ids, next(t, g))
		}
		wantEven(t, ids, 16)
	})
}

func TestNextAndFillAllocateNothing(t *testing.T) {
	for _, g := range []*Generator{fixed(t, Twitter(), 1), newRig(t).lease(LeaseConfig{Window: time.Hour})} {
		ctx, ids := t.Context(), make([]int64, 5000) // more than a tick holds
		check.Equal(t, testing.AllocsPerRun(200, func() {
			_, _ = g.Next(ctx)
			_ = g.Fill(ctx, ids)
		}), 0)
	}
}
