package snowflake

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gormid/gormid/internal/lease"
	"github.com/gormid/gormid/internal/testkit/check"
)

// fourNodes has the ordinary nodes 0, 1 and 2, and the spare 3.
var fourNodes = LeaseConfig{Nodes: 4, Window: time.Minute}

// view is one process's own way to the rig's table.
type view struct {
	lease.Store
	beforeWrite func() // runs once
}

func (v *view) Insert(ctx context.Context, guard lease.Guard, row lease.Row) error {
	if f := v.beforeWrite; f != nil && row.Node >= 0 {
		v.beforeWrite = nil
		f()
	}
	return v.Store.Insert(ctx, guard, row)
}

// wantApart fails if the generators repeat each other's ids within the next few ticks.
func wantApart(t *testing.T, generators ...*Generator) {
	t.Helper()
	var ids []int64
	for _, g := range generators {
		ids = append(ids, fill(t, g, 3*4096)...)
	}
	check.Distinct(t, ids)
}

func nodesOf(generators ...*Generator) (nodes []int) {
	for _, g := range generators {
		nodes = append(nodes, g.Status().Node)
	}
	return nodes
}

func (r *rig) leaseMany(n int, cfg LeaseConfig) (generators []*Generator) {
	for range n {
		generators = append(generators, r.lease(cfg))
	}
	return generators
}

// emptyTable returns rows that describe the table and hold no node.
func (r *rig) emptyTable(cfg LeaseConfig) []lease.Row {
	check.Must(r.t, r.lease(cfg).Close())
	rows := r.All()[:2]
	r.Restore(rows)
	return rows
}

func (r *rig) restoreAndRecover(backup []lease.Row) {
	r.Restore(backup)
	s, _ := r.Read(r.t.Context(), 0, 0)
	_, err := lease.Recover(r.t.Context(), r, s, early2000().tickAt(time.Now()), 0)
	check.Must(r.t, err)
}

func TestSparesAreTakenLastAndWithAWarning(t *testing.T) {
	for _, c := range []struct {
		first, nodes     int
		ordinary, spares []int
		warnings         int
	}{
		{0, 8, []int{0, 1, 2, 4, 5, 6}, []int{3, 7}, 2},
		{3, 3, []int{4, 5}, []int{3}, 1},
		{4, 3, []int{4, 5, 6}, nil, 0},
		{7, 1, nil, []int{7}, 0},
	} {
		withRig(t, func(t *testing.T, r *rig) {
			cfg := LeaseConfig{FirstNode: c.first, Nodes: c.nodes}
			for _, want := range [][]int{c.ordinary, c.spares} {
				check.Equal(t, slices.Sorted(slices.Values(nodesOf(r.leaseMany(len(want), cfg)...))), want)
			}
			time.Sleep(time.Hour)
			check.Equal(t, [2]int{r.logged("nearly full"), r.logged("level=")}, [2]int{c.warnings, c.warnings})
		})
	}
}

func TestRecoveryFromStartToEnd(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		cfg := LeaseConfig{Nodes: 8, Window: time.Minute}
		backup := r.emptyTable(cfg)
		old := r.leaseMany(5, cfg)
		nodes := nodesOf(old...)
		r.Promote(backup)

		young := r.lease(cfg)
		wantApart(t, append(old, young)...)
		spare := young.Status().Node
		check.Equal(t, steady(t, young, 110*time.Second), 0)
		check.Equal(t, nodesOf(append(old, young)...), append(nodes, spare))
		if s := young.Status(); !s.Recovering || s.Node%4 != 3 {
			t.Fatalf("in recovery: %+v", s)
		}

		check.Equal(t, steady(t, young, time.Minute), 0)
		if s := young.Status(); s.Recovering || s.Node%4 == 3 {
			t.Fatalf("after recovery: %+v", s)
		}
		if row := r.row(spare); !row.Released {
			t.Fatalf("the spare was not released: %+v", row)
		}
		check.Equal(t, [2]int{r.logged("until recovery ends"), r.logged("no spare")}, [2]int{6, 0})
	})
}

