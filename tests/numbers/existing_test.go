package numbers_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

func TestKeptNumbersLiftTheirCounters(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d)
		keep := db.Scopes(gormid.KeepNumbers).Session(&gorm.Session{})
		create(t, db)
		imported := []Invoice{
			{ShopID: 1}, {ShopID: 1, Number: ptr("26-3"), Lines: []Line{{No: 2}, {No: 1}, {}}}, {ShopID: 1, Number: ptr("26-02"), Ref: ptr("a")},
			{ShopID: 1, Number: ptr("26-99b")}, {Number: ptr("26-98")},
		}
		check.Must(t, keep.Create(imported).Error)
		check.Equal(t, numbersOf(imported...), "- 26-3 26-02 26-99b 26-98")
		check.Equal(t, create(t, db), "26-04")
		check.Equal(t, imported[1].Lines[2].No, 3)

		// A lower number, a row that is not inserted, and one that fails all lift nothing.
		check.Must(t, keep.Create(&Invoice{ShopID: 1, Number: ptr("26-1")}).Error)
		twice := []Invoice{{ShopID: 1, Number: ptr("26-05"), Ref: ptr("b")}, {ShopID: 1, Number: ptr("26-50"), Ref: ptr("b")}, {ShopID: 1}}
		check.Must(t, keep.Clauses(doNothing).Create(twice).Error)
		check.Equal(t, numbersOf(twice...), "26-05 26-05 -")
		check.Equal(t, create(t, db), "26-06")
		_ = keep.Transaction(func(tx *gorm.DB) error {
			check.ErrorHas(t, tx.Create(&Invoice{ShopID: 1, Number: ptr("26-60"), Ref: ptr("a")}).Error)
			return nil
		})
		check.Equal(t, create(t, db), "26-07")
	})
}

func TestAnImportThroughTheGenericAPI(t *testing.T) {
	db, imported := open(t, testdb.New(t, "sqlite")), Invoice{ShopID: 1, Number: ptr("26-07")}
	check.ErrorHas(t, gorm.G[Invoice](db).Create(t.Context(), &imported), "gormid.KeepNumbers")
	check.Must(t, gorm.G[Invoice](db, gormid.KeepNumbers).Create(t.Context(), &imported))
	check.ErrorHas(t, db.Create(&Invoice{ShopID: 1, Number: ptr("26-20")}).Error, "gormid.KeepNumbers")
	check.Equal(t, create(t, db), "26-08")
}

// Coded prints text on both sides of its counter, and right beside it.
type Coded struct {
	ID     types.ID `gorm:"primaryKey;snowflake"`
	Tenant string   `gorm:"size:20;uniqueIndex:,composite:number"`
	Before string   `gorm:"size:20"`
	After  string   `gorm:"size:20"`
	Number string   `gorm:"gapless;per:Tenant;format:{Before}{##}{After};size:50;uniqueIndex:,composite:number"`
}

func TestANewCounterStartsAboveItsOwnPatternOnly(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Coded{})
		var series []Coded
		for _, text := range []string{"", "a", "a1", "%", "_", "a%", "!", `\`, "'", `"`, ",", "{#}", "#", "=", "?", "$1", "@a", "%23", "发票", "😀-", "a b"} {
			series = append(series, Coded{Tenant: "t", Before: text + "-"}, Coded{Tenant: "t", Before: "x", After: "/" + text}, Coded{Tenant: "t" + text + "."})
		}
		series = append(series, Coded{Tenant: "t", Before: "b"}, Coded{Tenant: "t", Before: "b1"}, Coded{Tenant: "t", Before: "c", After: "z"})
		for round := range 2 {
			var batch []Coded
			for i, s := range series {
				for range 1 + (1-round)*(i%11) {
					batch = append(batch, s)
				}
			}
			check.Must(t, db.Create(batch).Error)
			for i := 0; round == 1 && i < len(series); i++ {
				check.Equal(t, batch[i].Number, fmt.Sprintf("%s%02d%s", series[i].Before, 2+i%11, series[i].After))
			}
			check.Equal(t, db.Exec("DELETE FROM gormid_series").RowsAffected, int64(len(series)))
		}

		// Old numbers may have any width, and rows without the printed field count too.
		testdb.Exec(t, d.SQL(t), "INSERT INTO codeds (id, tenant, number) VALUES (1, 'old', 'N-7'), (2, 'old', 'N-03'), (3, 'old', 'N-9x'), (4, 'old', 'n-50')")
		next := Coded{Tenant: "old", Before: "N-"}
		check.Must(t, db.Create(&next).Error)
		check.Equal(t, next.Number, "N-08")
	})
}

