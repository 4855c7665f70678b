package snowflake

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/gormid/gormid/internal/lease"
)

const (
	// atOnce is how many databases a team asks for something at a time. Hundreds may be on one server.
	atOnce = 16
	// longestTurn keeps databases that hang from using up the others' time to close.
	longestTurn = 100 * time.Millisecond
)

var (
	errNoCommonNode = fmt.Errorf("%w: none is free in all of this process's databases at once; "+
		"widen the node range", ErrNoNode)
	errLeft = fmt.Errorf("%w: %w", ErrUnavailable, errPoolClosed)
)

// team is the leases of one process that share a clock, a node and a sequence. [Lease] makes a team of one.
//
// Each member has its own table, holder and renewer. The team does no I/O. It says which node it wants,
// and grants its source the ticks that all the members have reserved.
//
// Whatever goes wrong with that agreement, one rule keeps ids unique within each database:
// a source's window lies inside a window of every member that draws from it.
type team struct {
	source *source
	ledger lease.Ledger
	turns  chan struct{} // bounds the releases that run at once
	expiry *time.Timer   // forgets a joined team that stays idle

	mu      sync.Mutex
	members []*member
	behind  []*leftBehind
	search  search
	hasNode bool        // the source has been granted a window
	restEnd int64       // before this tick, the team moves only if it must
	timer   *time.Timer // settles again, since a database that hangs reports nothing
}

// search is the state of the agreement on a node. A member that cannot have the wanted node
// takes another, and the first to report one has chosen for all.
type search struct {
	wanted    int64
	hasWanted bool
	round     int     // counts the changes of wanted, so that a late report chooses nothing
	refused   []int64 // by some database, since the team last agreed
	mover     *member // which could not have the team's node; may be nil
}

func (s *search) want(node int64, has bool) {
	s.wanted, s.hasWanted = node, has
	s.round++
}

func newTeam(cfg LeaseConfig, h host) *team {
	return &team{source: newLeasedSource(cfg.Layout, h), turns: make(chan struct{}, atOnce)}
}

// add makes a member that has no ids yet. Start the renewer that it returns.
func (t *team) add(store lease.Store, cfg LeaseConfig, h host, group *Group) *renewer {
	m := &member{
		team: t, group: group, store: store, account: t.ledger.Open(), clockOffset: math.MaxInt64,
		wake: make(chan struct{}, 1), decided: make(chan struct{}, 1), reserved: reservation{span: cfg.spanAt(0)},
	}
	m.generator, m.renewer = &Generator{lease: m}, newRenewer(m, store, cfg, h)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.members = append(t.members, m)
	return m.renewer
}