func TestALongerWindowProlongsOnlyARecentRecovery(t *testing.T) {
	for age, want := range map[time.Duration]bool{3 * time.Minute: true, time.Hour: false} {
		withRig(t, func(t *testing.T, r *rig) {
			r.lease(fourNodes)
			r.ChangeMark()
			time.Sleep(age)
			s := r.lease(LeaseConfig{Nodes: 4, Window: 5 * time.Minute}).Status()
			check.Equal(t, [2]bool{s.Recovering, s.Node == 3}, [2]bool{want, want})
			check.Equal(t, r.logged("level=WARN"), 1)
		})
	}
}

func TestAClaimThatALossOvertakesIsChosenAgain(t *testing.T) {
	for name, lose := range map[string]func(r *rig, backup []lease.Row){
		"a failover":                    (*rig).Promote,
		"a restore, and gormid recover": (*rig).restoreAndRecover,
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				backup := r.emptyTable(fourNodes)
				var others []*Generator
				cfg, _ := LeaseConfig{Layout: early2000(), Nodes: 4}.resolved()
				g, err := leaseFrom(t.Context(), &view{Store: r, beforeWrite: func() {
					others = r.leaseMany(3, fourNodes)
					lose(r, backup)
				}}, cfg, r.host())
				check.Must(t, err)
				defer g.Close()
				wantApart(t, append(others, g)...)
			})
		})
	}
}

func TestRunningProcessesLeaveTheSparesToNewOnes(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		cfg := LeaseConfig{Nodes: 8, Window: time.Hour}
		backup := r.emptyTable(cfg)
		all := append(r.leaseMany(5, cfg), r.lease(LeaseConfig{Nodes: 8, Window: time.Minute}))
		r.Promote(backup)
		time.Sleep(time.Minute) // only the last of them renews
		wantApart(t, append(all, r.leaseMany(2, cfg)...)...)
	})
}

func TestAProcessThatFindsItsWriteGoneStartsRecovery(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		backup := r.emptyTable(fourNodes)
		slow := r.leaseMany(2, LeaseConfig{Nodes: 4, Window: time.Hour})
		witness := r.lease(LeaseConfig{Nodes: 4, Window: time.Second})
		backup[0] = r.All()[0]
		r.Restore(backup)
		time.Sleep(10 * time.Minute)
		wantApart(t, append(slow, witness, r.lease(fourNodes))...)
	})
}

func TestAProcessWhoseWindowEndedDoesNotTrustItsRow(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		sleeper := r.lease(LeaseConfig{FirstNode: 2, Nodes: 2, Window: time.Minute})
		r.lease(LeaseConfig{Nodes: 1, Window: time.Hour}) // keeps the table from falling silent
		backup := r.All()
		r.down.Store(true)
		time.Sleep(2 * time.Minute)

		// This process reaches the table past the fault, and takes the sleeper's node.
		cfg, _ := LeaseConfig{Layout: early2000(), FirstNode: 2, Nodes: 2, Window: time.Minute}.resolved()
		successor, err := leaseFrom(t.Context(), &r.Memory, cfg, r.host())
		check.Must(t, err)
		defer successor.Close()
		r.Promote(backup)
		r.down.Store(false)
		time.Sleep(2 * time.Second)
		wantApart(t, sleeper, successor)
		check.Equal(t, nodesOf(successor, sleeper), []int{2, 3})
	})
}

func TestAfterEvidenceAClaimWithNoSpareIsRefusedUntilRecoveryEnds(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.lease(fourNodes)
		r.ChangeMark()
		r.lease(fourNodes)
		_, err := r.tryLease(fourNodes)
		check.ErrorIs(t, err, ErrNoNode)
		check.ErrorHas(t, err, "recovery ends in 2m0s")
		time.Sleep(2 * time.Minute)
		r.lease(fourNodes)
	})
}

