package lease

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
)

// signs are what a process has seen that calls for recovery.
type signs struct {
	loss      bool // a write of its own is gone
	suspicion bool // the table is silent, or its server has restarted
	change    bool // the table changed between a read and a write
}

func (s signs) cause() Cause {
	switch {
	case s.loss:
		return Evidence
	case s.suspicion:
		return Suspicion
	case s.change: // The next read shows a new mark or another's recovery, unless it reaches another primary.
		return Unknown
	}
	return noLoss
}

// isRestarted reports whether the server started later than the table knows.
func (s Snapshot) isRestarted() bool { return s.Started > s.Row(StartNode).PID+s.StartMargin }

// noticeRestart takes a restart for a loss, since a copied data folder looks like one.
func (h *Holder) noticeRestart(s Snapshot) {
	if s.isRestarted() && s.Row(StartNode).Version != 0 && s.Started > h.started+s.StartMargin {
		h.unrecorded.suspicion = true
	}
	h.started = max(h.started, s.Started)
}

// recordStart comes after the recovery row. If it fails, the next process only prolongs recovery.
// A new primary's start replaces a later one, which may be from a wrong clock.
func (h *Holder) recordStart(ctx context.Context, s Snapshot) {
	if s.isRestarted() || s.Started > 0 && s.Recovery().differs(s.Mark) && !h.onCluster() {
		ctx, cancel := context.WithTimeout(ctx, recordTimeout)
		defer cancel()
		h.started = s.Started
		_ = put(ctx, h.Store, Guard{}, s.Row(StartNode),
			Row{Node: StartNode, Version: h.newVersion(), Layout: h.Layout, PID: s.Started})
	}
}

// isSilent reports whether the newest window has ended without a release. That
// is how an old copy of a running system looks. The snapshot must have every node.
func (s Snapshot) isSilent(now int64) bool {
	var newest Row
	for _, row := range s.Rows {
		if row.Node >= 0 && (row.Hi > newest.Hi || row.Hi == newest.Hi && !row.Released) {
			newest = row
		}
	}
	return newest.Version != 0 && !newest.Released && newest.Hi < now
}

// survey reads nodes first to last, and assesses them.
//
// If the recovery row cannot be written, it fails only for a loss that the
// caller's next write would hide. Otherwise the next renewal writes that row.
func (h *Holder) survey(ctx context.Context, first, last int64) (Snapshot, error) {
	for tries := 3; ; tries-- {
		s, err := h.read(ctx, first, last)
		if err != nil {
			return s, err
		}
		if last == math.MaxInt64 { // every node was read
			h.noticeSilence(s)
		}
		switch err := h.assess(ctx, s); {
		case err == nil || tries == 1 && !h.hidesLoss(s):
			return s, nil
		case tries == 1:
			return s, err
		}
	}
}

// assess starts recovery if there is cause, and brings the recovery row up to date.
func (h *Holder) assess(ctx context.Context, s Snapshot) error {
	h.noticeLostNode(s)
	h.noticeRestart(s)
	stored, now := s.Recovery(), h.Now()
	wasActive := h.recovery.Active(now)
	h.recovery = stored.updated(s, now, h.LongestTicks, h.unrecorded.cause())
	const effect = "; new processes take spare nodes until recovery ends"
	switch {
	case !h.recovery.Active(now) || wasActive || h.onCluster():
	case h.unrecorded.loss || h.unrecorded.change || stored.differs(s.Mark):
		h.Logger.Warn("snowflake: the database may have lost commits in a failover or a restore" + effect)
	default:
		// It is a mere suspicion, or another process started recovery and has said why.
		h.Logger.Info("snowflake: the database may have lost commits, or it has restarted, " +
			"or its last processes ended without Close" + effect)
	}
	if h.recovery != stored {
		if err := h.record(ctx, s); err != nil {
			return fmt.Errorf("recording the state of recovery: %w", err)
		}
	}
	h.unrecorded = signs{}
	h.recordStart(ctx, s)
	return nil
}

// hidesLoss reports whether this process alone knows that recovery is due. If it
// wrote a node's row now, the table would look alive and well to the others.
func (h *Holder) hidesLoss(s Snapshot) bool {
	stored := s.Recovery()
	return h.unrecorded != signs{} && !stored.differs(s.Mark) && !stored.Active(h.Now())
}

func (h *Holder) record(ctx context.Context, s Snapshot) error {
	if !h.hidesLoss(s) { // the caller can go on without this write
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, recordTimeout)
		defer cancel()
	}
	return put(ctx, h.Store, Guard{}, s.Row(RecoveryNode), h.recovery.row(h.Layout, h.newVersion()))
}

func (h *Holder) onCluster() bool { return h.recovery.Changes >= changesOfACluster }

// noticeSilence leaves out a process that finds its own row. Otherwise every
// long outage would send all running processes to the spares.
func (h *Holder) noticeSilence(s Snapshot) {
	if s.isSilent(h.Now()) && !slices.ContainsFunc(s.Rows, h.owns) {
		h.unrecorded.suspicion = true
	}
}

// noticeLostNode acts once when the held node's row is not as this process left it.
func (h *Holder) noticeLostNode(s Snapshot) {
	row := s.Row(h.held.window.Node)
	if h.owns(row) && row.Hi >= h.held.window.Hi || h.held.version == 0 || h.lossNoticed {
		return
	}
	h.lossNoticed = true
	if row.Hi < h.held.window.Hi {
		h.unrecorded.loss = true
		h.Logger.Error("snowflake: the database lost an acknowledged reservation, "+
			"in a failover, a restore or a deletion; starting recovery", "node", row.Node)
		return
	}
	// Nobody takes a node during its window unless a clock is wrong. More likely
	// the row has gone back to an earlier holder.
	h.unrecorded.loss = h.unrecorded.loss || h.held.window.Hi >= h.Now()
	h.Logger.Warn("snowflake: lost the node to another process; claiming a free one",
		"node", row.Node, "host", row.Host, "pid", row.PID)
}

// errRestoring delays a running process that finds the table missing or empty.
var errRestoring = errors.New("the table is missing or empty; " +
	"waiting for the window to end, in case a restore is running")

// awaitRestore fails for as long as this process can do without the table, because
// making the table or its rows would make a restore that is under way fail.
func (h *Holder) awaitRestore() error {
	if h.held.version == 0 {
		return nil
	}
	h.unrecorded.loss = true
	if h.rebuildAt == 0 {
		h.rebuildAt = max(h.Now()+h.RestoreWaitTicks, h.held.window.Hi+1)
	}
	if h.Now() < h.rebuildAt {
		return errRestoring
	}
	return nil
}
