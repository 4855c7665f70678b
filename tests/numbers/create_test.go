package numbers_test

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

func TestEachShopAndPeriodHasItsOwnSeries(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, newYear := open(t, d), time.Date(2026, 12, 31, 16, 0, 0, 0, time.UTC) // in Shanghai
		invoices := []Invoice{{ShopID: 1}, {ShopID: 2}, {ShopID: 1, IssuedAt: newYear}, {ShopID: 1, IssuedAt: newYear.Add(-time.Second)}}
		check.Must(t, db.Create(invoices).Error)
		check.Equal(t, numbersOf(invoices...), "26-01 26-01 27-01 26-02")
		check.Equal(t, invoices[0].IssuedAt, now)

		// A deleted row frees no number, and one that outgrows its width gets more digits.
		check.Must(t, db.Delete(&invoices[3]).Error)
		check.Equal(t, create(t, db), "26-03")
		check.Must(t, db.Exec("UPDATE gormid_series SET highest = 99 WHERE highest = 3").Error)
		check.Equal(t, create(t, db), "26-100")
		wantCounters(t, db, shop1+"100", "invoices,number,shop_id=1,27-#:1", "invoices,number,shop_id=2,26-#:1")
	})
}

func TestEveryCreatePathTakesTheNextNumber(t *testing.T) {
	type row = map[string]any
	paths := map[string]func(*gorm.DB) error{
		"Save":          func(db *gorm.DB) error { return db.Save(&Invoice{ShopID: 1}).Error },
		"Save a new id": func(db *gorm.DB) error { return db.Save(&Invoice{ID: types.ID(nodes.Add(1)), ShopID: 1}).Error },
		"Save a list":   func(db *gorm.DB) error { return db.Save([]Invoice{{ShopID: 1}}).Error },
		"pointers":      func(db *gorm.DB) error { return db.Create([]*Invoice{{ShopID: 1}}).Error },
		"batches":       func(db *gorm.DB) error { return db.CreateInBatches([]Invoice{{ShopID: 1}}, 1).Error },
		"Select":        func(db *gorm.DB) error { return db.Select("ShopID").Create(&Invoice{ShopID: 1}).Error },
		"Table":         func(db *gorm.DB) error { return db.Table("invoices").Create(&Invoice{ShopID: 1}).Error },
		"Returning":     func(db *gorm.DB) error { return db.Clauses(clause.Returning{}).Create(&[]Invoice{{ShopID: 1}}).Error },
		"map":           func(db *gorm.DB) error { return db.Model(&Invoice{}).Create(row{"shop_id": "1"}).Error },
		"maps": func(db *gorm.DB) error {
			return db.Model(&Invoice{}).Create(&[]row{{"ShopID": 1, "IssuedAt": now}}).Error
		},
		"map upsert": func(db *gorm.DB) error { return db.Model(&Invoice{}).Clauses(updateAll).Create(row{"ShopID": 1}).Error },
		"belongs-to": func(db *gorm.DB) error { return db.Create(&Payment{Invoice: &Invoice{ShopID: 1}}).Error },
		"generics":   func(db *gorm.DB) error { return gorm.G[Invoice](db).Create(t.Context(), &Invoice{ShopID: 1}) },
		"FirstOrCreate": func(db *gorm.DB) error {
			return db.FirstOrCreate(&Invoice{}, Invoice{ShopID: 1, Note: fmt.Sprint(nodes.Add(1))}).Error
		},
		"shared parent": func(db *gorm.DB) error {
			shared := &Invoice{ShopID: 1}
			return db.Create([]Payment{{Invoice: shared}, {Invoice: shared}}).Error
		},
		"Connection": func(db *gorm.DB) error {
			return db.Connection(func(db *gorm.DB) error { return db.Create(&Invoice{ShopID: 1}).Error })
		},
		"savepoint": func(db *gorm.DB) error {
			return db.Transaction(func(tx *gorm.DB) error {
				return tx.Transaction(func(tx *gorm.DB) error { return tx.Create(&Invoice{ShopID: 1}).Error })
			})
		},
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, n := open(t, d, &Invoice{}, &Payment{}), 0
		pool, err := db.DB()
		check.Must(t, err)
		pool.SetMaxOpenConns(1)
		for _, session := range []gorm.Session{{}, {SkipDefaultTransaction: true}, {PrepareStmt: true}, {PrepareStmt: true, SkipDefaultTransaction: true}} {
			for name, path := range paths {
				if name == "Connection" && session.PrepareStmt {
					continue // GORM would prepare the statement on a second connection
				}
				if err := path(db.Session(&session)); err != nil {
					t.Fatalf("%s with %+v: %v", name, session, err)
				}
				n++
				check.Must(t, db.Take(&Invoice{}, "number = ? AND issued_at IS NOT NULL", fmt.Sprintf("26-%02d", n)).Error)
				wantCounters(t, db, fmt.Sprint(shop1, n))
			}
		}
	})
}

