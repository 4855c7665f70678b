package snowflake

import (
	"errors"
	"slices"
	"time"

	"github.com/gormid/gormid/internal/lease"
)

// longestPatience is the most that a team waits for a database before it takes it for silent.
const longestPatience = 2 * time.Second

// reservation is a window that a database has granted, and the length that was asked for.
type reservation struct {
	lease.Window
	span int64
}

// member is a team's lease in one database. Its renewer reports to the team through these methods.
type member struct {
	team      *team
	group     *Group // may be nil
	store     lease.Store
	account   *lease.Account
	renewer   *renewer
	generator *Generator
	wake      chan struct{} // the team wants a renewal, or has left a node
	decided   chan struct{} // the team has let the member in, or has failed to

	// The team's mutex guards the rest.
	source       *source     // the team's, or one that was left behind; nil before it is let in and after it has left
	reserved     reservation // the newest
	backs        reservation // the one that its source's window lies in
	recoveryEnd  int64
	failure      error // of the last renewal
	isPoolClosed bool
	isBusy       bool          // a renewal was asked for or has begun, and none has worked since
	busySince    time.Duration // by the source's monotonic time
	clockOffset  time.Duration // between its database and the host
}

// turn is what the team wanted when a renewal began.
type turn struct {
	wish     lease.Wish
	round    int
	isSearch bool // other databases have refused nodes
}

// The caller of the methods from here to lock holds the team's mutex.

func (m *member) patience() time.Duration {
	return min(m.team.source.layout.intervalOf(m.reserved.span)/2, longestPatience)
}

func (m *member) isOverdue() bool {
	return m.isBusy && m.team.source.elapsed()-m.busySince > m.patience()
}

func (m *member) answers() bool { return m.failure == nil && !m.isOverdue() }

func (m *member) isInStep() bool { return m.source == m.team.source }

// isReady reports whether the member holds the node that the team wants.
func (m *member) isReady() bool {
	s := &m.team.search
	return s.hasWanted && m.reserved.Hi > 0 && m.reserved.Node == s.wanted && m.answers()
}

func (m *member) isLow(r reservation) bool { return r.Hi-m.team.source.currentTick() < r.span/3 }

func (m *member) hasRunOut() bool { return m.team.source.currentTick() >= m.backs.Hi }

func (m *member) setBusy() {
	if !m.isBusy {
		m.isBusy, m.busySince = true, m.team.source.elapsed()
	}
}

func (m *member) lock() (unlock func()) {
	m.team.mu.Lock()
	return m.team.mu.Unlock
}

// begin is called as a renewal starts.
func (m *member) begin() {
	defer m.lock()()
	m.setBusy()
	m.team.watch()
}

func (m *member) isAsked() bool {
	defer m.lock()()
	return m.isBusy
}

// offerClock sets the team's clock, unless another database that answers is nearer to the host's.
func (m *member) offerClock(r reading) []warning {
	defer m.lock()()
	m.clockOffset = r.wall.Sub(r.reference).Abs()
	hasNearerClock := func(o *member) bool { return o.clockOffset < m.clockOffset && o.answers() }
	if slices.ContainsFunc(m.team.members, hasNearerClock) {
		return nil
	}
	return m.team.source.correct(r)
}

func (m *member) nextTurn() turn {
	defer m.lock()()
	t, now := m.team, m.team.source.currentTick()
	wish := lease.Wish{Node: t.search.wanted, HasNode: t.search.hasWanted, Avoid: slices.Clone(t.search.refused)}
	for _, b := range t.behind {
		if node, end := b.end(); end > now {
			wish.Avoid = append(wish.Avoid, node)
		}
	}
	wish.AnySpare = slices.ContainsFunc(t.members, func(o *member) bool {
		return o != m && now < o.recoveryEnd && o.answers()
	})
	// With no wish, a holder keeps an ordinary node, and leaves a spare that its own table does not call for.
	isRested := now >= t.restEnd || len(t.members) == 1
	staysOnNode := m.reserved.Node == wish.Node && !t.isMoving() && !wish.AnySpare
	if m.isInStep() && staysOnNode && isRested {
		wish.HasNode = false
	}
	return turn{wish, t.search.round, len(t.search.refused) > 0}
}

// report is called after a reservation. taken is the nodes that were found held.
func (m *member) report(turn turn, r reservation, recoveryEnd int64, taken []int64) {
	defer m.lock()()
	t, s := m.team, &m.team.search
	m.reserved, m.recoveryEnd, m.failure, m.isBusy = r, recoveryEnd, nil, false
	if !slices.Contains(t.members, m) {
		return
	}
	if isOther := !s.hasWanted || s.wanted != r.Node; isOther && turn.round == s.round {
		if turn.wish.HasNode && !t.isMoving() {
			s.mover = m
		}
		if s.hasWanted {
			s.refused = append(s.refused, s.wanted)
		}
		s.want(r.Node, true)
		t.restEnd = t.source.currentTick() + r.span/3
	}
	if t.isMoving() {
		s.refused = slices.Compact(slices.Sorted(slices.Values(append(s.refused, taken...))))
	}
	t.settle()
}

// refused is called with the error of a reservation, and returns the one to act on.
//
// If the search has left no node to try, the team goes back to its own, and the
// member that could not have that one fails.
func (m *member) refused(turn turn, err error) error {
	if !turn.isSearch || !errors.Is(err, ErrNoNode) {
		return err
	}
	defer m.lock()()
	t, s := m.team, &m.team.search
	mover := s.mover
	if turn.round != s.round || !t.isMoving() {
		return lease.ErrRace
	}
	s.want(t.source.window().Node, true)
	t.restEnd = t.source.currentTick() + m.reserved.span/3
	if mover != nil {
		mover.failure = errNoCommonNode
		signal(mover.decided)
	}
	t.settle()
	if mover == m {
		return errNoCommonNode
	}
	return lease.ErrRace
}

// shouldRetry reports whether an error is no failure yet. Members on one table race for its row.
func (m *member) shouldRetry(err error) bool {
	defer m.lock()()
	return errors.Is(err, lease.ErrRace) && m.answers()
}

// fail is called after a failed renewal. If the process was frozen during it, that says nothing about the database.
func (m *member) fail(err error, frozen bool) {
	defer m.lock()()
	m.failure, m.isPoolClosed = err, errors.Is(err, errPoolClosed)
	if m.source != nil {
		m.source.fail(frozen)
	}
	if m.isPoolClosed {
		m.team.noticeIdle()
	}
	m.team.settle()
}

func (m *member) admission() (isIn bool, failure error) {
	defer m.lock()()
	if m.source != nil {
		return true, nil
	}
	return false, m.failure
}

// lastTick implements [lease.LastTick].
func (m *member) lastTick(node int64) int64 {
	defer m.lock()()
	t := m.team
	if m.isInStep() && t.source.window().Node == node {
		return lease.InUse
	}
	last := t.source.lastIssuedTick()
	for _, b := range t.behind {
		if theirs, end := b.end(); theirs == node {
			last = max(last, end)
		}
	}
	return last
}

func (m *member) leave() {
	defer m.lock()()
	m.team.remove(m, ErrClosed)
	m.team.settle()
	m.team.noticeIdle()
}

func (m *member) health() (isRecovering bool, failure error) {
	defer m.lock()()
	return m.team.source.currentTick() < m.recoveryEnd, m.failure
}

func (m *member) close() error {
	m.leave()
	return m.renewer.stop()
}
