package main

import (
	"context"
	"errors"

	"gorm.io/gorm"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/types"
)

// shardCount never changes, since ids are made for it. It can be mapped onto 1 to
// 6, 10, 12, 15, 20, 30 or 60 databases evenly.
const shardCount = gormid.Shards(60)

// User lives on the shard that its id names.
type User struct {
	ID     types.ID `gorm:"primaryKey;snowflake"`
	Name   string
	Orders []Order
}

// Order gets an id that falls on its user's shard.
type Order struct {
	ID     types.ID `gorm:"primaryKey;snowflake;shardBy:UserID;shards:60"`
	UserID types.ID `gorm:"index"`
	Item   string
}

// shards maps the 60 shards onto some databases. Every process must list them in the same order.
type shards struct {
	dbs []*gorm.DB
	ids *gormid.Plugin
}

func newShards(dbs []*gorm.DB) (*shards, error) {
	if len(dbs) == 0 {
		return nil, errors.New("give one DSN for each shard")
	}
	ids := gormid.New(gormid.Config{})
	for _, db := range dbs {
		if err := db.Use(ids); err != nil {
			return nil, errors.Join(err, ids.Close())
		}
	}
	return &shards{dbs, ids}, nil
}

func (s *shards) close() error { return s.ids.Close() }

// on runs f on the shard of a user's id or an order's.
func (s *shards) on(ctx context.Context, id types.ID, f func(*gorm.DB) *gorm.DB) error {
	shard, err := shardCount.Of(id)
	if err != nil {
		return err
	}
	return f(s.dbs[shard%len(s.dbs)].WithContext(ctx)).Error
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
