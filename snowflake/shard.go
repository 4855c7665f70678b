package snowflake

import (
	"context"
	"fmt"
)

// NextForShard is like [Generator.Next], but id % shards is shard. So is the id's
// remainder for every divisor of shards the same as shard's.
//
// It fails unless 0 <= shard < shards <= 2^ShardBits.
func (g *Generator) NextForShard(ctx context.Context, shard, shards int) (int64, error) {
	if g == nil || g.source == nil {
		return 0, errNoGenerator
	}
	n, bits := int64(shards), g.source.layout.ShardBits
	switch {
	case shard < 0 || shard >= shards:
		return 0, fmt.Errorf("snowflake: there is no shard %d among %d; shards are numbered from 0", shard, shards)
	case n-1 > mask(bits):
		return 0, fmt.Errorf("snowflake: %d shard bits address %d shards, not %d; raise Layout.ShardBits", bits, mask(bits)+1, shards)
	}
	id, _, err := g.take(ctx, 1)
	if err != nil {
		return 0, err
	}
	// The sum is below id + n, so it changes only the shard bits and ids still rise.
	return id + (int64(shard)-id%n+n)%n, nil
}
