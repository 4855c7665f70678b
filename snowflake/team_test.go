package snowflake

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gormid/gormid/internal/lease"
	"github.com/gormid/gormid/internal/testkit/check"
)

// app is one process, which joins rigs.
type app struct {
	t      *testing.T
	teams  teams
	group  Group
	config LeaseConfig
}

func withShards(t *testing.T, n int, f func(*testing.T, *app, []*rig)) {
	synctest.Test(t, func(t *testing.T) {
		shards := make([]*rig, n)
		for i := range shards {
			shards[i] = newRig(t)
			shards[i].source = rand.New(rand.NewPCG(uint64(i), 0)) // or their rows would have the same versions
		}
		f(t, newApp(t, LeaseConfig{Window: time.Minute}), shards)
	})
}

func newApp(t *testing.T, cfg LeaseConfig) *app { return &app{t: t, config: cfg} }

func (a *app) tryJoin(r *rig, store lease.Store) (*Generator, error) {
	a.config.Layout = early2000()
	cfg, err := a.config.resolved()
	check.Must(a.t, err)
	ctx, cancel := context.WithTimeout(a.t.Context(), startTimeout)
	defer cancel()
	g, err := a.teams.starter(&a.group)(ctx, store, cfg, r.host())
	a.t.Cleanup(func() { _ = g.Close() })
	return g, err
}

func (a *app) join(shards ...*rig) (joined []*Generator) {
	a.t.Helper()
	for _, r := range shards {
		g, err := a.tryJoin(r, r)
		check.Must(a.t, err)
		joined = append(joined, g)
	}
	return joined
}

// occupy has another process lease a node.
func (r *rig) occupy(node int) { r.lease(LeaseConfig{FirstNode: node, Nodes: 1, Window: time.Minute}) }

func wantOneNode(t *testing.T, generators ...*Generator) int {
	t.Helper()
	nodes := nodesOf(generators...)
	for _, node := range nodes {
		if node != nodes[0] {
			t.Fatalf("the generators are on the nodes %v", nodes)
		}
	}
	return nodes[0]
}

func TestADatabaseThatCannotGrantTheNodeMovesTheTeam(t *testing.T) {
	withShards(t, 3, func(t *testing.T, a *app, shards []*rig) {
		joined := a.join(shards[:2]...)
		old, before := wantOneNode(t, joined...), next(t, joined[0])
		shards[2].occupy(old)
		joined = append(joined, a.join(shards[2])...)
		node := wantOneNode(t, joined...)
		synctest.Wait()
		for i, r := range shards {
			check.Equal(t, []bool{node != old, r.row(node).Released, r.row(old).Released}, []bool{true, false, i < 2})
		}
		check.Equal(t, next(t, joined[1]) > before, true)
	})
}

func TestAShardThatHangsOrIsDownHoldsUpNoOther(t *testing.T) {
	for name, fault := range map[string]func(*rig) *atomic.Bool{
		"hung": func(r *rig) *atomic.Bool { return &r.silent },
		"down": func(r *rig) *atomic.Bool { return &r.down },
	} {
		for _, window := range []time.Duration{0, time.Second, time.Minute} {
			t.Run(name+"/"+window.String(), func(t *testing.T) {
				withShards(t, 3, func(t *testing.T, a *app, shards []*rig) {
					a.config.Window = window
					joined := a.join(shards...)
					old := wantOneNode(t, joined...)
					fault(shards[0]).Store(true)
					for range 1200 {
						check.Equal(t, steady(t, joined[1], 100*time.Millisecond) <= time.Millisecond, true)
					}
					check.Equal(t, steady(t, a.group.Generator(), time.Second), 0)
					check.Equal(t, wantOneNode(t, joined[1], joined[2], a.group.Generator()) != old, true)
					check.Equal(t, early2000().Decode(next(t, joined[0])).Node, old) // from its reserve
					check.Equal(t, []bool{joined[0].Status().Err != nil, joined[1].Status().Err != nil}, []bool{true, false})
					check.ErrorHas(t, a.group.Generator().Status().Err)

					fault(shards[0]).Store(false)
					check.Equal(t, steady(t, joined[0], 10*time.Second), 0)
					wantOneNode(t, joined...)
				})
			})
		}
	}
}

func TestTheOthersKeepTheWindowThatWasLeftBehind(t *testing.T) {
	withShards(t, 2, func(t *testing.T, a *app, shards []*rig) {
		joined := a.join(shards...)
		old := wantOneNode(t, joined...)
		shards[0].down.Store(true)
		time.Sleep(50 * time.Second)
		row := shards[1].row(old)
		check.Equal(t, []any{row.Released, row.Hi}, []any{true, joined[0].source().window().Hi})
	})
}

func TestWithOneNodeTheOthersGoOnAfterTheWindowOfAShardThatIsDown(t *testing.T) {
	withShards(t, 2, func(t *testing.T, a *app, shards []*rig) {
		a.config.Nodes = 1
		joined := a.join(shards...)
		shards[0].down.Store(true)
		check.Equal(t, steady(t, joined[1], 2*time.Minute), 0)
		check.Equal(t, next(t, joined[0]) < next(t, joined[1]), true)
		check.Equal(t, joined[1].source().window().Lo, joined[0].source().window().Hi)
	})
}