func TestLinesAreNumberedWithinTheirParent(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d)
		invoices := []Invoice{{ShopID: 1, Lines: []Line{{Item: "a"}, {Item: "b"}}}, {ShopID: 1, Lines: []Line{{Item: "c"}}}}
		check.Must(t, db.Create(invoices).Error)
		check.Must(t, db.Model(&invoices[1]).Association("Lines").Append(&Line{Item: "d"}))
		invoices[0].Lines = append(invoices[0].Lines, Line{Item: "e"})
		check.Must(t, db.Session(&gorm.Session{FullSaveAssociations: true}).Save(&invoices[0]).Error)
		check.Must(t, db.Transaction(func(tx *gorm.DB) error {
			invoices[1].Lines = append(invoices[1].Lines, Line{Item: "f"})
			return tx.Save(&invoices[1]).Error
		}))
		check.Must(t, db.Save(invoices).Error)

		a, b := invoices[0].ID, invoices[1].ID
		want := []Line{{0, a, 1, "a"}, {0, a, 2, "b"}, {0, a, 3, "e"}, {0, b, 1, "c"}, {0, b, 2, "d"}, {0, b, 3, "f"}}
		for i, line := range slices.Concat(invoices[0].Lines, invoices[1].Lines) {
			want[i].ID = line.ID
		}
		var stored []Line
		check.Must(t, db.Order("invoice_id, no").Find(&stored).Error)
		check.Equal(t, stored, want)
		check.Equal(t, append(invoices[0].Lines, invoices[1].Lines...), want)
	})
}

type Shop struct {
	ID types.UUIDOf[Shop] `gorm:"primaryKey;uuidbin"`
}

func (Shop) IDPrefix() string { return "shop" }

// Voucher gets what its two series are made of from a hook, an association, a default and a method.
type Voucher struct {
	ID        types.ID           `gorm:"primaryKey;snowflake"`
	ShopID    types.UUIDOf[Shop] `gorm:"uniqueIndex:,composite:number"`
	Shop      *Shop
	Kind      string `gorm:"size:5;default:V"`
	Desk      string `gorm:"size:5"`
	CreatedAt time.Time
	Number    sql.NullString `gorm:"gapless;per:ShopID;format:{Kind}{Desk}/{###}/{FiscalYear};size:30;uniqueIndex:,composite:number"`
	Serial    uint32         `gorm:"gapless;unique"`
}

func (v Voucher) FiscalYear() int { return v.CreatedAt.UTC().AddDate(0, -6, 0).Year() }

func (v *Voucher) BeforeCreate(*gorm.DB) error {
	v.Desk = "7"
	return nil
}

func TestTheNumberIsTakenJustBeforeTheInsert(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, voucher := open(t, d, &Shop{}, &Voucher{}), Voucher{Shop: &Shop{}}
		check.Must(t, gormid.Assign(db, &voucher))
		check.Must(t, db.Session(&gorm.Session{DryRun: true}).Create(&Voucher{Shop: &Shop{}}).Error)
		check.Equal(t, voucher.Number.Valid, false)
		wantCounters(t, db)

		check.Must(t, db.Create(&voucher).Error)
		check.Equal(t, []any{voucher.Number.String, voucher.Serial}, []any{"V7/001/2025", uint32(1)})
		wantCounters(t, db, "vouchers,number,shop_id="+types.UUID(voucher.ShopID).String()+",V7/#/2025:1", "vouchers,serial,#:1")

		check.Must(t, db.Exec("DELETE FROM gormid_series").Error)
		second := map[string]any{"ShopID": voucher.ShopID.String(), "Desk": "7"}
		check.Must(t, db.Model(&Voucher{}).Session(&gorm.Session{SkipHooks: true}).Create(second).Error)
		check.Equal[any](t, second["number"], sql.NullString{String: "V7/002/2025", Valid: true})
	})
}

func TestHowManyStatementsAreAdded(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, statements := testdb.Record(open(t, d))
		create(t, db)
		for _, size := range []int{1, 1000} {
			invoices := make([]Invoice, size)
			for i := range invoices {
				invoices[i].ShopID = 1
			}
			statements.Take()
			check.Must(t, db.Create(invoices).Error)
			check.Equal(t, len(statements.Take())-1, map[bool]int{true: 2, false: 1}[d.IsMySQL()])
		}
		wantCounters(t, db, shop1+"1002")
	})
}

func TestOtherSeriesAndStoredRowsDoNotWait(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		if d.Kind == "mariadb" && d.Gorm(t).Exec("SELECT @@innodb_snapshot_isolation").Error == nil {
			d = d.With("innodb_snapshot_isolation=OFF") // or an upsert by another key than the primary one waits
		}
		db, stored := open(t, d), []Invoice{{ShopID: 1, Ref: ptr("a")}, {ShopID: 2}}
		check.Must(t, db.Create(stored).Error)
		holder := db.Begin()
		defer holder.Rollback()
		create(t, holder)

		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		db = db.WithContext(ctx)
		check.Must(t, db.Create(&Invoice{ShopID: 2}).Error)
		check.Must(t, db.Clauses(doNothing).Create(&Invoice{ShopID: 2}).Error)
		check.Must(t, db.Save(stored).Error)
		check.Must(t, db.Clauses(byRef).Create(&Invoice{ShopID: 1, Ref: ptr("a")}).Error)
	})
}

func TestBatchesLockTheirSeriesInOneOrder(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, statements := testdb.Record(open(t, d))
		order := func(invoices []Invoice) (raised []string) {
			check.Must(t, db.Create(invoices).Error)
			for _, statement := range statements.Take() {
				if strings.HasPrefix(statement, "INSERT INTO gormid_series") {
					raised = append(raised, statement)
				}
			}
			return raised
		}
		first := order([]Invoice{{ShopID: 1}, {ShopID: 2}, {ShopID: 3}, {ShopID: 4}, {ShopID: 5}, {ShopID: 1}})
		check.Equal(t, len(first), 5)
		check.Equal(t, order([]Invoice{{ShopID: 5}, {ShopID: 4}, {ShopID: 1}, {ShopID: 3}, {ShopID: 2}, {ShopID: 1}}), first)
	})
}
