package snowflake

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
)

func fake(t *testing.T, l Layout) *Generator {
	t.Helper()
	g, err := Fake(l)
	check.Must(t, err)
	return g
}

// Users' tests hold these numbers.
func TestAFakeGivesTheSameFullSizeIDs(t *testing.T) {
	sharded := Twitter()
	sharded.SequenceBits, sharded.ShardBits = 8, 4
	for l, want := range map[Layout][]int64{
		{}:       {1<<62 + 1, 1<<62 + 2, 1<<62 + 3},
		JSSafe(): {1<<52 + 1, 1<<52 + 2, 1<<52 + 3},
		sharded:  {1<<62 + 0x12, 1<<62 + 0x23, 1<<62 + 0x34},
	} {
		g := fake(t, l)
		check.Equal(t, append(fill(t, g, 2), next(t, g)), want)
		check.Must(t, g.Status().Err)
	}
	_, err := Fake(Layout{TimeBits: 1})
	check.ErrorHas(t, err, "no Epoch")
}

func TestAFakeIgnoresTheClockAndNeverWaits(t *testing.T) {
	want := fill(t, fake(t, JSSafe()), 50_000)
	synctest.Test(t, func(t *testing.T) {
		g, start := fake(t, JSSafe()), time.Now()
		var ids []int64
		for range len(want) {
			ids = append(ids, next(t, g))
			time.Sleep(time.Second)
		}
		check.Equal(t, time.Since(start), 50_000*time.Second)
		check.Equal(t, ids, want)
		check.Distinct(t, ids)
	})
}
