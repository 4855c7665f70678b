package numbers_test

import (
	"context"
	"database/sql/driver"
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

var errUndo = errors.New("undo")

// aroundInsert returns two hooks that each run once: between taking the numbers and the next INSERT, and right after it.
func aroundInsert(t *testing.T, d testdb.DB, models ...any) (db *gorm.DB, before, after *func(*gorm.DB)) {
	before, after = new(func(*gorm.DB)), new(func(*gorm.DB))
	once := func(f *func(*gorm.DB), db *gorm.DB) {
		if run := *f; run != nil {
			*f = nil
			run(db)
		}
	}
	db = d.Gorm(t, append(models, &Invoice{}, &Line{}, &gormid.Series{})...)
	insert := db.Callback().Create().Get("gorm:create")
	check.Must(t, db.Callback().Create().Replace("gorm:create", func(db *gorm.DB) {
		once(before, db)
		insert(db)
		once(after, db)
	}))
	return use(t, db), before, after
}

func TestAFailedInsertUsesNoNumber(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d)
		check.Must(t, db.Create(&Invoice{ShopID: 1, Ref: ptr("taken")}).Error)
		fail := func(db *gorm.DB) error {
			invoices := []Invoice{{ShopID: 1}, {ShopID: 2}, {ShopID: 1, Ref: ptr("taken")}}
			err := db.Clauses(clause.Returning{}).Create(&invoices).Error
			if err == nil || strings.Contains(err.Error(), "gormid") {
				t.Fatalf("want the database's own error, not %v", err)
			}
			check.Equal(t, numbersOf(invoices...), "- - -")
			return err
		}
		_ = fail(db)
		_ = fail(db.Session(&gorm.Session{SkipDefaultTransaction: true}))
		check.Must(t, db.Transaction(func(tx *gorm.DB) error {
			if d.Kind != "postgres" {
				_ = fail(tx)
			}
			_ = tx.Transaction(fail)
			create(t, tx)
			return nil
		}))
		wantStored(t, db, "26-01 26-02")
		wantCounters(t, db, shop1+"2")
	})
}

func TestNumbersGoBackUnderACancelledContext(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, before, _ := aroundInsert(t, d)
		create(t, db)
		check.Must(t, db.Transaction(func(tx *gorm.DB) error {
			ctx, cancel := context.WithCancel(t.Context())
			*before = func(*gorm.DB) { cancel() }
			for range 2 { // the second is cancelled from the start
				invoice := Invoice{ShopID: 1}
				check.ErrorIs(t, tx.WithContext(ctx).Create(&invoice).Error, context.Canceled)
				check.Equal(t, numbersOf(invoice), "-")
			}
			create(t, tx)
			return nil
		}))
		wantStored(t, db, "26-01 26-02")
	})
}

func TestALaterFailureLeavesTheRowAndItsNumberTogether(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, _, after := aroundInsert(t, d)
		invoices := []Invoice{{ShopID: 1, after: func() error { return errUndo }}, {ShopID: 1}}
		check.Must(t, db.Transaction(func(tx *gorm.DB) error {
			check.ErrorIs(t, tx.Create(&invoices[0]).Error, errUndo)
			*after = func(db *gorm.DB) { _ = db.AddError(errUndo) } // as when RETURNING cannot be read
			check.ErrorIs(t, tx.Create(&invoices[1]).Error, errUndo)
			return nil
		}))
		check.Equal(t, numbersOf(invoices...), "26-01 26-02")
		check.Equal(t, create(t, db), "26-03")
	})
}

