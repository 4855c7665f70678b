package plugin_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// inAndOutOfTransactions runs f twice, since on MySQL the reads differ.
func inAndOutOfTransactions(t *testing.T, f func(t *testing.T, d testdb.DB, upsert func(db *gorm.DB, value any))) {
	t.Run("alone", func(t *testing.T) {
		testdb.Each(t, func(t *testing.T, d testdb.DB) {
			f(t, d, func(db *gorm.DB, value any) { t.Helper(); check.Must(t, db.Create(value).Error) })
		})
	})
	t.Run("in a transaction", func(t *testing.T) {
		testdb.Servers(t, func(t *testing.T, d testdb.DB) {
			f(t, d, func(db *gorm.DB, value any) {
				t.Helper()
				check.Must(t, db.Transaction(func(tx *gorm.DB) error { return tx.Create(value).Error }))
			})
		})
	})
}

// Reading is a model that says nothing of its table's types or keys.
type Reading[T any] struct {
	ID    types.ID `gorm:"primaryKey;snowflake"`
	Value T
	Age   int
}

func TestUpsertsOnAKeyThatItsColumnRounds(t *testing.T) {
	at := time.Date(2026, 3, 4, 5, 6, 7, 123_456_789, time.UTC)
	times := []time.Time{at, at.Add(49 * time.Hour), at.Add(100 * time.Hour)}
	inAndOutOfTransactions(t, func(t *testing.T, d testdb.DB, upsert func(*gorm.DB, any)) {
		db, millis := open(t, d), "datetime(3)"
		if d.Kind == "postgres" {
			millis = "timestamptz(3)"
		}
		upsertRounded(t, db, upsert, "date", times)
		upsertRounded(t, db, upsert, millis, times)
		upsertRounded(t, db, upsert, "decimal(8,2)", []float64{1.234, 2.345, 3.456})
		upsertRounded(t, db, upsert, "decimal(8,1)", []string{"1.234", "2.345", "3.456"})
		upsertRounded(t, db, upsert, "char(5)", []string{"a ", "b", "c  "})
		upsertRounded(t, db, upsert, "float4", []float64{1.1, 2.2, 3.3})
	})
}

func upsertRounded[T any](t *testing.T, db *gorm.DB, upsert func(*gorm.DB, any), columnType string, values []T) {
	value := []clause.Column{{Name: "value"}}
	for n, conflict := range []clause.OnConflict{{Columns: value, DoNothing: true}, {Columns: value, DoUpdates: setAge}, doNothing} {
		table := fmt.Sprint("t_", strings.NewReplacer("(", "", ")", "", ",", "").Replace(columnType), n)
		check.Must(t, db.Exec("CREATE TABLE "+table+" (id bigint PRIMARY KEY, value "+columnType+" UNIQUE, age bigint)").Error)
		first, again := Reading[T]{Value: values[0]}, Reading[T]{Value: values[0]}
		list := []Reading[T]{{Value: values[1]}, {Value: values[0]}, {Value: values[2]}}
		for _, rows := range []any{&first, &again, list} {
			upsert(db.Table(table).Clauses(conflict), rows)
		}
		var ids []types.ID
		check.Must(t, db.Table(table).Order("value").Pluck("id", &ids).Error)
		check.Equal(t, ids, []types.ID{first.ID, list[0].ID, list[2].ID})
		check.Equal(t, []types.ID{again.ID, list[1].ID}, []types.ID{first.ID, first.ID})
	}
}

type Bare struct {
	ID    int64  `gorm:"primaryKey;snowflake"`
	Email string `gorm:"size:50"`
	Age   int
}

