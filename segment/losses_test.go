package segment

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
)

// countLosses looks at a table once for each mark, through its stored form.
func countLosses(every time.Duration, looks int, mark func(i int) int) int64 {
	l, now := losses{base: 1, mark: "first"}, time.Unix(1_800_000_000, 0)
	for i := range looks {
		now = now.Add(every)
		if next, mustWrite := l.under(fmt.Sprintf("%016x", mark(i)), false, 0, now); mustWrite {
			var r row
			r.maxID.Int64, r.description.String = next.base, next.description()
			if l = parseLosses(r); len(r.description.String) > maxDescription {
				return -1
			}
		}
	}
	return l.count
}

func TestAMarkThatKeepsChangingIsCountedOnlyAtFirst(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, servers := range []int{2, 5, 50} {
		for _, every := range []time.Duration{time.Second, time.Hour / 2 / time.Duration(servers)} {
			if n := countLosses(every, 20_000, func(int) int { return random.IntN(servers) }); n < 1 || n > changesOfACluster {
				t.Errorf("%d servers, a look every %v: %d losses", servers, every, n)
			}
		}
	}
}

func TestEachRealFailoverIsCounted(t *testing.T) {
	check.Equal(t, countLosses(48*time.Hour, 100, func(i int) int { return i % 2 }), 100) // back and forth
	check.Equal(t, countLosses(time.Minute, 10, func(i int) int { return i }), 10)
	check.Equal(t, countLosses(23*time.Hour, 100, func(i int) int { return i }), 100) // a restore each night
	switchovers := func(i int) int { return min(i, 20) + i/5000 }                     // and then one failover, weeks later
	check.Equal(t, countLosses(10*time.Minute, 6000, switchovers), changesOfACluster+1)
}

func TestUsageSurvivesAnyText(t *testing.T) {
	u := usage{1, 2, 3, 4}
	for _, own := range []string{"", "orders", "订单 [1]"} {
		text, got := cutUsage(own + u.String() + " and more")
		check.Equal(t, []any{text, got}, []any{own + " and more", u})
	}
	text, got := cutUsage("cut" + u.String()[:12])
	check.Equal(t, []any{got, hasRoomForUsage(text)}, []any{usage{}, false})
}