func TestARestartStartsRecoveryOnceAndAFailoverThenTakesTheOtherSpares(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		cfg := LeaseConfig{Nodes: 8, Window: time.Minute}
		r.Restart()
		first := r.lease(cfg)
		check.Equal(t, first.Status().Recovering, false)
		backup := r.All()

		r.Restart()
		afterRestart := r.lease(cfg)
		r.Promote(backup)
		afterFailover := r.lease(cfg)
		check.Equal(t, nodesOf(afterRestart, afterFailover), []int{7, 3})

		time.Sleep(5 * time.Minute)
		check.Equal(t, []bool{first.Status().Recovering, r.lease(cfg).Status().Recovering}, []bool{false, false})
	})
}

func TestOnASuspicionAClaimWithNoSpareTakesAnyNodeAndSaysSo(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.Restart()
		old := r.lease(fourNodes)
		node := old.Status().Node
		r.Restart()
		r.leaseMany(2, fourNodes)
		check.Equal(t, r.logged("no spare node is free"), 1)

		// All three windows end, and recovery starts again. Each keeps its own node.
		r.down.Store(true)
		time.Sleep(70 * time.Second)
		r.ChangeMark()
		r.down.Store(false)
		time.Sleep(5 * time.Second)
		if now := old.Status().Node; now != node && now != 3 {
			t.Errorf("node %d was left for node %d", node, now)
		}
		// There is one spare. The process that had it may have lost it to another, and then has no node to keep.
		if n := r.logged("no spare node is free"); n != 2 && n != 3 {
			t.Errorf("%d claims said that they had no spare", n)
		}
	})
}

// flipping is a cluster where every transaction reaches another primary.
type flipping struct{ *rig }

func (f flipping) Read(ctx context.Context, first, last int64) (lease.Snapshot, error) {
	f.ChangeMark()
	defer f.ChangeMark()
	return f.rig.Read(ctx, first, last)
}

func TestAMarkThatFlipsAllTheTimeIsHarmlessAndLogsOnlyClaimsWithNoSpare(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		cfg, _ := LeaseConfig{Layout: early2000(), Nodes: 8}.resolved()
		var generators []*Generator
		for range 8 {
			g, err := leaseFrom(t.Context(), flipping{r}, cfg, r.host())
			check.Must(t, err)
			defer g.Close()
			generators = append(generators, g)
		}
		check.Equal(t, steady(t, generators[0], time.Hour), 0)
		wantApart(t, generators...)
		if r.logged("level=") > 9 || r.logged("no spare node is free") != 6 {
			t.Error(r.log.String())
		}
	})
}

func TestALockedRecoveryRowStopsNoRenewal(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		g := r.lease(fourNodes)
		r.locked.Store(r.All()[0].Version)
		r.ChangeMark()
		check.Equal(t, steady(t, g, 5*time.Minute), 0)
		check.Equal(t, r.logged("cannot renew"), 0)
	})
}

func TestTheDefaultWindowGrowsWithAge(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		g := r.lease(LeaseConfig{})
		check.Equal(t, g.Status().Remaining.Round(time.Second), 10*time.Second)
		check.Equal(t, steady(t, g, 10*time.Minute), 0)
		if left := g.Status().Remaining; left < 200*time.Second || left > 301*time.Second {
			t.Errorf("an old generator has %v left", left)
		}
	})
}

func TestACrashLoopDoesNotUseUpTheNodes(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		for range 100 {
			g := r.lease(LeaseConfig{Nodes: 32})
			r.locked.Store(r.row(g.Status().Node).Version)
			check.ErrorHas(t, g.Close(), "stays held") // as after a crash, two seconds later
		}
	})
}

// serverless is a process that runs only during requests. Each round trip needs
// 10 ms of running time.
type serverless struct {
	lease.Store
	running chan struct{} // gives out milliseconds
}

func (s serverless) run(ctx context.Context) error {
	for range 10 {
		<-s.running
	}
	return ctx.Err()
}

func (s serverless) Now(ctx context.Context) (time.Time, error) {
	err := s.run(ctx)
	return time.Now(), err
}

func (s serverless) Swap(ctx context.Context, guard lease.Guard, version int64, row lease.Row) (bool, error) {
	if err := s.run(ctx); err != nil {
		return false, err
	}
	return s.Store.Swap(ctx, guard, version, row)
}

