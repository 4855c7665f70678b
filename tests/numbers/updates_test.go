package numbers_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

func TestAnUpdateFromARowWritesANumberOnlyIfSelectNamesIt(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d)
		for _, update := range []func(*gorm.DB, Invoice) error{
			func(tx *gorm.DB, copied Invoice) error { return tx.Model(&copied).Updates(copied).Error },
			func(tx *gorm.DB, copied Invoice) error { return tx.Save(&copied).Error },
			func(tx *gorm.DB, copied Invoice) error { return tx.Select("invoices.*").UpdateColumns(&copied).Error },
			func(tx *gorm.DB, copied Invoice) error {
				_, err := gorm.G[Invoice](tx).Where("id = ?", copied.ID).Updates(t.Context(), copied)
				return err
			},
		} {
			draft := Invoice{ShopID: 1}
			check.Must(t, db.Omit("Number").Create(&draft).Error)
			for _, end := range []error{errUndo, nil} {
				check.ErrorIs(t, db.Transaction(func(tx *gorm.DB) error { return errors.Join(update(tx, draft), gormid.Issue(tx, &draft), end) }), end)
			}
			wantOneToN(t, db)
		}
		for _, name := range []string{"Number", "number", "invoices.number"} {
			check.Must(t, db.Where("shop_id = 1 AND number NOT LIKE '26-0_' OR number = '26-04'").Select("*", name).Omit("ID").
				Updates(Invoice{ShopID: 1, IssuedAt: now, Number: ptr(name[:6])}).Error)
			wantStored(t, db, "26-01 26-02 26-03 "+name[:6])
		}
		check.ErrorHas(t, db.Where("number = 'invoic'").Updates(Invoice{Number: ptr("26-09")}).Error, "is stored with")
		check.Must(t, db.Model(&Invoice{}).Where("number = 'invoic'").Update("Number", "26-04").Error)
		wantStored(t, db, "26-01 26-02 26-03 26-04")
	})
}

func TestAChangedNumberIsNeitherWrittenNorDropped(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, issued, draft := open(t, d), Invoice{ShopID: 1}, Invoice{ShopID: 1}
		check.Must(t, errors.Join(db.Create(&issued).Error, db.Omit("Number").Create(&draft).Error))
		keep := db.Scopes(gormid.KeepNumbers).Session(&gorm.Session{})
		byID := clause.OnConflict{Columns: []clause.Column{{Name: "id"}}, DoUpdates: clause.AssignmentColumns([]string{"note"})}
		for _, save := range []func(Invoice) *gorm.DB{
			func(i Invoice) *gorm.DB { return keep.Save([]Invoice{i}) },
			func(i Invoice) *gorm.DB { return keep.Clauses(updateAll).Create(&i) },
			func(i Invoice) *gorm.DB { return keep.Clauses(byID).Create(&i) },
			func(i Invoice) *gorm.DB { return keep.Save(&i) },
			func(i Invoice) *gorm.DB { return db.Save(&i) },
			func(i Invoice) *gorm.DB { return db.Save([]Invoice{i}) },
			func(i Invoice) *gorm.DB { return keep.Where("id = ?", i.ID).Updates(Invoice{Number: i.Number}) },
			func(i Invoice) *gorm.DB { return keep.Model([]Invoice{{ID: i.ID}}).Updates(Invoice{Number: i.Number}) },
		} {
			for _, stored := range []Invoice{draft, issued} {
				stored.Number, stored.Note = ptr("26-02"), "refused"
				check.ErrorIs(t, save(stored).Error, gormid.ErrNumberChanged)
				check.ErrorHas(t, save(stored).Error, "Invoice.Number", "26-02", "is stored with")
			}
			check.Must(t, errors.Join(save(issued).Error, save(draft).Error)) // an import may be repeated
		}
		wantStored(t, db.Where("note <> 'refused'"), "26-01 -")
		check.Must(t, keep.Select("Note").Updates(&Invoice{ID: draft.ID, Note: "only", Number: ptr("26-09")}).Error)
		check.Must(t, keep.Clauses(doNothing).Create(&Invoice{ID: draft.ID, ShopID: 1, Number: ptr("26-09")}).Error)
		check.Must(t, keep.Save(&Invoice{ID: 7, ShopID: 1, Number: ptr("26-02")}).Error)
		check.Equal(t, wantOneToN(t, db), 2)
	})
}

func TestSaveTakesNoModelForANullableValue(t *testing.T) {
	type Base struct {
		ID     types.ID   `gorm:"primaryKey;snowflake"`
		Public types.UUID `gorm:"uuidbin"`
	}
	type Token struct { // in the shape of sql.NullString
		Base
		Valid bool
	}
	db, token := open(t, testdb.New(t, "sqlite"), &Token{}), Token{}
	check.Must(t, db.Create(&token).Error)
	for _, token.Valid = range []bool{true, false} {
		var stored Token
		check.Must(t, errors.Join(db.Save(&Token{Base{ID: token.ID}, token.Valid}).Error, db.Take(&stored).Error))
		check.Equal(t, stored, token)
	}
}

