package snowflake

import "time"

const (
	clockTolerance = time.Second
	endNotice      = 365 * 24 * time.Hour
)

// clockMonitor decides what operators hear about clocks: one warning for each
// period of trouble.
type clockMonitor struct {
	layout      Layout
	last        reading
	off, ending bool
}

// warning is a log line with one attribute.
type warning struct {
	message, key string
	value        any
}

func (h host) warn(warnings []warning) {
	for _, w := range warnings {
		h.logger.Warn(w.message, w.key, w.value)
	}
}

func (m *clockMonitor) check(r reading, now time.Time) (warnings []warning) {
	step := r.wall.Sub(m.last.wall.Add(r.elapsed - m.last.elapsed))
	offset := r.wall.Sub(r.reference)
	off := offset < -clockTolerance || offset > clockTolerance+r.delay
	switch {
	case !m.last.wall.IsZero() && step < -clockTolerance:
		warnings = append(warnings, warning{"snowflake: the host's clock stepped back; ids keep rising", "by", -step})
	case off && !m.off:
		warnings = append(warnings, warning{"snowflake: the host's clock and the database's disagree; " +
			"ids stay unique, but run NTP on both", "host_ahead_by", offset})
	}
	m.last, m.off = r, off

	if end := m.layout.endOf(m.layout.lastTick()); !m.ending && end.Sub(now) < endNotice {
		m.ending = true
		warnings = append(warnings, warning{
			"snowflake: the layout runs out of time within a year; plan a new one", "end", end,
		})
	}
	return warnings
}
