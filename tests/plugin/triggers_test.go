package plugin_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

type Lot struct {
	ID     types.ID `gorm:"primaryKey;snowflake"`
	Serial types.ID `gorm:"snowflake"`
	Name   string   `gorm:"size:9"`
	Bids   []Bid
}

type Bid struct {
	ID    types.ID `gorm:"primaryKey;snowflake"`
	LotID types.ID
}

// addTrigger runs an assignment such as "NEW.id = 1" before each INSERT into lots.
func addTrigger(t *testing.T, d testdb.DB, assignment string) {
	if d.IsMySQL() {
		testdb.Exec(t, d.SQL(t), "CREATE TRIGGER edit BEFORE INSERT ON lots FOR EACH ROW SET "+assignment)
	} else {
		addFunction(t, d, assignment+"; RETURN NEW")
	}
}

func addFunction(t *testing.T, d testdb.DB, body string) {
	testdb.Exec(t, d.SQL(t), "CREATE FUNCTION edit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "+body+"; END $$",
		"CREATE TRIGGER edit BEFORE INSERT ON lots FOR EACH ROW EXECUTE FUNCTION edit()")
}

// eachAccount runs f for the owner of the tables, and for an account from which MySQL hides triggers.
func eachAccount(t *testing.T, f func(*testing.T, testdb.DB, *gorm.DB)) {
	for _, account := range []string{"owner", "restricted"} {
		t.Run(account, func(t *testing.T) {
			testdb.Servers(t, func(t *testing.T, d testdb.DB) {
				user := d
				if account == "restricted" {
					user = d.Restricted(t)
				}
				d.Gorm(t, &Lot{}, &Bid{})
				f(t, d, faked(t, user.Gorm(t)))
			})
		})
	}
}

func TestAKeyThatATriggerReplacesIsReadBackOrRefused(t *testing.T) {
	eachAccount(t, func(t *testing.T, d testdb.DB, db *gorm.DB) {
		addTrigger(t, d, "NEW.id = 42")
		for range 2 {
			lot := Lot{Bids: []Bid{{}}}
			err := db.Create(&lot).Error
			if slices.Contains(db.Callback().Create().Clauses, "RETURNING") {
				check.Must(t, err)
				check.Equal(t, []types.ID{lot.ID, lot.Bids[0].LotID}, []types.ID{42, 42})
				return
			}
			check.ErrorHas(t, err, "a trigger has replaced it")
			check.Equal(t, lot.ID, 0)
			wantCount(t, db, "lots", 0)
		}
	})
}

func TestAValueThatATriggerChangesIsReadBack(t *testing.T) {
	eachAccount(t, func(t *testing.T, d testdb.DB, db *gorm.DB) {
		addTrigger(t, d, "NEW.serial = NEW.serial + 100")
		lots := make([]Lot, 4)
		check.Must(t, db.Create(lots[:3]).Error)
		check.Must(t, db.Create(&lots[3]).Error)
		wantStored(t, db, "id", lots...)
	})
}

// MySQL may hide a trigger, so a table's first row is read back, by a key that the table has rounded.
func TestAKeyWithATimeInItIsNoSignOfATrigger(t *testing.T) {
	type Last struct {
		ID types.ID  `gorm:"primaryKey;snowflake"`
		At time.Time `gorm:"primaryKey"`
	}
	type First struct {
		At time.Time `gorm:"primaryKey"`
		ID types.ID  `gorm:"primaryKey;snowflake"`
	}
	type Daily struct {
		Day   time.Time  `gorm:"primaryKey;type:date"`
		Token types.UUID `gorm:"uuidbin"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, at := faked(t, d.Gorm(t, &Last{}, &First{}, &Daily{})), time.Unix(1_800_000_000, 123_456_789)
		for _, row := range []any{&Last{At: at}, &First{At: at}, &Daily{Day: at}} {
			check.Must(t, db.Create(row).Error)
		}
	})
}

func TestLookingForATriggerLeavesAutoIncrementKeysAlone(t *testing.T) {
	type Tagged struct {
		ID    uint
		Token types.UUID `gorm:"uuidbin"`
	}
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		plain, filled := map[string]any{"token": ticket}, map[string]any{}
		check.Must(t, d.Gorm(t, &Tagged{}).Model(&Tagged{}).Create(plain).Error)
		check.Must(t, faked(t, d.Gorm(t)).Model(&Tagged{}).Create(filled).Error)
		check.Equal(t, reflect.TypeOf(filled["id"]), reflect.TypeOf(plain["id"]))

		copies := []Tagged{{ID: 1}, {}}
		check.Must(t, faked(t, d.Gorm(t)).Omit("ID").Create(&copies).Error)
		wantSet(t, ticket, copies[0].Token, copies[1].Token)
	})
}

func TestATriggerThatLeavesIDsAloneCostsNoQuery(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		db, wire := d.Wired(t, &Lot{})
		addTrigger(t, d, "NEW.name = left(concat(NEW.id), 3)")
		check.Must(t, faked(t, db).Create(&Lot{}).Error)
		wire.Take()
		lot := Lot{}
		check.Must(t, db.Create(&lot).Error)
		wantVerbs(t, &wire.Statements, "INSERT")
		check.Must(t, db.Take(&Lot{}, lot.ID).Error)
	})
}

func TestARowThatATriggerDropsHasNoID(t *testing.T) {
	for _, when := range []string{"before the first Create", "after it"} {
		t.Run(when, func(t *testing.T) {
			testdb.On(t, []string{"sqlite", "postgres"}, func(t *testing.T, d testdb.DB) {
				db, lots := faked(t, d.Gorm(t, &Lot{}, &Bid{})), []Lot{{}, {Name: "drop"}, {}}
				if when == "after it" {
					check.Must(t, db.Create(&Lot{}).Error)
					mustExec(t, db, "DELETE FROM lots")
				}
				if d.Kind == "sqlite" {
					mustExec(t, db, "CREATE TRIGGER edit BEFORE INSERT ON lots WHEN NEW.name = 'drop' BEGIN SELECT RAISE(IGNORE); END")
				} else {
					addFunction(t, d, "IF NEW.name = 'drop' THEN RETURN NULL; END IF; RETURN NEW")
				}
				check.Must(t, db.Create(&lots).Error)
				check.Equal(t, lots[1], Lot{Name: "drop"})
				wantStored(t, db, "id", lots[0], lots[2])

				check.ErrorHas(t, db.Create(&Lot{Name: "drop", Bids: []Bid{{}}}).Error, "the table dropped row 0")
				wantCount(t, db, "bids", 0)
			})
		})
	}
}

// Before Postgres 10, this was the way to partition a table. The server reports that it stored no row.
func TestARowThatATriggerMovesToAChildTableKeepsItsID(t *testing.T) {
	d := testdb.New(t, "postgres")
	db, lots := faked(t, d.Gorm(t, &Lot{})), make([]Lot, 2)
	mustExec(t, db, "CREATE TABLE lots_1 () INHERITS (lots)")
	addFunction(t, d, "INSERT INTO lots_1 VALUES (NEW.*); RETURN NULL")
	check.Must(t, db.Create(&lots).Error)
	wantSet(t, lots[0].ID, lots[1].ID)
	wantStored(t, db, "id", lots...)
}
