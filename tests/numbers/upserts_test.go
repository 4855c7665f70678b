package numbers_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

// eachUpsert runs f for each way to write an upsert that meets a stored ref, on empty tables.
func eachUpsert(t *testing.T, d testdb.DB, f func(*testing.T, clause.Expression)) {
	ignore := map[string]string{"mysql": "IGNORE", "mariadb": "IGNORE", "sqlite": "OR IGNORE"}[d.Kind]
	for name, upsert := range map[string]clause.Expression{
		"DoNothing": doNothing, "DoUpdates": byRef, "UpdateAll": clause.OnConflict{Columns: byRef.Columns, UpdateAll: true},
		"the number in DoUpdates": clause.OnConflict{Columns: byRef.Columns, DoUpdates: clause.AssignmentColumns([]string{"number", "note"})},
		"IGNORE":                  clause.Insert{Modifier: ignore},
	} {
		if name == "IGNORE" && ignore == "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			testdb.Exec(t, d.SQL(t), "DELETE FROM invoices", "DELETE FROM tickets", "DELETE FROM gormid_series")
			f(t, upsert)
		})
	}
}

func withRefs(refs ...string) (invoices []Invoice) {
	for _, ref := range refs {
		invoices = append(invoices, Invoice{ShopID: 1, Ref: &ref, Note: "again"})
	}
	return invoices
}

func TestOnlyInsertedRowsUseNumbers(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Invoice{}, &Line{}, &Ticket{})
		eachUpsert(t, d, func(t *testing.T, upsert clause.Expression) {
			check.Must(t, db.Create(withRefs("a")).Error)
			check.Must(t, db.Omit("Number").Create(withRefs("draft")).Error)
			invoices := withRefs("b", "a", "draft", "c")
			check.Must(t, db.Clauses(upsert).Create(invoices).Error)
			check.Equal(t, numbersOf(invoices...), "26-02 26-01 - 26-03")

			// A number of the caller's replaces a stored one only if the statement names it.
			check.Must(t, db.Create(&Invoice{ShopID: 2}).Error)
			changed := withRefs("b")
			changed[0].Number = ptr("26-77")
			switch conflict, _ := upsert.(clause.OnConflict); {
			case conflict.UpdateAll:
				check.ErrorHas(t, db.Clauses(upsert).Create(changed).Error, "is stored with")
				changed[0].Number = nil
			case len(conflict.DoUpdates) == 2:
				check.Must(t, db.Clauses(upsert).Create(changed).Error)
				wantStored(t, db, "26-01 - 26-77 26-03 26-01")
				changed[0].Number = ptr("26-02")
			}
			check.Must(t, db.Clauses(upsert).Create(changed).Error)
			check.Equal(t, numbersOf(changed...), "26-02")
			wantStored(t, db, "26-01 - 26-02 26-03 26-01")
			wantOneToN(t, db)

			check.Must(t, db.Create(&Ticket{Ref: ptr("a")}).Error)
			tickets := []Ticket{{Ref: ptr("b")}, {Ref: ptr("a")}, {}}
			check.Must(t, db.Clauses(upsert).Create(tickets).Error)
			check.Equal(t, []int64{tickets[0].Number, tickets[1].Number, tickets[2].Number}, []int64{2, 1, 3})
		})
	})
}

func TestRowsMoveDownIntoNumbersThatWereNotUsed(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, before, _ := aroundInsert(t, d, &Ticket{})
		eachUpsert(t, d, func(t *testing.T, upsert clause.Expression) {
			for n, db := range []*gorm.DB{db, db.Scopes(gormid.SkipReadBack).Session(&gorm.Session{})} {
				ref := func(name string) string { return fmt.Sprint(name, n) }
				*before = func(db *gorm.DB) { // after the search for stored rows
					check.Must(t, db.Session(&gorm.Session{NewDB: true}).Omit("Number").Create(withRefs(ref("late"))).Error)
				}
				invoices := withRefs(ref("a"), ref("late"), ref("b"), ref("c"))
				check.Must(t, db.Clauses(upsert).Create(invoices).Error)
				check.Equal(t, numbersOf(invoices...), []string{"26-01 - 26-02 26-03", "26-04 - 26-05 26-06"}[n])
				wantOneToN(t, db)
			}
			if conflict, _ := upsert.(clause.OnConflict); d.Kind != "postgres" || conflict.DoNothing { // it refuses to update a row twice
				twice := withRefs("x", "x", "y", "y", "z")
				check.Must(t, db.Clauses(upsert).Create(twice).Error)
				check.Equal(t, numbersOf(twice...), "26-07 26-07 26-08 26-08 26-09")
				wantOneToN(t, db)
			}
		})
	})
}

