// Write made rows.sql, beside this folder, on an empty Postgres database. It has the rows
// that format 4 adds to gormid's tables, which are the same on every server. Never
// write that file again with newer code.
//
//	write DSN
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx, db := context.Background(), must(sql.Open("pgx", os.Args[1]))
	store := must(segment.SQL(ctx, db, segment.SQLConfig{}))
	must(db.Exec("INSERT INTO leaf_alloc (biz_tag, step, description) VALUES ('noted', " +
		"1, 'for orders'), ('full', 1, repeat('x', 256))"))
	for _, names := range [][]string{{"noted", "full", "idle"}, {"noted", "full"}} { // The second round follows a loss.
		for _, name := range names {
			must(store.Reserve(ctx, name, 10))
		}
		ids := must(snowflake.Lease(ctx, db, snowflake.LeaseConfig{Nodes: 8, Window: time.Minute}))
		must(db.Exec("VACUUM FULL gormid_nodes, leaf_alloc"))
		must(0, ids.Close())
	}
	var script string
	must(0, db.QueryRow(`SELECT string_agg(line, E'\n') FROM (
		SELECT format('INSERT INTO gormid_nodes VALUES (%s, %s, %s, %s, %L, %L, %s);', node, version, hi, released::text, layout, host, pid)
		FROM gormid_nodes WHERE node < 0 UNION ALL
		SELECT format('INSERT INTO leaf_alloc (biz_tag, max_id, step, description) VALUES (%L, %s, %s, %L);', biz_tag, max_id, step, description)
		FROM leaf_alloc) lines (line)`).Scan(&script))
	fmt.Println(script)
}
