package lease

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// handoverTag follows the host's name in a row that was handed over. After it
// come the mark, a comma, and the tick at which the handover ends. Earlier
// releases see an ordinary released row, and any claim overwrites the tag.
const handoverTag = ";handover="

// HostName returns the last holder's host, without the record of a handover.
func (r Row) HostName() string {
	name, _, _ := strings.Cut(r.Host, handoverTag)
	return name
}

// handedOver reports whether the last holder vouches that nobody is on the node.
//
// A later loss may hide a new claim of this node, so a handover counts only under
// its own mark. It also ends after a window, for the losses that change no mark.
func (r Row) handedOver(mark string, now int64) bool {
	_, text, _ := strings.Cut(r.Host, handoverTag+mark+",")
	end, err := strconv.ParseInt(text, 10, 64)
	return r.Released && err == nil && now < end
}

// Release gives back the ticks after last. The caller must have stopped
// issuing ids for good. If it fails, the node frees when its window ends.
//
// During recovery it hands the node over, even if the table has forgotten this
// process. The next claim then needs no spare.
func (h *Holder) Release(ctx context.Context, last int64) error {
	h.blocked = nil // Close may itself have cut a write short, and there is no other node to turn to
	err := h.release(ctx, last)
	// That write may land after the read, or another process may start recovery just then.
	for tries := 1; tries < 4 && errors.Is(err, ErrRace); tries++ {
		err = h.release(ctx, last)
	}
	return err
}

func (h *Holder) release(ctx context.Context, last int64) error {
	held := h.held.window
	s, err := h.Store.Read(ctx, held.Node, held.Node)
	if err != nil {
		return err
	}
	old := s.Row(held.Node)
	if s.Row(LayoutNode).Layout == h.Layout && h.Now() <= held.Hi {
		// This process may not have looked at the table since the loss.
		if err := h.assess(ctx, s); err != nil && h.hidesLoss(s) {
			return err
		}
		// The row may name another process: the loss can have taken it back to an earlier holder.
		if now := h.Now(); h.recovery.Active(now) && h.keeps(old, now) && now >= h.doubtEnd {
			row := h.releasedRow(held, last)
			row.Host = fmt.Sprintf("%.200s%s%s,%d", h.Host, handoverTag, s.Mark, now+min(h.LongestTicks, h.recovery.End-now))
			return put(ctx, h.Store, Guard{}, old, row)
		}
	}
	if window, ours := h.own(old); ours {
		return put(ctx, h.Store, Guard{}, old, h.releasedRow(window, last))
	}
	return nil
}

// ReleaseLeft gives back the ticks after last on the node that Reserve has just
// left, if it left one. If it fails, that node frees when its window ends.
func (h *Holder) ReleaseLeft(ctx context.Context, last int64) error {
	left := h.left
	if h.left = (write{}); left.version == 0 {
		return nil
	}
	return put(ctx, h.Store, Guard{}, Row{Version: left.version}, h.releasedRow(left.window, last))
}

func (h *Holder) releasedRow(w Window, last int64) Row {
	row := h.row(w.Node, max(w.Lo, last))
	row.Released = true
	return row
}
