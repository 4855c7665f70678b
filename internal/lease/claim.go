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
func (h *Holder) keeps(row Row, now int64, wish Wish) bool {
	ours := h.owns(row)
	switch held := h.held.window; {
	case h.held.version == 0 || h.isBlocked(row):
		return false
	case h.recovery.Active(now):
		// While the window lasts, nobody can have claimed the node, even in a
		// commit that was lost. But ticks that the row gives to another process
		// are never taken.
		return now <= held.Hi && (ours || row.Hi <= held.Hi)
	}
	return ours && (!IsSpare(row.Node) || !h.hasSpares() || wish.names(row.Node))
}

func (h *Holder) isFree(row Row, now int64) bool {
	return row.Hi < now || row.Released && row.Hi-now <= h.ReleasedGraceTicks
}

// candidates sorts the nodes of a range.
type candidates struct {
	taken    []int64 // by other processes, in rising order
	familiar []int64 // this process has had them
	handed   []int64 // they were handed over
	soonest  int64   // end of a taken node's window
}

func (h *Holder) candidatesIn(s Snapshot, now int64) candidates {
	c := candidates{soonest: math.MaxInt64}
	for _, row := range s.Rows {
		switch {
		case row.Node < h.First || row.Node-h.First >= h.Count:
		case h.owns(row):
			c.familiar = append(c.familiar, row.Node)
		case !h.isFree(row, now):
			c.taken, c.soonest = append(c.taken, row.Node), min(c.soonest, row.Hi)
		case h.recovery.Active(now) && row.handedOver(s.Mark, now):
			c.handed = append(c.handed, row.Node)
		}
	}
	// Going back to the same node keeps running processes apart even when the
	// table has forgotten them all.
	if h.held.version != 0 {
		c.familiar = append(c.familiar, h.held.window.Node)
	}
	c.exclude()
	return c
}

// exclude takes more nodes for taken.
func (c *candidates) exclude(nodes ...int64) {
	c.taken = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.taken, nodes))))
	c.familiar = slices.DeleteFunc(c.familiar, c.isTaken)
	c.handed = slices.DeleteFunc(c.handed, c.isTaken)
}

func (c *candidates) isTaken(node int64) bool {
	_, found := slices.BinarySearch(c.taken, node)
	return found
}

// choose picks the row to reserve on, from a snapshot of the whole range. It
// takes a node of the first class that has one free. During recovery, a
// node that was handed over comes before a new spare.
func (h *Holder) choose(s Snapshot, now int64, wish Wish) (Row, error) {
	nodes := h.candidatesIn(s, now)
	isBlocked := h.blocked != nil && h.isBlocked(s.Row(h.blocked.Node))
	if isBlocked {
		nodes.exclude(h.blocked.Node)
	}
	h.taken = nodes.taken
	canWish := wish.HasNode && !nodes.isTaken(wish.Node)
	if canWish && h.grantsAtOnce(wish, s, now) {
		return s.Row(wish.Node), nil
	}
	nodes.exclude(wish.Avoid...)

	var refusal error = FullError{nodes.soonest}
	for _, c := range h.preferences(now) {
		// After evidence, a forgotten process may be on any ordinary node that this one has not had.
		isUnsafe := c == ordinary && h.recovery.Active(now) && h.recovery.Cause == Evidence && h.hasSpares()
		if canWish && c.has(wish.Node) && !isUnsafe {
			return s.Row(wish.Node), nil
		}
		if i := slices.IndexFunc(nodes.familiar, c.has); i >= 0 {
			return s.Row(nodes.familiar[i]), nil
		}
		if len(nodes.handed) > 0 {
			return s.Row(nodes.handed[h.Random(int64(len(nodes.handed)))]), nil
		}
		if isUnsafe {
			refusal = RecoveryError{h.recovery.End}
		} else if node, ok := h.randomFree(c, nodes.taken); ok {
			return s.Row(node), nil
		}
	}
	if isBlocked {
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
