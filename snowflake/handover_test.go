package snowflake

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gormid/gormid/internal/lease"
	"github.com/gormid/gormid/internal/testkit/check"
)

func (r *rig) row(node int) lease.Row { return lease.Snapshot{Rows: r.All()}.Row(int64(node)) }

func TestARollingDeployDuringRecoveryNeedsOneSpare(t *testing.T) {
	for name, lose := range map[string]func(*rig, []lease.Row){
		"a failover": (*rig).Promote,
		"a loss that only a closing process notices": (*rig).Restore,
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				cfg := LeaseConfig{Nodes: 32, Window: time.Hour}
				backup := r.emptyTable(cfg)
				fleet := r.leaseMany(21, cfg)
				lose(r, backup)
				check.Must(t, fleet[20].Close())
				fleet = fleet[:20]
				r.lease(cfg) // takes the node that was just handed over

				var ids []int64
				for i := range 2 * len(fleet) {
					old := fleet[i%len(fleet)]
					fleet[i%len(fleet)] = r.lease(cfg)
					for _, g := range append(fleet, old) {
						ids = append(ids, fill(t, g, 100)...)
					}
					check.Must(t, old.Close())
				}
				check.Distinct(t, ids)
				spares := slices.DeleteFunc(r.All(), func(row lease.Row) bool { return !lease.IsSpare(row.Node) })
				check.Equal(t, [2]int{len(spares), r.logged("no spare")}, [2]int{1, 0})
			})
		})
	}
}

// The rows go back to processes that have closed since, and whose windows seem to last.
func TestANodeIsHandedOverAlthoughItsRowNamesAnEarlierHolder(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		cfg := LeaseConfig{Nodes: 32, Window: time.Hour}
		fleet := r.leaseMany(20, cfg)
		redeploy := func() {
			for i, old := range fleet {
				young := r.lease(cfg)
				check.Equal(t, slices.Contains(nodesOf(fleet...), young.Status().Node), false)
				fleet[i] = young
				check.Must(t, old.Close())
			}
		}
		backup := r.All()
		for i := range backup[2:] {
			backup[2+i].PID++
		}
		time.Sleep(time.Minute)
		redeploy()
		r.Promote(backup)
		redeploy()
		check.Equal(t, r.logged("no spare"), 0)
	})
}

func TestACloseThatInterruptsARenewalHandsOver(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		g := r.lease(fourNodes)
		r.ChangeMark()
		r.locked.Store(r.row(g.Status().Node).Version)
		for !(lease.Snapshot{Rows: r.All()}).Recovery().Active(g.source().currentTick()) { // until the renewal hangs in its write
			time.Sleep(time.Second)
		}
		synctest.Wait()
		r.locked.Store(0)
		check.Must(t, g.Close())
		check.Equal(t, nodesOf(r.lease(fourNodes)), nodesOf(g))
	})
}

// In each case a node is released and claimed again, and the table forgets the claim.
func TestAReleasedNodeIsNotTrustedAfterALaterLoss(t *testing.T) {
	for name, c := range map[string]struct {
		inRecovery bool
		wait       time.Duration
		lose       func(*rig, []lease.Row)
	}{
		"released before recovery":       {false, 0, (*rig).restoreAndRecover},
		"handed over under another mark": {true, 0, (*rig).Promote},
		"handed over a window ago":       {true, time.Minute, (*rig).restoreAndRecover},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				old := r.leaseMany(3, fourNodes)[0]
				if c.inRecovery {
					r.ChangeMark()
				}
				check.Must(t, old.Close())
				backup := r.All()
				successor := r.lease(fourNodes)
				check.Equal(t, nodesOf(successor), nodesOf(old))
				time.Sleep(c.wait)
				c.lose(r, backup)
				check.Equal(t, nodesOf(r.lease(fourNodes)), []int{3})
			})
		})
	}
}

func TestAProcessThatMayShareItsNodeHandsNothingOver(t *testing.T) {
	for name, doubt := range map[string]func(r *rig) *Generator{
		"its window has ended": func(r *rig) *Generator {
			g := r.lease(fourNodes)
			r.down.Store(true)
			time.Sleep(2 * time.Minute)
			r.ChangeMark()
			r.down.Store(false)
			return g
		},
		"the row gives later ticks to another": func(r *rig) *Generator {
			g := r.lease(fourNodes)
			rows := r.All()
			rows[2].Version, rows[2].Hi = 1, rows[2].Hi+1
			r.Promote(rows)
			return g
		},
		"it found no spare": func(r *rig) *Generator {
			r.Restart()
			r.lease(fourNodes)
			r.Restart()
			return r.leaseMany(2, fourNodes)[1]
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				g := doubt(r)
				check.Must(t, g.Close())
				check.Equal(t, r.row(g.Status().Node).Host, g.lease.(*member).renewer.holder.Host)
			})
		})
	}
}

func TestAProcessThatLeavesADoubtfulNodeHandsItsNextOneOver(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.Restart()
		check.Must(t, r.lease(fourNodes).Close())
		r.Restart()
		both := r.leaseMany(2, fourNodes)
		onSpare, doubtful := both[0], both[1]
		check.Must(t, onSpare.Close())

		rows := r.All()
		taken := &rows[slices.IndexFunc(rows, func(row lease.Row) bool { return row.Node == int64(doubtful.Status().Node) })]
		taken.Version, taken.Hi = 1, taken.Hi+1
		r.Restore(rows)
		time.Sleep(21 * time.Second)
		check.Must(t, doubtful.Close())
		check.Equal(t, []any{doubtful.Status().Node, strings.Contains(r.row(3).Host, "handover")}, []any{3, true})
	})
}

