package lease

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
)

// LayoutError means that the table belongs to another layout.
type LayoutError struct {
	Stored string
}

func (e LayoutError) Error() string { return "the table records the layout " + e.Stored }

// FullError means that every node in the range is held.
type FullError struct {
	Hi int64 // the soonest end of a window
}

func (e FullError) Error() string { return fmt.Sprintf("every node is held through tick %d", e.Hi) }

// readAll returns the rows in the holder's range, once it has read its own
// layout back from the table.
func (h *Holder) readAll(ctx context.Context) ([]Row, error) {
	if err := h.Store.Prepare(ctx); err != nil {
		return nil, err
	}
	var insertErr error
	for range 2 {
		rows, err := h.Store.Rows(ctx, LayoutNode, math.MaxInt64)
		if err != nil {
			return nil, err
		}
		// Every row repeats the layout, so deleting one does not lift the guard.
		for _, row := range rows {
			if row.Layout != h.Layout {
				return nil, LayoutError{row.Layout}
			}
		}
		if len(rows) > 0 && rows[0].Node == LayoutNode {
			return slices.DeleteFunc(rows, func(r Row) bool { return r.Node < h.First || r.Node-h.First >= h.Count }), nil
		}
		// Losing this race is fine: the next read decides.
		insertErr = h.Store.Insert(ctx, h.row(LayoutNode, 0))
	}
	return nil, fmt.Errorf("recording the layout: %w", cmp.Or(insertErr, ErrRace))
}

// choose picks the row to reserve on. Rows are in node order.
func (h *Holder) choose(rows []Row, now int64) (Row, error) {
	var taken []int64
	soonest := int64(math.MaxInt64)
	blocked := h.blocked
	if blocked != nil && !h.isBlocked(find(rows, blocked.Node)) {
		blocked = nil
	}
	for _, row := range rows {
		if _, ours := h.own(row); ours && !h.isBlocked(row) {
			return row, nil
		}
		if free := row.Hi < now || row.Released && row.Hi-now <= h.ReleasedGraceTicks; !free {
			taken, soonest = append(taken, row.Node), min(soonest, row.Hi)
		}
	}
	if blocked != nil {
		if i, found := slices.BinarySearch(taken, blocked.Node); !found {
			taken = slices.Insert(taken, i, blocked.Node)
		}
	}

	// Going back to the same node keeps running processes apart even when the
	// table has forgotten them all.
	if node := h.held.window.Node; h.held.version != 0 && !slices.Contains(taken, node) {
		return find(rows, node), nil
	}
	if free := h.Count - int64(len(taken)); free > 0 {
		return find(rows, nthFree(h.First, h.Random(free), taken)), nil
	}
	if blocked != nil {
		return *blocked, nil
	}
	return Row{}, FullError{soonest}
}

// nthFree counts from first, passing over the sorted nodes in taken.
func nthFree(first, n int64, taken []int64) int64 {
	node := first + n
	for _, t := range taken {
		if t <= node {
			node++
		}
	}
	return node
}

// find returns the row of node, with Version 0 if it has none.
func find(rows []Row, node int64) Row {
	if i := slices.IndexFunc(rows, func(r Row) bool { return r.Node == node }); i >= 0 {
		return rows[i]
	}
	return Row{Node: node}
}