func TestAConflictOnAGeneratedNumberIsAnError(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		open(t, d, &Invoice{}, &Line{}, &Ticket{})
		eachUpsert(t, d, func(t *testing.T, upsert clause.Expression) {
			pass := func(n int) {
				testdb.Exec(t, d.SQL(t), fmt.Sprintf("INSERT INTO invoices (id, shop_id, number, note) VALUES (%d, 1, '26-0%[1]d', 'old')", n),
					fmt.Sprintf("INSERT INTO tickets (number, note) VALUES (%d, 'old')", n))
			}
			for _, value := range []func() any{
				func() any { return withRefs("a") }, func() any { return withRefs("stored", "a") }, func() any { return &Ticket{Note: "again"} },
			} {
				testdb.Exec(t, d.SQL(t), "DELETE FROM invoices", "DELETE FROM tickets", "DELETE FROM gormid_series")
				db, before, _ := aroundInsert(t, d, &Ticket{}) // which has seen no conflict yet
				check.Must(t, db.Create(withRefs("stored")).Error)
				check.Must(t, db.Create(&Ticket{}).Error)
				conflicts := func(db *gorm.DB) {
					err := db.Scopes(gormid.SkipReadBack).Clauses(upsert).Create(value()).Error
					check.ErrorHas(t, err, ".Number", "has passed the counter")
					check.Equal(t, gormid.ShouldRetry(err), true)
				}
				// The old writer comes after the snapshot, or after the last look.
				if d.Kind == "sqlite" {
					pass(2)
				}
				_ = db.Transaction(func(tx *gorm.DB) error {
					if d.IsMySQL() {
						wantStored(t, tx, "26-01")
						pass(2)
					} else if d.Kind == "postgres" {
						*before = func(*gorm.DB) { pass(2) }
					}
					conflicts(tx)
					return nil
				})
				wantCounters(t, db, shop1+"1", "tickets,number,#:1")
				check.Must(t, db.Clauses(upsert).Create(value()).Error)
				check.Must(t, db.Take(&Invoice{}, "note = 'old'").Error)
				check.Must(t, db.Take(&Ticket{}, "note = 'old'").Error)
			}
		})
	})
}

// Seat has a key that the database assigns, and numbers that repeat between halls.
type Seat struct {
	ID   uint
	Hall int     `gorm:"uniqueIndex:a_number"`
	No   *int    `gorm:"gapless;per:Hall;uniqueIndex:a_number"`
	Ref  *string `gorm:"size:10;uniqueIndex:b_ref"`
	Note string  `gorm:"size:10"`
}

func TestANumberDoesNotMakeARowOfAnotherSeriesItsOwn(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Seat{})
		stored := func(ref string) (seat Seat) {
			check.Must(t, db.Take(&seat, "ref = ?", ref).Error)
			return seat
		}
		check.Must(t, db.Create(&Seat{Hall: 1, Ref: ptr("a")}).Error)
		seats := []Seat{{Hall: 1, Ref: ptr("b")}, {Hall: 2, Ref: ptr("b")}, {Hall: 3, Ref: ptr("c")}}
		skip := doNothing
		if d.Kind == "mysql" { // It refuses GORM's "id = id" on a row that the same statement has inserted.
			skip = byRef
		}
		check.Must(t, db.Clauses(skip).Create(seats).Error)
		check.Equal(t, []uint{seats[1].ID, seats[2].ID}, []uint{stored("b").ID, stored("c").ID})

		// The stored number of a, in the hall that the upsert names, is c's.
		check.Must(t, db.Clauses(byRef).Create(&Seat{Hall: 3, Ref: ptr("a"), Note: "new"}).Error)
		check.Equal(t, []string{stored("a").Note, stored("c").Note}, []string{"new", ""})
		check.ErrorHas(t, db.Clauses(clause.OnConflict{Columns: byRef.Columns, UpdateAll: true}).Create(&Seat{Hall: 4, Ref: ptr("b")}).Error, "another series")
		check.Equal(t, stored("b").No, ptr(2))
	})
}

