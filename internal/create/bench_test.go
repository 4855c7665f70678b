package create_test

import (
	"fmt"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/create"
	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/table"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

func BenchmarkDryRunCreate(b *testing.B) {
	db := testdb.New(b, "sqlite").Gorm(b).Session(&gorm.Session{DryRun: true, SkipDefaultTransaction: true})
	check.Must(b, create.Register(db, model.Resolver{Server: dialect.Of(db.Dialector), Namer: db.NamingStrategy}, &table.Tables{Server: dialect.Of(db.Dialector)}))
	for _, rows := range []int{1, 1000} {
		b.Run(fmt.Sprint("rows=", rows), func(b *testing.B) {
			b.ReportAllocs()
			for cards := make([]card, rows); b.Loop(); clear(cards) {
				check.Must(b, db.Create(cards).Error)
			}
		})
	}
}
