package snowflake

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gormid/gormid/internal/lease"
)

// TestSimulationOfLostCommits adds failovers, restores, restarts, copies and redeploys to the
// faults of TestSimulation. It stays within the limits that docs/uniqueness.md states: clocks are
// right, and one recovery ends before the next loss, though a failover may follow a restart. An id
// may repeat only after a process has logged that it ran out of nodes.
//
// A crowded schedule has more processes than spares, but no other faults. Its
// redeploys must never run out of nodes, so it has no such excuse.
func TestSimulationOfLostCommits(t *testing.T) {
	t.Parallel()
	var ids, excused uint64
	losses := map[string]int{}
	count := max(1, *schedules/5)
	for seed := *firstSeed; seed < *firstSeed+count && !t.Failed(); seed++ {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, seed)
			w.config.Layout.Tick, w.config.Layout.NodeBits, w.config.Layout.SequenceBits = 100*time.Millisecond, 5, 1
			w.config.FirstNode, w.config.Nodes, w.config.Window = 0, 32, 5*time.Second
			w.losesCommits, w.calmAt = true, time.Now().Add(time.Minute)
			machines := 4
			if seed%2 == 1 { // with room for a restart and a failover, each in its half of the spares
				w.config.Layout.NodeBits, w.config.Nodes = 7, 128
			}
			if w.crowded = seed%4 == 0; w.crowded {
				machines, w.config.Nodes, w.config.Window = 9, 16, 15*time.Second
			}
			w.store.Restart()
			for range machines {
				w.tasks.Go(func() { w.machine(true) })
			}
			time.Sleep(time.Second) // a whole fleet that starts during recovery would need a spare each
			w.loseCommits(losses)
			w.finish()
			if ids += uint64(len(w.issued)); w.ranOutOfNodes() {
				excused++
			}
		})
	}
	t.Logf("%d schedules, %d ids, losses %v; %d schedules ran out of nodes", count, ids, losses, excused)
	if excused > 1+count/10 {
		t.Error("too many schedules ran out of nodes to prove anything")
	}
}

func (w *world) ranOutOfNodes() bool {
	signs := w.log.Count("no spare node is free") + w.log.Count("nearly full")
	if w.config.Nodes == 128 {
		signs += w.log.Count("half of the spare nodes")
	}
	return w.losesCommits && !w.crowded && signs > 0
}

func (w *world) snapshot() lease.Snapshot {
	s, _ := w.store.Read(context.Background(), 0, math.MaxInt64)
	return s
}

// loseCommits takes the table back to an earlier state, again and again, and counts each kind of loss.
func (w *world) loseCommits(losses map[string]int) {
	l, span := w.config.Layout, w.config.spanAt(0)
	var history [][]lease.Row
	for ; w.faulty(); time.Sleep(w.upTo(time.Second)) {
		s := w.snapshot()
		now, recovery := l.tickAt(time.Now()), s.Recovery()
		if recovery.Mark != s.Mark || s.Row(lease.StartNode).PID != s.Started {
			continue
		}
		history = append(history, s.Rows)
		// Spares are free again one window after recovery.
		if now <= recovery.End+span+5 || w.random(6) > 0 {
			continue
		}
		switch old := history[w.random(int64(len(history)))]; {
		case w.random(2) == 0 && fellSilent(old, now):
			losses["old copy"]++
			w.startCopy(old)
		case w.random(5) == 0:
			losses["restart"]++
			w.store.Restart()
		case w.random(4) == 0:
			losses["copied folder"]++
			w.store.Restart(old...)
		case w.random(2) == 0 && w.config.Nodes == 128:
			losses["restart, then a failover"]++
			w.store.Restart()
			w.redeploy()
			w.startExtra(2)
			time.Sleep(w.upTo(2 * w.config.Window))
			w.store.Promote(history[len(history)-1])
			w.startExtra(2)
		case w.random(3) == 0:
			losses["replica"]++ // a few seconds behind
			w.store.Promote(history[max(0, len(history)-1-int(w.random(10)))])
		case w.random(2) == 0:
			losses["dump"]++
			w.store.Promote(old)
		default:
			losses["copy and gormid recover"]++
			w.store.Restore(old)
			for err := lease.ErrRace; err != nil; {
				_, err = lease.Recover(context.Background(), &w.store, w.snapshot(), now, span)
			}
		}
		if w.crowded || w.random(2) == 0 {
			w.redeploy()
		}
	}
}

// fellSilent reports whether rows were copied while a process ran, and all their windows have ended.
func fellSilent(rows []lease.Row, now int64) bool {
	ends := map[bool]int64{}
	for _, row := range rows {
		if row.Node >= 0 {
			ends[row.Released] = max(ends[row.Released], row.Hi)
		}
	}
	return ends[true] < ends[false] && ends[false] < now
}

// startCopy changes no mark, and nobody runs gormid recover. The processes that
// are running cannot reach the copy until a new one has.
func (w *world) startCopy(rows []lease.Row) {
	w.set(func() { w.copyStarted = time.Now() })
	w.store.Restore(rows)
	for {
		if p, g, err := w.start(); err == nil {
			w.tasks.Go(func() {
				p.work(g, false)
				_ = g.Close() // fails after a crash
			})
			break
		}
	}
	w.set(func() { w.copyStarted = time.Time{} })
}

// startExtra starts some processes that run for about a window.
func (w *world) startExtra(n int) {
	for range n {
		w.tasks.Go(func() {
			if p, g, err := w.start(); err == nil {
				time.AfterFunc(w.config.Window+w.upTo(2*w.config.Window), func() { _ = g.Close() })
				p.work(g, false)
			}
		})
	}
}

// redeploy makes the running processes close, one after another. Their machines then start new ones.
func (w *world) redeploy() {
	var running []*Generator
	w.set(func() { running, w.generators = w.generators, nil })
	w.tasks.Go(func() {
		for _, g := range running {
			if g.Status().Remaining > 0 {
				time.Sleep(w.upTo(500 * time.Millisecond))
				_ = g.Close() // fails on a bad link
			}
		}
	})
}

// lowOften makes processes prefer the same nodes, so that they soon collide if they can.
func (w *world) lowOften(n int64) int64 {
	if w.losesCommits && n <= int64(w.config.Nodes) && w.random(4) > 0 {
		return 0
	}
	return w.random(n)
}
