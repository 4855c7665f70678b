package segment_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	_ "github.com/glebarez/go-sqlite" // the "sqlite" driver

	"github.com/gormid/gormid/segment"
)

func Example() {
	db, err := sql.Open("sqlite", ":memory:") // or "mysql", or "pgx"
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	db.SetMaxOpenConns(1) // each connection would have an in-memory database of its own

	ctx := context.Background()
	store, err := segment.SQL(ctx, db, segment.SQLConfig{})
	if err != nil {
		log.Fatal(err)
	}
	counters := segment.New(store, segment.Config{})
	defer counters.Close()

	// The old system's last ticket was number 5000.
	if err := counters.Advance(ctx, "tickets", 5000); err != nil {
		log.Fatal(err)
	}
	fmt.Println(counters.Next(ctx, "tickets"))
	fmt.Println(counters.Next(ctx, "tickets"))
	// Output:
	// 5001 <nil>
	// 5002 <nil>
}
