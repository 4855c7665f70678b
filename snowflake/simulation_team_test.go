package snowflake

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gormid/gormid/internal/lease"
)

// trouble is what goes wrong in a fleet. But for anything, one database that all processes use always answers them.
type trouble string

const (
	cutLinks    trouble = "cut links"    // to any database but the first
	outages     trouble = "outages"      // of one database at a time, for all processes
	lostCommits trouble = "lost commits" // in the second database, also during recovery, and cut links
	anything    trouble = "anything"     // Any link is bad, clocks are wrong, and a process may skip any database.
)

// TestSimulationOfTeams gives each process several databases, which it opens, opens twice and closes at will.
// No id may repeat in one database or in one process. With a database that answers all, none may repeat anywhere.
func TestSimulationOfTeams(t *testing.T) {
	t.Parallel()
	for _, kind := range []trouble{cutLinks, outages, lostCommits, anything} {
		var ids, behind, repeating int
		count := max(1, *schedules/20)
		for seed := *firstSeed; seed < *firstSeed+count && !t.Failed(); seed++ {
			synctest.Test(t, func(t *testing.T) {
				f := newFleet(t, seed, kind)
				f.run()
				ids, behind = ids+len(f.seen), behind+f.idsLeftBehind
				if repeating += min(1, f.repeatsAcross); f.repeatsAcross > 0 && kind != anything {
					f.errorf("%s: %d ids were issued for two databases", kind, f.repeatsAcross)
				}
			})
		}
		t.Logf("%s: %d schedules, %d ids, %d of them from windows left behind; %d schedules repeat across databases", kind, count, ids, behind, repeating)
		if count >= 20 && behind == 0 {
			t.Errorf("%s: no member was left behind, so this proves too little", kind)
		}
	}
}

// The control: with a lease of its own in each database, ids do repeat.
func TestSeparateLeasesRepeatIDsAcrossDatabases(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t, 1, cutLinks)
		f.staysApart = true
		if f.run(); f.repeatsAcross == 0 {
			t.Error("no id repeated")
		}
	})
}

// fleet is one schedule. Its own world has only the random numbers and the tasks.
type fleet struct {
	*world
	kind       trouble
	databases  []*world
	staysApart bool
	down       atomic.Pointer[world]

	// guarded by world.mu
	seen          map[int64]issue
	repeatsAcross int
	idsLeftBehind int
}

// issue says where an id has been seen.
type issue struct {
	databases uint // a bit for each
	by        *teams
}

func newFleet(t *testing.T, seed uint64, kind trouble) *fleet {
	f := &fleet{world: newWorld(t, seed), kind: kind, seen: map[int64]issue{}}
	f.calmAt = time.Now().Add(20 * time.Second)
	c := &f.config
	c.Layout.Tick, c.Layout.NodeBits, c.Layout.SequenceBits = 100*time.Millisecond, 5, 2
	c.FirstNode, c.Nodes, c.Window = 0, 32, 3*time.Second
	for i := range 3 + f.random(2) {
		db := newWorld(t, seed*10+uint64(i))
		if db.calmAt = f.calmAt; kind == anything && f.random(3) == 0 {
			db.dbOffset = f.skew()
		}
		f.databases = append(f.databases, db)
	}
	if kind == anything && seed%3 == 0 {
		c.Nodes = 6 // so that searches fail
	}
	return f
}

func (f *fleet) run() {
	for range 4 {
		f.tasks.Go(func() {
			for !f.runProcess() {
				time.Sleep(f.upTo(400 * time.Millisecond))
			}
		})
	}
	for backup := []lease.Row(nil); f.faulty(); time.Sleep(f.upTo(6 * time.Second)) {
		switch db := f.databases[f.random(int64(len(f.databases)))]; {
		case f.kind == outages:
			f.down.Store(nil)
			time.Sleep(time.Second) // for the processes to come back to it
			f.down.Store(db)
		case f.kind == lostCommits && backup != nil:
			f.databases[1].store.Promote(backup)
		case f.random(3) == 0:
			db.store.ChangeMark()
		}
		backup = f.databases[1].store.All()
	}
	f.down.Store(nil)
	f.finish()
}

// pool is a process's way to one database.
type pool struct {
	*process
	fleet    *fleet
	isSound  bool // It fails only while its database is down.
	isClosed atomic.Bool
	asked    [32]atomic.Int64 // the highest tick that it has tried to reserve on each node
}

func (p *pool) noteWrite(row lease.Row) {
	if row.Node >= 0 && row.Hi > p.asked[row.Node].Load() {
		p.asked[row.Node].Store(row.Hi)
	}
}

func through[T any](p *pool, call func(lease.Store) (T, error)) (none T, _ error) {
	switch {
	case p.isClosed.Load() || p.fleet.down.Load() == p.world:
		return none, errLink
	case p.isSound:
		time.Sleep(p.upTo(5 * time.Millisecond))
		return call(&p.store)
	}
	return call(p.process)
}

func (p *pool) IsClosed() bool { return p.isClosed.Load() }

func (p *pool) Now(ctx context.Context) (time.Time, error) {
	return through(p, func(s lease.Store) (time.Time, error) { return s.Now(ctx) })
}

func (p *pool) Read(ctx context.Context, first, last int64) (lease.Snapshot, error) {
	return through(p, func(s lease.Store) (lease.Snapshot, error) { return s.Read(ctx, first, last) })
}