func TestADatabaseThatJoinsGrantsOrRevokesAWindowThatWasLeftBehind(t *testing.T) {
	for _, isTaken := range []bool{false, true} {
		withShards(t, 3, func(t *testing.T, a *app, shards []*rig) {
			joined := a.join(shards[:2]...)
			old := wantOneNode(t, joined...)
			shards[0].down.Store(true)
			time.Sleep(50 * time.Second)
			if isTaken {
				shards[2].occupy(old)
			}
			a.join(shards[2], shards[1])
			_, err := joined[0].Next(t.Context())
			check.Equal(t, errors.Is(err, ErrUnavailable), isTaken)
			check.Equal(t, shards[2].row(old).Hi >= joined[0].source().window().Hi, true)
		})
	}
}

func TestASecondLeaseOnATableSharesItsRow(t *testing.T) {
	withShards(t, 1, func(t *testing.T, a *app, shards []*rig) {
		r := shards[0]
		joined := a.join(r, r, r)
		node := wantOneNode(t, joined...)
		check.Equal(t, steady(t, joined[2], 5*time.Minute), 0)
		for i, g := range joined {
			check.Equal(t, steady(t, g, 30*time.Second), 0)
			check.Must(t, g.Close())
			check.Equal(t, r.row(node).Released, i == 2)
		}
		check.Equal(t, []any{len(r.All()), r.log.String()}, []any{3, ""})
	})
}

func TestACopyOfADatabaseIsRenewedByItself(t *testing.T) {
	withShards(t, 2, func(t *testing.T, a *app, shards []*rig) {
		original := a.join(shards[0])[0]
		shards[1].Promote(shards[0].All())
		node := wantOneNode(t, original, a.join(shards[1])[0])
		time.Sleep(5 * time.Minute)
		check.Equal(t, shards[1].row(node).Hi > original.source().currentTick(), true)
	})
}

// closable is a pool on a rig.
type closable struct {
	*rig
	isClosed *atomic.Bool
}

func (c closable) IsClosed() bool { return c.isClosed.Load() }

func TestADatabaseThatIsOpenedAgainResumesItsRow(t *testing.T) {
	withShards(t, 2, func(t *testing.T, a *app, shards []*rig) {
		hub, tenant := a.join(shards[0])[0], shards[1]
		node := hub.Status().Node
		for _, away := range []time.Duration{time.Second, 30 * time.Second, 30 * time.Minute, 0} {
			pool := closable{tenant, new(atomic.Bool)}
			g, err := a.tryJoin(tenant, pool)
			check.Must(t, err)
			check.Equal(t, []any{wantOneNode(t, g, hub), g.Status().Recovering}, []any{node, false})
			pool.isClosed.Store(true)
			check.Equal(t, steady(t, hub, away), 0)
			if _, err = g.Next(t.Context()); away > time.Second {
				check.ErrorHas(t, err, "pool is closed")
			}
		}
		check.Equal(t, tenant.logged("level="), tenant.logged("was closed before"))
	})
}

func TestRecoveryInOneDatabaseTakesASpareInAll(t *testing.T) {
	withShards(t, 2, func(t *testing.T, a *app, shards []*rig) {
		check.Must(t, shards[1].lease(a.config).Close())
		shards[1].ChangeMark()
		joined := a.join(shards...)
		time.Sleep(time.Minute)
		check.Equal(t, wantOneNode(t, joined...)%8, 3)
		check.Equal(t, []bool{joined[0].Status().Recovering, joined[1].Status().Recovering}, []bool{false, true})
		time.Sleep(2 * time.Minute)
		check.Equal(t, []any{wantOneNode(t, joined...)%4 == 3, shards[0].log.String()}, []any{false, ""})
	})
}

func TestWithNoNodeInCommonOnlyTheNewDatabaseFails(t *testing.T) {
	withShards(t, 2, func(t *testing.T, a *app, shards []*rig) {
		a.config.Nodes = 2
		shards[0].occupy(0)
		shards[1].occupy(1)
		g := a.join(shards[0])[0]
		_, err := a.tryJoin(shards[1], shards[1])
		check.ErrorIs(t, err, ErrNoNode)
		check.Equal(t, []any{steady(t, g, 5*time.Minute), shards[1].row(0).Released}, []any{time.Duration(0), true})
	})
}

func TestRangesThatOverlapInPartAreRefused(t *testing.T) {
	withShards(t, 3, func(t *testing.T, a *app, shards []*rig) {
		a.config.Nodes = 8
		low := a.join(shards[0])[0]
		a.config.FirstNode = 8
		high := a.join(shards[1])[0]
		check.Equal(t, []int{low.Status().Node / 8, high.Status().Node / 8}, []int{0, 1})
		a.config.FirstNode = 12
		_, err := a.tryJoin(shards[2], shards[2])
		check.ErrorHas(t, err, "nodes 12 to 19 overlap nodes 8 to 15")
		check.Must(t, high.Close())
		a.join(shards[2])
	})
}

