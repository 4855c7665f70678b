package tables

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

type order struct {
	ID     int64
	Ticket types.UUID `gorm:"uuidbin"`
}

// BenchmarkBackfill fills a new UUID column in every row of a table.
func BenchmarkBackfill(b *testing.B) {
	slog.SetLogLoggerLevel(slog.LevelWarn)
	for _, kind := range []string{"mysql", "postgres"} {
		for _, rows := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/rows=%d", kind, rows), func(b *testing.B) {
				db := withPlugin(b, testdb.New(b, kind).Gorm(b, &order{}))
				for b.Loop() {
					b.StopTimer()
					check.Must(b, db.Exec("TRUNCATE TABLE orders").Error)
					check.Must(b, db.Exec(`INSERT INTO orders (id) WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999)
						SELECT a.i * 1000 + b.i + 1 FROM n a, n b WHERE a.i < ? ORDER BY 1`, rows/1000).Error)
					b.StartTimer()
					changed, err := gormid.Backfill(db, &order{})
					check.Must(b, err)
					check.Equal(b, changed, int64(rows))
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*rows), "µs/row")
			})
		}
	}
}
