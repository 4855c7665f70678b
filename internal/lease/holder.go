package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
)

// maxUnacknowledged bounds memory through a long outage. A write that is
// forgotten and lands later looks like a stranger's, which is safe.
const maxUnacknowledged = 32

// ErrRace means that another process wrote the row first: try again.
var ErrRace = errors.New("another process took the node first")

// LayoutError means that the table belongs to another layout.
type LayoutError struct {
	Stored string
}

func (e LayoutError) Error() string { return "the table records the layout " + e.Stored }

// Window is the right to issue ids on Node in the ticks (Lo, Hi].
type Window struct {
	Node, Lo, Hi int64
}

// Overlap returns the ticks of w that are also in other, on w's node.
func (w Window) Overlap(other Window) Window {
	w.Lo, w.Hi = max(w.Lo, other.Lo), min(w.Hi, other.Hi)
	w.Hi = max(w.Hi, w.Lo)
	return w
}

// write is one attempt on a row, and the window that it stands for.
type write struct {
	version int64
	window  Window
}

// Holder is one process's side of the protocol. It is not safe for concurrent use.
type Holder struct {
	Store        Store
	Account      *Account
	Layout       string
	First, Count int64 // the nodes to choose from
	Host         string
	PID          int64

	LongestTicks       int64 // the longest window that this process will ever ask for
	ReleasedGraceTicks int64 // how far ahead a released node may be and count as free
	RestoreWaitTicks   int64 // the least time for which a missing or empty table is left alone

	Now    func() int64        // the current tick
	Random func(n int64) int64 // uniform in [0, n)
	Logger *slog.Logger

	held           write   // the last acknowledged write; version 0 before the first
	left           []write // the same for the nodes that were left and are still to be released
	unacknowledged []write // the attempts since held whose outcome is unknown
	blocked        *Row    // the row as it stood when a write to it timed out
	taken          []int64

	recovery    Recovery
	lossNoticed bool  // of the held write
	unrecorded  signs // recovery must start, and the table does not say so yet
	started     int64 // the latest start of the server that this process has acted on
	rebuildAt   int64 // the tick at which to stop waiting for a restore
	doubtEnd    int64 // before this tick, a forgotten process may be on the held node
}

// Reserve returns a window that reaches at least to tick hi. If that is on
// another node than before, stop using the old one and call ReleaseLeft.
func (h *Holder) Reserve(ctx context.Context, hi int64, wish Wish) (Window, error) {
	h.taken = nil
	window, err := h.reserve(ctx, hi, wish)
	if errors.Is(err, ErrChanged) {
		h.unrecorded.change = true
		window, err = h.reserve(ctx, hi, wish)
	}
	return window, err
}

// RecoveryEnd returns the first tick after recovery, as of the last Reserve.
func (h *Holder) RecoveryEnd() int64 { return h.recovery.End }

func (h *Holder) reserve(ctx context.Context, hi int64, wish Wish) (Window, error) {
	if h.held.version == 0 {
		if err := h.Store.Prepare(ctx); err != nil {
			return Window{}, err
		}
	} else if node := h.held.window.Node; wish.allows(node) {
		s, err := h.survey(ctx, node, node)
		if err != nil {
			return Window{}, err
		}
		if now := h.Now(); h.keeps(s.Row(node), now, wish) {
			return h.write(ctx, h.guard(s, now), s.Row(node), hi)
		}
	}

	s, err := h.survey(ctx, 0, math.MaxInt64)
	if err != nil {
		return Window{}, err
	}
	now, before := h.Now(), h.held
	row, err := h.choose(s, now, wish)
	if err != nil {
		return Window{}, err
	}
	guard := h.guard(s, now)
	// A copy that came back meanwhile may lack another's claim of this node.
	if !h.recovery.Active(now) && s.Started > 0 {
		guard.StartedBy = s.Started + s.StartMargin
	}
	window, err := h.write(ctx, guard, row, hi)
	if err == nil {
		stayed := before.version != 0 && before.window.Node == row.Node
		h.judgeChoice(s, row, stayed, wish.names(row.Node) && h.grantsAtOnce(wish, s, now), now)
	}
	return window, err
}

// judgeChoice logs a claim that had to take a less safe node than it wanted.
func (h *Holder) judgeChoice(s Snapshot, old Row, stayed, followed bool, now int64) {
	if !stayed {
		h.doubtEnd = 0
	}
	wanted, isRecovering := h.preferences(now)[0], h.recovery.Active(now)
	switch {
	case wanted.has(old.Node), !h.hasSpares(), isRecovering && old.handedOver(s.Mark, now):
	case followed && isRecovering && !IsSpare(old.Node):
		h.doubtEnd = h.recovery.End // Only the holder that took the node knows if it was sure of it.
	case followed:
	case isRecovering && !IsSpare(old.Node):
		h.doubtEnd = h.recovery.End
		h.Logger.Error("snowflake: no spare node is free during recovery, so this process took an ordinary one "+
			"and may repeat ids; widen the node range", "node", old.Node)
	case stayed, h.size(wanted) == 0, isRecovering && h.recovery.Cause == Unknown:
	case isRecovering:
		h.Logger.Warn("snowflake: half of the spare nodes are taken, "+
			"so a restart and a failover close together may repeat ids; widen the node range", "node", old.Node)
	default:
		h.Logger.Warn("snowflake: the node range is nearly full, so this process took a spare node; "+
			"widen the range, or a failover may repeat ids", "node", old.Node)
	}
}

