package snowflake

import (
	"log/slog"
	"sync"
	"time"
)

const (
	clockTolerance = time.Second
	endNotice      = 365 * 24 * time.Hour
)

// watch tells operators about clocks, once for each spell of trouble.
type watch struct {
	layout Layout
	logger *slog.Logger

	mu          sync.Mutex
	last        reading
	off, ending bool
}

func (w *watch) check(r reading, now time.Time) {
	// A log handler may itself ask for an id.
	if !w.mu.TryLock() {
		return
	}
	defer w.mu.Unlock()

	step := r.wall.Sub(w.last.wall.Add(r.elapsed - w.last.elapsed))
	offset := r.wall.Sub(r.reference)
	off := offset < -clockTolerance || offset > clockTolerance+r.delay
	switch {
	case !w.last.wall.IsZero() && step < -clockTolerance:
		w.logger.Warn("snowflake: the host's clock stepped back; ids keep rising", "by", -step)
	case off && !w.off:
		w.logger.Warn("snowflake: the host's clock and the database's disagree; ids stay unique", "host_ahead_by", offset)
	}
	w.last, w.off = r, off

	if end := w.layout.endOf(w.layout.lastTick()); !w.ending && end.Sub(now) < endNotice {
		w.ending = true
		w.logger.Warn("snowflake: the layout runs out of time within a year", "end", end)
	}
}
