package snowflake_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	_ "github.com/glebarez/go-sqlite" // the "sqlite" driver

	"github.com/gormid/gormid/snowflake"
)

func ExampleLease() {
	db, err := sql.Open("sqlite", ":memory:") // or "mysql", or "pgx"
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	ctx := context.Background()
	ids, err := snowflake.Lease(ctx, db, snowflake.LeaseConfig{})
	if err != nil {
		log.Fatal(err)
	}
	defer ids.Close()

	first, _ := ids.Next(ctx)
	second, _ := ids.Next(ctx)
	fmt.Println(first < second)
	// Output: true
}

func ExampleLayout_Decode() {
	parts := snowflake.Twitter().Decode(1541815603606036480)
	fmt.Println(parts.Time, parts.Node, parts.Sequence)
	// Output: 2022-06-28 16:07:40.105 +0000 UTC 378 0
}

func ExampleLayout_MinID() {
	june := time.Date(2022, time.June, 1, 0, 0, 0, 0, time.UTC)
	l := snowflake.Twitter()
	fmt.Printf("WHERE id >= %d AND id < %d\n", l.MinID(june), l.MinID(june.AddDate(0, 1, 0)))
	// Output: WHERE id >= 1531787609502646272 AND id < 1542659245470646272
}

// A health check. A failed renewal alone is no reason to stop traffic, since
// ids keep coming; a generator that is also out of window is on its reserve.
func ExampleGenerator_Status() {
	ids, err := snowflake.New(snowflake.Twitter(), 1)
	if err != nil {
		log.Fatal(err)
	}
	health := func(w http.ResponseWriter, _ *http.Request) {
		if s := ids.Status(); s.Err != nil && s.Remaining == 0 {
			http.Error(w, s.Err.Error(), http.StatusServiceUnavailable)
		}
	}

	for range 2 {
		w := httptest.NewRecorder()
		health(w, nil)
		fmt.Println(w.Code)
		ids.Close()
	}
	// Output:
	// 200
	// 503
}

func ExampleFake() {
	ids, err := snowflake.Fake(snowflake.Twitter())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ids.Next(context.Background()))
	// Output: 4611686018427387905 <nil>
}
