//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/glebarez/sqlite"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/types"
	"github.com/gormid/gormid/uuidbin"
)

// user is a small model, which makes the plugin's share of a Create large.
type user struct {
	ID        types.ID `gorm:"primaryKey;snowflake"`
	Email     string   `gorm:"unique"`
	Name      string
	CreatedAt time.Time
}

func (e *env) open(plugin bool) *gorm.DB {
	dsn := filepath.Join(e.dir, "data.db") + "?_pragma=synchronous(off)"
	db := must(gorm.Open(sqlite.Open(dsn), &gorm.Config{Logger: logger.Discard}))
	if plugin {
		mustDo(db.Use(gormid.New(gormid.Config{Snowflake: e.twitter})))
	}
	return db
}

// dryCreate builds an INSERT. Without the plugin, the ids are set beforehand.
func (e *env) dryCreate(plugin bool, rows int) func() {
	db, id := e.open(plugin).Session(&gorm.Session{DryRun: true, SkipDefaultTransaction: true}), types.ID(1<<60)
	if plugin {
		id = 0
	}
	users := newUsers(rows)
	var value any = &users
	if rows == 1 {
		value = &users[0]
	}
	return func() {
		for i := range users {
			users[i].ID = id
		}
		mustDo(db.Create(value).Error)
	}
}

func newUsers(count int) []user {
	users := make([]user, count)
	for i := range users {
		users[i] = user{Email: fmt.Sprintf("%08d@example.com", i), Name: "name", CreatedAt: time.Now()}
	}
	return users
}

func (e *env) creates() []contest {
	const peer = "ids preset, no plugin"
	plainCreate, plainFind := tickets[types.ID, types.UUID](e.open(true))
	typedCreate, typedFind := tickets[types.IDOf[customer], types.UUIDOf[customer]](e.open(true))
	key := types.UUID(uuidbin.NewV7())
	text := key.String()
	return []contest{
		{"DryRun `Create` of 1 row", peer, times(e.dryCreate(true, 1)), times(e.dryCreate(false, 1)), 0},
		{"DryRun `Create` of 1,000 rows", peer, times(e.dryCreate(true, 1000)), times(e.dryCreate(false, 1000)), 0},
		{
			"DryRun `Find`, no id type", "no plugin", times(dryFind[plain](e.open(true), 7)),
			times(dryFind[plain](e.open(false), 7)), 0,
		},
		{
			"DryRun `Find` by a UUID", "no plugin", times(dryFind[keyed](e.open(true), key)),
			times(dryFind[keyed](e.open(false), key)), 0,
		},
		{
			"DryRun `Find` by its text", "no plugin", times(dryFind[keyed](e.open(true), text)),
			times(dryFind[keyed](e.open(false), text)), 0,
		},
		{"Typed ids, DryRun `Create` of 1,000 rows", "the plain types", times(typedCreate), times(plainCreate), 0},
		{"Typed ids, `Find` of 1,000 rows", "the plain types", times(typedFind), times(plainFind), 0},
	}
}

type plain struct {
	ID   uint
	Name string
}

type keyed struct {
	ID   types.UUID `gorm:"primaryKey;uuidbin"`
	Name string
}

func dryFind[T any](db *gorm.DB, key any) func() {
	db = db.Session(&gorm.Session{DryRun: true})
	var rows []T
	return func() { mustDo(db.Where("id = ? AND name <> ?", key, "name").Find(&rows).Error) }
}

type ticket[I, U any] struct {
	ID   I `gorm:"primaryKey;snowflake"`
	Code U `gorm:"uuidbin"`
}

func (ticket[I, U]) TableName() string { return "tickets" }

func tickets[I, U any](db *gorm.DB) (dryCreate, find func()) {
	list := make([]ticket[I, U], 1000)
	mustDo(db.Migrator().DropTable(&list))
	mustDo(db.AutoMigrate(&list))
	mustDo(db.Create(&list).Error)
	dry := db.Session(&gorm.Session{DryRun: true, SkipDefaultTransaction: true})
	return func() { clear(list); mustDo(dry.Create(&list).Error) }, func() { mustDo(db.Find(&list).Error) }
}

func (e *env) printAllocations() {
	fmt.Println("| Allocations in a DryRun `Create` | gormid | No plugin |\n|---|--:|--:|")
	for _, rows := range []int{1, 1000} {
		with := testing.AllocsPerRun(100, e.dryCreate(true, rows))
		without := testing.AllocsPerRun(100, e.dryCreate(false, rows))
		fmt.Printf("| batch of %d | %.0f | %.0f |\n", rows, with, without)
	}
}

func (e *env) printScaling() {
	db := e.open(true)
	skip := db.Clauses(clause.OnConflict{DoNothing: true}).Session(&gorm.Session{})
	fmt.Println("| Time and memory for each row | 10,000 rows | 100,000 rows |\n|---|--:|--:|")
	for _, work := range []struct {
		name string
		db   *gorm.DB
	}{
		{"DryRun `Create`, one statement", db.Session(&gorm.Session{DryRun: true})},
		{"DryRun upsert, one statement", skip.Session(&gorm.Session{DryRun: true})},
		{"`Create` on SQLite, batches of 200", db.Session(&gorm.Session{CreateBatchSize: 200})},
		{
			"Upsert on SQLite, half of the rows stored, batches of 200",
			skip.Session(&gorm.Session{CreateBatchSize: 200}),
		},
	} {
		fmt.Print("| ", work.name, " |")
		for _, rows := range []int{10_000, 100_000} {
			var durations, sizes []float64
			for range 3 {
				mustDo(db.Migrator().DropTable(&user{}))
				mustDo(db.AutoMigrate(&user{}))
				if _, upsert := work.db.Statement.Clauses["ON CONFLICT"]; upsert && !work.db.DryRun {
					mustDo(db.CreateInBatches(newUsers(rows/2), 200).Error)
				}
				users := newUsers(rows)
				start, allocated := time.Now(), totalAlloc()
				mustDo(work.db.Create(&users).Error)
				durations, sizes = append(durations, float64(time.Since(start))), append(sizes, totalAlloc()-allocated)
			}
			fmt.Printf(" %s, %.0f B |", nanos(median(durations)/float64(rows)), median(sizes)/float64(rows))
		}
		fmt.Println()
	}
}

func totalAlloc() float64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.TotalAlloc)
}
