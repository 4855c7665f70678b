// Package lease reserves windows of ticks on snowflake nodes.
//
// A process may issue an id only if the id's tick lies in a window that it
// reserved on the node's row. Windows on one node never overlap, whatever any
// clock says, and even if two processes both take the node for theirs. Clocks
// only choose which node to ask for and how far.
//
// That holds while the table keeps its commits. When it may have lost some, new
// claims go to spare nodes, or to nodes that were handed over, until every
// forgotten window has ended.
// docs/uniqueness.md has the rules.
package lease

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// Three rows describe the table and are not nodes.
const (
	// LayoutNode records the id space's layout. Its key decides between
	// processes that start at once with different layouts.
	LayoutNode = -1
	// RecoveryNode holds a [Recovery]. The first release never reads it.
	RecoveryNode = -2
	// StartNode has in its PID the latest start of the server, in Unix milliseconds. No earlier release reads it.
	StartNode = -3
)

// Guard is what a write expects of the table. The zero Guard expects nothing.
type Guard struct {
	Mark        string
	RecoveryEnd int64 // or anyEnd
	// StartedBy is the latest start of the server that is no restart, or 0 for any. It may be
	// checked after the commit, so that the write is made and yet fails.
	StartedBy int64
}

const anyEnd = -1

// AllowsStart reports whether a server that started at the given time is the one that was read.
func (g Guard) AllowsStart(started int64) bool { return g.StartedBy == 0 || started <= g.StartedBy }

// Allows reports whether a write may go on in a table that is as found.
func (g Guard) Allows(found Guard) bool {
	return g == Guard{} || g.Mark == found.Mark && (g.RecoveryEnd == anyEnd || g.RecoveryEnd == found.RecoveryEnd)
}

var (
	// ErrNoTable means that the table does not exist.
	ErrNoTable = errors.New("the table is missing")
	// ErrChanged means that a write was not made, or counts for nothing, because the mark
	// changed, the server restarted or recovery started after the read before it.
	ErrChanged = errors.New("the database changed during the reservation")
)

// Row is the stored state of one node.
type Row struct {
	Node     int64
	Version  int64 // random, and new on every write
	Hi       int64 // ticks up to and including Hi are spoken for
	Released bool
	Layout   string
	Host     string
	PID      int64
}

// Snapshot is the result of one read.
type Snapshot struct {
	Mark string // changes when a replica is promoted or the table is made again
	Rows []Row  // in node order

	// MarkIsWeak is set if the mark also changes at each restart, or from one primary to the next.
	MarkIsWeak bool
	// Started is when the server started, in Unix milliseconds, or 0. It may be off by StartMargin.
	Started, StartMargin int64
}

// Row returns the row of node, with Version 0 if it has none.
func (s Snapshot) Row(node int64) Row {
	i, found := slices.BinarySearchFunc(s.Rows, node, func(r Row, node int64) int { return cmp.Compare(r.Node, node) })
	if !found {
		return Row{Node: node}
	}
	return s.Rows[i]
}

// Guard returns the guard for a write that relies on s.
func (s Snapshot) Guard() Guard { return Guard{Mark: s.Mark, RecoveryEnd: s.Recovery().End} }

// Store is a node table. A write that returns an error may still happen,
// even long after the call has returned. A write checks its guard inside its
// transaction, and fails with ErrChanged if the table differs.
type Store interface {
	// Now reads the database's clock.
	Now(ctx context.Context) (time.Time, error)
	// IsClosed reports whether the application has closed the store's pool.
	IsClosed() bool
	// Prepare creates the table if it is missing, and checks that it is safe to use.
	Prepare(ctx context.Context) error
	// Read returns the rows that describe the table, and those of nodes first to last.
	Read(ctx context.Context, first, last int64) (Snapshot, error)
	// Insert adds a row, and fails with ErrRace if the node has one.
	Insert(ctx context.Context, guard Guard, row Row) error
	// Swap replaces a node's row if it has the given version, and reports whether it did.
	Swap(ctx context.Context, guard Guard, version int64, row Row) (bool, error)
}

// put writes row in place of old, whose Version is 0 if the node has no row.
func put(ctx context.Context, store Store, guard Guard, old, row Row) error {
	if old.Version == 0 {
		return store.Insert(ctx, guard, row)
	}
	swapped, err := store.Swap(ctx, guard, old.Version, row)
	if err == nil && !swapped {
		return ErrRace
	}
	return err
}
