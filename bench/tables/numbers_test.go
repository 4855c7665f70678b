package tables

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

type invoice struct {
	ID       types.ID  `gorm:"primaryKey;snowflake"`
	Shop     int       `gorm:"uniqueIndex:,composite:number"`
	IssuedAt time.Time `gorm:"autoCreateTime"`
	Number   string    `gorm:"gapless;per:Shop;format:INV-{IssuedAt:2006}-{######};zone:UTC;size:32;uniqueIndex:,composite:number"`
}

// receipt is an invoice with a number that may have gaps.
type receipt struct {
	ID       types.ID  `gorm:"primaryKey;snowflake"`
	Shop     int       `gorm:"uniqueIndex:,composite:number"`
	IssuedAt time.Time `gorm:"autoCreateTime"`
	Number   string    `gorm:"segment;size:32;uniqueIndex:,composite:number"`
}

func eachDatabase(b *testing.B, f func(*testing.B, testdb.DB)) {
	for _, kind := range []string{"mysql", "mariadb", "postgres", "sqlite"} {
		b.Run(kind, func(b *testing.B) { f(b, testdb.New(b, kind)) })
	}
}

func median(list []float64) float64 {
	slices.Sort(list)
	return list[len(list)/2]
}

func timed(b *testing.B, f func() error) float64 {
	start := time.Now()
	check.Must(b, f())
	return float64(time.Since(start))
}

// byHand is what an application would write: the counter's upsert, and then GORM's INSERT.
func byHand(db *gorm.DB, d testdb.DB, list []invoice) error {
	return db.Transaction(func(tx *gorm.DB) (err error) {
		const insert = "INSERT INTO gormid_series (id, name, highest) VALUES (?, ?, ?) "
		var last int
		now, n := time.Now(), len(list)
		name := fmt.Sprint(list[0].Shop, now.Year())
		if !d.IsMySQL() {
			err = tx.Raw(insert+"ON CONFLICT (id) DO UPDATE SET highest = gormid_series.highest + excluded.highest RETURNING highest", name, name, n).Row().Scan(&last)
		} else if err = tx.Exec(insert+"ON DUPLICATE KEY UPDATE highest = highest + ?", name, name, n, n).Error; err == nil {
			err = tx.Raw("SELECT highest FROM gormid_series WHERE id = ?", name).Row().Scan(&last)
		}
		if err != nil {
			return err
		}
		for i := range list {
			list[i].ID, list[i].IssuedAt, list[i].Number = types.ID(last-n+i+1), now, fmt.Sprintf("INV-%d-%06d", now.Year(), last-n+i+1)
		}
		return tx.Create(list).Error
	})
}

// BenchmarkNumbersByHand has the tag and hand-written SQL take turns. "ratio" is the median of their times.
func BenchmarkNumbersByHand(b *testing.B) {
	for _, size := range []int{1, 1000} {
		b.Run(fmt.Sprint("rows=", size), func(b *testing.B) {
			eachDatabase(b, func(b *testing.B, d testdb.DB) {
				plain, ours := d.Gorm(b, &invoice{}, &gormid.Series{}), withPlugin(b, d.Gorm(b))
				var ratios, times []float64
				for b.Loop() {
					one, other := slices.Repeat([]invoice{{Shop: 2}}, size), slices.Repeat([]invoice{{Shop: 1}}, size)
					times = append(times, timed(b, func() error { return ours.Create(one).Error }))
					ratios = append(ratios, times[len(times)-1]/timed(b, func() error { return byHand(plain, d, other) }))
				}
				b.ReportMetric(median(times), "ns/op")
				b.ReportMetric(median(ratios), "ratio")
			})
		})
	}
}

