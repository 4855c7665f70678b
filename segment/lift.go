package segment

import (
	"context"
	"fmt"
	"math"
)

// raiseByReserving serves a request with the one method that every store has.
// Lifting costs an id, and overshoots when several processes do it at once.
func raiseByReserving(ctx context.Context, store Store, r request) (grant, error) {
	reserve := func(n int64) (int64, error) {
		first, err := store.Reserve(ctx, r.name, n)
		if err == nil && first > math.MaxInt64-n+1 {
			err = errOverflow
		}
		return first, err
	}
	n, floor := max(r.n, 1), max(r.floor, r.had)
	first, err := reserve(n)
	lost := wentBack(first, r.had)
	if err == nil && first+n-1 < floor {
		_, err = reserve(floor - (first + n - 1))
	}
	if err == nil && first <= floor && r.n > 0 {
		first, err = reserve(n)
		if err == nil && first <= floor {
			err = fmt.Errorf("the store granted id %d, which is not above %d, "+
				"even after the counter was lifted: it keeps losing writes", first, floor)
		}
	}
	return grant{first: first, wentBack: lost}, err
}