// The victim of a deadlock has lost its raise. Giving that back would take away another writer's.
func TestNothingGoesBackAfterTheTransactionHasEnded(t *testing.T) {
	testdb.On(t, []string{"mysql", "mariadb", "sqlite"}, func(t *testing.T, d testdb.DB) {
		db, before, after := aroundInsert(t, d)
		other := open(t, d)
		check.Must(t, db.Create(&Invoice{ShopID: 1, Ref: ptr("taken")}).Error)
		victim, insert := db.Begin(), clause.Insert{Modifier: "OR ROLLBACK"}
		if d.IsMySQL() {
			// The larger transaction wins. It holds the victim's ref, and waits for its counter.
			winner, done := other.Begin(), make(chan error)
			check.Must(t, winner.Create([]Invoice{{ShopID: 2}, {ShopID: 2}, {ShopID: 2}, {ShopID: 2, Ref: ptr("held")}}).Error)
			insert.Modifier, *before = "", func(*gorm.DB) {
				go func() { done <- errors.Join(winner.Create(&Invoice{ShopID: 1}).Error, winner.Commit().Error) }()
			}
			*after = func(*gorm.DB) { check.Must(t, <-done) }
			err := victim.Create(&Invoice{ShopID: 1, Ref: ptr("held")}).Error
			check.Equal(t, err.(*mysql.MySQLError).Number, 1213) //nolint:errorlint // it must not be wrapped
		} else {
			*after = func(*gorm.DB) { create(t, other) }
			check.ErrorHas(t, victim.Clauses(insert).Create(&Invoice{ShopID: 1, Ref: ptr("taken")}).Error, "UNIQUE")
		}
		// A caller who goes on is still in a transaction.
		check.Equal(t, create(t, victim), "26-03")
		check.Must(t, victim.Rollback().Error)
		check.Equal(t, create(t, db), "26-03")
	})
}

func TestAnUpsertIsNotSettledAfterItsTransactionHasEnded(t *testing.T) {
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		db, _, after := aroundInsert(t, d)
		create(t, db)
		_ = db.Transaction(func(tx *gorm.DB) error {
			*after = func(insert *gorm.DB) { // as a deadlock in the read-back would
				check.Must(t, tx.Exec("ROLLBACK").Error)
				create(t, db)
				insert.RowsAffected = 0
			}
			check.ErrorHas(t, tx.Clauses(doNothing).Create(&Invoice{ShopID: 1}).Error, "cannot be identified")
			return nil
		})
		check.Equal(t, wantOneToN(t, db), 2)
	})
}

func TestALockTimeoutGivesBackTheEarlierSeries(t *testing.T) {
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		db := open(t, d.With("innodb_lock_wait_timeout=1"))
		holder := db.Begin()
		defer holder.Rollback()
		check.Must(t, holder.Create(&Invoice{ShopID: 2}).Error)
		check.Must(t, db.Transaction(func(tx *gorm.DB) error {
			check.ErrorHas(t, tx.Create([]Invoice{{ShopID: 1}, {ShopID: 2}}).Error, "Invoice.Number", "1205")
			return nil
		}))
		check.Equal(t, create(t, db), "26-01")
	})
}

func TestARetryOnTheSameValueGetsANewNumber(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Invoice{}, &Line{}, &Payment{})
		fails := true
		for name, value := range map[string]any{
			"struct":      &Invoice{ShopID: 1, Lines: []Line{{}, {}}},
			"slice":       []Invoice{{ShopID: 1}, {ShopID: 1}},
			"pointers":    []*Invoice{{ShopID: 1}, {ShopID: 1}},
			"association": &Payment{Invoice: &Invoice{ShopID: 1}},
			"map":         map[string]any{"shop_id": 1},
			"hook":        &Invoice{ShopID: 1, Lines: []Line{{}}, after: func() error { return map[bool]error{true: errUndo}[fails] }},
			"KeepNumbers": &Invoice{ShopID: 1},
		} {
			try := func(db *gorm.DB) error {
				switch name {
				case "map":
					db = db.Model(&Invoice{})
				case "KeepNumbers":
					db = gormid.KeepNumbers(db)
				}
				return db.Create(value).Error
			}
			if fails = true; name == "hook" { // GORM's own transaction is rolled back
				check.ErrorIs(t, try(db), errUndo)
			} else {
				check.ErrorIs(t, db.Transaction(func(tx *gorm.DB) error { return errors.Join(try(tx), errUndo) }), errUndo)
			}
			create(t, db) // takes the number that the value still has
			runtime.GC()
			fails = false
			check.Must(t, try(db))
		}
		wantOneToN(t, db)
		var count int64
		check.Must(t, db.Model(&Invoice{}).Count(&count).Error)
		check.Equal(t, count, 7+9)
	})
}

