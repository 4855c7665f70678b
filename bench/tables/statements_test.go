package tables

import (
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

type member struct {
	ID        types.ID `gorm:"primaryKey;snowflake"`
	Tenant    int
	Email     *string `gorm:"size:50;unique"`
	DeletedAt gorm.DeletedAt
}

func (*member) BeforeCreate(*gorm.DB) error { return nil }

// BenchmarkStatements counts what reaches the driver, also the statements that GORM does not log.
// The model has a hook and soft delete. Plain GORM sends one statement for each of these calls.
func BenchmarkStatements(b *testing.B) {
	email := "known"
	skip := clause.OnConflict{DoNothing: true}
	for _, kind := range []string{"sqlite", "mysql", "postgres"} {
		db, wire := testdb.New(b, kind).Wired(b, &member{}, &user{})
		ids, err := snowflake.Fake(snowflake.Twitter())
		check.Must(b, err)
		check.Must(b, db.Use(gormid.New(gormid.Config{Snowflake: ids})))
		check.Must(b, db.Create(&user{}).Error)
		wire.Take()
		known := member{Email: &email}
		check.Must(b, db.Create(&known).Error)
		first := len(wire.Take())

		for _, call := range []struct {
			name string
			run  func() *gorm.DB
		}{
			{"Create", func() *gorm.DB { return db.Create(&member{}) }},
			{"Upsert", func() *gorm.DB { return db.Clauses(skip).Create(&member{Email: &email}) }},
			{"FilteredUpsert", func() *gorm.DB { return db.Where("tenant = 0").Clauses(skip).Create(&member{Email: &email}) }},
			{"MixedSave", func() *gorm.DB { return db.Save([]member{known, {}}) }},
		} {
			b.Run(kind+"/"+call.name, func(b *testing.B) {
				for b.Loop() {
					check.Must(b, call.run().Error)
				}
				b.ReportMetric(float64(len(wire.Take()))/float64(b.N), "statements/op")
				b.ReportMetric(float64(first), "statements/first-Create")
			})
		}
	}
}
