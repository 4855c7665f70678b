// This program is compiled against the last release. It answers each line of
// three words with a JSON list of numbers, or with an error.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
)

func must(err error) {
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func main() {
	ctx := context.Background()
	db, err := sql.Open(os.Args[1], os.Args[2])
	must(err)
	var generators []*snowflake.Generator
	var counters segment.SQLConfig
	for {
		var verb, name, amount string
		_, err := fmt.Scanln(&verb, &name, &amount)
		must(err)
		n, _ := strconv.Atoi(amount)
		var numbers []int64
		switch verb {
		case "lease":
			window, err := time.ParseDuration(amount)
			must(err)
			g, err := snowflake.Lease(ctx, db, snowflake.LeaseConfig{Layout: snowflake.JSSafe(), Table: name, Window: window})
			must(err)
			generators, numbers = append(generators, g), []int64{int64(g.Status().Node)}
		case "snowflakes": // in turns, so that two generators on one node meet in a tick
			numbers = make([]int64, n*len(generators))
			for i := range numbers {
				must(generators[i%len(generators)].Fill(ctx, numbers[i:i+1]))
			}
		case "gap":
			counters.FailoverGap = int64(n)
		case "count":
			store, err := segment.SQL(ctx, db, counters)
			must(err)
			numbers = make([]int64, n)
			must(segment.New(store, segment.Config{Strict: true}).Fill(ctx, name, numbers))
		case "retire":
			must(generators[0].Close())
			generators = generators[1:]
		case "close":
			for _, g := range generators {
				must(g.Close())
			}
			generators = nil
		}
		must(json.NewEncoder(os.Stdout).Encode(numbers))
	}
}
