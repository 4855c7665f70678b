//go:build !race

// Package compare_test runs the same operations on gormid's keys and on a control
// with small integer keys and no plugin, and compares results, errors and stored rows.
//
// It does so twice. The operations cover GORM's API on tables that suit their models.
// The stories follow one value through Creates that fail, are retried, or meet rows
// and tables that the model does not know; oracle_test.go says how they are judged.
//
// A third test, in numbers_test.go, compares the gapless numbers of Create with those of Issue.
//
// By default it runs every pair of values in choices_test.go. For more:
//
//	go test ./compare -seed 7 -for 30m -timeout 0
//	go test ./compare -seed 7 -choices 'key=types.UUID,database=mysql'
//	go test ./compare -run Stories -choices 'key=types.ID,database=postgres,filter=callback'
package compare_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var (
	seed     = flag.Uint64("seed", 1, "decides the choices, the keys and the sequences of operations")
	duration = flag.Duration("for", 0, "go on with the following seeds for this long")
	only     = flag.String("choices", "", "run only these, as a failure prints them")
	shrinks  = flag.Int64("shrinks", 3, "how many failures to reduce to their smallest choices")
)

var operationSpace = space{dimensions, validForOperations, []string{
	"key=types.ID,database=mysql,foreign key=string,tables=by hand,plugin=off",
	"key=uint,database=mysql,foreign key=string,tables=by hand,PrepareStmt=on,generics=on",
	"key=types.UUID,database=mysql,foreign key=string,TablePrefix=on",
	"key=types.UUID,database=mysql,foreign key=string,driver=unprepared",
	"key=types.UUID,foreign key=string,TablePrefix=on,generics=on",
	"key=types.UUID,database=mariadb,driver=other",
	"key=types.ID,database=mysql,driver=unprepared",
	"key=types.SwappedUUID,database=postgres,driver=other",
}}

func TestOperationsMatchIntegerKeys(t *testing.T) { operationSpace.explore(t, compareAll) }

// explore runs a comparison with each of the choices that the flags ask for.
func (s space) explore(t *testing.T, compare func(*testing.T, choices, uint64)) {
	for seed, end := *seed, time.Now().Add(*duration/3); ; seed++ { // Three tests share the time.
		var list []choices
		for _, text := range s.pinned {
			list = append(list, s.parse(text))
		}
		switch {
		case *only != "":
			list = []choices{s.parse(*only)}
			if !s.has(list[0]) {
				t.Skip("these choices are not this test's")
			}
		case testing.Short():
		case *duration > 0:
			list = s.coverPairs(rand.New(rand.NewPCG(seed, 0)), nil)
		default:
			list = s.coverPairs(rand.New(rand.NewPCG(seed, 0)), list)
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			for _, c := range list {
				t.Run(s.format(c), func(t *testing.T) {
					t.Parallel()
					compare(t, c, seed)
				})
			}
		})
		if time.Now().After(end) {
			break
		}
	}
}

// comparison is a world and its control.
type comparison struct {
	choices
	ours, control side
}

func newComparison(t *testing.T, c choices, seed uint64) comparison {
	return comparison{c, keyNamed(c["key"]).build(t, c, seed), newControl(t, c)}
}

// unlabelledKey matches a key of the control, which are the only numbers of this size.
var unlabelledKey = regexp.MustCompile(`\b1\d{6}\b`)

var emptyValue = regexp.MustCompile(`invalid input syntax for type \w+: ""|Incorrect \w+ value: ''`)

// difference returns "" if the operations do the same on both sides.
func (c comparison) difference(t *testing.T, names []string) string {
	if slices.ContainsFunc(names, func(name string) bool { return c.ours.operations[name].run == nil }) {
		return ""
	}
	got, want := c.ours.try(t, names), c.control.try(t, names)
	if got.fault == "" && got.String() == want.String() {
		return ""
	}
	// If an earlier operation took a row's unique name, the control is left with a key that is in no row.
	if got.fault == "" && len(names) > 1 && unlabelledKey.MatchString(want.String()) {
		return ""
	}
	// With any type of key, GORM reads a cleared string as "", and then saves that, which only a text column takes.
	if got.fault == "" && len(names) > 1 && c.choices["foreign key"] == "string" && emptyValue.MatchString(fmt.Sprint(got.err)) {
		return ""
	}
	for n := range names {
		if got.err != nil && isExcepted(c.choices, got, c.control.try(t, names[:n])) {
			return ""
		}
	}
	return fmt.Sprintf(" got %v (%v)\nwant %v (%v)", got, got.err, want, want.err)
}

var shrunk atomic.Int64

// compareAll runs each operation alone, and then some random sequences.
func compareAll(t *testing.T, c choices, seed uint64) {
	both := newComparison(t, c, seed)
	names := slices.Sorted(maps.Keys(both.ours.operations))
	runs := slices.Collect(slices.Chunk(names, 1))
	writes := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		// With any type of key, GORM then stores a shift with a zero key, on which its own SQL fails.
		return both.ours.operations[name].writes == "" || name == "Slot.Shift Delete"
	})
	r := rand.New(rand.NewPCG(seed, 1))
	for range map[bool]int{true: 200, false: 10}[*duration > 0 || *only != ""] {
		runs = append(runs, []string{writes[r.IntN(len(writes))], writes[r.IntN(len(writes))], names[r.IntN(len(names))]})
	}
	for _, run := range runs {
		difference := both.difference(t, run)
		if difference == "" {
			continue
		}
		t.Errorf("%q:\n%s", run, difference)
		if shrunk.Add(1) <= *shrinks {
			smallest, run := shrink(t, c, seed, run)
			t.Errorf("%q still fails with -seed %d -choices '%v'", run, seed, operationSpace.format(smallest))
		}
		if strings.Contains(difference, "panic") { // It may have left rows behind.
			both = newComparison(t, c, seed)
		}
	}
}

// shrink drops each operation, and makes each choice the plainest, where the failure stays.
func shrink(t *testing.T, c choices, seed uint64, run []string) (choices, []string) {
	fails := func(c choices, run []string) (failed bool) {
		t.Run("shrink", func(t *testing.T) { failed = newComparison(t, c, seed).difference(t, run) != "" })
		return failed
	}
	for i := len(run) - 1; i >= 0 && len(run) > 1; i-- {
		if shorter := slices.Delete(slices.Clone(run), i, i+1); fails(c, shorter) {
			run = shorter
		}
	}
	return operationSpace.simplest(c, func(c choices) bool { return fails(c, run) }), run
}

// An operation that always fails would compare equal and show nothing.
func TestEachOperationWorksOnTheControl(t *testing.T) {
	for _, generics := range offOn {
		control := newControl(t, operationSpace.plainest(choices{"generics": generics}))
		for name, op := range control.operations {
			if o := control.try(t, []string{name}); o.fault != "" || (o.err != nil) != op.fails {
				t.Errorf("%s: %v (%v)", name, o, o.err)
			}
		}
	}
}
