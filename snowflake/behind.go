package snowflake

import (
	"slices"

	"github.com/gormid/gormid/internal/lease"
)

// leftBehind is the rest of a window, which a team has left to members that could not renew.
//
// Every database that the team draws on must have granted it. Otherwise a process that shares
// only such a database with this one could be on the same node.
type leftBehind struct {
	source    *source
	grantedBy map[*lease.Account]bool
}

// end returns the node, and the last tick that has been used on it or may be.
func (b *leftBehind) end() (node, tick int64) {
	w := b.source.window()
	return w.Node, max(w.Hi, b.source.lastIssuedTick())
}

// leaveBehind is called with the team's mutex held, as are forgetBehind and notCovered.
func (t *team) leaveBehind(lagging []*member) {
	b := &leftBehind{source: t.source.split(), grantedBy: map[*lease.Account]bool{}}
	for _, m := range t.those((*member).isInStep) {
		b.grantedBy[m.account] = true
	}
	t.behind = append(t.behind, b)
	t.switchTo(b.source, lagging)
}

// forgetBehind drops the windows that nobody draws from any more.
func (t *team) forgetBehind() {
	t.behind = slices.DeleteFunc(t.behind, func(b *leftBehind) bool {
		if slices.ContainsFunc(t.members, func(m *member) bool { return m.source == b.source }) {
			return false
		}
		t.source.skipPast(b.source.lastIssuedTick()) // The team may come back to that node.
		return true
	})
}

func (m *member) notCovered() (found []*leftBehind) {
	for _, b := range m.team.behind {
		if w := b.source.window(); w.Lo < w.Hi && !b.grantedBy[m.account] {
			found = append(found, b)
		}
	}
	return found
}

// uncovered returns a window that the member's database must grant before the member is let in, or nil.
func (m *member) uncovered() *leftBehind {
	defer m.lock()()
	found := m.notCovered()
	if !m.isReady() || len(found) == 0 {
		return nil
	}
	m.setBusy()
	return found[0]
}

// cover revokes the part of a window that the member's database has not granted.
func (m *member) cover(b *leftBehind, granted lease.Window) {
	defer m.lock()()
	b.source.narrow(granted)
	b.grantedBy[m.account], m.isBusy = true, false
	m.team.settle()
}