func TestUpsertsOnAKeyThatOnlyTheDatabaseKnows(t *testing.T) {
	inAndOutOfTransactions(t, func(t *testing.T, d testdb.DB, upsert func(*gorm.DB, any)) {
		db, conflicts := open(t, d), []clause.OnConflict{doNothing, {Columns: email, DoNothing: true}}
		if d.IsMySQL() {
			conflicts = append(conflicts, clause.OnConflict{DoUpdates: setAge}, clause.OnConflict{UpdateAll: true})
		} else if d.Kind == "postgres" {
			conflicts = append(conflicts, clause.OnConflict{OnConstraint: "once", DoNothing: true}, clause.OnConflict{OnConstraint: "once", DoUpdates: setAge})
		}
		for n, conflict := range conflicts {
			table := fmt.Sprint("bare", n)
			if conflict.OnConstraint != "" {
				conflict.OnConstraint += table
			}
			check.Must(t, db.Exec("CREATE TABLE "+table+" (id bigint PRIMARY KEY, email varchar(9), age bigint, CONSTRAINT once"+table+" UNIQUE (email))").Error)
			old := []Bare{{Email: "a"}, {Email: "b"}}
			check.Must(t, db.Table(table).Create(old).Error)
			// On MySQL, one changed row and one unchanged row count as two new ones do.
			list := []Bare{{Email: "b", Age: 1}, {Email: "a"}, {Email: "n"}}
			upsert(db.Table(table).Clauses(conflict), list)
			var ids []int64
			check.Must(t, db.Table(table).Order("email").Pluck("id", &ids).Error)
			check.Equal(t, ids, []int64{list[1].ID, list[0].ID, list[2].ID})
		}
	})
}

func TestUpsertsOnUnusualIndexesThatOnlyTheDatabaseKnows(t *testing.T) {
	for kind, index := range map[string]string{
		"postgres": "(lower(email)) WHERE age = 0", "mysql": "((lower(email)))", "sqlite": "(email COLLATE NOCASE)",
	} {
		t.Run(kind, func(t *testing.T) {
			d := testdb.New(t, kind)
			d.Needs(t, "mysql", 8)
			db, list := open(t, d, &Bare{}), []Bare{{Email: "Ann"}, {Email: "x"}, {Email: "ANN"}}
			check.Must(t, db.Exec("CREATE UNIQUE INDEX hidden ON bares "+index).Error)
			check.Must(t, db.Clauses(doNothing).Create(list).Error)
			wantStored(t, db, "id", list[:2]...)
			check.Equal(t, list[2].ID, list[0].ID)
		})
	}
}

func TestOnConstraintFindsTheRowOfThatConstraint(t *testing.T) {
	db, old := open(t, testdb.New(t, "postgres"), &Account{}), []Account{{Email: "a", Age: 1}, {Email: "b", Age: 2}}
	check.Must(t, db.Exec("ALTER TABLE accounts ADD CONSTRAINT one_age UNIQUE (age)").Error)
	check.Must(t, db.Create(old).Error)
	hitsBoth := Account{Email: "a", Age: 2}
	check.Must(t, db.Clauses(clause.OnConflict{OnConstraint: "one_age", DoNothing: true}).Create(&hitsBoth).Error)
	check.Equal(t, hitsBoth.ID, old[1].ID)
}

func TestARowThatCannotBeIdentifiedIsAnError(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, old := open(t, d), Bare{Email: "a"}
		check.Must(t, db.Exec("CREATE TABLE bares (id bigint PRIMARY KEY, email varchar(9), age bigint, secret int DEFAULT 1 UNIQUE)").Error)
		check.Must(t, db.Create(&old).Error)
		check.ErrorHas(t, db.Clauses(doNothing).Create(&Bare{Email: "b"}).Error, "Bare.ID", "row 0", "cannot be identified", "SkipReadBack")

		db, statements := testdb.Record(db)
		skipped := Bare{Email: "b"}
		check.Must(t, db.Scopes(gormid.SkipReadBack).Clauses(doNothing).Create(&skipped).Error)
		wantVerbs(t, statements, "INSERT")
		check.Equal(t, skipped.ID, 0)
		wantStored(t, db, "id", old)
	})
}

func TestAnUpdateThatChangesItsOwnKey(t *testing.T) {
	testdb.On(t, []string{"sqlite", "postgres"}, func(t *testing.T, d testdb.DB) {
		db, old := open(t, d, &Account{}), accounts(0, 2)
		check.Must(t, db.Create(old).Error)
		list, rename := accounts(0, 3), clause.Assignments(map[string]any{"email": gorm.Expr("excluded.email || 'x'")})
		check.Must(t, db.Clauses(clause.OnConflict{Columns: email, DoUpdates: rename}).Create(list).Error)
		check.Equal(t, list[:2], old)
	})
}

