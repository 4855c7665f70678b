// Redis keeps segment counters in Redis instead of SQL.
//
//	redis-server --bind 127.0.0.1 --appendonly yes --appendfsync always &
//	go run -C examples ./redis redis://127.0.0.1:6379
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/gormid/gormid/segment"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: redis redis://HOST:PORT")
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string) error {
	client, err := connect(url)
	if err != nil {
		return err
	}
	defer client.Close()
	store, err := NewStore(ctx, client, "counter:")
	if err != nil {
		return err
	}
	counters := segment.New(store, segment.Config{}) // also fits gormid.Config.Segments
	defer counters.Close()

	invoices := make([]int64, 3)
	if err := counters.Fill(ctx, "invoices", invoices); err != nil {
		return err
	}
	fmt.Println(invoices)
	return nil
}

func connect(url string) (*redis.Client, error) {
	options, err := redis.ParseURL(url)
	if err != nil {
		return nil, err
	}
	options.ContextTimeoutEnabled = true
	return redis.NewClient(options), nil
}
