//go:build !race

package compare_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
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

// Receipt has one number that prints its time, and one that a method makes of it.
type Receipt struct {
	ID     types.ID `gorm:"primaryKey;snowflake"`
	Shop   int      `gorm:"uniqueIndex:,composite:number"`
	At     time.Time
	Ref    string  `gorm:"unique"`
	Number *string `gorm:"gapless;per:Shop;format:{At:2006}-{##};zone:Europe/Berlin;uniqueIndex:,composite:number"`
	Daily  *string `gorm:"gapless;format:{Day}-{##};unique"`
}

func (r Receipt) Day() string { return r.At.UTC().Format("0102") }

var timeColumns = map[string][]string{
	"sqlite":   {"datetime", "date"},
	"mysql":    {"datetime(3)", "datetime", "timestamp NULL", "date"},
	"mariadb":  {"datetime(3)", "datetime", "date"},
	"postgres": {"timestamptz", "timestamptz(0)", "timestamp", "timestamp(0)", "date"},
}

// driverSettings change what a driver makes of a time.
var driverSettings = map[string]string{
	"sqlite": "_time_format=sqlite", "mysql": "loc=Asia%2FShanghai", "mariadb": "loc=America%2FChicago", "postgres": "default_query_exec_mode=simple_protocol",
}

// TestNumbersAreWhatIssueWouldPrint has Issue for its control. After random Creates, imports, updates and upserts,
// each row is copied by SQL to a second table and issued there. Its numbers must be of the same series, and each series whole.
func TestNumbersAreWhatIssueWouldPrint(t *testing.T) {
	for seed, end := *seed, time.Now().Add(*duration/3); ; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, d testdb.DB) {
				for n, column := range timeColumns[d.Kind] {
					t.Run(column, func(t *testing.T) {
						s := shop{t: t, random: rand.New(rand.NewPCG(seed, uint64(n)))}
						s.open(d, column)
						for range 60 {
							s.step()
						}
						s.check()
					})
				}
			})
		})
		if t.Failed() || time.Now().After(end) {
			return
		}
	}
}

var errRollBack = errors.New("roll back")

type shop struct {
	t       *testing.T
	random  *rand.Rand
	db      *gorm.DB
	refs    int
	history []string
}

func (s *shop) open(d testdb.DB, column string) {
	if s.random.IntN(2) == 0 {
		d = d.With(driverSettings[d.Kind])
	}
	s.db = d.Gorm(s.t, &gormid.Series{})
	for _, table := range []string{"receipts", "twins"} {
		check.Must(s.t, errors.Join(s.db.Exec("DROP TABLE IF EXISTS "+table).Error, s.db.Exec("CREATE TABLE "+table+" (id bigint PRIMARY KEY, shop int, at "+column+
			", ref varchar(9) UNIQUE, number varchar(20), daily varchar(20) UNIQUE, UNIQUE (shop, number))").Error))
	}
	ids := gormid.New(gormid.Config{})
	check.Must(s.t, errors.Join(s.db.Exec("DELETE FROM gormid_series").Error, s.db.Use(ids)))
	s.t.Cleanup(func() { check.Must(s.t, ids.Close()) })
}

// time is at, or a moment from, the turn of the year in one of several zones.
func (s *shop) time() time.Time {
	zone := func() *time.Location { return time.FixedZone("", 3600*[]int{0, 1, 8, -6}[s.random.IntN(4)]) }
	offsets := []time.Duration{0, -400 * time.Microsecond, -400 * time.Millisecond, -30 * time.Minute, 30 * time.Minute, 100 * time.Hour}
	return time.Date(2027, 1, 1, 0, 0, 0, 0, zone()).Add(offsets[s.random.IntN(len(offsets))]).In(zone())
}

func (s *shop) newReceipt() Receipt {
	s.refs++
	return Receipt{Shop: 1 + s.random.IntN(2), At: s.time(), Ref: fmt.Sprint(s.refs)}
}

