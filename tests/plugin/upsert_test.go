package plugin_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

var (
	doNothing = clause.OnConflict{DoNothing: true}
	email     = []clause.Column{{Name: "email"}}
	setAge    = clause.AssignmentColumns([]string{"age"})
	never     = clause.Where{Exprs: []clause.Expression{clause.Expr{SQL: "1 = 0"}}}
)

func TestUpserts(t *testing.T) { eachFamily(t, suite.upserts) }

func (f family[U, K, B]) upserts() {
	db := f.db
	ignore := clause.Insert{Modifier: map[string]string{"sqlite": "OR IGNORE", "mysql": "IGNORE", "mariadb": "IGNORE"}[f.d.Kind]}
	for name, clauses := range map[string][]clause.Expression{
		"DoNothing":           {doNothing},
		"DoNothing on email":  {clause.OnConflict{Columns: email, DoNothing: true}},
		"DoUpdates":           {clause.OnConflict{Columns: email, DoUpdates: setAge}},
		"UpdateAll":           {clause.OnConflict{Columns: email, UpdateAll: true}},
		"Where":               {clause.OnConflict{Columns: email, DoUpdates: setAge, Where: never}},
		"UpdateAll and Where": {clause.OnConflict{Columns: email, UpdateAll: true, Where: never}},
		"Where and Returning": {clause.OnConflict{Columns: email, DoUpdates: setAge, Where: never}, clause.Returning{}},
		"IGNORE":              {ignore},
	} {
		if name == "IGNORE" && ignore.Modifier == "" {
			continue
		}
		f.run(name, func(f family[U, K, B]) {
			old, users := f.users("a"), f.users("n1", "a", "n2")
			f.ok(db.Create(old))
			for i := range users {
				f.of(&users[i]).Posts = []Post[K, B]{{Text: "post"}}
			}
			f.ok(db.Clauses(clauses...).Create(&users))
			f.agree(users...)
			was, is := f.of(&old[0]), f.of(&users[1])
			check.Equal(f, []any{is.Key, is.Ref}, []any{was.Key, was.Ref})

			one := f.users("a")[0]
			f.ok(db.Clauses(clauses...).Create(&one))
			check.Equal(f, one, old[0])

			maps := []map[string]any{{"email": "m1"}, {"email": "a"}, {"email": "m2"}}
			f.ok(db.Model(new(U)).Clauses(clauses[0]).Create(maps))
			f.agreeMaps(maps...)
		})
	}

	for name, skip := range map[string]clause.Expression{"DoNothing": doNothing, "IGNORE": ignore} {
		if name == "IGNORE" && ignore.Modifier == "" {
			continue
		}
		f.run(name+" with RETURNING", func(f family[U, K, B]) { f.skipsWithReturning(skip) })
	}
	f.run("twice in one batch", func(f family[U, K, B]) {
		users := f.users("a", "b", "a")
		f.ok(db.Clauses(doNothing).Create(users))
		f.agree(users...)
	})
	f.run("a retry that kept its ids", func(f family[U, K, B]) {
		old, users := f.users("a"), f.users("a")
		f.ok(db.Create(old))
		check.Must(f, gormid.Assign(db, users))
		wantSet(f.T, f.of(&old[0]).Key, f.of(&users[0]).Key)
		f.ok(db.Clauses(doNothing).Create(users))
		check.Equal(f, users, old)
	})
	f.run("a retry of UpdateAll", func(f family[U, K, B]) {
		old, users := f.users("a"), f.users("a")
		f.ok(db.Create(old))
		upsert := clause.OnConflict{Columns: email, UpdateAll: true}
		check.ErrorHas(f, db.Table("missing").Clauses(upsert).Create(users).Error)
		f.ok(db.Clauses(upsert).Create(users))
		check.Equal(f, users, old)
	})
	f.run("Save keeps stored values and writes given ones", func(f family[U, K, B]) {
		old := f.users("a", "b", "c")
		f.ok(db.Create(old))
		for _, refs := range [][]types.ID{{0, 0, 0}, {0, 0, 7}, {0, 8, 9}, {4, 5, 6}} {
			users := slices.Clone(old)
			for i, ref := range refs {
				if f.of(&users[i]).Ref = ref; ref != 0 {
					f.of(&old[i]).Ref = ref
				}
			}
			f.ok(db.Save(&users))
			check.Equal(f, users, old)
			f.agree(users...)
		}
	})
	f.run("a statement that is run again", func(f family[U, K, B]) {
		f.ok(db.Create(f.users("a")))
		tx := db.Select("Email", "Age").Clauses(clause.OnConflict{Columns: email, UpdateAll: true})
		for _, users := range [][]U{f.users("a", "b"), f.users("b", "c")} {
			f.ok(tx.Create(&users))
			f.agree(users...)
		}
		check.Equal(f, tx.Statement.Selects, []string{"Email", "Age"})
	})
}

