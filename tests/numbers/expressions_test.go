package numbers_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

type Job struct {
	ID     uint
	At     time.Time
	PaidAt *time.Time
	Total  int64
	Number *string `gorm:"gapless;format:{Year}-{###};size:32;unique"`
}

func (j Job) Year() int { return j.At.UTC().Year() }

func TestSQLForAFieldThatIsNotPrintedRunsOnceAndAsItIs(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, job := open(t, d, &Job{}), Job{At: now, Total: 1000}
		check.Must(t, db.Create(&job).Error)
		check.Must(t, db.Model(&job).Update("paid_at", gorm.Expr("CURRENT_TIMESTAMP")).Error)
		check.Must(t, db.Model(&job).Update("total", gorm.Expr("total * 0.9")).Error)
		check.Must(t, db.Model(&job).Update("total", gorm.Expr("?", 3)).Error)
		if db.Name() == "postgres" {
			check.Must(t, db.Exec("CREATE SEQUENCE totals").Error)
			check.Must(t, errors.Join(db.Model(&job).Update("total", gorm.Expr("nextval('totals')")).Error, db.Take(&job).Error))
			check.Equal(t, job.Total, 1)
		}
	})
}

func TestSQLForAPrintedFieldIsWorkedOut(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, issued := open(t, d), Invoice{ShopID: 1}
		check.Must(t, db.Create(&issued).Error)
		check.Must(t, db.Model(&issued).Update("issued_at", gorm.Expr("COALESCE(issued_at, CURRENT_TIMESTAMP)")).Error)
		check.Must(t, db.Model(&issued).Update("shop_id", gorm.Expr("?", 1)).Error)
		check.Must(t, db.Model(&issued).Update("issued_at", gorm.Expr("'2026-07-01 10:00:00'")).Error)
		check.ErrorHas(t, db.Model(&issued).Update("issued_at", gorm.Expr("'2027-07-01 10:00:00'")).Error, "26-01", "another series")
		if db.Name() == "mysql" {
			joined := db.Model(&Invoice{}).Clauses(clause.Update{Table: clause.Table{Name: "invoices JOIN (SELECT 1 AS id) AS shops", Raw: true}}).
				Where("shops.id = shop_id").Session(&gorm.Session{})
			check.Must(t, joined.Update("issued_at", now).Error)
			check.ErrorHas(t, joined.Update("shop_id", 2).Error, "another series")
		}
	})
}

func TestAnUpsertWithSQLIsUndoneOnlyIfItMovesARow(t *testing.T) {
	byID := []clause.Column{{Name: "id"}}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, issued := open(t, d), Invoice{ShopID: 1}
		check.Must(t, db.Create(&issued).Error)
		setShop := func(sql string) clause.OnConflict {
			return clause.OnConflict{Columns: byID, DoUpdates: clause.Assignments(map[string]any{"shop_id": gorm.Expr(sql)})}
		}
		onlyIf := func(sql string) clause.OnConflict {
			return clause.OnConflict{Columns: byID, UpdateAll: true, Where: clause.Where{Exprs: []clause.Expression{gorm.Expr(sql)}}}
		}
		pairs := [][2]clause.OnConflict{{setShop("invoices.shop_id + 0"), setShop("invoices.shop_id + 1")}}
		if db.Name() != "mysql" {
			rekeys := setShop("2")
			rekeys.DoUpdates = append(rekeys.DoUpdates, clause.Assignment{Column: byID[0], Value: 7})
			pairs = append(pairs, [2]clause.OnConflict{onlyIf("invoices.number IS NULL"), onlyIf("invoices.number IS NOT NULL")}, [2]clause.OnConflict{pairs[0][0], rekeys})
		}
		for _, pair := range pairs {
			check.Must(t, db.Transaction(func(tx *gorm.DB) error {
				stays, moves := pair[0], pair[1]
				undone := []Invoice{{ID: issued.ID, ShopID: 2}, {ShopID: 1}}
				check.ErrorHas(t, tx.Clauses(moves).Create(undone).Error, "26-01", "another series")
				check.Equal(t, undone[1].ID, 0)
				return tx.Clauses(stays).Create([]Invoice{{ID: issued.ID, ShopID: 2}, {ShopID: 1}}).Error
			}))
		}
		check.Equal(t, wantOneToN(t, db), 1+len(pairs))
	})
}

func TestAnUpsertThatNamesTheNumberMayMoveItsRow(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, issued := open(t, d), Invoice{ShopID: 1}
		check.Must(t, db.Create(&issued).Error)
		issued.ShopID = 2
		named := clause.OnConflict{Columns: []clause.Column{{Name: "id"}}, DoUpdates: clause.AssignmentColumns([]string{"shop_id", "number"})}
		check.Must(t, db.Clauses(named).Create(&issued).Error)
		wantStored(t, db.Where("shop_id = 2"), "26-01")
	})
}

