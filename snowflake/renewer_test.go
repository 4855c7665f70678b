package snowflake

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gormid/gormid/internal/lease"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/leasetest"
)

// rig is a coordinator and a host whose faults a test switches by hand.
type rig struct {
	leasetest.Memory
	t                    *testing.T
	down, silent, lossy  atomic.Bool
	locked               atomic.Int64 // writes against this version hang
	dbOffset, wallOffset atomic.Int64
	mu                   sync.Mutex
	log                  leasetest.Log
	source               *rand.Rand
}

var errDown = errors.New("connection refused")

func newRig(t *testing.T) *rig { return &rig{t: t, source: rand.New(rand.NewPCG(1, 2))} }

func (r *rig) Now(ctx context.Context) (time.Time, error) {
	return time.Now().Round(0).Add(time.Duration(r.dbOffset.Load())), r.reach(ctx)
}

func (r *rig) Swap(ctx context.Context, guard lease.Guard, version int64, row lease.Row) (bool, error) {
	if version == r.locked.Load() {
		<-ctx.Done()
		return false, ctx.Err()
	}
	if err := r.reach(ctx); err != nil {
		return false, err
	}
	swapped, err := r.Memory.Swap(ctx, guard, version, row)
	if r.lossy.Load() {
		return false, errDown
	}
	return swapped, err
}

func (r *rig) reach(ctx context.Context) error {
	if r.silent.Load() {
		<-ctx.Done()
		return ctx.Err()
	}
	if r.down.Load() {
		return errDown
	}
	return nil
}

func (r *rig) logged(phrase string) int { return r.log.Count(phrase) }

func (r *rig) random(n int64) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.source.Int64N(n)
}

func (r *rig) host() host {
	return host{
		wall:   func() time.Time { return time.Now().Round(0).Add(time.Duration(r.wallOffset.Load())) },
		random: r.random, logger: r.log.Logger(),
	}
}

func (r *rig) tryLease(cfg LeaseConfig) (*Generator, error) {
	if cfg.Layout == (Layout{}) {
		cfg.Layout = early2000()
	}
	cfg, err := cfg.resolved()
	check.Must(r.t, err)
	g, err := leaseFrom(r.t.Context(), r, cfg, r.host())
	r.t.Cleanup(func() { _ = g.Close() })
	return g, err
}

func (r *rig) lease(cfg LeaseConfig) *Generator {
	r.t.Helper()
	g, err := r.tryLease(cfg)
	check.Must(r.t, err)
	return g
}

// withRig runs f on a fake clock. It fails if a goroutine outlives Close.
func withRig(t *testing.T, f func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) { f(t, newRig(t)) })
}

// steady takes an id every 100 ms, none of which may fail, stall or fall. It
// returns how far the last timestamp trails the true time.
func steady(t *testing.T, g *Generator, d time.Duration) time.Duration {
	t.Helper()
	last := next(t, g)
	for end := time.Now().Add(d); time.Now().Before(end); {
		time.Sleep(100 * time.Millisecond)
		asked := time.Now()
		id := next(t, g)
		if time.Since(asked) > 0 || id <= last {
			t.Fatalf("id %d after %d took %v", id, last, time.Since(asked))
		}
		last = id
	}
	return time.Since(g.Status().Layout.Decode(last).Time).Truncate(2 * time.Millisecond)
}

func TestAnOutageOfSeveralWindowsCostsOnlyLag(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		g := r.lease(LeaseConfig{Window: defaultWindow})
		r.down.Store(true)
		check.Equal(t, steady(t, g, 4*time.Minute), 0)
		check.Equal(t, steady(t, g, 16*time.Minute).Round(time.Second), 15*time.Minute+30*time.Second)
		status := g.Status()
		check.ErrorIs(t, status.Err, errDown)
		check.Equal(t, [2]time.Duration{status.Lag.Round(time.Second), status.Remaining}, [2]time.Duration{930 * time.Second, 0})

		r.down.Store(false)
		check.Equal(t, steady(t, g, 2*time.Second), 0)
		status = g.Status()
		if status.Err != nil || status.Lag != 0 || status.Remaining <= 4*time.Minute {
			t.Fatalf("after the outage: %+v", status)
		}
		check.Equal(t, [2]int{r.logged("cannot renew"), r.logged("renewed again")}, [2]int{1, 1})
	})
}

