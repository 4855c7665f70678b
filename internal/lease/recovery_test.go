package lease

import (
	"math"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
)

func TestRecoveryIsUpdated(t *testing.T) {
	const now, longest = 10_000, 100
	for name, c := range map[string]struct {
		stored Recovery
		found  Cause
		want   Recovery
	}{
		"a missing row is written":      {Recovery{}, noLoss, Recovery{"b", 0, 100, 0, Unknown, 0}},
		"nothing has changed":           {Recovery{"b", 0, 300, 0, Unknown, 0}, noLoss, Recovery{"b", 0, 300, 0, Unknown, 0}},
		"another mark":                  {Recovery{"a", 0, 300, 0, Unknown, 0}, noLoss, Recovery{"b", 1, 100, 10_600, Evidence, 10_600}},
		"a loss under the same mark":    {Recovery{"b", 0, 50, 0, Unknown, 0}, Evidence, Recovery{"b", 0, 100, 10_200, Evidence, 10_200}},
		"recovery is never cut short":   {Recovery{"a", 1, 100, 20_000, Suspicion, 0}, noLoss, Recovery{"b", 2, 100, 20_000, Evidence, 20_000}},
		"old changes are not counted":   {Recovery{"a", 3, 100, 500, Unknown, 0}, noLoss, Recovery{"b", 1, 100, 10_200, Evidence, 10_200}},
		"a cluster gives no evidence":   {Recovery{"a", 2, 100, 10_100, Evidence, 10_100}, noLoss, Recovery{"b", 3, 100, 10_200, Unknown, 0}},
		"evidence outweighs suspicion":  {Recovery{"b", 0, 100, 10_100, Evidence, 10_100}, Suspicion, Recovery{"b", 0, 100, 10_200, Evidence, 10_100}},
		"but is not prolonged by it":    {Recovery{"b", 0, 100, 10_100, Evidence, 10_000}, noLoss, Recovery{"b", 0, 100, 10_100, Suspicion, 0}},
		"nor counts once it is over":    {Recovery{"b", 0, 100, 9_000, Evidence, 9_000}, Suspicion, Recovery{"b", 0, 100, 10_200, Suspicion, 0}},
		"a longer window prolongs it":   {Recovery{"b", 0, 10, 10_015, Unknown, 0}, noLoss, Recovery{"b", 0, 100, 10_195, Unknown, 0}},
		"even if it had ended":          {Recovery{"b", 0, 10, 9_900, Unknown, 0}, noLoss, Recovery{"b", 0, 100, 10_080, Unknown, 0}},
		"but not if it had counted":     {Recovery{"b", 0, 10, 10_200, Unknown, 0}, noLoss, Recovery{"b", 0, 100, 10_200, Unknown, 0}},
		"a huge window cannot overflow": {Recovery{"b", 0, math.MaxInt64, 0, Unknown, 0}, Unknown, Recovery{"b", 0, 100, math.MaxInt64 - 1, Unknown, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			check.Equal(t, c.stored.updated(Snapshot{Mark: "b"}, now, longest, c.found), c.want)
		})
	}
	check.Equal(t, Recovery{Mark: "a"}.updated(Snapshot{Mark: "b", MarkIsWeak: true}, now, longest, noLoss).Cause, Unknown)
}

// Later releases must read this row too.
func TestTheRecoveryRowsFormat(t *testing.T) {
	r, row := Recovery{Mark: "00ff", Changes: 2, Longest: 300, End: 9000}, Row{Node: -2, Version: 7, Hi: 9000, Layout: "l", Host: "00ff 2", PID: 300}
	for cause, host := range map[Cause]string{Unknown: "00ff 2", Suspicion: "00ff 2 suspicion", Evidence: "00ff 2 evidence 8000"} {
		r.Cause, r.EvidenceEnd, row.Host = cause, map[Cause]int64{Evidence: 8000}[cause], host
		check.Equal(t, r.row("l", 7), row)
		check.Equal(t, Snapshot{Rows: []Row{row}}.Recovery(), r)
	}
}

// Later releases must read a row that was handed over too.
func TestTheFormatOfAHandover(t *testing.T) {
	row := Row{Released: true, Host: "web-1;handover=00ff,9000"}
	check.Equal(t, []bool{row.handedOver("00ff", 8999), row.handedOver("00ff", 9000), row.handedOver("00", 0)}, []bool{true, false, false})
}