func TestReadsComeInAFewShapes(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, log := open(t, d, &Account{}), &shapes{Interface: logger.Discard, seen: map[string]bool{}}
		check.Must(t, db.Create(accounts(0, 450)).Error)
		db = db.Session(&gorm.Session{Logger: log})
		for n := 1; n < 450; n += 1 + n/8 {
			check.Must(t, db.Clauses(doNothing).Create(accounts(0, n)).Error)
			check.Must(t, db.Transaction(func(tx *gorm.DB) error { return tx.Clauses(doNothing).Create(accounts(0, n)).Error }))
		}
		if len(log.seen) == 0 || len(log.seen) > 18 {
			t.Fatalf("%d distinct reads", len(log.seen))
		}
	})
}

// shapes is a logger that collects SELECT statements without their values.
type shapes struct {
	logger.Interface
	seen map[string]bool
}

func (s *shapes) ParamsFilter(_ context.Context, sql string, _ ...any) (string, []any) {
	if !strings.HasPrefix(sql, "INSERT") {
		s.seen[sql] = true
	}
	return "", nil
}

func (*shapes) Trace(_ context.Context, _ time.Time, statement func() (string, int64), _ error) {
	statement()
}

func TestASaveThatNearlyFillsTheParameterLimit(t *testing.T) {
	type Card struct {
		ID     types.ID   `gorm:"primaryKey;snowflake"`
		Ticket types.UUID `gorm:"uuidbin"`
		Ref    types.ID   `gorm:"snowflake"`
		Age    int
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		skipIfSlow(t, d)
		db, cards := open(t, d, &Card{}), make([]Card, map[bool]int{true: 8_000, false: 16_000}[d.Kind == "sqlite"])
		check.Must(t, db.CreateInBatches(cards, 1000).Error)
		saved := slices.Clone(cards)
		for i := range saved {
			if i%8 > 0 {
				saved[i].Ticket, saved[i].Ref = types.UUID{}, 0
			} else {
				cards[i].Ticket[0], cards[i].Ref = 0xff, types.ID(i+1)
				saved[i] = cards[i]
			}
		}
		check.Must(t, db.Save(&saved).Error)
		check.Equal(t, saved, cards)
		wantStored(t, db, "id", cards...)
	})
}

type Contact struct {
	ID    types.ID `gorm:"primaryKey;snowflake"`
	Email string   `gorm:"size:9;uniqueIndex"`
	Phone string   `gorm:"size:9;uniqueIndex"`
	Age   int
}

func TestARowThatHitsTwoKeysGetsTheIDOfTheUpdatedRow(t *testing.T) {
	inAndOutOfTransactions(t, func(t *testing.T, d testdb.DB, upsert func(*gorm.DB, any)) {
		db := open(t, d, &Contact{})
		check.Must(t, db.Create([]Contact{{Email: "a", Phone: "1"}, {Email: "b", Phone: "2"}}).Error)
		for n, column := range []string{"phone", "email"} {
			both, updated := Contact{Email: "b", Phone: "1", Age: n + 1}, Contact{}
			upsert(db.Clauses(clause.OnConflict{Columns: []clause.Column{{Name: column}}, DoUpdates: setAge}), &both)
			check.Must(t, db.Take(&updated, "age = ?", n+1).Error)
			check.Equal(t, both.ID, updated.ID)
		}
	})
}

func TestASkippedRowNeverGetsTheIDOfALaterOne(t *testing.T) {
	inAndOutOfTransactions(t, func(t *testing.T, d testdb.DB, upsert func(*gorm.DB, any)) {
		db, old := open(t, d, &Contact{}), Contact{Email: "a", Phone: "1"}
		check.Must(t, db.Create(&old).Error)
		list := []Contact{{Email: "c", Phone: "1"}, {Email: "c", Phone: "3"}}
		upsert(db.Clauses(doNothing), list)
		check.Equal(t, list[0].ID, old.ID)
		wantStored(t, db, "id", old, list[1])
	})
}