func (p *pool) Insert(ctx context.Context, guard lease.Guard, row lease.Row) error {
	p.noteWrite(row)
	_, err := through(p, func(s lease.Store) (bool, error) { return true, s.Insert(ctx, guard, row) })
	return err
}

func (p *pool) Swap(ctx context.Context, guard lease.Guard, version int64, row lease.Row) (bool, error) {
	p.noteWrite(row)
	return through(p, func(s lease.Store) (bool, error) { return s.Swap(ctx, guard, version, row) })
}

// application is one run of a program.
type application struct {
	*fleet
	teams teams
	group Group
	end   time.Time
	work  sync.WaitGroup
}

// runProcess reports whether the process has outlived the faults, and got true timestamps everywhere.
func (f *fleet) runProcess() (isSettled bool) {
	a := &application{fleet: f, end: time.Now().Add(f.upTo(12 * time.Second))}
	isSettled = !a.end.Before(f.calmAt)
	// What all processes share is joined before any id is taken.
	var firsts []func()
	for i := range f.databases {
		if f.kind == outages || f.kind != anything && i == 0 {
			firsts = append(firsts, a.open(i, true))
		}
	}
	for _, use := range firsts {
		a.work.Go(use)
	}
	for range 2 + f.random(3) {
		a.work.Go(func() {
			for time.Sleep(f.upTo(2 * time.Second)); time.Now().Before(a.end); {
				a.open(int(f.random(int64(len(f.databases)))), false)()
			}
		})
	}
	if anywhere := a.group.Generator(); anywhere != nil && !f.staysApart {
		a.work.Go(func() { a.draw(anywhere, len(f.databases), a.end, nil) })
	}
	a.work.Wait()
	_ = a.group.Close() // fails on a bad link
	return isSettled
}

// open joins a database, and returns the function that uses it. One that is not kept is closed when that returns.
func (a *application) open(i int, isKept bool) (use func()) {
	p := &pool{process: &process{world: a.databases[i], born: time.Now()}, fleet: a.fleet, isSound: isKept}
	join := a.teams.starter(&a.group)
	if a.staysApart {
		join = leaseFrom
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	g, err := join(ctx, p, a.config, host{wall: time.Now, random: a.lowNodes, logger: slog.New(slog.DiscardHandler)})
	switch {
	case err != nil && isKept: // It is down, and the application tries again in the background.
		return func() { a.open(i, true)() }
	case err != nil:
		return func() { time.Sleep(a.upTo(time.Second)) }
	}
	return func() {
		end := a.end
		if early := time.Now().Add(a.upTo(6 * time.Second)); !isKept && early.Before(end) {
			end = early
		}
		a.draw(g, i, end, p)
		switch {
		case isKept && !a.staysApart:
		case a.random(2) == 0 && !a.staysApart:
			p.isClosed.Store(true)
		default:
			_ = g.Close() // fails on a bad link
		}
	}
}

// draw takes ids for a database until end. After the faults, it goes on until the generator is well.
func (a *application) draw(g *Generator, database int, end time.Time, p *pool) {
	for last, isWell := int64(0), false; time.Now().Before(end) || !a.faulty() && !isWell; time.Sleep(a.upTo(200 * time.Millisecond)) {
		if until := time.Now().Add(a.upTo(5 * time.Second)); p != nil && a.chance(40) {
			p.set(func() { p.cutUntil = until })
		} else if p != nil && a.chance(80) {
			p.set(func() { p.pausedUntil = until })
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		id, err := g.Next(ctx)
		cancel()
		switch parts := a.config.Layout.Decode(id); {
		case err == nil && p != nil && a.config.Layout.tickAt(parts.Time) > p.asked[parts.Node].Load():
			a.errorf("database %d has not granted %+v", database, parts)
		case err == nil && id <= last:
			a.errorf("id %d came after %d", id, last)
		case err == nil:
			last = id
			a.note(id, database, g)
		case !errors.Is(err, ErrUnavailable) && !errors.Is(err, context.DeadlineExceeded):
			a.errorf("Next: %v", err)
		}
		lag := time.Since(a.config.Layout.Decode(id).Time)
		isWell = err == nil && lag.Abs() < 400*time.Millisecond || p == nil || a.config.Nodes < 32
		if time.Since(a.calmAt) > 2*time.Minute {
			a.errorf("%s: long after the faults: lag %v, error %v, status %+v", a.kind, lag, err, g.Status())
			return
		}
	}
}

func (a *application) note(id int64, database int, g *Generator) {
	m, isMember := g.lease.(*member)
	isBehind := isMember && g.source() != m.team.source
	a.set(func() {
		before, isRepeat := a.seen[id]
		switch {
		case !isRepeat:
		case a.staysApart:
			a.repeatsAcross++
		case before.by == &a.teams:
			a.errorf("%s: one process issued %+v twice", a.kind, a.config.Layout.Decode(id))
		case before.databases&(1<<database) != 0 && database < len(a.databases):
			a.errorf("%s: database %d got %+v twice", a.kind, database, a.config.Layout.Decode(id))
		default:
			a.repeatsAcross++
		}
		a.seen[id] = issue{before.databases | 1<<database, &a.teams}
		if isBehind {
			a.idsLeftBehind++
		}
	})
}

// lowNodes makes processes prefer the same nodes, so that they soon collide if they can.
func (f *fleet) lowNodes(n int64) int64 {
	if n <= 32 && f.random(4) > 0 {
		return f.random(min(n, 2))
	}
	return f.random(n)
}
