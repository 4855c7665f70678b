package segment

import (
	"crypto/sha256"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	leastGap = 100_000
	// mostAtATime bounds what one step adds to a load. More is an Advance or a jump, and no sign of demand.
	mostAtATime = 10_000_000

	usageTag       = " [gormid "
	usageFormat    = usageTag + "%d %d %d %d]"
	maxDescription = 256 // characters, in Leaf's table
	maxUsage       = len(usageTag) + 4*20
)

// usage is what a counter's description records, after the operator's own text.
type usage struct {
	losses int64 // how many the counter has jumped for
	load   int64 // about a day's reservations
	at     int64 // the time of the last, in Unix seconds
	next   int64 // max_id after it, which shows what Leaf and the last release have taken since
}

// cutUsage returns the zero usage if the description has none.
func cutUsage(description string) (own string, u usage) {
	own, rest, _ := strings.Cut(description, usageTag)
	record, after, _ := strings.Cut(rest, "]")
	if _, err := fmt.Sscan(record, &u.losses, &u.load, &u.at, &u.next); err != nil {
		return description, usage{}
	}
	return own + after, u
}

func (u usage) String() string { return fmt.Sprintf(usageFormat, u.losses, u.load, u.at, u.next) }

func hasRoomForUsage(own string) bool {
	return utf8.RuneCountInString(own) <= maxDescription-maxUsage && !strings.Contains(own, usageTag)
}

// usageRowOf names the row that has the usage of a counter whose own description is too full.
func usageRowOf(name string) string {
	return fmt.Sprintf("gormid:usage:%.16x", sha256.Sum256([]byte(name)))
}

func (u usage) idleDays(now time.Time) float64 { return max(0, now.Sub(time.Unix(u.at, 0)).Hours()/24) }

// after returns the usage once n more ids are reserved, from a counter that stood at stored.
func (u usage) after(n, stored, next, losses int64, now time.Time) usage {
	n = min(n, mostAtATime)
	if u.next > 0 {
		n += min(max(0, stored-u.next), mostAtATime)
	}
	return usage{losses, plus(int64(float64(max(0, u.load))*math.Exp(-u.idleDays(now))), n), now.Unix(), next}
}

// jump is how far the counter must move for the losses that it has missed. It takes
// one gap for each, since its jumps for the earlier ones may be among the lost commits.
//
// Unless it is given, a gap is four times what the counter would have reserved in
// the days that may be lost, and one more.
func (u usage) jump(losses, gap int64, now time.Time) int64 {
	if gap == 0 {
		gap = leastGap + int64(min(4*float64(max(0, u.load))*(1+min(u.idleDays(now), 30)), 1<<62))
	}
	missed := max(0, losses-max(0, u.losses))
	if missed > math.MaxInt64/gap {
		return math.MaxInt64
	}
	return missed * gap
}

// plus stops at the largest id. b must not be negative.
func plus(a, b int64) int64 { return a + min(b, math.MaxInt64-max(a, 0)) }