func TestARetriedUpsertDoesNotMeetTheRowThatHasItsOldNumber(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, ticket := open(t, d, &Ticket{}), Ticket{}
		check.ErrorIs(t, db.Transaction(func(tx *gorm.DB) error { return errors.Join(tx.Create(&ticket).Error, errUndo) }), errUndo)
		check.Must(t, db.Create(&Ticket{ID: 7}).Error)
		check.Must(t, db.Clauses(doNothing).Create(&ticket).Error)
		check.Equal(t, ticket.Number, 2)
	})
}

func TestAnImportIntoAStructThatWasUsedBeforeIsNotRenumbered(t *testing.T) {
	db, line := open(t, testdb.New(t, "sqlite")), Line{InvoiceID: 1}
	check.Must(t, db.Transaction(func(tx *gorm.DB) error { return tx.Create(&line).Error }))
	for _, no := range []int{2, 1} {
		line = Line{InvoiceID: 2, No: no}
		check.Must(t, gormid.KeepNumbers(db).Create(&line).Error)
		check.Equal(t, line.No, no)
	}
}

func TestAnyOtherNumberInANewRowIsRefused(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, elsewhere := open(t, d, &Ticket{}), open(t, testdb.New(t, d.Kind), &Ticket{})
		check.Must(t, db.Exec("CREATE TABLE archive (id bigint PRIMARY KEY, number bigint UNIQUE, ref varchar(40), note varchar(20))").Error)
		refused := func(result *gorm.DB) {
			t.Helper()
			check.ErrorHas(t, result.Error, "Ticket.Number", "already has the number", "gormid.KeepNumbers")
		}
		var remembered, committed Ticket
		check.Must(t, db.Transaction(func(tx *gorm.DB) error { return tx.Create(&remembered).Error }))
		check.Must(t, db.Create(&committed).Error)
		refused(db.Create(&Ticket{Number: 3}))
		refused(db.Clauses(doNothing).Create(&Ticket{Number: 3}))
		refused(db.Save([]Ticket{{ID: 9, Number: 1}})) // it must not update the row that has that number
		refused(db.Table("archive").Create(&remembered))
		refused(elsewhere.Create(&remembered))
		committed.ID, remembered.ID, remembered.Number = 0, 0, 7
		refused(db.Create(&committed))
		refused(db.Create(&remembered))
		wantCounters(t, db, "tickets,number,#:2")
	})
}

func TestRememberingKeepsNoRowAlive(t *testing.T) {
	db := open(t, testdb.New(t, "sqlite"))
	invoices := []Invoice{{ShopID: 1}, {ShopID: 1}}
	check.Must(t, db.Transaction(func(tx *gorm.DB) error { return tx.Create(invoices).Error }))
	first := weak.Make(&invoices[0])
	check.Eventually(t, "the rows are collected", func() bool { runtime.GC(); return first.Value() == nil })
	runtime.KeepAlive(db)
}

type explosive struct{}

func (explosive) Build(clause.Builder) { panic("boom") }

func TestAPanicInTheInsertLeavesNoSeriesLocked(t *testing.T) {
	for _, skip := range []bool{true, false} {
		db := open(t, testdb.New(t, "sqlite")).Session(&gorm.Session{SkipDefaultTransaction: skip})
		pool, err := db.DB()
		check.Must(t, err)
		for _, db := range []*gorm.DB{db, db.Clauses(byRef)} { // An upsert first looks for the ref.
			func() {
				defer func() { check.Equal(t, recover(), "boom") }()
				db.Model(&Invoice{}).Create(map[string]any{"shop_id": 1, "ref": explosive{}})
			}()
			check.Eventually(t, "the connection is free", func() bool { return pool.Stats().InUse == 0 })
		}
	}
}