// changed returns a stored row, perhaps with other inputs.
func (s *shop) changed() Receipt {
	var r Receipt
	if s.db.Limit(1).Find(&r, "ref = ?", fmt.Sprint(s.random.IntN(s.refs+1))).RowsAffected == 0 {
		return s.newReceipt()
	}
	switch s.random.IntN(4) {
	case 0:
		r.Shop = 3 - r.Shop
	case 1:
		r.At = s.time()
	case 2:
		r.At, r.Number, r.Daily = s.time(), nil, nil
	}
	return r
}

func (s *shop) step() {
	r, fresh := s.changed(), s.newReceipt()
	upsert := clause.OnConflict{Columns: []clause.Column{{Name: "ref"}}, DoUpdates: clause.AssignmentColumns([]string{"shop", "at"})}
	steps := []func(*gorm.DB) error{
		func(db *gorm.DB) error { return db.Create([]Receipt{fresh, s.newReceipt()}).Error },
		func(db *gorm.DB) error { return db.Omit("Number", "Daily").Create(&fresh).Error },
		func(db *gorm.DB) error { return db.Save(&r).Error },
		func(db *gorm.DB) error { return db.Save([]Receipt{r, fresh}).Error },
		func(db *gorm.DB) error {
			return db.Clauses(upsert).Create(&Receipt{Shop: r.Shop, At: r.At, Ref: r.Ref}).Error
		},
		func(db *gorm.DB) error { return db.Model(&Receipt{}).Where("ref = ?", r.Ref).Update("at", r.At).Error },
		func(db *gorm.DB) error { return db.Where("ref >= ?", r.Ref).Updates(Receipt{Shop: r.Shop}).Error },
		func(db *gorm.DB) error { return gormid.Issue(db, &Receipt{ID: cmp.Or(r.ID, 1)}) },
		func(db *gorm.DB) error { return s.importAgain(db, r.Ref) },
	}
	n, end := s.random.IntN(len(steps)), []error{nil, nil, nil, errRollBack}[s.random.IntN(4)]
	err := s.db.Transaction(func(tx *gorm.DB) error { return cmp.Or(steps[n](tx), end) })
	s.history = append(s.history, fmt.Sprintf("step %d on %s in shop %d at %v, or at %v: %v", n, r.Ref, r.Shop, r.At, fresh.At, err))
	if err != nil && !errors.Is(err, errRollBack) && !errors.Is(err, gorm.ErrRecordNotFound) && !strings.Contains(err.Error(), "to another series") {
		s.t.Fatal(s.history[len(s.history)-1])
	}
}

// importAgain takes a row out, forgets the counters, and puts the row back.
func (s *shop) importAgain(db *gorm.DB, ref string) error {
	var r Receipt
	if err := db.Take(&r, "ref = ?", ref).Error; err != nil {
		return err
	}
	return errors.Join(db.Delete(&r).Error, db.Exec("DELETE FROM gormid_series").Error, db.Scopes(gormid.KeepNumbers).Create(&r).Error)
}

func (s *shop) check() {
	check.Must(s.t, s.db.Exec("INSERT INTO twins (id, shop, at, ref) SELECT id, shop, at, ref FROM receipts").Error)
	var all []Receipt
	check.Must(s.t, s.db.Where("number IS NOT NULL").Find(&all).Error)
	check.Equal(s.t, len(all) > 0, true)
	positions := map[string][]int{}
	for _, r := range all {
		twin := Receipt{ID: r.ID}
		check.Must(s.t, gormid.Issue(s.db.Table("twins"), &twin))
		for name, pair := range map[string][2]*string{fmt.Sprint("shop ", r.Shop): {r.Number, twin.Number}, "day": {r.Daily, twin.Daily}} {
			prefix, digits, _ := strings.Cut(*pair[0], "-")
			if !strings.HasPrefix(*pair[1], prefix+"-") {
				s.t.Fatalf("row %s at %v has %s, and Issue prints %s\n%s", r.Ref, r.At, *pair[0], *pair[1], strings.Join(s.history, "\n"))
			}
			n, _ := strconv.Atoi(digits)
			positions[name+" "+prefix] = append(positions[name+" "+prefix], n)
		}
	}
	for name, list := range positions {
		if slices.Sort(list); list[0] != 1 || list[len(list)-1] != len(list) {
			s.t.Fatalf("%s has %v\n%s", name, list, strings.Join(s.history, "\n"))
		}
	}
}
