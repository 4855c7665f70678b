package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

// layout allows 64 processes, 1,024 ids a millisecond from each, and 64 shards, until 2094.
var layout = snowflake.Layout{
	Epoch: time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC), Tick: time.Millisecond,
	TimeBits: 41, NodeBits: 6, SequenceBits: 10, ShardBits: 6,
}

// User lives on the shard that its id names.
type User struct {
	ID     types.ID `gorm:"primaryKey;snowflake"`
	Name   string
	Orders []Order
}

// Order has its user's low bits in its id, and so lives on the same shard.
type Order struct {
	ID     types.ID `gorm:"primaryKey;snowflake;shardBy:UserID"`
	UserID types.ID `gorm:"index"`
	Item   string
}

// shards is several databases with one id space. The first is the coordinator,
// so every process must list them in the same order.
type shards struct {
	dbs []*gorm.DB
	ids *snowflake.Generator
}

func newShards(ctx context.Context, dbs []*gorm.DB) (*shards, error) {
	if n := len(dbs); n == 0 || n&(n-1) != 0 || n > 1<<layout.ShardBits {
		return nil, fmt.Errorf("%d shards: the number must be a power of two up to %d", n, 1<<layout.ShardBits)
	}
	coordinator, err := dbs[0].DB()
	if err != nil {
		return nil, err
	}
	ids, err := snowflake.Lease(ctx, coordinator, snowflake.LeaseConfig{Layout: layout})
	if err != nil {
		return nil, err
	}
	for _, db := range dbs {
		if err := db.Use(gormid.New(gormid.Config{Snowflake: ids})); err != nil {
			return nil, errors.Join(err, ids.Close())
		}
	}
	return &shards{dbs, ids}, nil
}

func (s *shards) close() error { return s.ids.Close() }

// of routes by a user's id or an order's.
func (s *shards) of(ctx context.Context, id types.ID) *gorm.DB {
	return s.dbs[uint64(id)%uint64(len(s.dbs))].WithContext(ctx)
}

// createUser needs the id before the INSERT, to choose the shard. The plugin
// leaves it as it is, and fills in the orders.
func (s *shards) createUser(ctx context.Context, user *User) error {
	id, err := s.ids.Next(ctx)
	if err != nil {
		return err
	}
	user.ID = types.ID(id)
	return s.of(ctx, user.ID).Create(user).Error
}

func (s *shards) createOrder(ctx context.Context, order *Order) error {
	return s.of(ctx, order.UserID).Create(order).Error
}

// findOrder asks one shard, without knowing the user.
func (s *shards) findOrder(ctx context.Context, id types.ID) (order Order, err error) {
	err = s.of(ctx, id).First(&order, id).Error
	return order, err
}
