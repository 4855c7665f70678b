// Vitess stores users and their orders in a sharded keyspace, each order on its
// user's shard. The folder schema has the tables and the VSchemas.
//
//	go run -C examples ./vitess 'root@tcp(127.0.0.1:15306)/app'
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"gorm.io/driver/mysql"
	"gorm.io/gorm"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

// layout has 6 shard bits, so the keyspace can be split into as many as 64 shards.
var layout = snowflake.Layout{
	Epoch: time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC), Tick: time.Millisecond,
	TimeBits: 41, NodeBits: 6, SequenceBits: 10, ShardBits: 6,
}

// User gets random shard bits.
type User struct {
	ID     types.ID `gorm:"primaryKey;snowflake"`
	Name   string
	Orders []Order
}

// Order has its user's shard bits. They are the lowest bits of both ids, and the
// vindex reverse_bits chooses the shard by those.
type Order struct {
	ID     types.ID `gorm:"primaryKey;snowflake;shardBy:UserID;shards:64"`
	UserID types.ID
	Number int64 `gorm:"segment"`
	Item   string
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give the DSN of a VTGate, with the keyspace app as its database")
	}
	if err := run(context.Background(), os.Stdout, os.Args[1], 10); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, dsn string, users int) error {
	db, err := gorm.Open(mysql.Open(dsn))
	if err != nil {
		return err
	}
	pool, err := db.DB()
	if err != nil {
		return err
	}
	defer pool.Close()

	// gormid's own two tables are in the unsharded keyspace main.
	store, err := segment.SQL(ctx, pool, segment.SQLConfig{Table: "main.leaf_alloc"})
	if err != nil {
		return err
	}
	counters := segment.New(store, segment.Config{})
	defer counters.Close()
	plugin := gormid.New(gormid.Config{
		Lease:    snowflake.LeaseConfig{Table: "main.gormid_nodes", Layout: layout},
		Segments: counters,
	})
	if err := db.Use(plugin); err != nil {
		return err
	}
	defer plugin.Close()
	db = db.WithContext(ctx)
	if err := gormid.Check(db, &User{}, &Order{}); err != nil {
		return err
	}

	for i := range users {
		// This transaction writes to one shard, so it is atomic.
		user := User{Name: fmt.Sprint("user ", i), Orders: []Order{{Item: "tea"}, {Item: "kettle"}}}
		if err := db.Create(&user).Error; err != nil {
			return err
		}
		// This query goes to that one shard, although it does not name the user.
		var order Order
		if err := db.First(&order, user.Orders[0].ID).Error; err != nil {
			return err
		}
		fmt.Fprintf(out, "user %d has order %d, number %d\n", order.UserID, order.ID, order.Number)
	}
	return nil
}
