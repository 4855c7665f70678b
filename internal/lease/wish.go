package lease

import (
	"context"
	"slices"
)

// Wish steers the choice of a node, for a process that wants the same one in several tables.
// It never gets a node that another process holds. The zero Wish leaves the choice to the holder.
type Wish struct {
	Node    int64
	HasNode bool
	Avoid   []int64 // if Node cannot be had
	// AnySpare is set while another table recovers, which may call for the other half of the spares.
	AnySpare bool
}

func (w Wish) names(node int64) bool { return w.HasNode && w.Node == node }

func (w Wish) allows(node int64) bool {
	return w.names(node) || !w.HasNode && !slices.Contains(w.Avoid, node)
}

// grantsAtOnce reports whether a wished node, which no other process holds in s, is as safe as any.
func (h *Holder) grantsAtOnce(wish Wish, s Snapshot, now int64) bool {
	row := s.Row(wish.Node)
	return !h.recovery.Active(now) || h.owns(row) && now <= row.Hi ||
		row.handedOver(s.Mark, now) || wish.AnySpare && IsSpare(row.Node)
}

// Taken returns the nodes that other processes held, if the last Reserve had to choose one.
func (h *Holder) Taken() []int64 { return h.taken }

// Cover keeps other processes of this table out of a window that another table has granted.
// It returns the part of w for which that has worked, which may be empty. Call it after Reserve.
func (h *Holder) Cover(ctx context.Context, w Window) (Window, error) {
	s, err := h.read(ctx, w.Node, w.Node)
	if err != nil {
		return Window{}, err
	}
	old, now := s.Row(w.Node), h.Now()
	if had, ours := h.Account.find(old); ours && (had.Hi >= w.Hi || !old.Released && had.Hi >= now) {
		return w.Overlap(had), nil
	}
	if old.Hi >= w.Hi || !h.isFree(old, now) || h.recovery.Active(now) {
		return w.Overlap(Window{Lo: w.Hi}), nil
	}
	granted := Window{Node: w.Node, Lo: old.Hi, Hi: w.Hi}
	return w.Overlap(granted), h.put(ctx, s.Guard(), old, h.releasedRow(granted, w.Hi), granted.Lo)
}