func TestUpsertsOnIndexesThatEquateOtherValues(t *testing.T) {
	text := func(s string) *string { return &s }
	for name, c := range map[string]struct {
		kinds         []string
		column        string
		first, second *string
	}{
		"a prefix": {[]string{"mysql", "mariadb"}, "varchar(9), UNIQUE (value(3))", text("a!%d"), text("a!%e")},
		"NULLs":    {[]string{"postgres"}, "text, UNIQUE NULLS NOT DISTINCT (age, value)", nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			testdb.On(t, c.kinds, func(t *testing.T, d testdb.DB) {
				d.Needs(t, "postgres", 15)
				db := open(t, d).Table("t").Clauses(doNothing).Session(&gorm.Session{})
				testdb.Exec(t, d.SQL(t), "CREATE TABLE t (id bigint PRIMARY KEY, age bigint, value "+c.column+")")
				list := []Reading[*string]{{Value: c.first}, {Value: text("a!x")}, {Value: c.second}}
				check.Must(t, db.Create(list).Error)
				wantStored(t, db, "id", list[:2]...)
				check.Equal(t, list[2].ID, list[0].ID)
			})
		})
	}
}

func TestTwoModelsOfOneTableEachLearnTheirKeys(t *testing.T) {
	type Narrow struct {
		ID  int64 `gorm:"primaryKey;snowflake"`
		Age int
	}
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		db, old := open(t, d), []Bare{{Email: "a"}, {Email: "b"}}
		check.Must(t, db.Exec("CREATE TABLE bares (id bigint PRIMARY KEY, email varchar(9) UNIQUE, age bigint)").Error)
		check.Must(t, db.Create(old).Error)
		upsert := clause.OnConflict{DoUpdates: setAge}
		check.Must(t, db.Table("bares").Clauses(upsert).Create([]Narrow{{}, {}}).Error)
		list := []Bare{{Email: "a", Age: 1}, {Email: "b"}} // which count as two new rows do
		check.Must(t, db.Clauses(upsert).Create(list).Error)
		check.Equal(t, []int64{list[0].ID, list[1].ID}, []int64{old[0].ID, old[1].ID})
	})
}

func TestUpdateAllWritesAUUIDThatAMapGivesAsText(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, old := open(t, d, &Order{}), make([]Order, 3)
		check.Must(t, db.Create(old).Error)
		for n, given := range []int{1, 2} { // the shorter of the given and the generated values is listed in the SQL
			maps := make([]map[string]any, len(old))
			for i := range old {
				if maps[i] = map[string]any{"id": old[i].ID}; i < given {
					old[i].Ticket = types.UUID{15: byte(10*n + i + 1)}
					maps[i]["ticket"] = old[i].Ticket.String()
				}
			}
			check.Must(t, db.Model(&Order{}).Clauses(clause.OnConflict{UpdateAll: true}).Create(maps).Error)
			wantStored(t, db, "id", old...)
		}
	})
}

// Each server reads such a key with SQL of its own, in which the values must keep their meaning.
func TestAKeyOfSeveralColumnsTakesValuesOfAnyType(t *testing.T) {
	type Reading struct {
		ID     types.ID   `gorm:"primaryKey;snowflake"`
		Owner  string     `gorm:"type:bigint;uniqueIndex:once"` // neighbours are one number as a float64
		Device types.UUID `gorm:"uniqueIndex:once"`
		At     time.Time  `gorm:"uniqueIndex:once"`
		Raw    []byte     `gorm:"size:9;uniqueIndex:once"`
		Valid  bool       `gorm:"uniqueIndex:once"`
	}
	readings := func(n int) []Reading {
		list := make([]Reading, n)
		for i := range list {
			list[i] = Reading{Owner: fmt.Sprint(int64(1<<62 + 1 + i)), Device: ticket, At: time.Unix(1e9, 0), Raw: []byte{0xff, 0}, Valid: true}
		}
		return list
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		unprepared := map[string]string{"postgres": "default_query_exec_mode=simple_protocol", "sqlite": "a=b"}[d.Kind]
		for _, d := range []testdb.DB{d, d.With(cmp.Or(unprepared, "interpolateParams=true"))} {
			db := open(t, d, &Reading{})
			check.Must(t, db.Exec("DELETE FROM readings").Error)
			stored, again := readings(300), readings(5)
			check.Must(t, db.Create(stored).Error)
			check.Must(t, db.Clauses(clause.OnConflict{DoNothing: true}).Create(again).Error)
			for i := range again {
				check.Equal(t, again[i].ID, stored[i].ID)
			}
		}
	})
}