func TestASeriesThatWasPassedFailsOnceAndGoesOn(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d)
		batch := func() []Invoice { return []Invoice{{ShopID: 1}, {ShopID: 2}, {ShopID: 3}} }
		check.Must(t, db.Create(batch()).Error)
		for i, translate := range []bool{false, true} {
			db.TranslateError = translate
			check.Must(t, db.Exec("INSERT INTO invoices (id, shop_id, number) VALUES (?, 2, ?)", i, fmt.Sprint("26-0", 2+2*i)).Error)
			err := db.Create(batch()).Error
			check.ErrorHas(t, err, "Invoice.Number", "shop_id=2")
			check.ErrorIs(t, err, gorm.ErrDuplicatedKey)
			check.Equal(t, gormid.ShouldRetry(err), true)
			check.ErrorIs(t, db.Transaction(func(tx *gorm.DB) error { return cmp.Or(tx.Create(batch()).Error, errUndo) }), errUndo)
			check.Must(t, db.Create(batch()).Error)
			wantOneToN(t, db)
		}
		check.Must(t, db.Create(withRefs("a")).Error)
		err := db.Create(withRefs("a")).Error
		check.ErrorIs(t, err, gorm.ErrDuplicatedKey)
		check.Equal(t, []bool{strings.Contains(err.Error(), "gormid"), gormid.ShouldRetry(err)}, []bool{false, false})
	})
}

func TestACollationThatMergesTwoSeriesIsNamed(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, text := open(t, d), "varchar(50)"
		switch d.Kind {
		case "sqlite":
			text += " COLLATE NOCASE"
		case "postgres":
			if db.Exec("CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false)").Error != nil {
				t.Skip("the server has no ICU")
			}
			text += " COLLATE loose"
		}
		check.Must(t, db.Exec("CREATE TABLE codeds (id bigint PRIMARY KEY, tenant "+text+", ? text, ? text, number "+text+", UNIQUE (tenant, number))",
			clause.Column{Name: "before"}, clause.Column{Name: "after"}).Error)
		check.Must(t, db.Create(&Coded{Tenant: "t", Before: "a-"}).Error)
		for other, cure := range map[Coded]string{
			{Tenant: "t", Before: "A-"}: "binary collation",
			{Tenant: "T", Before: "a-"}: "spell them as those rows do",
			{Tenant: "T", Before: "b-"}: "spell them as those rows do", // or it would block the tenant t in that series
		} {
			for _, err := range []error{db.Create(ptr(other)).Error, db.Clauses(doNothing).Create(ptr(other)).Error} {
				check.ErrorHas(t, err, "Coded.Number", cure)
				check.Equal(t, gormid.ShouldRetry(err), false)
			}
		}
		wantCounters(t, db, "codeds,number,tenant=t,a-#:1")
	})
}

func TestATableIsASeriesOfItsOwn(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Ticket{})
		for _, table := range []string{"tickets_a", d.Schema + ".tickets_b"} {
			check.Must(t, db.Table(table[strings.LastIndex(table, ".")+1:]).AutoMigrate(&Ticket{}))
			check.Must(t, db.Table(table).Create(&Ticket{}).Error)
			draft := Ticket{}
			check.Must(t, db.Table(table).Omit("Number").Create(&draft).Error)
			check.Must(t, gormid.Issue(db.Table(table), &draft))
		}
		wantCounters(t, db, d.Schema+".tickets_b,number,#:2", "tickets_a,number,#:2")
	})
}

func TestIssueNumbersADraftOnce(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		if d.Kind == "sqlite" { // Its default transactions, which lock only when they first write.
			d.DSN = strings.TrimSuffix(d.DSN, "&_txlock=immediate")
		}
		db, draft := open(t, d), Invoice{ShopID: 1}
		check.Must(t, db.Omit("Number").Create(&draft).Error)
		check.ErrorIs(t, db.Transaction(func(tx *gorm.DB) error { return errors.Join(gormid.Issue(tx, &draft), errUndo) }), errUndo)
		create(t, db)

		holder := db.Begin()
		check.Must(t, holder.Model(&Invoice{ID: draft.ID}).Update("note", "held").Error)
		time.AfterFunc(100*time.Millisecond, func() { holder.Commit() }) // so that the calls wait, and then race
		copies := make([]Invoice, 8)
		var wg sync.WaitGroup
		for i := range copies {
			copies[i] = Invoice{ID: draft.ID, ShopID: 5, IssuedAt: now.AddDate(3, 0, 0)}
			wg.Go(func() {
				if err := gormid.Issue(db, &copies[i]); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		check.Must(t, gormid.Issue(db, &draft))
		check.Equal(t, numbersOf(append(copies, draft)...), strings.TrimSpace(strings.Repeat("26-02 ", 9)))

		timeless := Invoice{ShopID: 1}
		check.Must(t, db.Omit("Number", "IssuedAt").Create(&timeless).Error)
		check.ErrorHas(t, gormid.Issue(db, &timeless), "Invoice.Number", "IssuedAt", "zero")
		check.ErrorIs(t, gormid.Issue(db, &Invoice{ID: 1}), gorm.ErrRecordNotFound)
		check.ErrorIs(t, gormid.Issue(db.Where("shop_id = 2"), &draft), gorm.ErrRecordNotFound)
		check.ErrorIs(t, gormid.Issue(db, &Invoice{}), gorm.ErrPrimaryKeyRequired)
		check.ErrorHas(t, gormid.Issue(db, &Payment{ID: 1}), "no field with the gapless tag")
		for _, value := range []any{nil, draft, (*Invoice)(nil), &[]Invoice{draft}, new(int)} {
			check.ErrorIs(t, gormid.Issue(db, value), gorm.ErrInvalidValue)
		}
		check.Equal(t, wantOneToN(t, db), 2)
	})
}

func TestARetryDoesNotSaveANumberThatWasRolledBack(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d)
		for _, save := range []func(*gorm.DB, any) *gorm.DB{(*gorm.DB).Save, (*gorm.DB).Updates} {
			draft, added := Invoice{ShopID: 1}, Invoice{ShopID: 1}
			check.Must(t, db.Omit("Number").Create(&draft).Error)
			for _, end := range []error{errUndo, errUndo, nil} {
				create(t, db) // takes the number of the last try
				check.ErrorIs(t, db.Transaction(func(tx *gorm.DB) error {
					return errors.Join(save(tx, &draft).Error, gormid.Issue(tx, &draft), tx.Save(&added).Error, end)
				}), end)
			}
			check.Must(t, db.Where(&Invoice{ID: draft.ID, Number: draft.Number}).Take(&Invoice{}).Error)
		}
		check.Equal(t, wantOneToN(t, db), 10)
	})
}

