package types_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// BenchmarkFind builds a query of that many comparisons on MySQL, where the most values need a look.
func BenchmarkFind(b *testing.B) {
	d := testdb.New(b, "mysql")
	with, without := d.Gorm(b), d.Gorm(b)
	check.Must(b, with.Use(gormid.New(gormid.Config{DisableSnowflake: true})))
	for _, c := range []struct {
		name        string
		rows, value any
		comparisons int
	}{
		{"NoID", &[]Route[int]{}, 7, 1},
		{"ID", &[]Route[types.ID]{}, types.ID(1 << 62), 1},
		{"Digits", &[]Route[types.ID]{}, types.ID(1 << 62).String(), 1},
		{"UUID", &[]Route[types.UUID]{}, types.UUID(example), 1},
		{"Text", &[]Route[types.UUID]{}, canonical, 1},
		{"Text", &[]Route[types.UUID]{}, canonical, 1000},
		{"Text", &[]Route[types.UUID]{}, canonical, 100_000},
	} {
		condition, values := "id = ?"+strings.Repeat(" OR id = ?", c.comparisons-1), slices.Repeat([]any{c.value}, c.comparisons)
		for i, db := range []*gorm.DB{without, with} {
			db = db.Session(&gorm.Session{DryRun: true})
			b.Run(fmt.Sprintf("%s/%d/plugin=%t", c.name, c.comparisons, i == 1), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					check.Must(b, db.Where(condition, values...).Find(c.rows).Error)
				}
			})
		}
	}
}
