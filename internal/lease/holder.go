package lease

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
)

// maxUnacknowledged bounds memory through a long outage. A write that is
// forgotten and lands later looks like a stranger's, which is safe.
const maxUnacknowledged = 32

// ErrRace means that another process wrote the row first: try again.
var ErrRace = errors.New("another process took the node first")

// Window is the right to issue ids on Node in the ticks (Lo, Hi].
type Window struct {
	Node, Lo, Hi int64
}

// write is one attempt on a row, and the window that it stands for.
type write struct {
	version int64
	window  Window
}

// Holder is one process's side of the protocol. It is not safe for concurrent use.
type Holder struct {
	Store              Store
	Layout             string
	First, Count       int64 // the nodes to choose from
	ReleasedGraceTicks int64 // how many ticks ahead a released node may be and count as free
	Host               string
	PID                int64
	Random             func(n int64) int64 // uniform in [0, n)
	Logger             *slog.Logger

	held           write   // the last acknowledged write; version 0 before the first
	unacknowledged []write // the attempts since then whose outcome is unknown
	blocked        *Row    // the row as it stood when a write to it timed out
	lossLogged     bool
}

// Reserve returns a window that reaches at least to tick hi, on the node held
// so far if that is still possible. The current tick is now.
func (h *Holder) Reserve(ctx context.Context, now, hi int64) (Window, error) {
	if h.held.version != 0 {
		row, err := h.readHeld(ctx)
		if err != nil {
			return Window{}, err
		}
		if _, ok := h.own(row); !ok {
			h.logLoss(row)
		} else if !h.isBlocked(row) {
			return h.write(ctx, row, hi)
		}
	}
	rows, err := h.readAll(ctx)
	if err != nil {
		return Window{}, err
	}
	row, err := h.choose(rows, now)
	if err != nil {
		return Window{}, err
	}
	return h.write(ctx, row, hi)
}

// write reserves on top of old, whose Version is 0 if the node has no row.
func (h *Holder) write(ctx context.Context, old Row, hi int64) (Window, error) {
	// The grant is (old hi, new hi], and reaches further back only
	// across versions that are all ours.
	window := Window{Node: old.Node, Lo: old.Hi, Hi: max(hi, old.Hi, h.held.window.Hi)}
	if w, ok := h.own(old); ok {
		window.Lo = w.Lo
	}
	row := h.row(window.Node, window.Hi)

	var err error
	if old.Version == 0 {
		err = h.Store.Insert(ctx, row)
	} else if err = h.swap(ctx, old, row); errors.Is(err, ErrRace) {
		return Window{}, err
	}
	if err != nil {
		// A write that was not acknowledged grants nothing. Remember it only to know it if it lands.
		recent := h.unacknowledged[max(0, len(h.unacknowledged)-maxUnacknowledged):]
		h.unacknowledged = append(recent, write{row.Version, window})
		if ctx.Err() != nil {
			h.blocked = &old
		}
		return Window{}, fmt.Errorf("reserving node %d: %w", row.Node, err)
	}
	h.held, h.unacknowledged, h.blocked, h.lossLogged = write{row.Version, window}, nil, nil, false
	return window, nil
}

// Release gives back the ticks after last. The caller must have stopped
// issuing ids for good. If it fails, the node frees when its window ends.
func (h *Holder) Release(ctx context.Context, last int64) error {
	old, err := h.readHeld(ctx)
	if err != nil {
		return err
	}
	window, ok := h.own(old)
	if !ok {
		return nil
	}
	row := h.row(old.Node, max(window.Lo, last))
	row.Released = true
	return h.swap(ctx, old, row)
}

func (h *Holder) swap(ctx context.Context, old, row Row) error {
	swapped, err := h.Store.Swap(ctx, old.Version, row)
	if err == nil && !swapped {
		return ErrRace
	}
	return err
}

// row has a fresh version. Hi cannot stand in for it: two processes
// may write the same hi, and a release lowers it.
func (h *Holder) row(node, hi int64) Row {
	return Row{Node: node, Version: 1 + h.Random(math.MaxInt64), Hi: hi, Layout: h.Layout, Host: h.Host, PID: h.PID}
}

// own returns the window of the write that made row, if that write was ours.
func (h *Holder) own(row Row) (Window, bool) {
	for _, w := range append([]write{h.held}, h.unacknowledged...) {
		if w.version != 0 && w.version == row.Version && w.window.Node == row.Node {
			return w.window, true
		}
	}
	return Window{}, false
}

// isBlocked reports whether row may be locked by a transaction whose process
// froze or whose link died. Such a lock can outlast any window.
func (h *Holder) isBlocked(row Row) bool {
	return h.blocked != nil && *h.blocked == row
}

func (h *Holder) readHeld(ctx context.Context) (Row, error) {
	node := h.held.window.Node
	rows, err := h.Store.Rows(ctx, node, node)
	if err != nil && ctx.Err() == nil { // the table may have been dropped
		if err = h.Store.Prepare(ctx); err == nil {
			rows, err = h.Store.Rows(ctx, node, node)
		}
	}
	return find(rows, node), err
}

func (h *Holder) logLoss(row Row) {
	switch {
	case h.lossLogged:
	case row.Hi < h.held.window.Hi:
		h.Logger.Error("snowflake: lost the node: the coordinator dropped an acknowledged reservation "+
			"(a restore, a failover or a deleted row), so other processes may repeat ids; claiming a node again", "node", row.Node)
	default:
		h.Logger.Warn("snowflake: lost the node to another process; claiming a free one",
			"node", row.Node, "host", row.Host, "pid", row.PID)
	}
	h.lossLogged = true
}
