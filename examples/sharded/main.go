// Sharded spreads users and their orders over several databases, and routes by id.
//
//	go run -C examples ./sharded                     # five temporary SQLite files
//	go run -C examples ./sharded -driver mysql DSN DSN ...
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/glebarez/sqlite"
	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
)

var drivers = map[string]func(dsn string) gorm.Dialector{
	"sqlite":   sqlite.Open,
	"mysql":    mysql.Open,
	"postgres": postgres.Open,
}

func main() {
	driver := flag.String("driver", "sqlite", "sqlite, mysql or postgres; the arguments are one DSN for each shard")
	users := flag.Int("users", 100, "how many users to create, with two orders each")
	flag.Parse()
	if err := run(context.Background(), *driver, flag.Args(), *users); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, driver string, dsns []string, users int) error {
	if drivers[driver] == nil {
		return fmt.Errorf("unknown driver %q", driver)
	}
	if driver == "sqlite" && len(dsns) == 0 {
		dir, err := os.MkdirTemp("", "sharded")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		for i := range 5 {
			dsns = append(dsns, filepath.Join(dir, fmt.Sprint(i, ".db")))
		}
	}
	var dbs []*gorm.DB
	for _, dsn := range dsns {
		db, err := gorm.Open(drivers[driver](dsn))
		if err != nil {
			return err
		}
		if err := db.AutoMigrate(&User{}, &Order{}); err != nil {
			return err
		}
		dbs = append(dbs, db)
	}
	s, err := newShards(dbs)
	if err != nil {
		return err
	}
	defer s.close()

	for i := range users {
		user := User{Name: fmt.Sprint("user ", i), Orders: []Order{{Item: "tea"}}}
		if err := s.createUser(ctx, &user); err != nil {
			return err
		}
		order := Order{UserID: user.ID, Item: "kettle"}
		if err := s.createOrder(ctx, &order); err != nil {
			return err
		}
		if _, err := s.findOrder(ctx, order.ID); err != nil {
			return err
		}
	}
	for i, db := range dbs {
		var count struct{ Users, Orders int }
		if err := db.Raw("SELECT count(DISTINCT user_id) AS users, count(*) AS orders FROM orders").
			Scan(&count).Error; err != nil {
			return err
		}
		fmt.Printf("shard %d: %d users, %d orders\n", i, count.Users, count.Orders)
	}
	return nil
}
