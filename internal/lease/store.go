// Package lease reserves windows of ticks on snowflake nodes.
//
// A process may issue an id only if the id's tick lies in a window that it
// reserved on the node's row. Windows on one node never overlap, whatever any
// clock says, and even if two processes both take the node for theirs. Clocks
// only choose which node to ask for and how far. docs/uniqueness.md has the rules.
package lease

import (
	"context"
	"time"
)

// LayoutNode is the row that records the id space's layout. Its key decides
// between processes that start at once with different layouts.
const LayoutNode = -1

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

// Store is the coordinator. A write that returns an error may still happen,
// even long after the call has returned.
type Store interface {
	// Now reads the coordinator's clock.
	Now(ctx context.Context) (time.Time, error)
	// Prepare creates the table if it is missing, and checks that it is safe to use.
	Prepare(ctx context.Context) error
	// Rows returns the rows of nodes first to last, in order.
	Rows(ctx context.Context, first, last int64) ([]Row, error)
	// Insert adds a row, and fails if the node has one.
	Insert(ctx context.Context, row Row) error
	// Swap replaces a node's row if it has the given version, and reports whether it did.
	Swap(ctx context.Context, version int64, row Row) (bool, error)
}
