//go:build unix

// Keys measures what ordered keys buy. It inserts the same rows under six kinds
// of primary key, through the plugin, into MySQL and Postgres servers of its own
// whose caches are a fraction of the table.
//
//	scripts/with-servers go run -C bench ./keys -chart ../docs/keys.svg
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"
	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/servers"
	"github.com/gormid/gormid/types"
)

const batch = 1000

// Body is what every row has besides its key.
type Body struct {
	Text string `gorm:"size:100"`
}

type (
	serial struct {
		ID int64
		Body
	}
	flake struct {
		ID types.ID `gorm:"primaryKey;snowflake"`
		Body
	}
	v7 struct {
		ID types.UUID `gorm:"primaryKey;uuidbin"`
		Body
	}
	swapped struct {
		ID types.SwappedUUID `gorm:"primaryKey;uuidbin"`
		Body
	}
	randomBinary struct {
		ID types.UUID `gorm:"primaryKey;random"`
		Body
	}
	randomText struct {
		ID string `gorm:"primaryKey;random;type:char(36)"`
		Body
	}
)

var (
	body  = Body{strings.Repeat("x", 100)}
	kinds = []struct {
		name   string
		insert func(db *gorm.DB, rows int) error
	}{
		{"auto-increment", inserter(serial{Body: body})},
		{"snowflake", inserter(flake{Body: body})},
		{"UUID v7", inserter(v7{Body: body})},
		{"swapped v1", inserter(swapped{Body: body})},
		{"random, binary", inserter(randomBinary{Body: body})},
		{"random, text", inserter(randomText{Body: body})},
	}
)

// inserter returns a function that adds rows like row to a table, which it creates.
func inserter[T any](row T) func(*gorm.DB, int) error {
	return func(db *gorm.DB, rows int) error {
		err := db.AutoMigrate(new(T))
		for list := make([]T, batch); err == nil && rows > 0; rows -= batch {
			for i := range list {
				list[i] = row
			}
			err = db.Create(list).Error
		}
		return err
	}
}

// database is how to start and size up one server.
type database struct {
	name, kind    string
	flags         []string
	open          func(dsn string) gorm.Dialector
	analyze, size string // of the table %s; the size is in bytes, with indexes
}

var databases = []database{
	{
		"MySQL", "mysql", []string{"--innodb-buffer-pool-size=32M", "--innodb-flush-method=O_DIRECT_NO_FSYNC"},
		func(dsn string) gorm.Dialector { return mysql.Open(dsn + "sys") },
		"ANALYZE TABLE %s", "SELECT data_length + index_length FROM information_schema.tables WHERE table_name = '%s'",
	},
	{
		"Postgres", "postgres", []string{"-B", "16MB"}, postgres.Open,
		"ANALYZE %s", "SELECT pg_total_relation_size('%s')",
	},
}

// results holds one server's figures, in the order of kinds.
type results struct {
	server    string
	seconds   []float64
	megabytes []float64
}

func main() {
	rows := flag.Int("rows", 1_000_000, "rows for each kind of key")
	chartFile := flag.String("chart", "", "write a chart to this SVG `file`")
	flag.Parse()
	var all []results
	for _, d := range databases {
		r, err := d.measure(*rows)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("\n| Key on %s | Insert time | Ratio | Size |\n|---|--:|--:|--:|\n", r.server)
		for i, kind := range kinds {
			fmt.Printf("| %s | %.1f s | %.2f | %.0f MB |\n",
				kind.name, r.seconds[i], r.seconds[i]/r.seconds[0], r.megabytes[i])
		}
		all = append(all, r)
	}
	if *chartFile != "" {
		if err := os.WriteFile(*chartFile, []byte(chart(all)), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func (d database) measure(rows int) (r results, _ error) {
	server, err := servers.Start(d.kind, d.flags...)
	if err != nil {
		return r, err
	}
	defer server.Stop()
	db, err := gorm.Open(d.open(server.DSN), &gorm.Config{Logger: logger.Discard})
	if err != nil {
		return r, err
	}
	ids := gormid.New(gormid.Config{Generators: map[string]gormid.Func{
		"random": func(context.Context, *schema.Field) (any, error) { return uuid.NewRandom() },
	}})
	defer ids.Close()
	if err := errors.Join(db.Use(ids), db.Raw("SELECT version()").Scan(&r.server).Error); err != nil {
		return r, err
	}
	r.server = d.name + " " + strings.Fields(strings.TrimPrefix(r.server, "PostgreSQL"))[0]

	for i, kind := range kinds {
		table, start := fmt.Sprint("keys", i), time.Now()
		err := kind.insert(db.Table(table).Session(&gorm.Session{}), rows)
		r.seconds = append(r.seconds, time.Since(start).Seconds())
		var size float64
		err = errors.Join(err, db.Exec(fmt.Sprintf(d.analyze, table)).Error,
			db.Raw(fmt.Sprintf(d.size, table)).Scan(&size).Error)
		if err = errors.Join(err, db.Migrator().DropTable(table)); err != nil {
			return r, err
		}
		r.megabytes = append(r.megabytes, size/1e6)
	}
	return r, nil
}