func TestAnUpsertOnMariaDBsUUIDColumn(t *testing.T) {
	type Native struct {
		ID     types.UUID `gorm:"primaryKey;uuidbin;type:uuid"`
		Serial types.ID   `gorm:"snowflake"`
		Name   string     `gorm:"size:9;unique"`
	}
	db, first, again := open(t, testdb.New(t, "mariadb"), &Native{}), Native{Name: "a"}, Native{Name: "a"}
	for _, row := range []*Native{&first, &again} {
		check.Must(t, db.Clauses(clause.OnConflict{UpdateAll: true}).Create(row).Error)
	}
	check.Equal(t, again, first)
	wantStored(t, db, "id", first)
}

// Such a column may store 10:00+08 as 10:00 or as 02:00, and give either back in UTC or in +08.
// So it can look like another row's time.
func TestRowsAreNotMixedUpByAColumnThatDropsTheZone(t *testing.T) {
	type shift struct {
		ID types.ID `gorm:"primaryKey;snowflake"`
		At time.Time
	}
	type slot struct {
		ID   types.ID  `gorm:"primaryKey;snowflake"`
		At   time.Time `gorm:"primaryKey"`
		Size int       `gorm:"default:(3+4)"`
	}
	at := func(hour int) time.Time { return time.Date(2027, 1, 1, hour, 0, 0, 0, time.FixedZone("", 8*3600)) }
	const simple, zoned = "default_query_exec_mode=simple_protocol", "TimeZone=Asia/Shanghai"
	for _, settings := range []string{"application_name=plain", simple, zoned, simple + "&" + zoned} {
		for _, column := range []string{"timestamp", "reading", "timestamptz"} {
			t.Run(settings+" "+column, func(t *testing.T) {
				d := testdb.New(t, "postgres").With(settings)
				db, err := gorm.Open(postgres.Open(d.DSN), &gorm.Config{Logger: logger.Discard}) // Only Open reads TimeZone.
				check.Must(t, err)
				pool, err := db.DB()
				check.Must(t, err)
				t.Cleanup(func() { check.Must(t, pool.Close()) })
				mustExec(t, db, "CREATE DOMAIN reading AS timestamp", "CREATE TABLE shifts (id bigint PRIMARY KEY, at "+column+" UNIQUE)",
					"CREATE TABLE slots (id bigint, at "+column+", size int DEFAULT 7, PRIMARY KEY (id, at))")
				db = use(t, db, gormid.Config{})

				stored := []shift{{At: at(2)}, {At: at(10)}, {At: at(18)}}
				check.Must(t, db.Create(stored).Error)
				for _, conflict := range []clause.OnConflict{
					doNothing, {Columns: []clause.Column{{Name: "at"}}, DoUpdates: clause.AssignmentColumns([]string{"at"})},
				} {
					again := []shift{{At: at(2)}, {At: at(10)}, {At: at(18)}}
					check.Must(t, db.Clauses(conflict).Create(again).Error)
					for i := range again {
						check.Equal(t, again[i].ID, stored[i].ID)
					}
				}

				slots := []slot{{ID: 1, At: at(2)}, {ID: 2, At: at(2)}}
				check.Must(t, db.Create(&slot{ID: 1, At: at(2)}).Error)
				check.Must(t, db.Clauses(doNothing, clause.Returning{}).Create(&slots).Error)
				check.Equal(t, len(slots), 1)
				check.Equal(t, []any{slots[0].ID, slots[0].Size}, []any{types.ID(2), 7})
			})
		}
	}
}
