package recent

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
)

func TestAValueIsKeptForOnePeriodAndAtMostTwo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var set Set[string]
		set.Add([]string{"early"})
		time.Sleep(Period - time.Second)
		set.Add([]string{"late"})
		time.Sleep(Period)
		check.Equal(t, []bool{set.Has("late"), set.Has("other")}, []bool{true, false})
		time.Sleep(time.Second)
		check.Equal(t, set.Has("early"), false)
	})
}

func TestMemoryIsBounded(t *testing.T) {
	var set Set[int]
	for i := range 3 * Count {
		set.Add([]int{i})
		if i >= Count && i%1000 == 0 && !set.Has(i-Count) {
			t.Fatalf("%d was forgotten after %d others", i-Count, Count)
		}
	}
	check.Equal(t, len(set.young)+len(set.older), 2*Count)
}