func TestADraftIsNotIssuedBetweenTheCheckAndTheUpdate(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, other, draft := open(t, d), use(t, d.Gorm(t)), Invoice{ShopID: 1}
		check.Must(t, db.Omit("Number").Create(&draft).Error)
		update, issued := db.Callback().Update().Get("gorm:update"), make(chan error, 1)
		check.Must(t, db.Callback().Update().Replace("gorm:update", func(tx *gorm.DB) {
			go func(draft Invoice) { issued <- gormid.Issue(other, &draft) }(Invoice{ID: draft.ID})
			time.Sleep(100 * time.Millisecond) // in which an Issue that did not have to wait would end
			update(tx)
		}))
		check.Must(t, db.Session(&gorm.Session{SkipDefaultTransaction: true}).Model(&draft).Update("ShopID", 2).Error)
		check.Must(t, <-issued)
		wantCounters(t, db, "invoices,number,shop_id=2,26-#:1")
	})
}

type (
	Branch struct {
		Code string `gorm:"primaryKey;size:8"`
		Area string `gorm:"default:XX;size:8"`
	}
	Receipt struct {
		ID         uint
		BranchCode string `gorm:"size:8"`
		Branch     Branch
		ByCode     string `gorm:"gapless;format:{CodeOfBranch}-{#};size:32;unique"`
		ByArea     string `gorm:"gapless;format:{Area}-{#};size:32;unique"`
	}
)

func (r Receipt) CodeOfBranch() string { return r.Branch.Code }
func (r Receipt) Area() string         { return r.Branch.Area }

func TestAnAssociationIsLoadedIfItHasWhatTheFormatReads(t *testing.T) {
	db := open(t, testdb.New(t, "sqlite"), &Branch{}, &Receipt{})
	loaded, named := Receipt{Branch: Branch{"NYC", "NE"}}, Receipt{Branch: Branch{Code: "NYC"}}
	check.Must(t, errors.Join(db.Create(&loaded).Error, db.Omit("ByArea").Create(&named).Error))
	check.Equal(t, []string{loaded.ByCode, loaded.ByArea, named.ByCode}, []string{"NYC-1", "NE-1", "NYC-2"})
	check.ErrorHas(t, db.Create(&Receipt{Branch: Branch{Code: "NYC"}}).Error, "Receipt.ByArea", "not loaded")
}

type (
	Crate struct {
		ID    uint
		Fuses []Fuse
	}
	Fuse struct{ ID, CrateID uint }
)

func (*Crate) BeforeDelete(tx *gorm.DB) error { return tx.Create(&Ticket{}).Error }
func (*Fuse) BeforeDelete(*gorm.DB) error     { panic("boom") }

func TestAPanicInADeleteLeavesNoSeriesLocked(t *testing.T) {
	db, crate := open(t, testdb.New(t, "postgres"), &Ticket{}, &Crate{}, &Fuse{}), Crate{Fuses: make([]Fuse, 1)}
	check.Must(t, db.Create(&crate).Error)
	func() {
		defer func() { check.Equal(t, recover(), "boom") }()
		db.WithContext(t.Context()).Select("Fuses").Delete(&crate)
	}()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	next := Ticket{}
	check.Must(t, db.WithContext(ctx).Create(&next).Error)
	check.Equal(t, next.Number, 1)
}

func TestATransactionThatWasBegunWithSQLIsJoined(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, issued := open(t, d).Session(&gorm.Session{SkipDefaultTransaction: true}), Invoice{ShopID: 1}
		check.Must(t, db.Connection(func(conn *gorm.DB) error {
			conn = conn.Session(&gorm.Session{NewDB: true})
			check.Must(t, conn.Create(&issued).Error) // with none open
			issued.Note = "undone"
			return errors.Join(conn.Exec("BEGIN").Error, conn.Save(&issued).Error, conn.Create(&Invoice{ShopID: 1}).Error, conn.Exec("ROLLBACK").Error)
		}))
		wantStored(t, db.Where("note = ''"), "26-01")
		check.Equal(t, wantOneToN(t, db), 1)
	})
}

type Memo struct {
	ID     uint
	Total  int64
	Number *string `gorm:"gapless;format:{Kind}-{#};size:32;unique"`
}

func (v Memo) Kind() string { return map[bool]string{true: "CN", false: "INV"}[v.Total < 0] }

func TestSQLIsWorkedOutForAFieldThatAMethodOnlyCompares(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, memo := open(t, d, &Memo{}), Memo{Total: 5}
		check.Must(t, db.Create(&memo).Error)
		for sql, want := range map[string]error{"memos.total + 0": nil, "memos.total - 10": gormid.ErrNumberChanged} {
			set := map[string]any{"total": gorm.Expr(sql)}
			check.ErrorIs(t, db.Model(&memo).Updates(set).Error, want)
			check.ErrorIs(t, db.Clauses(clause.OnConflict{Columns: []clause.Column{{Name: "id"}}, DoUpdates: clause.Assignments(set)}).Create(&memo).Error, want)
		}
	})
}
