package lease

import (
	"math/rand/v2"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
)

func TestRandomFreeReachesExactlyTheFreeNodesOfAClass(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		h, c := Holder{First: random.Int64N(9), Count: 1 + random.Int64N(24)}, []class{ordinary, spare, forEvidence, forSuspicion}[random.IntN(4)]
		var taken, want, got []int64
		for node := h.First; node < h.First+h.Count; node++ {
			if random.IntN(2) == 0 {
				taken = append(taken, node)
			} else if c.has(node) {
				want = append(want, node)
			}
		}
		for i, choices := int64(0), int64(1); i < choices; i++ {
			h.Random = func(n int64) int64 { choices = n; return i }
			if node, ok := h.randomFree(c, taken); ok {
				got = append(got, node)
			}
		}
		check.Equal(t, got, want)
	}
}
