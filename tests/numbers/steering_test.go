package numbers_test

import (
	"errors"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

type Order struct {
	ID     uint
	Number int     `gorm:"gapless;start:1001;unique"`
	Slip   *string `gorm:"gapless;format:F26{####};size:20;unique"`
}

func nextOrder(t *testing.T, db *gorm.DB) []any {
	t.Helper()
	var order Order
	check.Must(t, db.Create(&order).Error)
	return []any{order.Number, *order.Slip}
}

func TestASeriesStartsWhereItIsToldAndCanBeSetUpOrDown(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Order{})
		number, slip := db.Select("Number").Session(&gorm.Session{}), db.Select("slip").Session(&gorm.Session{})
		check.Equal(t, nextOrder(t, db), []any{1001, "F260001"})
		check.ErrorHas(t, gormid.SetNext(db, &Order{}, 5), "finds 2", "Select")
		check.ErrorHas(t, gormid.SetNext(number, &Order{}, 1001), "Order.Number", `"1001" is stored`)
		check.ErrorHas(t, gormid.SetNext(number, &Order{}, 0), "at least 1")
		check.ErrorHas(t, gormid.SetNext(slip, &Order{}, 1<<62), "too long")
		check.ErrorIs(t, gormid.SetNext(slip, Order{}, 1), gorm.ErrInvalidValue)
		check.Must(t, gormid.SetNext(slip, &Order{}, 500))
		check.ErrorIs(t, number.Transaction(func(tx *gorm.DB) error { return errors.Join(gormid.SetNext(tx, &Order{}, 9000), errUndo) }), errUndo)
		check.Equal(t, nextOrder(t, db), []any{1002, "F260500"})

		check.Must(t, db.Exec("DELETE FROM orders").Error)
		check.Must(t, errors.Join(gormid.SetNext(number, &Order{}, 1), gormid.SetNext(slip, &Order{}, 1)))
		check.Equal(t, nextOrder(t, db), []any{1, "F260001"})
	})
}

func TestSetNextChoosesTheSeriesAsCreateWould(t *testing.T) {
	db, row := open(t, testdb.New(t, "sqlite")), Invoice{ShopID: 1}
	check.Must(t, gormid.SetNext(db, &row, 42))
	check.Equal(t, []any{create(t, db), row.IssuedAt.IsZero()}, []any{"26-42", true})
	check.ErrorHas(t, gormid.SetNext(db, &Invoice{}, 1), "ShopID is zero")
}

func TestDigitsThatMayBeNoCounterAreNotGuessedAt(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Order{})
		testdb.Exec(t, d.SQL(t), "INSERT INTO orders (number, slip) VALUES (7, 'F26060002')")
		check.ErrorHas(t, db.Create(&Order{}).Error, "Order.Slip", "F26060002", "SetNext")
		check.Must(t, gormid.SetNext(db.Select("Slip"), &Order{}, 1))
		check.Equal(t, nextOrder(t, db), []any{1001, "F260001"})
	})
}

func TestADraftStaysADraftInACopy(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, copied := open(t, d), []Invoice{{ShopID: 1, Number: ptr("26-01")}, {ShopID: 1}}
		check.Must(t, db.Scopes(gormid.KeepNumbers).Create(copied).Error)
		create(t, db)
		wantStored(t, db, "26-01 - 26-02")
	})
}

func TestErrorsQuoteAndShortenAUsersText(t *testing.T) {
	db, stored := open(t, testdb.New(t, "sqlite"), &Coded{}), Coded{Tenant: "t"}
	text := "x\n\x1b[2J" + strings.Repeat("y", 1<<20)
	check.Must(t, db.Create(&stored).Error)
	stored.Number = text
	for _, err := range []error{db.Create(&Coded{Tenant: "t", Number: text}).Error, db.Save(&stored).Error, db.Create(&Coded{Tenant: "t", Before: text}).Error} {
		if check.ErrorHas(t, err, `"x\n`); len(err.Error()) > 500 || strings.ContainsAny(err.Error(), "\n\x1b") {
			t.Errorf("%.600q", err)
		}
	}
}

func TestShouldRetryKnowsEachServersConflicts(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d)
		create(t, db)
		holder := db.Begin()
		defer holder.Rollback()
		create(t, holder)
		impatient := use(t, d.With(map[string]string{
			"sqlite": "_pragma=query_only(0)", "postgres": "lock_timeout=50", "mysql": "innodb_lock_wait_timeout=1", "mariadb": "innodb_lock_wait_timeout=1",
		}[d.Kind]).Gorm(t))
		if d.Kind == "sqlite" {
			check.Must(t, impatient.Exec("PRAGMA busy_timeout = 0").Error)
		}
		check.Equal(t, gormid.ShouldRetry(impatient.Create(&Invoice{ShopID: 1}).Error), true)
		check.Must(t, holder.Rollback().Error)
		check.Equal(t, []bool{gormid.ShouldRetry(nil), gormid.ShouldRetry(errors.New("deadlock")), gormid.ShouldRetry(db.Create(&Invoice{}).Error)}, []bool{false, false, false})
	})
}
