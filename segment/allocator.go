package segment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/gormid/gormid/internal/idtext"
)

const (
	defaultStep   = 1000
	maxNameLength = 128 // of Leaf's biz_tag column
	storeTimeout  = 4 * time.Second
	maxWait       = storeTimeout + time.Second
)

// Errors from this package wrap these; test for them with [errors.Is].
var (
	// ErrClosed is returned after Close.
	ErrClosed = errors.New("segment: the allocator is closed")
	// ErrUnknownName means that the store has no such counter and may not make one.
	ErrUnknownName = errors.New("segment: unknown counter")
)

var errOverflow = errors.New("the counter would overflow 64 bits")

// Store keeps the counters. Each only ever rises, and starts at 1.
type Store interface {
	// Reserve grants the n ids first … first+n-1 to this caller alone, durably.
	// It must be safe for concurrent use, and return when ctx ends.
	Reserve(ctx context.Context, name string, n int64) (first int64, err error)
}

// Config tunes an [Allocator]. The zero value works.
type Config struct {
	// Step is the smallest block, 1000 by default. Blocks double, up to a
	// million, while they last under 15 minutes, and halve when over 30.
	Step int64
	// Strict caches nothing: ids rise across all processes, at one transaction a call.
	Strict bool
	// Logger hears of failed refills and of commits that the store may have lost.
	// The default is slog.Default().
	Logger *slog.Logger
}

// Allocator issues positive ids from named counters. A name has 1 to 128
// characters. An Allocator is safe for concurrent use.
//
// Beyond 10,000 names, it forgets those that have been idle for a minute or two.
// Their cached ids become a gap.
type Allocator struct {
	store  Store
	config Config
	life   context.Context // ends at Close
	end    context.CancelFunc
	losses lossMonitor
	recent [256]atomic.Pointer[counter] // by slotOf; saves most calls the lock and the map

	mu       sync.RWMutex
	counters map[string]*counter // nil after Close
	sweeper  *time.Timer         // nil unless there are more than keptNames
	refills  sync.WaitGroup      // added to only under mu, before Close
}

// New returns an allocator on store. With a nil store or a negative Step,
// every call fails and says so.
func New(store Store, config Config) *Allocator {
	config.Step = cmp.Or(config.Step, defaultStep)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	a := &Allocator{store: store, config: config, counters: map[string]*counter{}}
	a.life, a.end = context.WithCancel(context.Background())
	return a
}

// Next returns the counter's next id. If none is cached, it waits for the
// store for up to 5 seconds, or until ctx ends.
func (a *Allocator) Next(ctx context.Context, name string) (int64, error) {
	if a != nil {
		if c := a.recent[slotOf(name)].Load(); c != nil && c.name == name {
			if id := c.run.Take(); id != 0 {
				return id, nil
			}
		}
	}
	var ids [1]int64
	err := a.Fill(ctx, name, ids[:])
	return ids[0], err
}

// slotOf is far cheaper than a real hash. Names that share a slot are only slower.
func slotOf(name string) uint8 {
	n := len(name)
	if n == 0 {
		return 0
	}
	return uint8(n) + 7*name[0] + 31*name[n/2] + 101*name[n-1]
}

// forgetRecent makes every call look its counter up again. The caller holds a.mu.
func (a *Allocator) forgetRecent() {
	for i := range a.recent {
		a.recent[i].Store(nil)
	}
}

// Fill sets dst to the counter's next ids, in rising order, and waits as
// [Allocator.Next] does. If it fails, it takes no cached id. In strict mode it
// makes one reservation.
func (a *Allocator) Fill(ctx context.Context, name string, dst []int64) error {
	c, err := a.counter(name)
	if err != nil || len(dst) == 0 {
		return err
	}
	if a.config.Strict {
		b, err := a.reserve(ctx, c, int64(len(dst)))
		if err == nil {
			b.take(dst)
		}
		return err
	}
	return a.fillFromCache(ctx, c, dst)
}

// Advance makes every block reserved from now on lie above floor, as when a
// table already has rows, and drops this allocator's cached ids up to floor.
// Other processes keep theirs. It never lowers a counter.
func (a *Allocator) Advance(ctx context.Context, name string, floor int64) error {
	c, err := a.counter(name)
	if err != nil {
		return err
	}
	if floor == math.MaxInt64 {
		return c.wrap(errOverflow)
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if _, err := a.ask(ctx, request{name: name, floor: floor, had: c.history()}); err != nil {
		return c.wrap(err)
	}
	c.lock()
	defer c.mu.Unlock()
	c.cache.raiseFloor(floor)
	return nil
}

// StartAbove is Advance for a counter that does not exist yet, with the floor that
// highest returns. It leaves any other counter as it is. The segment tag calls it
// with the highest id in the table.
//
// Only a [SQL] store can say whether a counter exists. In any other, it counts as new
// until it has passed 1,000. Finding that out uses one id, unless the floor is 0.
func (a *Allocator) StartAbove(ctx context.Context, name string, highest func() (int64, error)) error {
	c, err := a.counter(name)
	if err != nil {
		return err
	}
	store, isSQL := a.store.(*sqlStore)
	if isSQL {
		isNew, err := store.wouldCreate(ctx, name)
		if err != nil {
			return c.wrap(err)
		}
		if !isNew {
			return nil
		}
	}
	floor, err := highest()
	if err != nil {
		return c.wrap(fmt.Errorf("finding the id to start above: %w", err))
	}
	if floor < 1 {
		return nil
	}
	if !isSQL {
		// Other callers may be starting it too, and so may have an earlier call that failed.
		if b, err := a.reserve(ctx, c, 1); err != nil || b.next > defaultStep {
			return err
		}
	}
	return a.Advance(ctx, name, floor)
}

// Close stops background refills. The ids still cached become a gap. It does
// not close the store, and may be called again.
func (a *Allocator) Close() error {
	if a == nil || a.end == nil {
		return nil
	}
	a.mu.Lock()
	a.counters = nil
	if a.sweeper != nil {
		a.sweeper.Stop()
	}
	a.forgetRecent()
	a.end()
	a.mu.Unlock()
	a.refills.Wait()
	return nil
}

func (a *Allocator) counter(name string) (*counter, error) {
	if a == nil || a.store == nil {
		return nil, errors.New("segment: the allocator has no Store; check the error that SQL returned")
	}
	a.mu.RLock()
	c := a.counters[name]
	if c != nil && c.idle.Load() {
		c.idle.Store(false)
	}
	a.recent[slotOf(name)].Store(c) // under the lock, so never after Close or a sweep
	a.mu.RUnlock()
	if c != nil {
		return c, nil
	}
	return a.addCounter(name)
}

func (a *Allocator) addCounter(name string) (*counter, error) {
	if a.config.Step < 0 {
		return nil, fmt.Errorf("segment: Step is %d; it must be positive", a.config.Step)
	}
	if err := checkName(name); err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.counters == nil {
		return nil, ErrClosed
	}
	if a.counters[name] == nil {
		a.counters[name] = &counter{name: name, cache: cache{step: a.config.Step}}
		a.planSweep()
	}
	return a.counters[name], nil
}

func (a *Allocator) isClosed() bool { return a.life.Err() != nil }

func checkName(name string) error {
	isText := utf8.ValidString(name) && !strings.ContainsRune(name, 0)
	if name == "" || utf8.RuneCountInString(name) > maxNameLength || !isText {
		return fmt.Errorf("segment: invalid counter name %s: want 1 to %d characters of text",
			idtext.Excerpt(name), maxNameLength)
	}
	return nil
}
