package snowflake

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/leasetest"
)

var (
	schedules = flag.Uint64("schedules", usualSchedules(), "how many schedules the simulation runs")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first schedule")
)

func usualSchedules() uint64 {
	if check.UnderRace { // It makes each one eight times as slow.
		return 200
	}
	return 1000
}

const (
	faultyFor  = 10 * time.Second
	settleTime = 10 * time.Minute
)

// TestSimulation runs the real generator and lease code through random faults.
// Layouts and windows are tiny, so that any overlap soon shows as a duplicate.
func TestSimulation(t *testing.T) {
	t.Parallel()
	var ids, starts, fromRuns int
	seed, end := *firstSeed, *firstSeed+*schedules
	defer func() {
		if seed < end { // also after a panic, as for a leaked goroutine
			t.Logf("stopped at seed %d", seed)
		}
	}()
	for ; seed < end; seed++ {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, seed)
			w.run()
			ids, starts, fromRuns = ids+len(w.issued), starts+w.starts, fromRuns+w.fromRuns
		})
	}
	t.Logf("%d schedules, %d process starts, %d ids, %d of them from runs", *schedules, starts, ids, fromRuns)
	if *schedules >= 100 && fromRuns < ids/50 {
		t.Error("too few ids came through the fast path to prove anything about it")
	}
}

// world is one schedule: a coordinator and more machines than nodes.
type world struct {
	t      *testing.T
	seed   uint64
	config LeaseConfig
	store  leasetest.Memory
	calmAt time.Time // when faults stop
	tasks  sync.WaitGroup

	losesCommits bool // then clocks are right, processes live longer, and the log is kept
	crowded      bool // then nothing is left to chance but the losses
	log          leasetest.Log

	mu       sync.Mutex
	source   *rand.Rand
	dbOffset time.Duration
	issued   map[int64]bool
	starts   int
	fromRuns int // ids that were asked for while a run was open

	generators  []*Generator // started since the last redeploy
	copyStarted time.Time    // processes from before then cannot reach the table
}

// process is one run of a program, and its link to the coordinator.
type process struct {
	*world
	born time.Time
	// guarded by world.mu
	wallOffset            time.Duration
	pausedUntil, cutUntil time.Time
	crashed               bool
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, seed: seed, source: rand.New(rand.NewPCG(seed, 0)), issued: map[int64]bool{}, calmAt: time.Now().Add(faultyFor)}
	w.config = LeaseConfig{
		Layout: Layout{
			Epoch: time.Now().Add(-time.Hour), Tick: []time.Duration{25, 100, 100}[w.random(3)] * time.Millisecond,
			TimeBits: 30, NodeBits: 2, SequenceBits: int(w.random(4)),
		},
		Nodes: 1 + int(w.random(3)), Window: time.Second,
	}
	w.config.FirstNode = int(w.random(int64(5 - w.config.Nodes))) // the range may have the spare, node 3
	return w
}

func (w *world) random(n int64) int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.source.Int64N(n)
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.random(int64(d))) }
func (w *world) faulty() bool                       { return time.Now().Before(w.calmAt) }

// chance is true once in n times while faults last.
func (w *world) chance(n int64) bool { return w.faulty() && !w.crowded && w.random(n) == 0 }

// skew is a clock error on either side of maxJump, in either direction.
func (w *world) skew() time.Duration { return w.upTo(16*time.Second) - 8*time.Second }

func (w *world) set(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) errorf(format string, args ...any) {
	w.t.Errorf("%s\nreplay with: go test ./snowflake -run '%s$' -schedules 1 -seed %d", fmt.Sprintf(format, args...), w.t.Name(), w.seed)
}

func (w *world) run() {
	for i := range w.config.Nodes + 1 + int(w.random(2)) {
		w.tasks.Go(func() { w.machine(i < w.config.Nodes) })
	}
	// A change of mark that loses nothing must be harmless, whatever else goes wrong.
	w.tasks.Go(func() {
		for every := w.upTo(10*time.Second) + 100*time.Millisecond; w.faulty(); w.store.ChangeMark() {
			time.Sleep(w.upTo(every))
		}
	})
	for wrongClock := w.random(2) == 0; wrongClock && w.faulty(); {
		time.Sleep(w.upTo(4 * time.Second))
		offset := w.skew() * time.Duration(w.random(2))
		w.set(func() { w.dbOffset = offset })
	}
	w.finish()
}