func (f family[U, K, B]) skipsWithReturning(skip clause.Expression) {
	f.ok(f.db.Create(f.users("a")))
	all, id := clause.Returning{}, clause.Returning{Columns: []clause.Column{{Name: "id"}}}

	// As in plain GORM, a slice keeps only the rows that the database returned.
	users := f.users("n1", "a", "n2")
	pointers := []*U{&users[0], &users[1], &users[2]}
	f.ok(f.db.Clauses(skip, all).Create(&pointers))
	f.agree(users...)
	if _, onConflict := skip.(clause.OnConflict); f.d.Kind == "mysql" || f.d.Kind == "mariadb" && onConflict {
		check.Equal(f, len(pointers), 3)
	} else {
		check.Equal(f, pointers, []*U{&users[0], &users[2]})
	}

	users = f.users("a", "n3")
	f.ok(f.db.Clauses(skip, all).Create(users))
	f.agree(users...)

	preset := append(f.users("n1", "n4"), users[0])
	*f.of(&preset[0]) = Person[K, B]{Key: f.of(pointers[0]).Key, Email: "n1"}
	f.ok(f.db.Clauses(skip, id).Create(&preset))
	check.Equal(f, preset[0], *pointers[0])
	f.agree(preset...)
}

type Account struct {
	ID    types.ID `gorm:"primaryKey;snowflake"`
	Email string   `gorm:"size:50;uniqueIndex"`
	Age   int
}

func accounts(from, to int) (list []Account) {
	for i := from; i < to; i++ {
		list = append(list, Account{Email: fmt.Sprintf("%06d", i)})
	}
	return list
}

func TestUpsertsOnEveryKindOfKey(t *testing.T) {
	type Seat struct {
		ID        types.ID `gorm:"primaryKey;snowflake"`
		Hall      int      `gorm:"uniqueIndex:place"`
		Number    int      `gorm:"uniqueIndex:place"`
		Code      *string  `gorm:"size:9;unique"`
		DeletedAt gorm.DeletedAt
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, code := open(t, d, &Seat{}), "x"
		old := []Seat{{Hall: 1, Number: 1}, {Hall: 1, Number: 2, Code: &code}, {Hall: 2, Number: 1}}
		check.Must(t, db.Create(old).Error)
		check.Must(t, db.Delete(&old[2]).Error)

		seats := []Seat{{Hall: 2, Number: 1}, {Hall: 9, Number: 9, Code: &code}, {Hall: 2, Number: 2}, {Hall: 1, Number: 1}}
		check.Must(t, db.Unscoped().Clauses(doNothing).Create(seats).Error)
		var added Seat
		check.Must(t, db.Last(&added).Error)
		check.Equal(t, []types.ID{seats[0].ID, seats[1].ID, seats[2].ID, seats[3].ID}, []types.ID{old[2].ID, old[1].ID, added.ID, old[0].ID})
	})
}

type Folded struct {
	ID    types.ID `gorm:"primaryKey;snowflake"`
	Email string   `gorm:"index:,unique,expression:lower(email)"`
}

