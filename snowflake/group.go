package snowflake

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"sync"
)

// Group is the databases that one application spreads its rows over. It is for ids that are made
// before their database is chosen. The zero value works, and is safe for concurrent use.
type Group struct {
	// Config is used for every database. Do not change it after the first Join.
	Config LeaseConfig

	mu        sync.Mutex // comes after a team's
	members   map[*member]*source
	byPool    map[*sql.DB]*Generator
	generator *Generator
	inMemory  *Generator // shared by the databases that need no lease
	isClosed  bool
	apart     teams // for a synctest bubble
}

// Join is [Join] for a database of the group. A pool that has joined gets the same generator again.
func (g *Group) Join(ctx context.Context, db *sql.DB) (*Generator, error) {
	return g.join(db, func() (*Generator, error) { return open(ctx, db, g.Config, g.teams().starter(g)) })
}

func (g *Group) teams() *teams {
	if isInBubble() {
		return &g.apart
	}
	return &processTeams
}

func (g *Group) join(db *sql.DB, start func() (*Generator, error)) (*Generator, error) {
	if known, err := g.find(db); known != nil || err != nil {
		return known, err
	}
	joined, err := start()
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	isClosed := g.isClosed
	if joined.lease == nil {
		g.inMemory = cmp.Or(g.inMemory, joined)
		joined = g.inMemory
	} else if !isClosed {
		g.byPool[db] = joined
	}
	g.mu.Unlock()
	if isClosed {
		return nil, errors.Join(ErrClosed, joined.Close())
	}
	return joined, nil
}

func (g *Group) find(db *sql.DB) (*Generator, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isClosed {
		return nil, ErrClosed
	}
	return g.byPool[db], nil
}

// Generator returns a generator whose ids may go to any database of the group. It is well as long as
// one of them answers, and its Status has the trouble of any. Its Close closes the group.
// It is nil until a database has joined.
func (g *Group) Generator() *Generator {
	g.mu.Lock()
	defer g.mu.Unlock()
	return cmp.Or(g.generator, g.inMemory)
}

// Close closes all the group's generators at once, as [Generator.Close] does.
func (g *Group) Close() error {
	g.mu.Lock()
	g.isClosed = true
	generator, inMemory := g.generator, g.inMemory
	g.mu.Unlock()
	return errors.Join(generator.Close(), inMemory.Close())
}

// note is called, with the team's mutex held, when a member's source has changed.
func (g *Group) note(m *member) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.members == nil {
		g.members, g.byPool = map[*member]*source{}, map[*sql.DB]*Generator{}
	}
	g.members[m] = m.source
	if m.source == nil {
		delete(g.members, m)
		maps.DeleteFunc(g.byPool, func(_ *sql.DB, joined *Generator) bool { return joined == m.generator })
	}
}

// follow puts the group's generator on a source that one of its members draws from, and on the team's if it can.
func (g *Group) follow(teams *source) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var best *source
	for _, s := range g.members {
		if best == nil || s == teams || best != teams && s == g.generator.source() {
			best = s
		}
	}
	if g.generator == nil {
		if best != nil {
			g.generator = &Generator{lease: groupBacking{g}}
			g.generator.drawFrom(best)
		}
		return
	}
	// Ids must rise, but not at the cost of another's reserve, or of waiting for a clock that was wrong.
	switch last := g.generator.source().lastIssuedTick(); {
	case best == nil:
		g.generator.stop(errLeft)
	case best != teams && best != g.generator.source() && last >= best.window().Hi:
		g.generator.stop(ErrUnavailable)
	case last-best.currentTick() > best.layout.ticksIn(maxJump):
		g.generator.startOver(best)
	default:
		g.generator.drawFrom(best)
	}
}

type groupBacking struct{ *Group }

func (g groupBacking) list() []*member {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Keys(g.members))
}

func (g groupBacking) health() (isRecovering bool, failure error) {
	for _, m := range g.list() {
		recovers, err := m.health()
		isRecovering, failure = isRecovering || recovers, cmp.Or(failure, err)
	}
	return isRecovering, failure
}

func (g groupBacking) close() error {
	g.mu.Lock()
	g.isClosed = true
	g.mu.Unlock()
	members := g.list()
	errs := make([]error, len(members))
	var closing sync.WaitGroup
	for i, m := range members {
		closing.Go(func() { errs[i] = m.generator.Close() })
	}
	closing.Wait()
	return cmp.Or(errs...)
}