func TestTheTeamFollowsTheClockThatIsNearestTheHosts(t *testing.T) {
	withShards(t, 3, func(t *testing.T, a *app, shards []*rig) {
		shards[0].dbOffset.Store(int64(-3 * time.Second))
		shards[2].dbOffset.Store(int64(2 * time.Second))
		joined := a.join(shards...)
		for range 20 {
			check.Equal(t, steady(t, joined[2], 7*time.Second), 0)
		}
	})
}

// queued is a database on a server that does one thing at a time.
type queued struct {
	*rig
	server chan struct{}
}

func (q queued) Read(ctx context.Context, first, last int64) (lease.Snapshot, error) {
	select {
	case q.server <- struct{}{}:
		time.Sleep(30 * time.Millisecond)
		<-q.server
	case <-ctx.Done():
	}
	return q.rig.Read(ctx, first, last)
}

func TestThreeHundredTenantsOnASlowServerSettle(t *testing.T) {
	withShards(t, 300, func(t *testing.T, a *app, tenants []*rig) {
		a.config.Window = 0
		server := make(chan struct{}, 1)
		var joined []*Generator
		for i, r := range tenants {
			if i%100 == 99 {
				r.occupy(a.group.Generator().Status().Node)
				tenants[i-50].down.Store(true)
			}
			g, err := a.tryJoin(r, queued{r, server})
			check.Must(t, err)
			if i%100 != 49 {
				joined = append(joined, g)
			}
		}
		check.Equal(t, steady(t, joined[0], 10*time.Minute), 0)
		wantOneNode(t, joined...)
		_ = a.group.Close() // fails for those that are down
	})
}

func TestAGroupClosesAllItsGenerators(t *testing.T) {
	withShards(t, 2, func(t *testing.T, a *app, shards []*rig) {
		joined := append(a.join(shards...), a.group.Generator())
		node := wantOneNode(t, joined...)
		check.Must(t, a.group.Generator().Close())
		for _, g := range joined {
			_, err := g.Next(t.Context())
			check.ErrorIs(t, err, ErrClosed)
		}
		check.Equal(t, []bool{shards[0].row(node).Released, shards[1].row(node).Released}, []bool{true, true})
		_, err := a.group.Join(t.Context(), nil)
		check.ErrorIs(t, err, ErrClosed)
	})
}

func TestAWriteThatWasReleasedIsNotResumedAfterAFailover(t *testing.T) {
	withShards(t, 1, func(t *testing.T, a *app, shards []*rig) {
		r := shards[0]
		g := a.join(r)[0]
		backup, node := r.All(), g.Status().Node
		check.Must(t, g.Close())
		r.occupy(node)
		r.Promote(backup)
		check.Equal(t, a.join(r)[0].Status().Node%4, 3)
	})
}

func TestATenantThatIsOpenedAgainGrantsAWindowThatWasLeftBehind(t *testing.T) {
	withShards(t, 3, func(t *testing.T, a *app, shards []*rig) {
		joined, pool := a.join(shards[:2]...), closable{shards[2], new(atomic.Bool)}
		_, err := a.tryJoin(pool.rig, pool)
		check.Must(t, err)
		pool.isClosed.Store(true)
		time.Sleep(5 * time.Minute)
		shards[0].down.Store(true)
		time.Sleep(50 * time.Second)
		a.join(shards[2])
		next(t, joined[0])

		// With no other member left, the group must not use that window up.
		time.Sleep(time.Minute)
		next(t, a.group.Generator())
		for _, m := range (groupBacking{&a.group}).list() {
			if m.generator != joined[0] {
				check.Must(t, m.generator.Close())
			}
		}
		next(t, joined[0])
	})
}

func TestManyHungDatabasesHoldUpNeitherAJoinNorAClose(t *testing.T) {
	withShards(t, 231, func(t *testing.T, a *app, shards []*rig) {
		joined := a.join(shards[1:]...)
		shards[0].occupy(joined[0].Status().Node)
		for _, r := range shards[1:201] {
			r.silent.Store(true)
		}
		node := a.join(shards[0])[0].Status().Node
		check.ErrorHas(t, a.group.Close(), "stays held")
		for _, r := range shards[201:] {
			check.Equal(t, r.row(node).Released, true)
		}
	})
}

func TestAWrongClockDoesNotOutlastItsDatabase(t *testing.T) {
	withShards(t, 2, func(t *testing.T, a *app, shards []*rig) {
		shards[0].dbOffset.Store(int64(time.Hour))
		ahead := a.join(shards[0])[0]
		next(t, a.group.Generator())
		check.Must(t, ahead.Close())
		check.Equal(t, steady(t, a.join(shards[1])[0], time.Second), 0)
		check.Equal(t, steady(t, a.group.Generator(), time.Second), 0)
	})
}
