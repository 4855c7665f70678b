package snowflake

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gormid/gormid/internal/lease"
)

// TestSimulationOfLostCommits adds failovers and restores to the faults of
// TestSimulation. It stays within the limits that docs/uniqueness.md states:
// clocks are right, and one recovery ends before the next loss. An id may repeat
// only after a process has logged that it ran out of nodes.
func TestSimulationOfLostCommits(t *testing.T) {
	t.Parallel()
	var ids, losses, excused uint64
	count := max(1, *schedules/5)
	for seed := *firstSeed; seed < *firstSeed+count && !t.Failed(); seed++ {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, seed)
			w.config.Layout.Tick, w.config.Layout.NodeBits, w.config.Layout.SequenceBits = 100*time.Millisecond, 5, 1
			w.config.FirstNode, w.config.Nodes, w.config.Window = 0, 32, 5*time.Second
			w.losesCommits, w.calmAt = true, time.Now().Add(time.Minute)
			for range 4 {
				w.tasks.Go(func() { w.machine(true) })
			}
			losses += w.loseCommits()
			w.finish()
			if ids += uint64(len(w.issued)); w.ranOutOfNodes() {
				excused++
			}
		})
	}
	t.Logf("%d schedules, %d losses, %d ids; %d schedules ran out of nodes", count, losses, ids, excused)
	if excused > 1+count/10 {
		t.Error("too many schedules ran out of nodes to prove anything")
	}
}

func (w *world) ranOutOfNodes() bool {
	return w.losesCommits && w.log.Count("no spare node is free")+w.log.Count("nearly full") > 0
}

// loseCommits takes the table back to an earlier state, again and again.
func (w *world) loseCommits() (losses uint64) {
	ctx, l := context.Background(), w.config.Layout
	span := w.config.spanAt(0)
	var history [][]lease.Row
	for ; w.faulty(); time.Sleep(w.upTo(time.Second)) {
		s, _ := w.store.Read(ctx, 0, math.MaxInt64)
		now, recovery := l.tickAt(time.Now()), s.Recovery()
		if recovery.Mark != s.Mark {
			continue
		}
		history = append(history, s.Rows)
		// Spares are free again one window after recovery.
		if now <= recovery.End+span+5 || !w.chance(6) {
			continue
		}
		losses++
		switch past := len(history); w.random(3) {
		case 0: // a replica that is a few seconds behind
			w.store.Promote(history[max(0, past-1-int(w.random(10)))])
		case 1: // a dump of any age
			w.store.Promote(history[w.random(int64(past))])
		default: // a disk snapshot, and then "gormid recover"
			w.store.Restore(history[w.random(int64(past))])
			for err := lease.ErrRace; err != nil; {
				s, _ = w.store.Read(ctx, 0, math.MaxInt64)
				_, err = lease.Recover(ctx, &w.store, s, now, span)
			}
		}
	}
	return losses
}

// lowOften makes processes prefer the same nodes, so that they soon collide if they can.
func (w *world) lowOften(n int64) int64 {
	if w.losesCommits && n <= int64(w.config.Nodes) && w.random(4) > 0 {
		return 0
	}
	return w.random(n)
}