type explosiveValue string

func (v explosiveValue) Value() (driver.Value, error) {
	if v != "" {
		panic("boom")
	}
	return "", nil
}

// After a panic inside a query, database/sql never returns from Rollback.
func TestAPanicInsideAQueryReachesTheCaller(t *testing.T) {
	type Bomb struct {
		ID     uint
		Number int `gorm:"gapless;unique"`
		Note   explosiveValue
	}
	db := open(t, testdb.New(t, "sqlite"), &Bomb{}).Session(&gorm.Session{SkipDefaultTransaction: true})
	recovered := make(chan any, 1)
	go func() {
		defer func() { recovered <- recover() }()
		db.Create(&Bomb{Note: "x"})
	}()
	check.Eventually(t, "Create panics", func() bool { return len(recovered) > 0 })
	check.Equal(t, <-recovered, "boom")
}

func TestAFailedInsertRenumbersNoOtherRow(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Ticket{})
		check.Must(t, errors.Join(db.Create(&Ticket{}).Error, db.Exec("INSERT INTO tickets (number) VALUES (3)").Error))
		fail := func(db *gorm.DB) error {
			return db.Model(&Ticket{}).Create([]map[string]any{{"note": badValue{}}, {"note": "fine"}}).Error
		}
		check.ErrorIs(t, fail(db), errUndo)
		tx := db.Begin()
		check.ErrorIs(t, fail(tx), errUndo)
		tx.Commit()
		var numbers []int
		check.Must(t, db.Model(&Ticket{}).Order("id").Pluck("number", &numbers).Error)
		check.Equal(t, numbers, []int{1, 3})
		wantCounters(t, db, "tickets,number,#:3") // The first failure has shown that the counter was passed.
	})
}

type badValue struct{}

func (badValue) Value() (driver.Value, error) { return nil, errUndo }

// Folder has no number of its own, and its hook runs after its tickets have got theirs.
type Folder struct {
	ID    uint
	Slips []Slip
}

type Slip struct {
	ID, FolderID uint
	Number       int            `gorm:"gapless;unique"`
	Note         explosiveValue `gorm:"size:10"`
}

func (*Folder) AfterSave(*gorm.DB) error { panic("boom") }

func TestAPanicInAHookOrAValuerLeavesNoSeriesLocked(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Folder{}, &Slip{})
		check.Must(t, db.Exec("INSERT INTO folders (id) VALUES (1)").Error)
		for n, call := range []func(*gorm.DB){
			func(db *gorm.DB) { db.Create(&Folder{ID: 2, Slips: make([]Slip, 1)}) },
			func(db *gorm.DB) { db.Save(&Folder{ID: 1, Slips: make([]Slip, 1)}) },
			func(db *gorm.DB) { db.Create(&Slip{FolderID: 1, Note: "boom"}) },
			func(db *gorm.DB) {
				db.Session(&gorm.Session{SkipDefaultTransaction: true}).Create(&Slip{FolderID: 1, Note: "boom"})
			},
		} {
			func() {
				defer func() { check.Equal(t, recover(), "boom") }()
				call(use(t, d.Gorm(t)))
			}()
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			next := Slip{FolderID: 1}
			check.Must(t, db.WithContext(ctx).Create(&next).Error)
			cancel()
			check.Equal(t, next.Number, n+1)
		}
	})
}

func TestARetryDoesNotDependOnTheGarbageCollector(t *testing.T) {
	db, kept := open(t, testdb.New(t, "sqlite")), &Invoice{ShopID: 1}
	check.ErrorIs(t, db.Transaction(func(tx *gorm.DB) error { return errors.Join(tx.Create([]*Invoice{{ShopID: 1}, kept}).Error, errUndo) }), errUndo)
	runtime.GC()
	copied := *kept
	check.Must(t, db.Create(&copied).Error)
	check.Equal(t, numbersOf(copied), "26-01")
}
