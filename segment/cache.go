package segment

import "time"

// Leaf's figures for sizing blocks.
const (
	maxBlock      = 1_000_000
	blockLifetime = 15 * time.Minute
)

// block is the ids next … next+left-1.
type block struct {
	next, left int64
}

// take moves ids to dst and returns the part of dst that is still unset.
func (b *block) take(dst []int64) []int64 {
	n := min(b.left, int64(len(dst)))
	for i := range dst[:n] {
		dst[i] = b.next + int64(i)
	}
	b.next, b.left = b.next+n, b.left-n
	return dst[n:]
}

// cache holds one counter's reserved ids and decides how many to ask for next.
// It does no I/O.
type cache struct {
	blocks []block // in rising order
	have   int64   // ids in blocks
	low    int64   // a refill is due once have is down to this
	floor  int64   // ids up to this are dropped

	step, size int64
	added      int       // blocks so far
	addedAt    time.Time // of the last
}

// lend takes the ids that can be handed out before a block ends or a refill is due.
func (c *cache) lend() (first, count int64) {
	if c.have-1 <= c.low {
		return 0, 0
	}
	b := &c.blocks[0]
	first, count = b.next, max(0, min(c.have-c.low, b.left)-1)
	c.giveBack(-count)
	return first, count
}

// giveBack returns the last n ids that were lent.
func (c *cache) giveBack(n int64) {
	b := &c.blocks[0]
	b.next, b.left, c.have = b.next-n, b.left+n, c.have+n
}

// take needs len(dst) ids in the cache.
func (c *cache) take(dst []int64) {
	c.have -= int64(len(dst))
	for len(dst) > 0 {
		dst = c.blocks[0].take(dst)
		if c.blocks[0].left == 0 {
			c.blocks = c.blocks[1:]
		}
	}
}

// nextSize aims for a block that lasts 15 to 30 minutes. The first two blocks
// come close together at any rate of demand, so they say nothing about it.
func (c *cache) nextSize(now time.Time) int64 {
	switch lasted := now.Sub(c.addedAt); {
	case c.added < 2:
		return c.step
	case lasted < blockLifetime:
		return max(c.step, 2*min(c.size, maxBlock/2))
	case lasted > 2*blockLifetime:
		return max(c.step, c.size/2)
	}
	return c.size
}

// add makes the next refill due when a tenth of b is used.
func (c *cache) add(b block, size int64, now time.Time) {
	c.blocks, c.have, c.low = append(c.blocks, b), c.have+b.left, b.left-max(1, b.left/10)
	c.size, c.added, c.addedAt = size, c.added+1, now
	c.raiseFloor(c.floor)
}

func (c *cache) raiseFloor(floor int64) {
	c.floor = max(c.floor, floor)
	for i := range c.blocks {
		b := &c.blocks[i]
		drop := min(b.left, max(0, c.floor-b.next+1))
		b.next, b.left, c.have = b.next+drop, b.left-drop, c.have-drop
	}
}
