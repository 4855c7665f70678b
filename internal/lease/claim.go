package lease

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
)

// FullError means that every node in the range is held.
type FullError struct {
	Hi int64 // the soonest end of a window
}

func (e FullError) Error() string { return fmt.Sprintf("every node is held through tick %d", e.Hi) }

// IsSpare reports whether a node is kept free for recovery. Stored tables rely
// on this rule, so it must never change.
func IsSpare(node int64) bool { return node%4 == 3 }

// RecoveryError means that no node is sure to be free before recovery ends.
type RecoveryError struct {
	End int64
}

func (e RecoveryError) Error() string {
	return fmt.Sprintf("no spare node is free before tick %d", e.End)
}

// class is a set of nodes, with a bit for each remainder of node % 8. They are numbered from 0 in rising order.
type class uint8

// The spares have two halves. A restart sends new processes to one, and a failover
// that follows may forget them, so it sends the next to the other.
const (
	forEvidence  class = 1 << 3
	forSuspicion class = 1 << 7
	spare              = forEvidence | forSuspicion
	ordinary           = ^spare
)

func (c class) has(node int64) bool { return c&(1<<(node%8)) != 0 }

func (c class) count() int64 { return int64(bits.OnesCount8(uint8(c))) }

// below counts the nodes of the class that are lower than node.
func (c class) below(node int64) int64 { return node/8*c.count() + (c & (1<<(node%8) - 1)).count() }

// node is the inverse of below.
func (c class) node(i int64) int64 {
	node := i / c.count() * 8
	for c.below(node+1) <= i {
		node++
	}
	return node
}

func (h *Holder) size(c class) int64 { return c.below(h.First+h.Count) - c.below(h.First) }

// hasSpares is false for a range that is too small to have both classes.
func (h *Holder) hasSpares() bool { return h.size(spare) > 0 && h.size(ordinary) > 0 }

// preferences returns the classes that a claim tries, in order.
func (h *Holder) preferences(now int64) []class {
	switch {
	case !h.recovery.Active(now):
		return []class{ordinary, spare}
	case h.recovery.Cause == Suspicion:
		return []class{forSuspicion, forEvidence, ordinary}
	}
	return []class{forEvidence, forSuspicion, ordinary}
}

// keeps reports whether to renew the held node without looking at others.
func (h *Holder) keeps(row Row, now int64) bool {
	_, ours := h.own(row)
	switch held := h.held.window; {
	case h.held.version == 0 || h.isBlocked(row):
		return false
	case h.recovery.Active(now):
		// While the window lasts, nobody can have claimed the node, even in a
		// commit that was lost. But ticks that the row gives to another process
		// are never taken.
		return now <= held.Hi && (ours || row.Hi <= held.Hi)
	}
	return ours && (!IsSpare(row.Node) || !h.hasSpares())
}

// choose picks the row to reserve on, from a snapshot of the whole range. It
// takes a node of the first class that has one free. During recovery, a
// node that was handed over comes before a new spare.
func (h *Holder) choose(s Snapshot, now int64) (Row, error) {
	var taken, familiar, handed []int64
	soonest := int64(math.MaxInt64)
	for _, row := range s.Rows {
		if row.Node < h.First || row.Node-h.First >= h.Count {
			continue
		}
		_, ours := h.own(row)
		free := row.Hi < now || row.Released && row.Hi-now <= h.ReleasedGraceTicks
		switch {
		case ours:
			familiar = append(familiar, row.Node)
		case !free:
			taken, soonest = append(taken, row.Node), min(soonest, row.Hi)
		case h.recovery.Active(now) && row.handedOver(s.Mark, now) && !h.isBlocked(row):
			handed = append(handed, row.Node)
		}
	}
	blocked := h.blocked != nil && h.isBlocked(s.Row(h.blocked.Node))
	if blocked && !slices.Contains(taken, h.blocked.Node) {
		taken = append(taken, h.blocked.Node)
		slices.Sort(taken)
	}
	// Going back to the same node keeps running processes apart even when the
	// table has forgotten them all.
	if h.held.version != 0 {
		familiar = append(familiar, h.held.window.Node)
	}
	familiar = slices.DeleteFunc(familiar, func(node int64) bool { return slices.Contains(taken, node) })

	var refusal error = FullError{soonest}
	for _, c := range h.preferences(now) {
		if i := slices.IndexFunc(familiar, c.has); i >= 0 {
			return s.Row(familiar[i]), nil
		}
		if len(handed) > 0 {
			return s.Row(handed[h.Random(int64(len(handed)))]), nil
		}
		if c == ordinary && h.recovery.Active(now) && h.recovery.Cause == Evidence && h.hasSpares() {
			refusal = RecoveryError{h.recovery.End} // A forgotten process may be on any other node.
			break
		}
		if node, ok := h.randomFree(c, taken); ok {
			return s.Row(node), nil
		}
	}
	if blocked {
		return *h.blocked, nil
	}
	return Row{}, refusal
}

// randomFree picks a node of the class that is not in taken, which is sorted.
// It does not list the free nodes, since a range may have billions.
func (h *Holder) randomFree(c class, taken []int64) (int64, bool) {
	taken = slices.DeleteFunc(slices.Clone(taken), func(node int64) bool { return !c.has(node) })
	free := h.size(c) - int64(len(taken))
	if free <= 0 {
		return 0, false
	}
	i := c.below(h.First) + h.Random(free)
	for _, node := range taken {
		if c.below(node) <= i {
			i++
		}
	}
	return c.node(i), true
}