func TestAProcessThatIsMostlyFrozenKeepsTrueTimestamps(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		store := serverless{r, make(chan struct{})}
		// request keeps the process running during f, and for at least 15 ms.
		request := func(f func()) {
			done := make(chan struct{})
			go func() {
				defer close(done)
				minimum := time.After(15 * time.Millisecond)
				f()
				<-minimum
			}()
			for ; ; time.Sleep(time.Millisecond) {
				select {
				case <-done:
					return
				case store.running <- struct{}{}:
				default:
				}
			}
		}
		var (
			g      *Generator
			id     int64
			cfg, _ = LeaseConfig{Layout: early2000()}.resolved()
			err    error
		)
		request(func() { g, err = leaseFrom(t.Context(), store, cfg, r.host()) })
		check.Must(t, err)
		defer g.Close()
		defer close(store.running)
		for range 200 {
			time.Sleep(20 * time.Second)
			request(func() { id, err = g.Next(t.Context()) })
			check.Must(t, err)
			if lag := time.Since(early2000().Decode(id).Time); lag > time.Second {
				t.Fatalf("the timestamp lags by %v", lag)
			}
		}
	})
}

func TestAClockThatIsFarOffAtStart(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for name, c := range map[string]struct {
		idle, db, wall time.Duration // idle is 0 for an empty table
		ahead, lead    time.Duration
		errors         int
	}{
		"database ahead":                {time.Minute, year, 0, 0, 0, 1},
		"database ahead, table idle":    {year / 12, year, 0, 0, 0, 1},
		"database behind":               {time.Minute, -year / 2, 0, 0, year / 2, 1},
		"database ahead, no witness":    {0, year, 0, year, year, 0},
		"host ahead":                    {time.Minute, 0, year, 0, 0, 0},
		"host behind, and a table idle": {72 * time.Hour, 0, -year / 2, 0, year / 2, 0},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				if c.idle > 0 {
					g := r.lease(LeaseConfig{})
					next(t, g)
					check.Must(t, g.Close())
					time.Sleep(c.idle)
				}
				r.dbOffset.Store(int64(c.db))
				r.wallOffset.Store(int64(c.wall))
				g := r.lease(LeaseConfig{})
				check.Equal(t, -steady(t, g, time.Minute).Round(time.Second), c.ahead)
				check.Equal(t, g.Status().Lead.Round(time.Second), c.lead)
				check.Equal(t, r.logged("using the host's clock"), c.errors)
			})
		})
	}
}

// failingOver is promoted once, between the choice of a node and its claim.
type failingOver struct {
	*rig
	once *sync.Once
}

func (f failingOver) Insert(ctx context.Context, guard lease.Guard, row lease.Row) error {
	f.once.Do(f.ChangeMark)
	return f.rig.Insert(ctx, guard, row)
}

func TestAClaimThatAFailoverOvertakesChoosesAmongTheOtherSpares(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		cfg, _ := LeaseConfig{Layout: early2000(), Nodes: 8}.resolved()
		r.Restart()
		r.lease(cfg)
		r.Restart()
		g, err := leaseFrom(t.Context(), failingOver{r, new(sync.Once)}, cfg, r.host())
		check.Must(t, err)
		defer g.Close()
		check.Equal(t, g.Status().Node, 3)
	})
}

// restarting is restarted once, between the choice of a node and its claim.
type restarting failingOver

func (r restarting) Insert(ctx context.Context, guard lease.Guard, row lease.Row) error {
	r.once.Do(func() { r.Restart() })
	return r.rig.Insert(ctx, guard, row)
}

func TestAClaimThatARestartOvertakesTakesASpare(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		cfg, _ := LeaseConfig{Layout: early2000(), Nodes: 8}.resolved()
		r.Restart()
		r.lease(cfg)
		g, err := leaseFrom(t.Context(), restarting{r, new(sync.Once)}, cfg, r.host())
		check.Must(t, err)
		defer g.Close()
		check.Equal(t, g.Status().Node, 7)
	})
}
