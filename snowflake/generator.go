package snowflake

import (
	"errors"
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
	// ErrUnavailable means that the window is spent and the coordinator has
	// not granted another. Try again.
	ErrUnavailable = errors.New("snowflake: no ids until the lease is renewed")
	// ErrExhausted means that the layout has run out of time. It is final.
	ErrExhausted = errors.New("snowflake: the layout has run out of time")
)

var errNoGenerator = errors.New("snowflake: the Generator was not made by New or Lease; check the error that they returned")

// Generator issues positive ids that strictly rise. It is safe for concurrent
// use. Make one with [Lease] or [New].
type Generator struct {
	source  *source
	renewer *renewer // nil for a fixed node

	wholeIDs         atomic.Pointer[run] // the source's run while it is open and its ids need no shard bits
	closed           atomic.Bool
	sealed, finished chan struct{} // closed as Close begins and ends
	idleTimer        atomic.Pointer[time.Timer]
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
	return newGenerator(s, nil), nil
}

func newGenerator(s *source, r *renewer) *Generator {
	g := &Generator{source: s, renewer: r, sealed: make(chan struct{}), finished: make(chan struct{})}
	if s.layout.ShardBits == 0 {
		g.wholeIDs.Store(&s.run)
	}
	return g
}

// Status reports the generator's health without touching the database.
func (g *Generator) Status() Status {
	if g == nil || g.source == nil {
		return Status{Err: errNoGenerator}
	}
	status := g.source.status()
	if g.closed.Load() {
		status.Remaining, status.Err = 0, ErrClosed
	}
	return status
}

// Close stops the generator and gives a leased node back, within 3 seconds even
// if the database is down. An error means only that the node stays held until
// its window ends. Later calls wait for the first, and return nil.
func (g *Generator) Close() error {
	if g == nil || g.source == nil {
		return nil
	}
	// Seal first, or an id could be issued in a tick that was given back.
	g.wholeIDs.Store(nil)
	if g.closed.Swap(true) {
		<-g.finished
		return nil
	}
	close(g.sealed)
	defer close(g.finished)
	if g.renewer == nil {
		return nil
	}
	openLeases.remove(g)
	return g.renewer.stop(g.source.lastIssuedTick())
}
