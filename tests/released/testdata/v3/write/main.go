// Write made the fixtures beside this folder. It was built against the third
// release, and run on an empty database of each kind. The .sql files are dumps
// of those databases. Never write them again with newer code.
//
//	write DRIVER DSN
package main

import (
	"errors"
	"log"
	"os"
	"time"

	"github.com/glebarez/sqlite"
	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/types"
)

type Bill struct {
	ID       int64      `gorm:"primaryKey;autoIncrement:false;gapless"`
	Tenant   string     `gorm:"size:20;uniqueIndex:,composite:number"`
	ShopID   types.UUID `gorm:"uniqueIndex:,composite:number"`
	IssuedAt time.Time  `gorm:"-"`
	Number   string     `gorm:"gapless;per:Tenant,ShopID;format:发票#{###}/{IssuedAt:2006};zone:UTC;size:20;uniqueIndex:,composite:number"`
}

func main() {
	open := map[string]func(string) gorm.Dialector{
		"sqlite":   sqlite.Open,
		"mysql":    mysql.Open,
		"mariadb":  mysql.Open,
		"postgres": postgres.Open,
	}
	db, err := gorm.Open(open[os.Args[1]](os.Args[2]))
	if err != nil {
		log.Fatal(err)
	}
	// The second row is deleted, so that only the counters know of its numbers.
	bill := Bill{
		Tenant:   "a,b=100%",
		ShopID:   types.UUID{1, 15: 2},
		IssuedAt: time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC),
	}
	if err := errors.Join(db.Use(gormid.New(gormid.Config{DisableSnowflake: true})),
		db.AutoMigrate(&gormid.Series{}, &Bill{}),
		db.Create([]Bill{bill, bill}).Error, db.Delete(&Bill{}, 2).Error); err != nil {
		log.Fatal(err)
	}
}
