package released_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/sqltable"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// Bill had its gapless ID for its primary key. It has taken the upgrade step of the changelog.
type Bill struct {
	Own      types.UUID `gorm:"primaryKey;uuidbin"`
	ID       int64      `gorm:"gapless;unique"`
	Tenant   string     `gorm:"size:20;uniqueIndex:,composite:number"`
	ShopID   types.UUID `gorm:"uniqueIndex:,composite:number"`
	IssuedAt time.Time  `gorm:"-"`
	Number   string     `gorm:"gapless;per:Tenant,ShopID;format:发票#{###}/{IssuedAt:2006};zone:UTC;size:20;uniqueIndex:,composite:number"`
}

func wantNoMigration(t *testing.T, d testdb.DB) {
	t.Helper()
	db, statements := testdb.Record(d.Gorm(t))
	check.Must(t, db.AutoMigrate(&gormid.Series{}))
	for _, statement := range statements.Take() {
		if strings.HasPrefix(statement, "ALTER") || strings.HasPrefix(statement, "CREATE") {
			t.Errorf("AutoMigrate changed the table: %s", statement)
		}
	}
}

func TestSeriesGoOnWhereTheyWere(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		format("v3").restore(t, d)
		wantNoMigration(t, d)
		db, bill := d.Gorm(t), Bill{Tenant: "a,b=100%", ShopID: types.UUID{1, 15: 2}, IssuedAt: time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)}
		check.Must(t, db.Use(gormid.New(gormid.Config{DisableSnowflake: true})))
		check.Must(t, db.Exec("ALTER TABLE bills ADD own "+dialect.Of(db.Dialector).UUIDColumn).Error)
		check.Must(t, gormid.Check(db, &Bill{}))
		check.Must(t, db.Create(&bill).Error)
		check.Equal(t, []any{bill.ID, bill.Number}, []any{int64(3), "发票#003/2026"})
	})
}

// SQLite is left out because its driver rebuilds a table for any other spelling of a type.
func TestTheDDLIsTheTableOfAutoMigrate(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		ddl, err := sqltable.Series.DDL(dialect.Of(d.Dialector(t)).Family, "")
		check.Must(t, err)
		testdb.Exec(t, d.SQL(t), ddl)
		wantNoMigration(t, d)
	})
}