func TestASilentTableStartsRecovery(t *testing.T) {
	for name, c := range map[string]struct {
		closed bool
		age    time.Duration
		want   bool
	}{
		"a copy whose windows have ended": {false, 61 * time.Second, true},
		"a copy whose windows last":       {false, 59 * time.Second, false},
		"a copy after a clean stop":       {true, time.Hour, false},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				g := r.lease(fourNodes)
				next(t, g)
				backup := r.All()
				check.Must(t, g.Close())
				if c.closed {
					backup = r.All()
				}
				time.Sleep(c.age)
				r.Restore(backup)
				s := r.lease(fourNodes).Status()
				check.Equal(t, [3]bool{s.Recovering, s.Node == 3, r.logged("level=INFO") == 1}, [3]bool{c.want, c.want, c.want})
				check.Equal(t, r.logged("level="), r.logged("level=INFO"))
			})
		})
	}
}

func (r *rig) crashLongAgo() {
	g := r.lease(fourNodes)
	rows := r.All()
	check.Must(r.t, g.Close())
	time.Sleep(time.Hour)
	r.Restore(rows)
}

func TestNoClaimHidesASilentTable(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.crashLongAgo()
		r.locked.Store(r.row(lease.RecoveryNode).Version)
		time.AfterFunc(10*time.Second, func() { r.locked.Store(0) })
		r.lease(fourNodes)
		check.Equal(t, r.lease(LeaseConfig{Nodes: 8}).Status().Node, 7)
	})
}

// slow is a database whose commits take over a second.
type slow struct{ *rig }

func (s slow) Swap(ctx context.Context, guard lease.Guard, version int64, row lease.Row) (bool, error) {
	if time.Sleep(1500 * time.Millisecond); ctx.Err() != nil {
		return false, ctx.Err()
	}
	return s.rig.Swap(ctx, guard, version, row)
}

func TestAProcessStartsOnASilentTableThatIsSlow(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.crashLongAgo()
		ctx, cancel := context.WithTimeout(t.Context(), startTimeout)
		defer cancel()
		cfg, _ := LeaseConfig{Layout: early2000()}.resolved()
		g, err := leaseFrom(ctx, slow{r}, cfg, r.host())
		check.Must(t, err)
		defer g.Close()
		check.Equal(t, g.Status().Recovering, true)
	})
}

func TestALongOutageStartsNoRecovery(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		others := r.leaseMany(3, fourNodes)
		g := r.lease(fourNodes) // it is on the spare, so it reads the whole table at each renewal
		for _, other := range others {
			check.Must(t, other.Close())
		}
		r.down.Store(true)
		time.Sleep(time.Hour)
		r.down.Store(false)
		time.Sleep(2 * time.Second)
		check.Must(t, g.Status().Err)
		check.Equal(t, r.logged("until recovery ends"), 0)
	})
}

// overtaken runs a function once, just before a write to the recovery row.
type overtaken struct {
	*rig
	first *func()
}

func (o overtaken) Swap(ctx context.Context, guard lease.Guard, version int64, row lease.Row) (bool, error) {
	if f := *o.first; f != nil && row.Node == lease.RecoveryNode {
		*o.first = nil
		f()
	}
	return o.rig.Swap(ctx, guard, version, row)
}

func TestProcessesThatCloseTogetherAfterALossAllHandOver(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		var first func()
		backup := r.emptyTable(fourNodes)
		cfg, _ := LeaseConfig{Layout: early2000(), Nodes: 4}.resolved()
		late, err := leaseFrom(t.Context(), overtaken{r, &first}, cfg, r.host())
		check.Must(t, err)
		quick := r.lease(fourNodes)
		r.Restore(backup)
		first = func() { check.Must(t, quick.Close()) }
		check.Must(t, late.Close())
		check.Equal(t, slices.Sorted(slices.Values(nodesOf(r.leaseMany(2, fourNodes)...))), slices.Sorted(slices.Values(nodesOf(late, quick))))
	})
}

// landsLate answers a renewal with an error, and lets it land just before the next write.
type landsLate struct {
	*rig
	pending *func()
}

func (l landsLate) Swap(ctx context.Context, guard lease.Guard, version int64, row lease.Row) (bool, error) {
	switch {
	case row.Node < 0:
	case !row.Released:
		*l.pending = func() { _, _ = l.Memory.Swap(ctx, guard, version, row) }
		return false, errDown
	case *l.pending != nil:
		(*l.pending)()
	}
	return l.rig.Swap(ctx, guard, version, row)
}

func TestCloseGivesTheNodeBackThoughARenewalLandsMeanwhile(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		cfg, _ := LeaseConfig{Layout: early2000(), Window: time.Minute}.resolved()
		g, err := leaseFrom(t.Context(), landsLate{r, new(func())}, cfg, r.host())
		check.Must(t, err)
		time.Sleep(21 * time.Second)
		check.Must(t, g.Close())
		check.Equal(t, r.row(g.Status().Node).Released, true)
	})
}