// inTurn runs a release, which gets closeTimeout in all.
func (t *team) inTurn(ctx context.Context, release func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	select {
	case t.turns <- struct{}{}:
		endTurn := sync.OnceFunc(func() { <-t.turns })
		defer endTurn()
		defer time.AfterFunc(longestTurn, endTurn).Stop()
		return release(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// The caller of each method below holds mu.

func (t *team) those(is func(*member) bool) (found []*member) {
	for _, m := range t.members {
		if is(m) {
			found = append(found, m)
		}
	}
	return found
}

// isMoving reports whether the source is on another node than the wanted one.
func (t *team) isMoving() bool {
	return !t.hasNode || !t.search.hasWanted || t.search.wanted != t.source.window().Node
}

// settle acts on any change in a member.
func (t *team) settle() {
	if slices.ContainsFunc(t.members, (*member).isReady) {
		t.dropClosedPools()
		t.advance()
	}
	if !t.isMoving() {
		t.search.refused, t.search.mover = nil, nil
	}
	t.askFollowers()
	t.watch()
}

// advance gives the source what the ready members have reserved, and deals with the others that draw from it.
func (t *team) advance() {
	isMoving := t.isMoving()
	if !isMoving {
		t.grant()
	}
	lagging := t.those(func(m *member) bool { return m.isInStep() && !m.isReady() })
	switch {
	case len(lagging) == 0 && !isMoving:
		return
	case slices.ContainsFunc(lagging, (*member).answers):
		return // It is on its way to the wanted node.
	case !isMoving && !slices.ContainsFunc(lagging, (*member).hasRunOut):
		t.source.fail(false) // Callers must not wait for the lagging members' renewals.
		t.leaveNodeInTime(lagging)
		return
	case len(lagging) > 0:
		t.leaveBehind(lagging)
	}
	t.grant()
}

// leaveNodeInTime starts a move before the team reaches the reserve of a member that cannot renew.
func (t *team) leaveNodeInTime(lagging []*member) {
	isLow := func(m *member) bool { return m.isLow(m.backs) }
	if t.source.currentTick() >= t.restEnd && slices.ContainsFunc(lagging, isLow) {
		t.search.refused = []int64{t.search.wanted}
		t.search.want(0, false)
	}
}

// grant puts the source on the wanted node, and lets in the members that are ready.
// If that is a move, no member may be lagging.
func (t *team) grant() {
	isShared := slices.ContainsFunc(t.members, (*member).isInStep)
	drawing := t.those(func(m *member) bool {
		wouldHoldUp := isShared && m.source != nil && m.isLow(m.reserved) // It was left behind, and is still slow.
		return m.isInStep() || m.isReady() && len(m.notCovered()) == 0 && !wouldHoldUp
	})
	if len(drawing) == 0 {
		return
	}
	w, reserveAfter := lease.Window{Node: t.search.wanted, Hi: math.MaxInt64}, int64(math.MaxInt64)
	for _, m := range drawing {
		if m.reserved.Node == w.Node {
			m.backs = m.reserved
		}
		w, reserveAfter = w.Overlap(m.backs.Window), min(reserveAfter, m.backs.Hi-m.backs.span/10)
	}
	for _, b := range t.behind {
		if node, end := b.end(); node == w.Node {
			w = w.Overlap(lease.Window{Lo: end, Hi: w.Hi})
		}
	}
	hasMoved := t.hasNode && t.isMoving()
	t.source.grant(w, w.Hi-reserveAfter)
	t.hasNode = true
	t.switchTo(t.source, slices.DeleteFunc(drawing, (*member).isInStep))
	if hasMoved {
		for _, m := range t.members {
			signal(m.wake) // to give back the old node
		}
	}
}

// switchTo makes members draw from s, or from nothing if it is nil.
func (t *team) switchTo(s *source, members []*member) {
	groups := map[*Group]bool{}
	for _, m := range members {
		m.source = s
		if s != nil {
			m.generator.drawFrom(s)
			signal(m.decided)
		}
		if m.group != nil {
			m.group.note(m)
			groups[m.group] = true
		}
	}
	for group := range groups {
		group.follow(t.source)
	}
	t.forgetBehind()
}

// askFollowers wakes members that must renew before the team can go on with them.
func (t *team) askFollowers() {
	room := 1 // to choose a node
	if t.search.hasWanted {
		room = atOnce + len(t.those((*member).isOverdue)) // Many that hang must be found in a few rounds.
	}
	room -= len(t.those(func(m *member) bool { return m.isBusy && m.answers() }))
	for _, m := range t.members {
		if room > 0 && !m.isBusy && m.answers() && (!m.isReady() || len(m.notCovered()) > 0) {
			m.setBusy()
			signal(m.wake)
			room--
		}
	}
}

// watch keeps the timer running while a member may be holding others up.
func (t *team) watch() {
	if len(t.members) < 2 {
		return
	}
	wait := time.Duration(math.MaxInt64)
	for _, m := range t.members {
		if m.isInStep() && m.failure != nil || m.isBusy && (m.isInStep() || m.answers()) {
			wait = min(wait, m.patience()/2)
		}
	}
	if t.timer != nil || wait == math.MaxInt64 {
		return
	}
	t.timer = time.AfterFunc(wait, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.timer = nil
		t.settle()
	})
}

// dropClosedPools is called only when others could go on. Until then, such a member may use up its window.
func (t *team) dropClosedPools() {
	for _, m := range t.those(func(m *member) bool { return m.isPoolClosed }) {
		t.remove(m, errLeft)
	}
}

// remove stops a member's ids with the given error.
func (t *team) remove(m *member, why error) {
	i := slices.Index(t.members, m)
	if i < 0 {
		return
	}
	m.generator.stop(why)
	t.members = slices.Delete(t.members, i, i+1)
	t.switchTo(nil, []*member{m})
	for _, b := range t.behind {
		delete(b.grantedBy, m.account)
	}
	m.account.Close()
}

// noticeIdle is called when a member has left, or its pool is closed.
func (t *team) noticeIdle() {
	if t.expiry != nil {
		t.expiry.Reset(keepIdleTeam)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
