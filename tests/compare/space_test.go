//go:build !race

package compare_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// space is all the choices that one comparison can run with.
type space struct {
	dimensions []dimension
	valid      func(choices) bool
	pinned     []string // the choices that need more than a pair of values to go wrong
}

// plainest returns the first value of each dimension, but for the given ones.
func (s space) plainest(given choices) choices {
	c := choices{}
	for _, d := range s.dimensions {
		c[d.name] = d.values[0]
	}
	maps.Copy(c, given)
	return c
}

// format leaves out the settings that have their plainest value.
func (s space) format(c choices) string {
	var parts []string
	for i, d := range s.dimensions {
		if i < 2 || c[d.name] != d.values[0] {
			parts = append(parts, d.name+"="+c[d.name])
		}
	}
	return strings.Join(parts, ",")
}

func (s space) parse(text string) choices {
	given := choices{}
	for part := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(part, "=")
		given[name] = value
	}
	return s.plainest(given)
}

// has reports whether c is valid, and names no dimension of another space.
func (s space) has(c choices) bool { return len(c) == len(s.dimensions) && s.valid(c) }

func (s space) random(r *rand.Rand) choices {
	for {
		c := choices{}
		for _, d := range s.dimensions {
			c[d.name] = d.values[r.IntN(len(d.values))]
		}
		if s.valid(c) {
			return c
		}
	}
}

// pair is two dimensions, each with one value.
type pair [4]string

func (s space) pairs(c choices) (all []pair) {
	for i, a := range s.dimensions {
		for _, b := range s.dimensions[:i] {
			all = append(all, pair{a.name, c[a.name], b.name, c[b.name]})
		}
	}
	return all
}

func (s space) validPairs() map[pair]bool {
	all := map[pair]bool{}
	for i, a := range s.dimensions {
		for _, b := range s.dimensions[:i] {
			for _, x := range a.values {
				for _, y := range b.values {
					if s.valid(s.plainest(choices{a.name: x, b.name: y})) {
						all[pair{a.name, x, b.name, y}] = true
					}
				}
			}
		}
	}
	return all
}

// coverPairs adds choices to the list until every pair of values is in one of them.
// Each is the best of many random ones.
func (s space) coverPairs(r *rand.Rand, list []choices) []choices {
	missing := s.validPairs()
	for next := 0; ; next++ {
		if next == len(list) {
			if len(missing) == 0 {
				return list
			}
			list = append(list, s.bestOfMany(r, missing))
		}
		for _, p := range s.pairs(list[next]) {
			delete(missing, p)
		}
	}
}

func (s space) bestOfMany(r *rand.Rand, missing map[pair]bool) (best choices) {
	for try, most := 0, 0; try < 200 || most == 0; try++ {
		c := s.random(r)
		if n := len(slices.DeleteFunc(s.pairs(c), func(p pair) bool { return !missing[p] })); n > most {
			best, most = c, n
		}
	}
	return best
}

// simplest makes each choice the plainest, where the failure stays.
func (s space) simplest(c choices, fails func(choices) bool) choices {
	for _, d := range slices.Backward(s.dimensions) {
		if plainer := c.with(d.name, d.values[0]); c[d.name] != d.values[0] && s.valid(plainer) && fails(plainer) {
			c = plainer
		}
	}
	return c
}
