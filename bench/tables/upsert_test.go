package tables

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

const stored, batch = 30_000, 400

type user struct {
	ID     types.ID `gorm:"primaryKey;snowflake"`
	Tenant int
	Email  string `gorm:"size:50"`
	Name   string `gorm:"size:50"`
}

func newUser(n int) user {
	return user{Tenant: n % 50, Email: fmt.Sprintf("%08d@example.com", n), Name: "name"}
}

func withPlugin(b *testing.B, db *gorm.DB) *gorm.DB {
	ids := gormid.New(gormid.Config{})
	check.Must(b, db.Use(ids))
	b.Cleanup(func() { check.Must(b, ids.Close()) })
	return db
}

// BenchmarkUpsert writes 400 rows, half of them stored, to an analysed table of 30,000.
// The plugin and plain GORM with preset ids take turns, and "ratio" is the median of their times.
func BenchmarkUpsert(b *testing.B) {
	for _, kind := range []string{"mysql", "postgres"} {
		for _, key := range [][]clause.Column{{{Name: "email"}}, {{Name: "tenant"}, {Name: "email"}}} {
			for _, name := range []string{"DoNothing", "DoUpdates", "DoNothingInTransaction"} {
				conflict := clause.OnConflict{Columns: key, DoNothing: true}
				if name == "DoUpdates" {
					conflict = clause.OnConflict{Columns: key, DoUpdates: clause.AssignmentColumns([]string{"name"})}
				}
				b.Run(fmt.Sprintf("%s/columns=%d/%s", kind, len(key), name), func(b *testing.B) {
					upsert(b, testdb.New(b, kind), conflict, name == "DoNothingInTransaction")
				})
			}
		}
	}
}

func upsert(b *testing.B, d testdb.DB, conflict clause.OnConflict, inTransaction bool) {
	plain := d.Gorm(b, &user{})
	ours := withPlugin(b, d.Gorm(b))
	check.Must(b, plain.Exec("CREATE UNIQUE INDEX once ON users ?", conflict.Columns).Error)
	users := make([]user, stored)
	for i := range users {
		users[i] = newUser(i)
	}
	check.Must(b, ours.CreateInBatches(users, 1000).Error)
	check.Must(b, plain.Exec(map[bool]string{true: "ANALYZE TABLE users", false: "ANALYZE users"}[d.IsMySQL()]).Error)

	random := rand.New(rand.NewPCG(1, 2))
	turn := func(db *gorm.DB) float64 {
		list, first := make([]user, batch), random.IntN(stored-batch)
		for i := range list {
			list[i] = newUser(first + i + i%2*stored)
		}
		if db == plain {
			check.Must(b, gormid.Assign(ours, list))
		}
		start, run := time.Now(), func(tx *gorm.DB) error { return tx.Clauses(conflict).Create(list).Error }
		if inTransaction {
			check.Must(b, db.Transaction(run))
		} else {
			check.Must(b, run(db))
		}
		took := time.Since(start)
		check.Must(b, plain.Exec("DELETE FROM users WHERE id > ?", users[stored-1].ID).Error)
		return float64(took)
	}
	var ratios, times []float64
	for b.Loop() {
		times = append(times, turn(ours))
		ratios = append(ratios, times[len(times)-1]/turn(plain))
	}
	slices.Sort(ratios)
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2], "ns/op")
	b.ReportMetric(ratios[len(ratios)/2], "ratio")
}