// OldInvoice is an Invoice with another column to fill.
type OldInvoice struct {
	Invoice
	Token types.UUID `gorm:"uuidbin"`
}

func (OldInvoice) TableName() string { return "invoices" }

func TestBackfillNumbersOnlyWhatSelectNames(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, old := open(t, d), make([]Invoice, 450)
		for i := range old {
			old[i] = Invoice{ID: types.ID(len(old) - i), ShopID: 1, IssuedAt: time.Date(2024+i%2, 6, 1, 0, 0, 0, 0, time.UTC)}
		}
		check.Must(t, db.Omit("Number").Create(old).Error)
		check.Must(t, db.Migrator().AddColumn(&OldInvoice{}, "Token"))
		_, err := gormid.Backfill(db, &Invoice{})
		check.ErrorHas(t, err, "only if Select names it")
		changed, err := gormid.Backfill(db, &OldInvoice{})
		check.Must(t, err)
		check.Equal(t, []int{int(changed), wantOneToN(t, db)}, []int{450, 0})

		changed, err = gormid.Backfill(db.Select("Number").Where("id > 2"), &Invoice{})
		check.Must(t, err)
		check.Equal(t, []int{int(changed), wantOneToN(t, db)}, []int{448, 448})
		check.Must(t, db.Order("id").Find(&old, []int{2, 3, 4, 5, 450}).Error)
		check.Equal(t, numbersOf(old...), "- 25-01 24-01 25-02 24-224")
	})
}

func TestIssueAndBackfillTakeAnOuterJoin(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, drafts := open(t, d), []Invoice{{ShopID: 1}, {ShopID: 1, Lines: []Line{{}, {}}}, {ShopID: 1}}
		check.Must(t, db.Omit("Number").Create(&drafts).Error)
		joined := db.Joins("LEFT JOIN ? AS l ON l.invoice_id = invoices.id", clause.Table{Name: "lines"}).Session(&gorm.Session{})
		check.Must(t, gormid.Issue(joined, &drafts[0]))
		_, err := gormid.Backfill(joined.Select("Number"), &Invoice{})
		check.Must(t, err)
		wantStored(t, db, "26-01 26-02 26-03")
		wantOneToN(t, db)
	})
}

// Postgres reads a char column back with spaces at its end.
func TestACharColumnIsOneSeriesWithOrWithoutItsPadding(t *testing.T) {
	type Note struct {
		ID     uint
		Org    string  `gorm:"type:char(10);uniqueIndex:,composite:number"`
		Kind   string  `gorm:"type:CHARACTER (3)"`
		Number *string `gorm:"gapless;per:Org;format:{Kind}-{#};size:20;uniqueIndex:,composite:number"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, notes := open(t, d, &Note{}), slices.Repeat([]Note{{Org: "ab", Kind: "CN"}}, 4)
		check.Must(t, db.Create(&notes[0]).Error)
		check.Must(t, db.Omit("Number").Create(&notes[1]).Error)
		check.Must(t, gormid.Issue(db, &notes[1]))
		check.Must(t, db.Select("org", "kind").Take(&notes[2]).Error)
		check.Must(t, db.Create(notes[2:]).Error)
		var stored []string
		check.Must(t, db.Model(&Note{}).Order("id").Pluck("number", &stored).Error)
		check.Equal(t, stored, []string{"CN-1", "CN-2", "CN-3", "CN-4"})
		check.Must(t, gormid.Check(db, &Note{}))

		type Untagged struct {
			Org    string `gorm:"uniqueIndex:,composite:number"`
			Number string `gorm:"gapless;per:Org;uniqueIndex:,composite:number"`
		}
		if err := gormid.Check(db.Table("notes"), &Untagged{}); d.Kind == "postgres" {
			check.ErrorHas(t, err, "Untagged.Org", "type:character(10)")
		} else {
			check.Must(t, err)
		}
	})
}
