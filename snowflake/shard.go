package snowflake

import (
	"context"
	"fmt"
)

// NextForShard is like [Generator.Next], but id % shards is shard. So is the id's
// remainder for every divisor of shards the same as shard's.
//
// It works in any layout. With more than 2^ShardBits shards, each id uses up
// ceil(shards / 2^ShardBits) sequence numbers, so the rate and the reserve for an
// outage shrink by that factor. It fails unless 0 <= shard < shards <= [Layout.MaxShards].
func (g *Generator) NextForShard(ctx context.Context, shard, shards int) (int64, error) {
	t := g.currentTap()
	if t == nil {
		return 0, errNoGenerator
	}
	n, l := int64(shards), &t.source.layout
	switch {
	case shard < 0 || shard >= shards:
		return 0, fmt.Errorf("snowflake: there is no shard %d among %d; shards are numbered from 0", shard, shards)
	case n > l.MaxShards():
		return 0, fmt.Errorf("snowflake: the layout can address %d shards, not %d", l.MaxShards(), shards)
	}
	// The numbers that are taken span at least n integers in a row, so one of those fits.
	for needed := (n-1)>>l.ShardBits + 1; ; {
		first, count, err := g.take(ctx, needed)
		if err != nil {
			return 0, err
		}
		if count == needed { // or else the tick had too few left
			return first + (int64(shard)-first%n+n)%n, nil
		}
	}
}

// MaxShards is the most shards that [Generator.NextForShard] can spread ids over, which is 2,048 by
// default. One id then takes half of a tick's sequence numbers, and a new tick always has that many.
func (l Layout) MaxShards() int64 {
	l = l.orDefault()
	return 1 << (l.ShardBits + max(0, l.SequenceBits-1))
}
