package lease

import (
	"maps"
	"sync"
)

// maxEntries bounds a ledger whose process opens new databases without end.
const maxEntries = 50_000

// Ledger is the recent writes of holders that draw their ids from one sequence. The zero value is empty.
//
// A holder may build on any of them, in whatever table it finds one: the row says that its ticks were
// granted to this process. So a second pool on a table, a copy of a database, and a database that is
// opened again all keep the process's node, and nobody has to tell those cases apart.
type Ledger struct {
	mu      sync.Mutex
	entries map[int64]entry // by version
	pruneAt int
}

type entry struct {
	window   Window
	writer   *Account
	isNewest bool // on its row, as far as this process knows, so it is kept after its window
}

// Account is one holder's part of a ledger. Accounts merge when they turn out
// to be on one table, or on copies of one.
type Account struct {
	ledger *Ledger
	// The ledger's mutex guards the rest.
	open       int // how many of the merged accounts are not closed
	mergedInto *Account
	wasLast    bool // of those, to be closed
}

// Open returns an account for a new holder.
func (l *Ledger) Open() *Account { return &Account{ledger: l, open: 1} }

// Close says that the holder's ids have stopped for good. Call it once.
func (a *Account) Close() {
	a.ledger.mu.Lock()
	defer a.ledger.mu.Unlock()
	a.root().open--
	a.wasLast = a.root().open == 0
}

// closedLast reports whether it falls to this holder to give the node back.
func (a *Account) closedLast() bool {
	a.ledger.mu.Lock()
	defer a.ledger.mu.Unlock()
	return a.wasLast
}

func (a *Account) root() *Account {
	for a.mergedInto != nil {
		a = a.mergedInto
	}
	return a
}

// find returns the window of the write that made row.
func (a *Account) find(row Row) (Window, bool) {
	a.ledger.mu.Lock()
	defer a.ledger.mu.Unlock()
	e, found := a.ledger.entries[row.Version]
	return e.window, found && e.window.Node == row.Node
}

// add must come before a write is sent, since another holder may read it before the reply is here.
func (a *Account) add(old Row, w write, now int64) {
	l := a.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	a.mergeWithWriter(old)
	if len(l.entries) >= l.pruneAt {
		l.prune(now)
	}
	l.entries[w.version] = entry{window: w.window, writer: a}
}

func (l *Ledger) prune(now int64) {
	if l.entries == nil {
		l.entries = map[int64]entry{}
	}
	isFull := len(l.entries) >= maxEntries
	maps.DeleteFunc(l.entries, func(_ int64, e entry) bool { return e.window.Hi < now && (!e.isNewest || isFull) })
	l.pruneAt = 2*len(l.entries) + 16
}

func (a *Account) forget(version int64) {
	a.ledger.mu.Lock()
	defer a.ledger.mu.Unlock()
	delete(a.ledger.entries, version)
}

// forgetBefore drops the writes that a release has ended. A failover may bring one
// back, after another process has had its ticks.
func (a *Account) forgetBefore(release Row) {
	a.ledger.mu.Lock()
	defer a.ledger.mu.Unlock()
	maps.DeleteFunc(a.ledger.entries, func(version int64, e entry) bool {
		return version != release.Version && e.window.Node == release.Node && e.writer.root() == a.root()
	})
}

// setNewest says whether a write is one that a database which is opened again may resume.
func (a *Account) setNewest(version int64, isNewest bool) {
	a.ledger.mu.Lock()
	defer a.ledger.mu.Unlock()
	if e, found := a.ledger.entries[version]; found {
		e.isNewest = isNewest
		a.ledger.entries[version] = e
	}
}

// usersOf counts the open accounts that may be using a row of this account's table.
func (a *Account) usersOf(row Row) int {
	a.ledger.mu.Lock()
	defer a.ledger.mu.Unlock()
	a.mergeWithWriter(row)
	return a.root().open
}

// mergeWithWriter is called with the ledger's mutex held.
func (a *Account) mergeWithWriter(row Row) {
	e, found := a.ledger.entries[row.Version]
	if !found {
		return
	}
	if own, other := a.root(), e.writer.root(); own != other {
		other.open += own.open
		own.mergedInto = other
	}
}