func TestTheDatabaseDecidesWhatIsEqual(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d)
		if d.IsMySQL() {
			check.Must(t, db.AutoMigrate(&Account{}))
			old, list := Account{Email: "Émile"}, []Account{{Email: "emile"}, {Email: "x"}, {Email: "EMILE"}}
			check.Must(t, db.Create(&old).Error)
			check.Must(t, db.Clauses(doNothing).Create(list).Error)
			check.Equal(t, []types.ID{list[0].ID, list[2].ID}, []types.ID{old.ID, old.ID})
			return
		}
		check.Must(t, db.AutoMigrate(&Folded{}))
		list := []Folded{{Email: "Ann"}, {Email: "x"}, {Email: "ANN"}}
		check.Must(t, db.Clauses(doNothing).Create(list).Error)
		check.Equal(t, list[2].ID, list[0].ID)
	})
}

func TestUpsertsOnAPartialIndex(t *testing.T) {
	type Login struct {
		ID      types.ID `gorm:"primaryKey;snowflake"`
		Email   string   `gorm:"uniqueIndex:live,where:retired = 0"`
		Retired int
	}
	live := clause.Where{Exprs: []clause.Expression{clause.Expr{SQL: "retired = 0"}}}
	testdb.On(t, []string{"sqlite", "postgres"}, func(t *testing.T, d testdb.DB) {
		db, old := open(t, d, &Login{}), []Login{{Email: "a", Retired: 1}, {Email: "a"}}
		check.Must(t, db.Create(old).Error)
		for _, conflict := range []clause.OnConflict{doNothing, {Columns: email, TargetWhere: live, DoNothing: true}} {
			list := []Login{{Email: "a"}, {Email: "a", Retired: 1}}
			check.Must(t, db.Clauses(conflict).Create(list).Error)
			check.Equal(t, list[0], old[1])
			wantSet(t, old[0].ID, old[1].ID, list[1].ID)
		}
	})
}

func TestUpsertsWhenOnlyAnotherColumnIsTagged(t *testing.T) {
	type Visitor struct {
		ID     int64
		Ticket types.UUID `gorm:"uuidbin;uniqueIndex"`
		Email  *string    `gorm:"size:9;unique"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, a, b := open(t, d, &Visitor{}), "a", "b"
		check.Must(t, db.Create(&Visitor{Email: &a}).Error)
		list := []Visitor{{Email: &a}, {Email: &b}, {}}
		check.Must(t, db.Clauses(doNothing).Create(list).Error)
		wantStored(t, db, "id", list...)
	})
}

func TestAnUpsertWithNothingToReadBack(t *testing.T) {
	type Event struct { // no primary key
		Ref  types.ID `gorm:"snowflake"`
		Name string   `gorm:"size:50"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Event{})
		check.Must(t, db.Exec("CREATE UNIQUE INDEX hidden ON events (name)").Error)
		skip := doNothing
		if d.IsMySQL() { // where GORM needs a primary key to write DoNothing
			skip = clause.OnConflict{DoUpdates: clause.AssignmentColumns([]string{"name"})}
		}
		for range 2 {
			check.Must(t, db.Omit("Ref").Clauses(skip).Create(&Event{Name: "a"}).Error)
		}
		wantStored(t, db, "name", Event{Name: "a"})
	})
}

type hookedAccount Account

func (hookedAccount) TableName() string { return "accounts" }

func (*hookedAccount) BeforeCreate(tx *gorm.DB) error {
	tx.Statement.AddClause(doNothing)
	return nil
}

func TestAnUpsertThatAHookAsksFor(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, list := open(t, d, &Account{}), []hookedAccount{{Email: "a"}, {Email: "a"}}
		check.Must(t, db.Create(list).Error)
		wantStored(t, db, "id", list[1])
	})
}