func TestASpentReserveIsUnavailableUntilRenewal(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		g := r.lease(LeaseConfig{Window: time.Second})
		r.down.Store(true)
		time.Sleep(time.Minute)
		fill(t, g, 100*4096)

		start := time.Now()
		err := g.Fill(t.Context(), make([]int64, 4097))
		check.ErrorIs(t, err, ErrUnavailable)
		check.ErrorIs(t, err, errDown)
		check.Equal(t, time.Since(start), 3*time.Second)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = g.Next(ctx)
		check.ErrorIs(t, err, ErrUnavailable)
		check.ErrorIs(t, err, context.DeadlineExceeded)
		check.Equal(t, time.Since(start), 4*time.Second)

		time.AfterFunc(time.Second, func() { r.down.Store(false) })
		next(t, g)
	})
}

func TestLostRepliesGrantNothingButStallNothing(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		g := r.lease(LeaseConfig{Nodes: 1, Window: defaultWindow})
		r.lossy.Store(true)
		check.Equal(t, steady(t, g, 4*time.Minute), 0)
		check.Equal(t, g.Status().Remaining.Round(time.Second), time.Minute)
		r.lossy.Store(false)
		check.Equal(t, steady(t, g, 10*time.Minute), 0)
		check.Equal(t, r.logged("lost the node"), 0)
	})
}

func TestALeasedGeneratorRunsAheadThenKeepsToTheLayoutsRate(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		g, start := r.lease(LeaseConfig{}), time.Now()
		fill(t, g, 100*4096)
		check.Equal(t, time.Since(start), 0)
		ids := fill(t, g, 50*4096)
		check.Equal(t, (time.Since(start) - 49*time.Millisecond).Truncate(2*time.Millisecond), 0)
		check.Equal(t, time.Until(early2000().Decode(ids[len(ids)-1]).Time), runAhead)
	})
}

func TestCloseFreesTheNodeAtOnceAndACrashAfterAWindow(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		var ids []int64
		for range 3 {
			g := r.lease(LeaseConfig{FirstNode: 7, Nodes: 1})
			check.Equal(t, g.Status().Node, 7)
			ids = append(ids, fill(t, g, 150*4096)...) // ends on borrowed ticks
			check.Must(t, g.Close())
			check.Must(t, g.Close())
			check.ErrorIs(t, g.Status().Err, ErrClosed)
			check.ErrorIs(t, g.Fill(t.Context(), []int64{0}), ErrClosed)
		}
		check.Distinct(t, ids)

		g := r.lease(LeaseConfig{FirstNode: 7, Nodes: 1, Window: defaultWindow})
		r.silent.Store(true)
		start := time.Now()
		check.ErrorHas(t, g.Close(), "stays held")
		check.Equal(t, time.Since(start), closeTimeout)
		r.silent.Store(false)
		_, err := r.tryLease(LeaseConfig{FirstNode: 7, Nodes: 1})
		check.ErrorIs(t, err, ErrNoNode)
		check.ErrorHas(t, err, "nodes 7 to 7", "frees in 4m58")
		time.Sleep(5 * time.Minute)
		r.lease(LeaseConfig{FirstNode: 7, Nodes: 1})
	})
}