// guard returns what a write must find in the table. A choice that was made in
// recovery is already the careful one, and needs no guard. That lets a process make
// progress where each transaction reaches another primary. But after a mere suspicion,
// a new mark calls for the other spares.
func (h *Holder) guard(s Snapshot, now int64) Guard {
	switch {
	case !h.recovery.Active(now):
		return s.Guard()
	case h.recovery.Cause == Suspicion:
		return Guard{Mark: s.Mark, RecoveryEnd: anyEnd}
	}
	return Guard{}
}

// read returns a snapshot that has this process's layout in its layout row. It
// makes the table and that row if they are missing.
func (h *Holder) read(ctx context.Context, first, last int64) (Snapshot, error) {
	var insertErr error
	for range 2 {
		s, err := h.Store.Read(ctx, first, last)
		if err != nil && !errors.Is(err, ErrNoTable) {
			return s, err
		}
		// Every row repeats the layout, so deleting one does not lift the guard.
		for _, row := range s.Rows {
			if row.Layout != h.Layout {
				return s, LayoutError{row.Layout}
			}
		}
		if s.Row(LayoutNode).Version != 0 {
			h.rebuildAt = 0
			return s, nil
		}
		if err := h.awaitRestore(); err != nil {
			return s, err
		}
		if err := h.Store.Prepare(ctx); err != nil {
			return s, err
		}
		// Losing this race is fine: the next read decides.
		insertErr = h.Store.Insert(ctx, Guard{}, h.row(LayoutNode, 0))
	}
	return Snapshot{}, fmt.Errorf("recording the layout: %w", cmp.Or(insertErr, ErrRace))
}

// write reserves on top of old, whose Version is 0 if the node has no row.
func (h *Holder) write(ctx context.Context, guard Guard, old Row, hi int64) (Window, error) {
	// The grant is (old hi, new hi]. It reaches further back only across
	// ticks that were granted to this process.
	held := h.held.window
	window := Window{Node: old.Node, Lo: old.Hi, Hi: max(hi, old.Hi)}
	if w, ok := h.own(old); ok {
		window.Lo = w.Lo
	} else if h.held.version != 0 && old.Node == held.Node && old.Hi <= held.Hi {
		window.Lo = held.Lo
	}
	window.Hi = max(window.Hi, held.Hi)
	row := h.row(window.Node, window.Hi)

	err := h.put(ctx, guard, old, row, window.Lo)
	if errors.Is(err, ErrRace) || errors.Is(err, ErrChanged) {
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
	h.left = slices.DeleteFunc(h.left, func(w write) bool { return w.window.Node == window.Node })
	if h.held.version != 0 && held.Node != window.Node && !h.lossNoticed && h.blocked == nil {
		h.left = append(h.left, h.held)
	}
	h.Account.setNewest(h.held.version, false)
	h.held, h.unacknowledged, h.blocked, h.lossNoticed = write{row.Version, window}, nil, nil, false
	return window, nil
}

// put writes a node's row, which grants this process the ticks after lo.
func (h *Holder) put(ctx context.Context, guard Guard, old, row Row, lo int64) error {
	h.Account.add(old, write{row.Version, Window{row.Node, lo, row.Hi}}, h.Now())
	err := put(ctx, h.Store, guard, old, row)
	if row.Released && !errors.Is(err, ErrRace) {
		h.Account.forgetBefore(row)
	}
	switch {
	case err == nil:
		h.Account.setNewest(old.Version, false)
		h.Account.setNewest(row.Version, !row.Released)
	case errors.Is(err, ErrChanged):
		h.Account.forget(row.Version)
	}
	return err
}

func (h *Holder) row(node, hi int64) Row {
	return Row{Node: node, Version: h.newVersion(), Hi: hi, Layout: h.Layout, Host: h.Host, PID: h.PID}
}

// newVersion is what a write is known by. Hi cannot stand in for it: two
// processes may write the same hi, and a release lowers it.
func (h *Holder) newVersion() int64 { return 1 + h.Random(math.MaxInt64) }

// own returns the window of the write that made row, if this process holds the node by that write.
func (h *Holder) own(row Row) (Window, bool) {
	for _, w := range append([]write{h.held}, h.unacknowledged...) {
		if w.version != 0 && w.version == row.Version && w.window.Node == row.Node {
			return w.window, true
		}
	}
	w, found := h.Account.find(row)
	return w, found && !row.Released
}

func (h *Holder) owns(row Row) bool {
	_, ours := h.own(row)
	return ours
}

// isBlocked reports whether row may be locked by a transaction whose process
// froze or whose link died. Such a lock can outlast any window.
func (h *Holder) isBlocked(row Row) bool {
	return h.blocked != nil && *h.blocked == row
}