func TestAnUpsertThatAnotherPluginAsksFor(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, old, again := open(t, d, &Account{}), Account{Email: "a"}, Account{Email: "a"}
		check.Must(t, db.Callback().Create().Before("gorm:before_create").Register("skip", func(tx *gorm.DB) { tx.Statement.AddClause(doNothing) }))
		check.Must(t, db.Create(&old).Error)
		check.Must(t, db.Create(&again).Error)
		wantStored(t, db, "id", again)
	})
}

func TestAnUpsertOnAnExpression(t *testing.T) {
	testdb.On(t, []string{"sqlite", "postgres"}, func(t *testing.T, d testdb.DB) {
		db, list := open(t, d, &Folded{}), []Folded{{Email: "Ann"}, {Email: "x"}, {Email: "ANN"}}
		lower := []clause.Column{{Name: "lower(email)", Raw: true}}
		check.Must(t, db.Clauses(clause.OnConflict{Columns: lower, DoNothing: true}).Create(list).Error)
		wantStored(t, db, "id", list[:2]...)
		check.Equal(t, list[2].ID, list[0].ID)
	})
}

func TestReturningAfterASkippedRowIsPutRight(t *testing.T) {
	type Profile struct {
		ID     types.ID `gorm:"primaryKey;snowflake"`
		Email  string   `gorm:"unique"`
		Age    int
		Labels []string `gorm:"serializer:json"`
	}
	testdb.On(t, []string{"sqlite", "postgres"}, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Profile{})
		check.Must(t, db.Create(&Profile{Email: "a", Labels: []string{"old"}}).Error)
		list := []Profile{{Email: "a", Labels: []string{"unused"}}, {Email: "b", Labels: []string{"new"}}}
		check.Must(t, db.Clauses(clause.OnConflict{Columns: email, DoUpdates: setAge, Where: never}, clause.Returning{}).Create(&list).Error)
		wantStored(t, db, "id", list...)
	})
}

func TestARowWithOnlyNullKeysWasInserted(t *testing.T) {
	type Guest struct { // no primary key
		Ref   types.ID `gorm:"snowflake"`
		Email *string  `gorm:"unique"`
	}
	testdb.On(t, []string{"sqlite", "postgres"}, func(t *testing.T, d testdb.DB) {
		db, a := open(t, d, &Guest{}), "a"
		check.Must(t, db.Create(&Guest{Email: &a}).Error)
		list := []Guest{{Email: &a}, {}}
		check.Must(t, db.Clauses(doNothing).Create(list).Error)
		wantStored(t, db, "ref", list...)
	})
}

func TestStatementCounts(t *testing.T) {
	type Line struct {
		ID     int64 `gorm:"primaryKey;snowflake"`
		CartID types.ID
	}
	type Cart struct {
		ID      types.ID   `gorm:"primaryKey;snowflake"`
		Ticket  types.UUID `gorm:"uuidbin;uniqueIndex"`
		OrderID types.ID
		Order   *Order
		Lines   []Line
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, statements := testdb.Record(open(t, d, &Order{}, &Cart{}, &Line{}, &Account{}))
		step := func(result *gorm.DB, want string) {
			t.Helper()
			check.Must(t, result.Error)
			wantVerbs(t, statements, want)
		}
		step(db.Create(accounts(0, 2)), "INSERT")

		order := &Order{}
		carts := []Cart{{Order: order, Lines: []Line{{}, {}}}, {Order: order}}
		step(db.Clauses(doNothing).Create(carts), "INSERT INSERT INSERT")
		step(db.Create(&Cart{Order: order}), "INSERT INSERT")
		step(db.Save(&[]Order{*order, {}}), "INSERT")
		step(db.Clauses(clause.OnConflict{UpdateAll: true}).Create(&Order{}), "INSERT")

		// GORM logs an INSERT last, when its callbacks are done.
		withoutReturning := map[bool]string{true: "SELECT INSERT", false: "INSERT"}[d.IsMySQL()]
		step(db.Clauses(doNothing).Create(accounts(2, 400)), withoutReturning)
		step(db.Clauses(doNothing).Create(accounts(200, 600)), "SELECT INSERT")
		step(db.Clauses(clause.OnConflict{Columns: email, DoUpdates: setAge}).Create(accounts(400, 800)), withoutReturning)
	})
}

