package snowflake

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// Errors from this package wrap these; test for them with [errors.Is].
var (
	// ErrClosed is returned after Close.
	ErrClosed = errors.New("snowflake: the generator is closed")
	// ErrNoNode means that every node in the configured range is held, or
	// after a failover or a restore, that none is sure to be free.
	ErrNoNode = errors.New("snowflake: no free node")
	// ErrLayoutMismatch means that the node table records another layout.
	ErrLayoutMismatch = errors.New("snowflake: layout mismatch")
	// ErrUnavailable means that the window is spent and the database has
	// not granted another. Try again.
	ErrUnavailable = errors.New("snowflake: no ids until the lease is renewed")
	// ErrExhausted means that the layout has run out of time. It is final.
	ErrExhausted = errors.New("snowflake: the layout has run out of time")
)

var errNoGenerator = errors.New("snowflake: the Generator was not made by Join, Lease or New; " +
	"check the error that they returned")

// Generator issues positive ids that strictly rise. It is safe for concurrent
// use. Make one with [Join], [Lease] or [New].
type Generator struct {
	tap       atomic.Pointer[tap] // nil only in a Generator that this package has not made
	lease     backing             // nil for a fixed node
	idleTimer atomic.Pointer[time.Timer]
	finished  atomic.Pointer[chan struct{}] // set by the first Close, and closed as it ends

	mu      sync.Mutex // held while the tap changes
	stopped error      // why the tap is shut, if no other follows it
}

// backing is what keeps a generator supplied: one lease, or a [Group] of them.
type backing interface {
	health() (isRecovering bool, failure error)
	close() error
}

// Status is a generator's health. It is well while Err is nil. With Err set
// it issues ids until Remaining is 0, and after that from its reserve.
type Status struct {
	Layout    Layout
	Node      int
	Lag       time.Duration // how far new timestamps trail the clock
	Lead      time.Duration // how far they run ahead of the host's clock or the database's, whichever is earlier
	Remaining time.Duration // to the end of the window; for a fixed node, of the layout
	Err       error         // why the last renewal failed, or ErrExhausted or ErrClosed

	// Recovering is true for two windows after the database may have lost
	// commits, also after its restart or the crash of a lone process. Ids come as usual.
	Recovering bool
}

// New returns a generator on a fixed node. It uses no database, so it is up to
// you that no other generator has the node, and that the clock does not go
// back between two runs. [Lease] needs neither promise.
//
// New fails if the layout is invalid, has not begun or has run out
// ([ErrExhausted]), or if the node is out of its range.
func New(l Layout, node int) (*Generator, error) {
	s, err := fixedSource(l.orDefault(), node, realHost(nil))
	if err != nil {
		return nil, err
	}
	s.allowRuns()
	return newGenerator(s), nil
}

func newGenerator(s *source) *Generator {
	g := new(Generator)
	g.drawFrom(s)
	return g
}

// Status reports the generator's health without touching the database.
func (g *Generator) Status() Status {
	t := g.currentTap()
	if t == nil {
		return Status{Err: errNoGenerator}
	}
	status := t.source.status()
	if g.lease != nil {
		isRecovering, failure := g.lease.health()
		status.Recovering, status.Err = isRecovering, cmp.Or(status.Err, failure)
	}
	if err := g.whyStopped(); err != nil {
		status.Remaining, status.Err = 0, err
	}
	return status
}

// Close stops the generator and gives a leased node back, within 3 seconds even
// if the database is down. An error means only that the node stays held until
// its window ends. Later calls wait for the first, and return nil.
func (g *Generator) Close() error {
	if g.currentTap() == nil {
		return nil
	}
	finished := make(chan struct{})
	if !g.finished.CompareAndSwap(nil, &finished) {
		<-*g.finished.Load()
		return nil
	}
	defer close(finished)
	g.stop(ErrClosed) // first, or an id could be issued in a tick that was given back
	if g.lease == nil {
		return nil
	}
	return g.lease.close()
}