func (w *world) finish() {
	w.tasks.Wait()
	// Close does not wait for a renewer that is paused. It must still end by itself.
	time.Sleep(time.Minute)
}

// machine runs one process after another. Once faults stop, those that stay
// have a node each, and must get ids with true timestamps again.
func (w *world) machine(stays bool) {
	for w.faulty() || stays {
		time.Sleep(w.upTo(400 * time.Millisecond))
		p, g, err := w.start()
		if err != nil {
			if time.Since(w.calmAt) > settleTime {
				w.errorf("cannot start long after the faults: %v", err)
				return
			}
			continue
		}
		settled := p.work(g, stays)
		_ = g.Close() // fails after a crash
		if settled {
			return
		}
	}
}

func (w *world) start() (*process, *Generator, error) {
	p := &process{world: w, born: time.Now()}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	h := host{wall: p.wall, random: w.lowOften, logger: slog.New(slog.DiscardHandler)}
	if w.losesCommits {
		h.logger = w.log.Logger()
	}
	g, err := leaseFrom(ctx, p, w.config, h)
	if err == nil {
		w.set(func() { w.starts, w.generators = w.starts+1, append(w.generators, g) })
	}
	return p, g, err
}

// work asks for ids until the process ends, and reports whether it outlived the faults.
func (p *process) work(g *Generator, stays bool) bool {
	var last int64
	for p.faulty() || stays {
		p.misfortune(g)
		p.resume()
		if p.isCrashed() {
			return false
		}
		id, err := p.burst(g, &last)
		switch lag := time.Since(p.config.Layout.Decode(id).Time); {
		case errors.Is(err, ErrClosed):
			return false
		case err != nil && !errors.Is(err, ErrUnavailable) && !errors.Is(err, context.DeadlineExceeded):
			p.errorf("Next: %v", err)
			return true
		case !p.faulty() && err == nil && g.Status().Err == nil && lag.Abs() <= runAhead+2*p.config.Layout.Tick:
			return true
		case time.Since(p.calmAt) > settleTime:
			p.errorf("long after the faults: lag %v, error %v, status %+v", lag, err, g.Status())
			return true
		}
		time.Sleep(p.upTo(250 * time.Millisecond))
	}
	return true
}

func (p *process) misfortune(g *Generator) {
	until, skew := time.Now().Add(p.upTo(3*time.Second)), p.skew()
	if p.losesCommits {
		if !p.chance(3) {
			return
		}
		until, skew = time.Now().Add(p.upTo(2*p.config.Window)), 0
	}
	switch {
	case p.chance(25):
		p.set(func() { p.pausedUntil = until })
	case p.chance(25):
		p.set(func() { p.cutUntil = until })
	case p.chance(25):
		p.set(func() { p.wallOffset = skew })
	case p.chance(40):
		p.set(func() { p.crashed = true })
	case p.chance(10):
		delay := p.upTo(100*time.Millisecond) * time.Duration(p.random(2))
		p.tasks.Go(func() {
			time.Sleep(delay)
			_ = g.Close()
		})
	}
}

// burst takes a few ids, checks each, and returns the last.
func (p *process) burst(g *Generator, last *int64) (int64, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for range 1 + p.random(5) {
		ids := make([]int64, 1+p.random(4)/3)
		if len(ids) == 1 && g.source().run.IsOpen() {
			p.set(func() { p.fromRuns++ })
		}
		if err := g.Fill(ctx, ids); err != nil {
			return 0, err
		}
		for _, id := range ids {
			p.set(func() {
				if p.issued[id] && !p.ranOutOfNodes() {
					p.errorf("duplicate id %+v", p.config.Layout.Decode(id))
				} else if id <= *last {
					p.errorf("id %d came after %d", id, *last)
				}
				p.issued[id], *last = true, id
			})
		}
	}
	return *last, nil
}