func TestARowOutsideAPartialIndexIsNew(t *testing.T) {
	testdb.On(t, []string{"postgres"}, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Seat{})
		testdb.Exec(t, d.SQL(t), "CREATE UNIQUE INDEX one_note ON seats (note) WHERE ref IS NULL")
		seats := []Seat{{Hall: 1}, {Hall: 1, Ref: ptr("outside")}, {Hall: 1}}
		for i := range seats {
			check.Must(t, db.Clauses(doNothing).Create(&seats[i]).Error)
		}
		check.Equal(t, []*int{seats[0].No, seats[1].No, seats[2].No}, []*int{ptr(1), ptr(2), ptr(1)})
	})
}

func TestUpsertsThatRaceForOneRowAllGetItsNumber(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		if d.Kind == "mariadb" && d.Gorm(t).Exec("SELECT @@innodb_snapshot_isolation").Error == nil {
			d = d.With("innodb_snapshot_isolation=ON") // the default of newer versions
		}
		db := open(t, d)
		for n := 1; n <= 5; n++ {
			var wg sync.WaitGroup
			for range 6 {
				wg.Go(func() {
					invoices := withRefs(fmt.Sprint(n))
					err := db.Clauses(doNothing).Create(invoices).Error
					for d.Kind == "mysql" && strings.Contains(fmt.Sprint(err), "Error 1213") { // MySQL 5.7 often deadlocks here.
						err = db.Clauses(doNothing).Create(invoices).Error
					}
					if err != nil || numbersOf(invoices...) != fmt.Sprint("26-0", n) {
						t.Error(n, numbersOf(invoices...), err)
					}
				})
			}
			wg.Wait()
		}
		check.Equal(t, wantOneToN(t, db), 5)
	})
}

func TestAnAssociationRevealsNoStoredNumber(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, stored := open(t, d, &Invoice{}, &Line{}, &Payment{}), Invoice{ShopID: 1}
		tx := db.Begin()
		defer tx.Rollback()
		if d.IsMySQL() { // The row is newer than the snapshot.
			wantStored(t, tx, "")
			check.Must(t, db.Create(&stored).Error)
		} else {
			check.Must(t, tx.Create(&stored).Error)
		}
		named := []Invoice{{ID: stored.ID}, stored, {ID: stored.ID, ShopID: 1}}
		for i := range named {
			check.Must(t, tx.Create(&Payment{Invoice: &named[i]}).Error)
		}
		check.Must(t, tx.Commit().Error)
		check.Equal(t, numbersOf(named...), "- 26-01 -")
		check.Equal(t, wantOneToN(t, db), 1)
	})
}

func TestSavingADraftDoesNotIssueIt(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, draft := open(t, d, &Invoice{}, &Line{}, &Payment{}), Invoice{ShopID: 1}
		check.Must(t, db.Omit("Number").Create(&draft).Error)
		check.Must(t, db.Save(&draft).Error) // on MySQL, an UPDATE that changes nothing is followed by an upsert
		check.Must(t, db.Save([]Invoice{draft}).Error)
		check.Must(t, db.Create(&Payment{Invoice: &draft}).Error)
		check.Must(t, db.Omit("Invoice.Number").Create(&Payment{Invoice: &Invoice{ShopID: 1}}).Error)
		wantStored(t, db, "- -")
		wantCounters(t, db)
	})
}

func TestASkippedRowGetsTheNumberOfTheRowThatItMet(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d)
		list := []Invoice{
			{ShopID: 1, Ref: ptr("a")}, {ShopID: 1, Ref: ptr("a")}, {ShopID: 1, Ref: ptr("b")},
			{ShopID: 2, Ref: ptr("a")}, {ShopID: 2}, {ShopID: 2, Ref: ptr("b")}, {ShopID: 2},
		}
		check.Must(t, db.Clauses(doNothing).Create(list).Error)
		check.Equal(t, numbersOf(list...), "26-01 26-01 26-02 26-01 26-01 26-02 26-02")
		check.Equal(t, wantOneToN(t, db), 4)
	})
}

func TestANewRowMayTakeAKeyThatTheStatementFrees(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, list := open(t, d), withRefs("a")
		check.Must(t, db.Create(list).Error)
		list[0].Ref = ptr("b")
		list = append(list, withRefs("a")...)
		check.Must(t, db.Save(list).Error)
		check.Equal(t, numbersOf(list...), "26-01 26-02")
		wantStored(t, db.Where("ref = 'b'"), "26-01")
		wantStored(t, db.Where("ref = 'a'"), "26-02")
	})
}