func TestALostRowStartsRecoveryAndIsLoggedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		damage func(rows []lease.Row) []lease.Row
		moves  bool
		log    string
	}{
		"taken":    {func(rows []lease.Row) []lease.Row { rows[2].Version, rows[2].Hi = 1, rows[2].Hi+1e9; return rows }, true, "another process"},
		"restored": {func(rows []lease.Row) []lease.Row { rows[2].Version, rows[2].Hi = 1, 5; return rows }, false, "lost an acknowledged"},
		"emptied":  {func([]lease.Row) []lease.Row { return nil }, true, "lost an acknowledged"},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				g := r.lease(LeaseConfig{Window: defaultWindow})
				node := g.Status().Node
				r.Restore(c.damage(r.All()))
				check.Equal(t, steady(t, g, 10*time.Minute), 0)
				check.Equal(t, g.Status().Node != node, c.moves)
				check.Equal(t, [2]int{r.logged("until recovery ends"), r.logged(c.log)}, [2]int{1, 1})
				check.Equal(t, r.All()[1].Node, lease.LayoutNode)
			})
		})
	}
}

func TestAnEmptyTableIsLeftForItsRestoreWhileTheWindowLasts(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		g := r.lease(LeaseConfig{Window: time.Hour})
		r.Restore(nil)
		check.Equal(t, steady(t, g, 50*time.Minute), 0)
		time.Sleep(10*time.Minute - time.Second)
		check.Equal(t, len(r.All()), 0)
		time.Sleep(3 * time.Second)
		check.Must(t, g.Status().Err)
	})
}

func TestARowThatStaysLockedIsLeftForAnother(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		g := r.lease(LeaseConfig{Nodes: 2, Window: defaultWindow})
		node := g.Status().Node
		r.locked.Store(r.All()[2].Version)
		check.Equal(t, steady(t, g, 10*time.Minute), 0)
		check.Equal(t, g.Status().Node, 1-node)
	})
}

func TestTimestampsThroughClockFaults(t *testing.T) {
	for name, c := range map[string]struct {
		db, wall, lag time.Duration
		log           string
	}{
		"host steps back":          {0, -time.Hour, 0, "stepped back"},
		"host jumps ahead":         {0, time.Hour, 0, "disagree"},
		"database jumps ahead":     {time.Hour, 0, 0, "disagree"},
		"database steps back":      {-time.Hour, 0, 0, "disagree"},
		"database a little ahead":  {3 * time.Second, 0, -3 * time.Second, "disagree"},
		"both ahead, as on waking": {time.Hour, time.Hour, -time.Hour, ""},
		"both step back":           {-time.Minute, -time.Minute, time.Minute, "stepped back"},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				g := r.lease(LeaseConfig{})
				r.dbOffset.Store(int64(c.db))
				r.wallOffset.Store(int64(c.wall))
				check.Equal(t, steady(t, g, 10*time.Minute).Round(time.Second), c.lag)
				if c.log != "" {
					check.Equal(t, [2]int{r.logged("WARN"), r.logged(c.log)}, [2]int{1, 1})
				}
			})
		})
	}
}

func TestAFixedNodeOutlivesAStepBack(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		s, err := fixedSource(early2000(), 1, r.host())
		check.Must(t, err)
		r.wallOffset.Store(int64(-time.Minute))
		check.Equal(t, steady(t, newGenerator(s), 3*time.Minute).Round(time.Second), time.Minute)
		check.Equal(t, r.logged("stepped back"), 1)
	})
}

func TestTheLastYearOfALayoutIsLoggedOnce(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		l := Layout{Epoch: time.Now().Add(endNotice + time.Hour - 1<<30*time.Second), Tick: time.Second, TimeBits: 30, SequenceBits: 10}
		g := r.lease(LeaseConfig{Layout: l})
		check.Equal(t, r.logged("within a year"), 0)
		time.Sleep(3 * time.Hour)
		next(t, g)
		check.Equal(t, r.logged("within a year"), 1)
	})
}

func TestALayoutThatCannotIssueIsNotRecorded(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		_, err := r.tryLease(LeaseConfig{Layout: JSSafe()})
		check.ErrorHas(t, err, "future")
		_, err = r.tryLease(LeaseConfig{Layout: Layout{Epoch: time.Unix(0, 0), Tick: time.Second, TimeBits: 8}})
		check.ErrorIs(t, err, ErrExhausted)
		check.Equal(t, len(r.All()), 0)
	})
}