func TestANumberedRowStaysInItsSeries(t *testing.T) {
	nextYear := now.AddDate(1, 0, 0)
	assign := func(column string, value any) clause.OnConflict {
		return clause.OnConflict{Columns: []clause.Column{{Name: "id"}}, DoUpdates: clause.Assignments(map[string]any{column: value})}
	}
	moves := map[string]func(*gorm.DB, Invoice) *gorm.DB{
		"Save of a shop":        func(db *gorm.DB, i Invoice) *gorm.DB { i.ShopID = 2; return db.Save(&i) },
		"Save of a date":        func(db *gorm.DB, i Invoice) *gorm.DB { i.IssuedAt = nextYear; return db.Save(&i) },
		"Save with no number":   func(db *gorm.DB, i Invoice) *gorm.DB { i.ShopID, i.Number = 2, nil; return db.Save(&i) },
		"Save with no shop":     func(db *gorm.DB, i Invoice) *gorm.DB { i.ShopID = 0; return db.Save(&i) },
		"Save of a list":        func(db *gorm.DB, i Invoice) *gorm.DB { i.ShopID = 2; return db.Save([]Invoice{i}) },
		"a list with no number": func(db *gorm.DB, i Invoice) *gorm.DB { i.ShopID = 2; return db.Omit("Number").Save([]Invoice{i}) },
		"Update":                func(db *gorm.DB, i Invoice) *gorm.DB { return db.Model(&i).Update("shop_id", "2") },
		"Update by SQL":         func(db *gorm.DB, i Invoice) *gorm.DB { return db.Model(&i).Update("ShopID", gorm.Expr("shop_id + 1")) },
		"Update by a subquery":  func(db *gorm.DB, i Invoice) *gorm.DB { return db.Model(&i).Update("shop_id", db.Raw("SELECT 2")) },
		"a map and Or": func(db *gorm.DB, i Invoice) *gorm.DB {
			return db.Model(&Invoice{}).Where("id = 0").Or("id = ?", i.ID).UpdateColumns(map[string]any{"issued_at": nextYear})
		},
		"DoUpdates":        func(db *gorm.DB, i Invoice) *gorm.DB { return db.Clauses(assign("shop_id", 2)).Create(&i) },
		"DoUpdates by SQL": func(db *gorm.DB, i Invoice) *gorm.DB { return db.Clauses(assign("shop_id", gorm.Expr("2"))).Create(&i) },
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, issued := open(t, d), Invoice{ShopID: 1}
		check.Must(t, db.Create(&issued).Error)
		for name, move := range moves {
			t.Run(name, func(t *testing.T) {
				check.ErrorHas(t, move(db, issued).Error, "Invoice.Number", "another series", "a draft")
				check.ErrorIs(t, move(db, issued).Error, gormid.ErrNumberChanged)
				draft := Invoice{ShopID: 1}
				check.Must(t, errors.Join(db.Omit("Number").Create(&draft).Error, move(db, draft).Error))
			})
		}
		issued.IssuedAt = now.AddDate(0, 1, 0)
		check.Must(t, errors.Join(db.Save(&issued).Error, db.Save([]Invoice{issued}).Error, db.Model(&issued).Update("shop_id", gorm.Expr("shop_id")).Error))
		wantOneToN(t, db)

		issued.ShopID, issued.Number = 3, nil
		check.Must(t, errors.Join(db.Select("*", "Number").Save(&issued).Error, gormid.Issue(db, &issued)))
		wantCounters(t, db, shop1+"1", "invoices,number,shop_id=3,26-#:1")
	})
}

func TestALineMayBeDetachedButNotMoved(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, invoices := open(t, d), []Invoice{{ShopID: 1, Lines: make([]Line, 2)}, {ShopID: 1}}
		check.Must(t, db.Create(invoices).Error)
		second := invoices[0].Lines[1]
		check.ErrorHas(t, db.Model(&invoices[1]).Association("Lines").Append(&second), "Line.No", "another series")
		check.Must(t, db.Model(&invoices[0]).Association("Lines").Replace(&Line{}))
		check.ErrorHas(t, db.Model(&second).Update("invoice_id", invoices[1].ID).Error, "Line.No", "another series")
		check.Must(t, db.Select("InvoiceID", "No").Updates(&Line{ID: second.ID, InvoiceID: invoices[0].ID, No: 2}).Error)
	})
}

func TestAnImportedRowMayBePutRight(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, imported := open(t, d), []Invoice{{ShopID: 1, Number: ptr("25-07")}, {ShopID: 1, Number: ptr("old")}}
		check.Must(t, db.Scopes(gormid.KeepNumbers).Create(imported).Error)
		check.Must(t, db.Model(imported).Update("issued_at", now.AddDate(-1, 0, 0)).Error)
	})
}

func TestOnlyAnUpdateOfAnInputAddsAQuery(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, invoices := open(t, d), slices.Repeat([]Invoice{{ShopID: 1}}, 50)
		check.Must(t, db.Create(invoices).Error)
		db, statements := testdb.Record(db)
		check.Must(t, db.Model(&invoices[0]).Update("note", "x").Error)
		check.Equal(t, len(statements.Take()), 1)
		check.Must(t, db.Model(&Invoice{}).Where("shop_id = 1").Update("issued_at", now.Add(time.Hour)).Error)
		check.Equal(t, len(statements.Take()), 2)
	})
}