func TestGoroutinesMayShareAStoredAssociation(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		db, invoice := open(t, d, &Invoice{}, &Line{}, &Payment{}), Invoice{ShopID: 1}
		check.Must(t, db.Transaction(func(tx *gorm.DB) error { return tx.Create(&invoice).Error }))
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				for range 10 {
					if err := db.Create(&Payment{Invoice: &invoice}).Error; err != nil {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
		check.Equal(t, numbersOf(invoice), "26-01")
	})
}

func TestARowThatOnlyTheSnapshotHasLendsNoNumber(t *testing.T) {
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		if d.Kind == "mariadb" && d.Gorm(t).Exec("SELECT @@innodb_snapshot_isolation").Error == nil {
			d = d.With("innodb_snapshot_isolation=OFF")
		}
		for _, change := range []string{"DELETE FROM invoices", "UPDATE invoices SET ref = 'b'"} {
			db, list := open(t, testdb.NewOn(t, d.Kind, d.DSN)), withRefs("a")
			check.Must(t, db.Create(withRefs("a")).Error)
			check.Must(t, db.Transaction(func(tx *gorm.DB) error {
				wantStored(t, tx, "26-01")
				check.Must(t, db.Exec(change).Error)
				return tx.Clauses(byRef).Create(list).Error
			}))
			check.Equal(t, numbersOf(list...), "26-02")
			wantStored(t, db.Where("ref = 'a'"), "26-02")
		}
	})
}

func TestARowThatIsBeingDeletedLendsNoNumber(t *testing.T) {
	testdb.On(t, []string{"postgres", "mysql"}, func(t *testing.T, d testdb.DB) {
		db, list := open(t, d), withRefs("a", "b")
		check.Must(t, db.Create(withRefs("a", "b")).Error)
		deleter := db.Begin()
		check.Must(t, deleter.Exec("DELETE FROM invoices WHERE ref = 'a'").Error)
		time.AfterFunc(100*time.Millisecond, func() { deleter.Commit() })
		check.Must(t, db.Clauses(byRef).Create(list).Error)
		check.Equal(t, numbersOf(list...), "26-03 26-02")
	})
}

func TestUpdateAllTakesARowThatLacksTheField(t *testing.T) {
	type Numbered struct {
		Number int `gorm:"gapless;unique"`
	}
	type Embeds struct {
		ID uint
		*Numbered
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, invoice := open(t, d), Invoice{ShopID: 1}
		check.Must(t, db.Create(&invoice).Error)
		dry := db.Session(&gorm.Session{DryRun: true})
		check.Must(t, dry.Save([]Embeds{{}}).Error)
		for _, db := range []*gorm.DB{dry, db} {
			check.Must(t, db.Model(&Invoice{}).Clauses(updateAll).Create(map[string]any{"id": invoice.ID, "note": "changed"}).Error)
		}
		wantStored(t, db.Where("note = 'changed'"), "26-01")
		wantOneToN(t, db)
	})
}

func TestARepeatedRowMakesNoOtherMoveDown(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, invoices := open(t, d), withRefs("twice", "twice")
		for i := range 90 {
			invoices = append(invoices, withRefs(fmt.Sprint(i))...)
		}
		db, statements := testdb.Record(db)
		check.Must(t, db.Clauses(doNothing).Create(invoices).Error)
		if sent := statements.Take(); len(sent) > 15 {
			t.Errorf("%d statements", len(sent))
		}
		check.Equal(t, numbersOf(invoices[:3]...), "26-01 26-01 26-02")
		check.Equal(t, wantOneToN(t, db), 91)
	})
}

func TestARowThatAPolicyHidesKeepsItsNumber(t *testing.T) {
	d := testdb.New(t, "postgres")
	restricted := d.Restricted(t)
	owner, db := open(t, d), use(t, restricted.Gorm(t)).Clauses(doNothing).Session(&gorm.Session{})
	testdb.Exec(t, d.SQL(t), `ALTER TABLE lines ENABLE ROW LEVEL SECURITY`, "CREATE POLICY writes ON lines FOR INSERT WITH CHECK (true)")
	invoice := Invoice{ShopID: 1}
	check.Must(t, owner.Create(&invoice).Error)
	for range 2 {
		check.Must(t, db.Create([]Line{{InvoiceID: invoice.ID}, {InvoiceID: invoice.ID}}).Error)
	}
	wantOneToN(t, owner)
}
