package snowflake

import (
	"fmt"
	"math"
	"math/bits"
	"time"
)

// A layout may outlast time.Duration's 292 years, so the conversions between
// times and ticks count nanoseconds in 128 bits, and saturate.

// tickAt returns the tick that holds t, or 0 before the epoch.
func (l Layout) tickAt(t time.Time) int64 {
	t = t.Round(0)
	if t.Before(l.Epoch) {
		return 0
	}
	seconds, nanos := uint64(t.Unix()-l.Epoch.Unix()), t.Nanosecond()-l.Epoch.Nanosecond()
	if nanos < 0 {
		seconds, nanos = seconds-1, nanos+1e9
	}
	hi, lo := bits.Mul64(seconds, 1e9)
	lo, carry := bits.Add64(lo, uint64(nanos), 0)
	hi += carry
	if hi >= uint64(l.Tick) {
		return math.MaxInt64
	}
	tick, _ := bits.Div64(hi, lo, uint64(l.Tick))
	return int64(min(tick, math.MaxInt64))
}

func (l Layout) startOf(tick int64) time.Time {
	const farthest = 1 << 61 // seconds, well inside what time.Time holds
	seconds, nanos := uint64(farthest), uint64(0)
	if hi, lo := bits.Mul64(uint64(tick), uint64(l.Tick)); hi < 1e9 {
		seconds, nanos = bits.Div64(hi, lo, 1e9)
	}
	return time.Unix(l.Epoch.Unix()+int64(min(seconds, farthest)), int64(l.Epoch.Nanosecond())+int64(nanos)).UTC()
}

func (l Layout) endOf(tick int64) time.Time { return l.startOf(tick).Add(l.Tick) }

// position is a time as a tick and a part of it. The tick of a later time then
// costs one division, which matters when every id starts a tick.
type position struct {
	tick int64
	part time.Duration // negative before the epoch
}

func (l Layout) positionOf(t time.Time) position {
	tick := l.tickAt(t)
	return position{tick, min(t.Sub(l.startOf(tick)), l.Tick)}
}

func (p position) tickAfter(d, tick time.Duration) int64 {
	return p.tick + min(int64(max(0, p.part+d)/tick), math.MaxInt64-p.tick)
}

// ticksIn returns how many whole ticks fit in d, but at least one.
func (l Layout) ticksIn(d time.Duration) int64 { return max(1, int64(d/l.Tick)) }

// usableAt reports why the layout can issue no id at now.
func (l Layout) usableAt(now time.Time) error {
	if now.Before(l.Epoch) {
		return fmt.Errorf("snowflake: the layout's epoch, %s, is in the future: the clock says %s",
			stamp(l.Epoch), stamp(now))
	}
	if !now.Before(l.endOf(l.lastTick())) {
		return l.exhausted()
	}
	return nil
}

func (l Layout) exhausted() error {
	return fmt.Errorf("%w: its last tick ends at %s; check the clock, or move to a new layout",
		ErrExhausted, stamp(l.endOf(l.lastTick())))
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
