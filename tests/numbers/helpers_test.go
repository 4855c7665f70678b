// Package numbers_test tests the gapless tag.
package numbers_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

type Invoice struct {
	ID       types.ID  `gorm:"primaryKey;snowflake"`
	ShopID   types.ID  `gorm:"uniqueIndex:,composite:number"`
	IssuedAt time.Time `gorm:"autoCreateTime"`
	Number   *string   `gorm:"gapless;per:ShopID;format:{IssuedAt:06}-{##};zone:Asia/Shanghai;size:12;uniqueIndex:,composite:number"`
	Ref      *string   `gorm:"size:40;unique"`
	Note     string    `gorm:"size:20"`
	Lines    []Line

	after func() error
}

func (i *Invoice) AfterCreate(*gorm.DB) error {
	if i.after == nil {
		return nil
	}
	return i.after()
}

// Line has a number that cannot be nil.
type Line struct {
	ID        types.ID `gorm:"primaryKey;snowflake"`
	InvoiceID types.ID `gorm:"uniqueIndex:,composite:no"`
	No        int      `gorm:"gapless;per:InvoiceID;uniqueIndex:,composite:no;check:no_positive,no > 0"`
	Item      string   `gorm:"size:20"`
}

// Ticket has a key that the database assigns.
type Ticket struct {
	ID     uint
	Number int64   `gorm:"gapless;unique;check:number > 0"`
	Ref    *string `gorm:"size:40;unique"`
	Note   string  `gorm:"size:20"`
}

type Payment struct {
	ID        types.ID `gorm:"primaryKey;snowflake"`
	InvoiceID types.ID
	Invoice   *Invoice
}

var (
	now       = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	doNothing = clause.OnConflict{DoNothing: true}
	updateAll = clause.OnConflict{UpdateAll: true}
	byRef     = clause.OnConflict{Columns: []clause.Column{{Name: "ref"}}, DoUpdates: clause.AssignmentColumns([]string{"note"})}
)

func ptr[T any](v T) *T { return &v }

func use(t testing.TB, db *gorm.DB) *gorm.DB {
	t.Helper()
	ids, err := snowflake.New(snowflake.Twitter(), int(nodes.Add(1)%512))
	check.Must(t, err)
	check.Must(t, db.Use(gormid.New(gormid.Config{Snowflake: ids})))
	db.NowFunc = func() time.Time { return now }
	return db
}

// open migrates the models, or else Invoice and Line.
func open(t testing.TB, d testdb.DB, models ...any) *gorm.DB {
	t.Helper()
	if models == nil {
		models = []any{&Invoice{}, &Line{}}
	}
	return use(t, d.Gorm(t, append(models, &gormid.Series{})...))
}

// create stores a new invoice of shop 1, and returns its number.
func create(t *testing.T, db *gorm.DB) string {
	t.Helper()
	invoice := Invoice{ShopID: 1}
	check.Must(t, db.Create(&invoice).Error)
	return *invoice.Number
}

// numbersOf lists the invoices' numbers, with - for none.
func numbersOf(invoices ...Invoice) string {
	var numbers []string
	for _, invoice := range invoices {
		if numbers = append(numbers, "-"); invoice.Number != nil {
			numbers[len(numbers)-1] = *invoice.Number
		}
	}
	return strings.Join(numbers, " ")
}

// wantStored checks the numbers in the table, in the order of their keys.
func wantStored(t *testing.T, db *gorm.DB, want string) {
	t.Helper()
	var invoices []Invoice
	check.Must(t, db.Order("id").Find(&invoices).Error)
	check.Equal(t, numbersOf(invoices...), want)
}

// wantCounters checks each counter that is above zero, given as name:highest.
func wantCounters(t *testing.T, db *gorm.DB, want ...string) {
	t.Helper()
	var (
		counters []gormid.Series
		got      []string
	)
	check.Must(t, db.Where("highest > 0").Find(&counters).Error)
	for _, c := range counters {
		got = append(got, fmt.Sprint(c.Name, ":", c.Highest))
	}
	slices.Sort(got)
	check.Equal(t, got, want)
}

const shop1 = "invoices,number,shop_id=1,26-#:"

// nodes gives each handle a node of its own.
var nodes atomic.Int64

// wantOneToN checks that each series of invoices and lines is exactly 1 to n, and that its counter is n.
func wantOneToN(t *testing.T, db *gorm.DB) (rows int) {
	t.Helper()
	var invoices []Invoice
	check.Must(t, db.Where("number IS NOT NULL").Find(&invoices).Error)
	var lines []Line
	check.Must(t, db.Find(&lines).Error)
	series := map[string][]int{}
	for _, invoice := range invoices {
		year, digits, _ := strings.Cut(*invoice.Number, "-")
		n, err := strconv.Atoi(digits)
		check.Must(t, err)
		name := fmt.Sprintf("invoices,number,shop_id=%d,%s-#", invoice.ShopID, year)
		series[name] = append(series[name], n)
	}
	for _, line := range lines {
		name := fmt.Sprintf("lines,no,invoice_id=%d,#", line.InvoiceID)
		series[name] = append(series[name], line.No)
	}
	var want []string
	for name, numbers := range series {
		slices.Sort(numbers)
		for i, n := range numbers {
			if n != i+1 {
				t.Fatalf("%s has %d where %d belongs", name, n, i+1)
			}
		}
		want = append(want, fmt.Sprint(name, ":", len(numbers)))
	}
	slices.Sort(want)
	wantCounters(t, db, want...)
	return len(invoices)
}