// BenchmarkNumbersRate counts the Creates of eight writers: in one series, in one each, and with the segment tag.
func BenchmarkNumbersRate(b *testing.B) {
	const writers, each = 8, 25
	eachDatabase(b, func(b *testing.B, d testdb.DB) {
		store, err := segment.SQL(b.Context(), d.SQL(b), segment.SQLConfig{})
		check.Must(b, err)
		counters := segment.New(store, segment.Config{})
		defer counters.Close()
		db, ids := d.Gorm(b, &invoice{}, &receipt{}, &gormid.Series{}), gormid.New(gormid.Config{Segments: counters})
		check.Must(b, db.Use(ids))
		defer ids.Close()
		pool, err := db.DB()
		check.Must(b, err)
		pool.SetMaxIdleConns(writers)
		if d.Kind == "sqlite" { // or its writers would sleep between tries
			pool.SetMaxOpenConns(1)
		}
		times := map[string][]float64{}
		for b.Loop() {
			for name, row := range map[string]func(writer int) any{
				"one-series":   func(int) any { return &invoice{Shop: 1} },
				"eight-series": func(writer int) any { return &invoice{Shop: 2 + writer} },
				"segment":      func(int) any { return &receipt{Shop: 1} },
			} {
				times[name] = append(times[name], timed(b, func() error {
					var wg sync.WaitGroup
					errs := make([]error, writers)
					for writer := range writers {
						wg.Go(func() {
							for i := 0; i < each && errs[writer] == nil; i++ {
								errs[writer] = db.Create(row(writer)).Error
							}
						})
					}
					wg.Wait()
					return errors.Join(errs...)
				}))
			}
		}
		for name, list := range times {
			b.ReportMetric(writers*each*1e9/median(list), name+"/s")
		}
	})
}

// BenchmarkNumbersAtScale compares empty tables with 100,000 series and a million rows, half of
// them one shop's. "ratio" is for a series that exists, and "first-ratio" for that shop's next year.
func BenchmarkNumbersAtScale(b *testing.B) {
	eachDatabase(b, func(b *testing.B, d testdb.DB) {
		large, small := d.Gorm(b, &invoice{}, &gormid.Series{}), testdb.New(b, d.Kind).Gorm(b, &invoice{}, &gormid.Series{})
		ids, err := snowflake.New(snowflake.Twitter(), 0)
		plugin := gormid.New(gormid.Config{Snowflake: ids})
		check.Must(b, errors.Join(err, large.Use(plugin), small.Use(plugin)))
		heap := func() float64 {
			var stats runtime.MemStats
			for range 3 { // cleanups run after one collection, and free their memory in the next
				runtime.GC()
				time.Sleep(100 * time.Millisecond)
			}
			runtime.ReadMemStats(&stats)
			return float64(stats.HeapAlloc)
		}
		before := heap()
		for first := 2; first < 100_000; first += 1000 {
			list := slices.Repeat([]invoice{{Shop: 1}}, 10_000)
			for i := range 5000 {
				list[i].Shop = first + i/5
			}
			check.Must(b, large.CreateInBatches(list, 500).Error)
		}
		kept := heap() - before
		check.Must(b, large.Exec(map[bool]string{true: "ANALYZE TABLE invoices", false: "ANALYZE invoices"}[d.IsMySQL()]).Error)

		var ratios, firsts []float64
		ratio := func(at time.Time) float64 {
			return timed(b, func() error { return large.Create(&invoice{Shop: 1, IssuedAt: at}).Error }) /
				timed(b, func() error { return small.Create(&invoice{Shop: 1, IssuedAt: at}).Error })
		}
		for b.Loop() {
			ratios, firsts = append(ratios, ratio(time.Now())), append(firsts, ratio(time.Now().AddDate(1+len(firsts)%7000, 0, 0)))
		}
		b.ReportMetric(median(ratios), "ratio")
		b.ReportMetric(median(firsts), "first-ratio")
		b.ReportMetric(kept/100_000, "heap-B/series")
	})
}

// BenchmarkNumbersOneByOne creates the 20,000 elements of one slice in a transaction, beside structs of their own.
func BenchmarkNumbersOneByOne(b *testing.B) {
	const n = 20_000
	db := testdb.New(b, "sqlite").Gorm(b, &invoice{}, &gormid.Series{})
	ids, err := snowflake.New(snowflake.Twitter(), 0)
	check.Must(b, errors.Join(err, db.Use(gormid.New(gormid.Config{Snowflake: ids}))))
	create := func(row func(i int) *invoice) float64 {
		return timed(b, func() error {
			return db.Transaction(func(tx *gorm.DB) (err error) {
				for i := 0; i < n && err == nil; i++ {
					err = tx.Create(row(i)).Error
				}
				return err
			})
		})
	}
	var ratios []float64
	for b.Loop() {
		list := slices.Repeat([]invoice{{Shop: 1}}, n)
		ratios = append(ratios, create(func(i int) *invoice { return &list[i] })/create(func(int) *invoice { return &invoice{Shop: 1} }))
	}
	b.ReportMetric(median(ratios), "ratio")
}
