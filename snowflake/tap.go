package snowflake

import (
	"errors"
	"sync/atomic"
)

// tap is a generator's access to one source. A generator changes sources when its database
// falls behind its team or catches up, and gets a new tap each time.
//
// Other generators may keep the source going, into ticks that this one's database has not granted.
// So an id counts only if the tap was still open after it was taken.
type tap struct {
	source   *source
	wholeIDs *run // the source's run, if its ids need no shard bits
	isShut   atomic.Bool
	shut     chan struct{}
}

func (t *tap) close() {
	if !t.isShut.Swap(true) {
		close(t.shut)
	}
}

func (g *Generator) currentTap() *tap {
	if g == nil {
		return nil
	}
	return g.tap.Load()
}

func (g *Generator) source() *source { return g.tap.Load().source }

// drawFrom makes the generator take its ids from s, above all that it has issued.
func (g *Generator) drawFrom(s *source) { g.changeTap(s, true) }

// startOver is drawFrom for a generator whose earlier ids are from the future.
func (g *Generator) startOver(s *source) { g.changeTap(s, false) }

func (g *Generator) changeTap(s *source, mustRise bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	old := g.tap.Load()
	if errors.Is(g.stopped, ErrClosed) || old != nil && old.source == s && g.stopped == nil {
		return
	}
	if old != nil {
		old.close()
	}
	if old != nil && mustRise {
		s.skipPast(old.source.lastIssuedTick())
	}
	t := &tap{source: s, shut: make(chan struct{})}
	if s.layout.ShardBits == 0 {
		t.wholeIDs = &s.run
	}
	g.stopped = nil
	g.tap.Store(t)
}

// stop makes calls fail with err. ErrClosed is final.
func (g *Generator) stop(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t := g.tap.Load(); t != nil && !errors.Is(g.stopped, ErrClosed) {
		g.stopped = err
		t.close()
	}
}

// whyStopped waits for a change of taps to end, and returns nil if the new one is open.
func (g *Generator) whyStopped() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.stopped
}
