package snowflake

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
)

// startRun takes ids until the next one would come from a run, and returns the last.
func startRun(t *testing.T, g *Generator) (last int64) {
	t.Helper()
	for range 2 * busyAfter {
		if last = next(t, g); g.source().run.IsOpen() {
			return last
		}
	}
	t.Fatal("no run was started")
	return 0
}

func TestARunLosesNoIDAndEndsWithItsTick(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		g := r.lease(LeaseConfig{})
		last := startRun(t, g)
		check.Equal(t, []int64{next(t, g), fill(t, g, 2)[1], next(t, g)}, []int64{last + 1, last + 3, last + 4})

		for _, burst := range []int{0, 20 * 4096} { // the second runs 20 ticks ahead
			fill(t, g, burst)
			startRun(t, g)
			time.Sleep(25 * time.Millisecond)
			check.Equal(t, g.source().status().Lag, 0)
			check.Equal(t, time.Since(early2000().Decode(next(t, g)).Time).Truncate(time.Millisecond), 0)
		}
	})
}

func TestOnlyABusyTickSetsTheTimer(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		g := r.lease(LeaseConfig{})
		startRun(t, g)
		for range 2 * busyAfter {
			time.Sleep(2 * time.Millisecond)
			next(t, g)
			if g.source().run.timer.Stop() {
				t.Fatal("a quiet generator would wake")
			}
		}
	})
}

func TestARunEndsWithCloseAndWithItsNode(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		g := r.lease(LeaseConfig{})
		startRun(t, g)
		window := g.source().window()
		window.Node ^= 1
		g.source().grant(window, 0)
		check.Equal(t, early2000().Decode(next(t, g)).Node, int(window.Node))

		for _, g := range []*Generator{g, fixed(t, early2000(), 1)} {
			startRun(t, g)
			check.Must(t, g.Close())
			_, err := g.Next(t.Context())
			check.ErrorIs(t, err, ErrClosed)
		}
	})
}

func TestIDsRiseAcrossGoroutinesAndMethods(t *testing.T) {
	l := Twitter()
	l.NodeBits, l.DatacenterBits, l.SequenceBits, l.ShardBits = 1, 0, 18, 3
	var (
		g       = fixed(t, l, 1)
		highest atomic.Int64 // of the calls that have returned
		wg      sync.WaitGroup
	)
	for _, take := range []func(context.Context) (int64, error){
		g.Next, g.Next,
		func(ctx context.Context) (int64, error) { return g.NextForShard(ctx, 5, 8) },
		func(ctx context.Context) (int64, error) {
			var ids [2]int64
			err := g.Fill(ctx, ids[:])
			return ids[0], err
		},
	} {
		wg.Go(func() {
			for range 50_000 {
				before := highest.Load()
				id, err := take(t.Context())
				if err != nil || id>>3 <= before>>3 {
					t.Errorf("got %d after %d: %v", id, before, err)
					return
				}
				highest.CompareAndSwap(before, id)
			}
		})
	}
	wg.Wait()
}
