// Invoices numbers the documents of two shops in an embedded SQLite database: with a
// series for each shop, kind and fiscal year, a draft, line numbers and an import.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/glebarez/sqlite"
	"gorm.io/gorm"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/types"
)

// Invoice is also a credit note, if its Kind is CN.
type Invoice struct {
	ID       types.ID `gorm:"primaryKey;snowflake"`
	ShopID   types.ID `gorm:"uniqueIndex:,composite:number"`
	Kind     string   `gorm:"size:3;default:INV"`
	IssuedAt time.Time
	Number   *string `gorm:"gapless;per:ShopID;format:{Kind}-{FiscalYear}-{####};size:32;uniqueIndex:,composite:number"`
	Lines    []Line
}

// FiscalYear begins on 1 April. It names its zone, because drivers read times back in zones of their own.
func (i Invoice) FiscalYear() int {
	t := i.IssuedAt.UTC()
	if t.Month() < time.April {
		return t.Year() - 1
	}
	return t.Year()
}

// Line is numbered within its invoice.
type Line struct {
	ID        types.ID `gorm:"primaryKey;snowflake"`
	InvoiceID types.ID `gorm:"uniqueIndex:,composite:position"`
	Position  int      `gorm:"gapless;per:InvoiceID;uniqueIndex:,composite:position"`
	Item      string
}

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	db, err := gorm.Open(sqlite.Open(":memory:"))
	if err != nil {
		return err
	}
	ids := gormid.New(gormid.Config{})
	if err := db.Use(ids); err != nil {
		return err
	}
	defer ids.Close()
	if err := errors.Join(db.AutoMigrate(&gormid.Series{}, &Invoice{}, &Line{}),
		gormid.Check(db, &Invoice{}, &Line{})); err != nil {
		return err
	}
	if err := write(db); err != nil {
		return err
	}

	var invoices []Invoice
	if err := db.Preload("Lines").Order("id").Find(&invoices).Error; err != nil {
		return err
	}
	for _, invoice := range invoices {
		fmt.Fprintln(out, "shop", invoice.ShopID, *invoice.Number)
		for _, line := range invoice.Lines {
			fmt.Fprintf(out, "  %d. %s\n", line.Position, line.Item)
		}
	}
	return nil
}

func write(db *gorm.DB) error {
	march, april := time.Date(2026, 3, 31, 12, 0, 0, 0, time.UTC), time.Date(2026, 4, 1, 12, 0, 0, 0, time.UTC)

	// A number from the old system is kept, and its series goes on from there.
	last := "INV-2025-0041"
	if err := db.Scopes(gormid.KeepNumbers).
		Create(&Invoice{ShopID: 1, IssuedAt: march, Number: &last}).Error; err != nil {
		return err
	}
	draft := Invoice{ShopID: 1, IssuedAt: april}
	if err := db.Omit("Number").Create(&draft).Error; err != nil {
		return err
	}

	// A rollback takes the counter back with the row.
	declined := errors.New("the payment was declined")
	if err := db.Transaction(func(tx *gorm.DB) error {
		return cmp.Or(tx.Create(&Invoice{ShopID: 1, IssuedAt: april}).Error, declined)
	}); !errors.Is(err, declined) {
		return err
	}

	if err := db.Create([]Invoice{
		{ShopID: 1, IssuedAt: march},
		{ShopID: 1, IssuedAt: april, Lines: []Line{{Item: "tea"}, {Item: "kettle"}}},
		{ShopID: 1, IssuedAt: april, Kind: "CN", Lines: []Line{{Item: "kettle"}}},
		{ShopID: 2, IssuedAt: april},
	}).Error; err != nil {
		return err
	}
	return gormid.Issue(db, &draft)
}
