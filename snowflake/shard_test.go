package snowflake_test

import (
	"math/rand/v2"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/snowflake"
)

func TestNextForShardGivesAnyRemainderAndStillRises(t *testing.T) {
	l := snowflake.Twitter()
	l.NodeBits, l.DatacenterBits, l.SequenceBits, l.ShardBits = 4, 0, 12, 6
	g, err := snowflake.New(l, 9)
	check.Must(t, err)
	var last int64
	for random, n := rand.New(rand.NewPCG(1, 2)), 0; n < 20_000; n++ {
		shards := 1 + random.IntN(64)
		shard := random.IntN(shards)
		id, err := g.NextForShard(t.Context(), shard, shards)
		check.Must(t, err)
		if id%int64(shards) != int64(shard) || id>>6 <= last>>6 || l.Decode(id).Node != 9 {
			t.Fatalf("shard %d of %d: got %d after %d", shard, shards, id, last)
		}
		last = id
	}

	for want, c := range map[string][2]int{"no shard -1": {-1, 4}, "no shard 4": {4, 4}, "among 0": {0, 0}, "131072 shards, not 131073": {0, 1<<17 + 1}} {
		_, err := g.NextForShard(t.Context(), c[0], c[1])
		check.ErrorHas(t, err, want)
	}
	_, err = new(snowflake.Generator).NextForShard(t.Context(), 0, 1)
	check.ErrorHas(t, err, "Lease or New")
}

func TestNextForShardNeedsNoShardBits(t *testing.T) {
	g, err := snowflake.New(snowflake.Twitter(), 9)
	check.Must(t, err)
	var last int64
	for random, n := rand.New(rand.NewPCG(1, 2)), 0; n < 2000; n++ {
		shards := []int{1, 7, 60, 1000, 2048}[n%5]
		shard := random.IntN(shards)
		id, err := g.NextForShard(t.Context(), shard, shards)
		check.Must(t, err)
		if id%int64(shards) != int64(shard) || id <= last || snowflake.Twitter().Decode(id).Node != 9 {
			t.Fatalf("shard %d of %d: got %d after %d", shard, shards, id, last)
		}
		last, err = g.Next(t.Context())
		check.Must(t, err)
		check.Equal(t, last > id, true)
	}
	_, err = g.NextForShard(t.Context(), 0, 2049)
	check.ErrorHas(t, err, "2048 shards, not 2049")
}
