// Write made the fixtures beside this folder. It was built against the second
// release, commit 040bfcc, and run on an empty database of each kind. The .sql
// files are dumps of those databases. Never write them again with newer code.
//
//	write DRIVER DSN
package main

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"log"
	"os"
	"time"

	"github.com/glebarez/sqlite"
	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/opaque"
	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

type kind struct{}

func (kind) Codec() *opaque.Codec { return must(opaque.New("record", []byte("0123456789abcdef"))) }

type Record struct {
	ID      types.ID          `gorm:"primaryKey;snowflake"`
	UUID    types.UUID        `gorm:"uuidbin"`
	Swapped types.SwappedUUID `gorm:"uuidbin"`
	Token   opaque.ID[kind]   `gorm:"snowflake"`
	Number  types.ID          `gorm:"segment"`
	Parent  *types.UUID
}

func main() {
	ctx, name := context.Background(), os.Args[1]
	open := map[string]func(string) gorm.Dialector{
		"sqlite":   sqlite.Open,
		"mysql":    mysql.Open,
		"mariadb":  mysql.Open,
		"postgres": postgres.Open,
	}
	db := must(gorm.Open(open[name](os.Args[2])))
	pool := must(db.DB())

	// Node 0 stays held for 40 years, and node 1 is given back.
	held := must(snowflake.Lease(ctx, pool, snowflake.LeaseConfig{Nodes: 1, Window: 40 * 365 * 24 * time.Hour}))
	given := must(snowflake.Lease(ctx, pool, snowflake.LeaseConfig{Nodes: 2}))
	counters := segment.New(must(segment.SQL(ctx, pool, segment.SQLConfig{FailoverGap: 1000})),
		segment.Config{Strict: true})

	records := make([]Record, 2)
	records[1].Parent = &types.UUID{0, '\'', '?', 15: 1}
	err := errors.Join(given.Close(), db.Use(gormid.New(gormid.Config{Snowflake: held, Segments: counters})),
		db.AutoMigrate(&Record{}), db.Create(records).Error,
		json.NewEncoder(must(os.Create(name+".json"))).Encode(records),
		gob.NewEncoder(must(os.Create(name+".gob"))).Encode(records))
	must(0, err)

	// Each key with its shard out of 10, as text and as each type that can hold it.
	shards := map[string][]int{}
	for _, text := range []string{
		"7", "-13", "2136494399796806441", "acme", "007", "01a2adf6-5cd3-7e30-a162-43907d2300da",
	} {
		keys := []any{text}
		if id, err := types.ParseID(text); err == nil {
			keys = append(keys, id, opaque.ID[kind](id))
		} else if u, err := types.ParseUUID(text); err == nil {
			keys = append(keys, u, types.SwappedUUID(u))
		}
		for _, key := range keys {
			shards[text] = append(shards[text], must(gormid.Shards(10).Of(key)))
		}
	}
	must(0, json.NewEncoder(must(os.Create("shards.json"))).Encode(shards))
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
