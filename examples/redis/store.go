package main

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// Store is a segment.Store on Redis. Each counter is a key that holds the last id granted.
//
// Redis can still lose a counter, and then ids repeat: in a failover, since
// replicas copy it asynchronously; in a restore from a snapshot; or through
// FLUSHALL, DEL or an expiry. Before going on after any of those, Advance each
// counter past the highest id that any process may have cached.
type Store struct {
	client *redis.Client
	prefix string
}

// durable is what Redis needs in order to keep every grant through a crash.
var durable = [][2]string{
	{"appendonly", "yes"}, {"appendfsync", "always"}, {"no-appendfsync-on-rewrite", "no"},
	{"maxmemory-policy", "noeviction"},
}

// NewStore refuses a server that is not set up to be durable. The client
// needs ContextTimeoutEnabled, or it will not stop when a context ends.
func NewStore(ctx context.Context, client *redis.Client, prefix string) (*Store, error) {
	for _, setting := range durable {
		name, want := setting[0], setting[1]
		config, err := client.ConfigGet(ctx, name).Result()
		if err != nil {
			return nil, err
		}
		if config[name] != want {
			return nil, fmt.Errorf("redis has %s %s, and could repeat ids; set it to %s", name, config[name], want)
		}
	}
	return &Store{client, prefix}, nil
}

// Reserve is one INCRBY. If the client sends it twice, the cost is a gap.
func (s *Store) Reserve(ctx context.Context, name string, n int64) (int64, error) {
	if n < 1 {
		return 0, fmt.Errorf("cannot reserve %d ids", n)
	}
	last, err := s.client.IncrBy(ctx, s.prefix+name, n).Result()
	if err != nil {
		return 0, err
	}
	return last - n + 1, nil
}