func TestTenThousandUpserts(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		skipIfSlow(t, d)
		db := open(t, d, &Account{})
		check.Must(t, db.CreateInBatches(accounts(0, 5000), 500).Error)
		db, statements := testdb.Record(db)
		list := accounts(0, 10_000)
		check.Must(t, db.Omit("Age").Clauses(doNothing).Create(list).Error)
		wantVerbs(t, statements, strings.Repeat("SELECT ", map[bool]int{true: 25, false: 13}[d.IsMySQL()])+"INSERT")
		wantStored(t, db, "email", list...)
	})
}

func TestAnUpsertIntoAnotherTable(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d)
		for i := range 2 {
			table := "accounts_" + strconv.Itoa(i)
			if d.Schema != "" && i == 1 {
				table = d.Schema + "." + table
			}
			check.Must(t, db.Exec("CREATE TABLE "+table+" (id bigint PRIMARY KEY, email varchar(9) UNIQUE, age bigint)").Error)
			list := []Account{{Email: "a"}, {Email: "a"}}
			check.Must(t, db.Table(table).Clauses(doNothing).Create(list).Error)
			wantStored(t, db.Table(table), "id", list[1])
		}
	})
}

func TestSkipReadBackIsAnOptionOfTheGenericsAPI(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, statements := testdb.Record(open(t, d, &Badge{}))
		check.Must(t, db.Create(&Badge{Email: "a"}).Error)
		statements.Take()
		skip := clause.OnConflict{DoNothing: true}
		check.Must(t, gorm.G[Badge](db, skip).Create(t.Context(), &Badge{Email: "a"}))
		wantVerbs(t, statements, "SELECT INSERT")
		check.Must(t, gorm.G[Badge](db, gormid.SkipReadBack, skip).Create(t.Context(), &Badge{Email: "a"}))
		wantVerbs(t, statements, "INSERT")
	})
}

// fetched is a value that sends a query of its own while GORM writes the SQL.
type fetched struct{}

func (fetched) GormValue(_ context.Context, db *gorm.DB) clause.Expr {
	var n int
	_ = db.AddError(db.Session(&gorm.Session{NewDB: true}).Transaction(func(tx *gorm.DB) error {
		return tx.Raw("SELECT 7").Scan(&n).Error
	}))
	return gorm.Expr("?", n)
}

func TestOnlyTheInsertIsReadAsItsReturning(t *testing.T) {
	type depot struct {
		ID types.UUID `gorm:"primaryKey;uuidbin"`
	}
	type crate struct {
		ID   types.ID `gorm:"primaryKey;snowflake"`
		Code string   `gorm:"size:9;unique"`
		Size int
	}
	for name, size := range map[string]func(depot) any{
		"the application's query": func(depot) any { return fetched{} },
		"a look at the catalog": func(d depot) any {
			return gorm.Expr("(SELECT 7 FROM depots WHERE depots.id = ?)", d.ID.String())
		},
	} {
		t.Run(name, func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, d testdb.DB) {
				home, old := depot{}, crate{Code: "old"}
				first := open(t, d, &depot{}, &crate{})
				check.Must(t, errors.Join(first.Create(&home).Error, first.Create(&old).Error))
				db, crates := open(t, d), []crate{{Code: "new"}, {Code: "old"}}
				check.Must(t, db.Clauses(clause.OnConflict{
					Columns: []clause.Column{{Name: "code"}}, DoUpdates: clause.Assignments(map[string]any{"size": size(home)}),
				}).Create(crates).Error)
				check.Equal(t, crates[1].ID, old.ID)
				wantStored(t, db, "code", crate{crates[0].ID, "new", 0}, crate{old.ID, "old", 7})
			})
		})
	}
}
