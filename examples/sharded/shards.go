package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

// layout allows 64 processes, 1,024 ids a millisecond from each, and up to 64 shards, until 2094.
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

// Order gets an id that falls on its user's shard; see newShards.
type Order struct {
	ID     types.ID `gorm:"primaryKey"`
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
	if len(dbs) == 0 {
		return nil, errors.New("give one DSN for each shard")
	}
	coordinator, err := dbs[0].DB()
	if err != nil {
		return nil, err
	}
	ids, err := snowflake.Lease(ctx, coordinator, snowflake.LeaseConfig{Layout: layout})
	if err != nil {
		return nil, err
	}
	// With a fixed number of shards, this tag would be written on Order.ID itself.
	tag := func(field *schema.Field) string {
		if field.Schema.Name == "Order" && field.PrimaryKey {
			return fmt.Sprint("snowflake;shardBy:UserID;shards:", len(dbs))
		}
		return ""
	}
	for _, db := range dbs {
		if err := db.Use(gormid.New(gormid.Config{Snowflake: ids, Tag: tag})); err != nil {
			return nil, errors.Join(err, ids.Close())
		}
	}
	return &shards{dbs, ids}, nil
}

func (s *shards) close() error { return s.ids.Close() }

// on runs f on the shard of a user's id or an order's.
func (s *shards) on(ctx context.Context, id types.ID, f func(*gorm.DB) *gorm.DB) error {
	shard, err := gormid.Shards(len(s.dbs)).Of(id)
	if err != nil {
		return err
	}
	return f(s.dbs[shard].WithContext(ctx)).Error
}

// createUser needs the id before the INSERT, to choose the shard. Create leaves
// it as it is, and fills in the orders.
func (s *shards) createUser(ctx context.Context, user *User) error {
	if err := gormid.Assign(s.dbs[0].WithContext(ctx), user); err != nil {
		return err
	}
	return s.on(ctx, user.ID, func(db *gorm.DB) *gorm.DB { return db.Create(user) })
}

func (s *shards) createOrder(ctx context.Context, order *Order) error {
	return s.on(ctx, order.UserID, func(db *gorm.DB) *gorm.DB { return db.Create(order) })
}

// findOrder asks one shard, without knowing the user.
func (s *shards) findOrder(ctx context.Context, id types.ID) (order Order, err error) {
	err = s.on(ctx, id, func(db *gorm.DB) *gorm.DB { return db.First(&order, id) })
	return order, err
}
