package lease

import (
	"context"
	"errors"
	"fmt"
	"math"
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

// LastTick returns the last tick in which the process has issued an id on a node, or still may.
// It is asked just before a release, because other holders go on issuing until then.
type LastTick func(node int64) int64

// InUse is the LastTick of a node that must not be released yet.
const InUse = math.MaxInt64

// Release gives back the unused ticks, once the account is closed. If it fails, the node frees when its window ends.
// Of several holders on one table, only the last gives anything back.
//
// During recovery it hands the node over, even if the table has forgotten this
// process. The next claim then needs no spare.
func (h *Holder) Release(ctx context.Context, last LastTick) error {
	if h.held.version == 0 || !h.Account.closedLast() {
		return nil
	}
	h.blocked = nil // Close may itself have cut a write short, and there is no other node to turn to
	err := h.release(ctx, last)
	// That write may land after the read, or another process may start recovery just then.
	for tries := 1; tries < 4 && errors.Is(err, ErrRace); tries++ {
		err = h.release(ctx, last)
	}
	h.releaseLeft(ctx, last, 0)
	return err
}

func (h *Holder) release(ctx context.Context, last LastTick) error {
	held := h.held.window
	s, err := h.Store.Read(ctx, held.Node, held.Node)
	old := s.Row(held.Node)
	if err != nil || h.Account.usersOf(old) > 0 {
		return err
	}
	if s.Row(LayoutNode).Layout == h.Layout && h.Now() <= held.Hi {
		// This process may not have looked at the table since the loss.
		if err := h.assess(ctx, s); err != nil && h.hidesLoss(s) {
			return err
		}
		// The row may name another process: the loss can have taken it back to an earlier holder.
		if now := h.Now(); h.recovery.Active(now) && h.keeps(old, now, Wish{}) && now >= h.doubtEnd {
			row := h.releasedRow(held, last(held.Node))
			row.Host = fmt.Sprintf("%.200s%s%s,%d",
				h.Host, handoverTag, s.Mark, now+min(h.LongestTicks, h.recovery.End-now))
			return h.put(ctx, Guard{}, old, row, held.Lo)
		}
	}
	if window, ours := h.own(old); ours {
		return h.put(ctx, Guard{}, old, h.releasedRow(window, last(held.Node)), window.Lo)
	}
	return nil
}

// HasLeft reports whether ReleaseLeft has anything to do.
func (h *Holder) HasLeft() bool { return len(h.left) > 0 }

// ReleaseLeft gives back the unused ticks on the nodes that Reserve has left.
// Where it fails, the node frees when its window ends.
func (h *Holder) ReleaseLeft(ctx context.Context, last LastTick) { h.releaseLeft(ctx, last, 1) }

// releaseLeft is told how many of its table's open holders this one is.
func (h *Holder) releaseLeft(ctx context.Context, last LastTick, itself int) {
	var later []write
	for _, left := range h.left {
		old := Row{Node: left.window.Node, Version: left.version}
		if h.Account.usersOf(old) > itself {
			continue
		}
		if tick := last(old.Node); tick == InUse {
			later = append(later, left)
		} else {
			_ = h.put(ctx, Guard{}, old, h.releasedRow(left.window, tick), left.window.Lo)
		}
	}
	h.left = later
}

func (h *Holder) releasedRow(w Window, last int64) Row {
	row := h.row(w.Node, max(w.Lo, last))
	row.Released = true
	return row
}
