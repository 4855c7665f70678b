package plugin_test

import (
	"context"
	"errors"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/types"
)

type Trolley struct {
	ID         types.ID `gorm:"primaryKey;snowflake"`
	FavoriteID *types.ID
	Favorite   *Good  `gorm:"foreignKey:FavoriteID;belongsTo"`
	Goods      []Good `gorm:"foreignKey:TrolleyID"`
	Wishes     []Good `gorm:"many2many:wishes"`
}

type Good struct {
	ID        types.ID `gorm:"primaryKey;segment"`
	Name      string   `gorm:"size:9"`
	TrolleyID *types.ID
}

// counted returns a handle whose table of goods has the ids 1 to 3, and its counters.
func counted(t *testing.T, d testdb.DB) (*gorm.DB, *segment.Allocator, []Good) {
	db := d.Gorm(t)
	db.DisableForeignKeyConstraintWhenMigrating = true
	check.Must(t, db.AutoMigrate(&Trolley{}, &Good{}))
	old := []Good{{ID: 1, Name: "a"}, {ID: 2, Name: "b"}, {ID: 3, Name: "c"}}
	check.Must(t, db.Create(old).Error)
	store, err := segment.SQL(t.Context(), testdb.New(t, "sqlite").SQL(t), segment.SQLConfig{})
	check.Must(t, err)
	counters := segment.New(store, segment.Config{Strict: true})
	t.Cleanup(func() { check.Must(t, counters.Close()) })
	return use(t, db, gormid.Config{Segments: counters}), counters, old
}

func TestAGeneratedIDNeverStandsForAStoredRow(t *testing.T) {
	upsert := func(conflict clause.Expression, goods ...Good) func(*gorm.DB) *gorm.DB {
		return func(db *gorm.DB) *gorm.DB {
			return db.Clauses(conflict).Create(append([]Good{{Name: "new"}}, goods...))
		}
	}
	modified := func(mysql, sqlite string, goods ...Good) func(*gorm.DB) *gorm.DB {
		return func(db *gorm.DB) *gorm.DB {
			if modifier := map[string]string{"mysql": mysql, "sqlite": sqlite}[db.Name()]; modifier != "" {
				return upsert(clause.Insert{Modifier: modifier}, goods...)(db)
			}
			return upsert(clause.OnConflict{DoNothing: true}, goods...)(db)
		}
	}
	setName := clause.OnConflict{Columns: []clause.Column{{Name: "id"}}, DoUpdates: clause.AssignmentColumns([]string{"name"})}
	for name, call := range map[string]func(*gorm.DB) *gorm.DB{
		"Save of a list":       func(db *gorm.DB) *gorm.DB { return db.Save([]Good{{Name: "new"}}) },
		"Save of a mixed list": func(db *gorm.DB) *gorm.DB { return db.Save([]Good{{ID: 3, Name: "edited"}, {Name: "new"}}) },
		"has many":             func(db *gorm.DB) *gorm.DB { return db.Create(&Trolley{Goods: []Good{{Name: "new"}}}) },
		"has many, mixed":      func(db *gorm.DB) *gorm.DB { return db.Create(&Trolley{Goods: []Good{{ID: 3}, {Name: "new"}}}) },
		"belongs to":           func(db *gorm.DB) *gorm.DB { return db.Create(&Trolley{Favorite: &Good{Name: "new"}}) },
		"many to many, mixed":  func(db *gorm.DB) *gorm.DB { return db.Create(&Trolley{Wishes: []Good{{ID: 3}, {Name: "new"}}}) },
		"DoUpdates":            upsert(setName),
		"DoUpdates, mixed":     upsert(setName, Good{ID: 9}),
		"DoNothing":            upsert(clause.OnConflict{DoNothing: true}),
		"DoNothing, mixed":     upsert(clause.OnConflict{DoNothing: true}, Good{ID: 9}),
		"IGNORE":               modified("IGNORE", "OR IGNORE"),
		"IGNORE, mixed":        modified("IGNORE", "OR IGNORE", Good{ID: 9}),
		"REPLACE":              modified("", "OR REPLACE"),
	} {
		t.Run(name, func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, d testdb.DB) {
				db, counters, old := counted(t, d)
				db.TranslateError = true
				_, err := counters.Next(t.Context(), "goods") // The counter exists, and its next id is 2.
				check.Must(t, err)
				check.ErrorIs(t, call(db).Error, gorm.ErrDuplicatedKey)
				wantStored(t, db, "id", old...)
				wantCount(t, db, "trolleys", 0)

				check.Must(t, counters.Advance(t.Context(), "goods", 3))
				check.Must(t, call(db).Error)
				wantCount(t, db.Where("name = 'new' AND id > 3"), "goods", 1)
			})
		})
	}
}

func TestASnowflakeThatAutoIncrementTookIsNoUpdate(t *testing.T) {
	type Visit struct {
		ID   int64  `gorm:"primaryKey;snowflake"`
		Name string `gorm:"size:9"`
	}
	testdb.On(t, []string{"sqlite", "mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		db := faked(t, d.Gorm(t, &Visit{}))
		db.TranslateError = true
		check.Must(t, db.Create(&Visit{Name: "ours"}).Error)
		mustExec(t, db, "INSERT INTO visits (name) VALUES ('theirs')")
		visits := []Visit{{Name: "new"}}
		check.ErrorIs(t, db.Save(visits).Error, gorm.ErrDuplicatedKey)
		check.Must(t, db.Save(visits).Error)
		wantStored(t, db, "id", Visit{firstFake, "ours"}, Visit{firstFake + 1, "theirs"}, Visit{firstFake + 2, "new"})
	})
}

func TestANewCounterStartsAboveItsTable(t *testing.T) {
	for name, first := range map[string]func(*gorm.DB, *Good) error{
		"Create": func(db *gorm.DB, good *Good) error { return db.Create(good).Error },
		"Assign": func(db *gorm.DB, good *Good) error {
			return errors.Join(gormid.Assign(db, good), db.Create(good).Error)
		},
		"in a transaction": func(db *gorm.DB, good *Good) error {
			return db.Transaction(func(tx *gorm.DB) error { return tx.Create(&Trolley{Favorite: good}).Error })
		},
	} {
		t.Run(name, func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, d testdb.DB) {
				db, _, old := counted(t, d)
				good := Good{Name: "new"}
				check.Must(t, first(db, &good))
				wantStored(t, db, "id", append(old, Good{ID: 4, Name: "new"})...)
			})
		})
	}
}

func TestTheGuardFollowsATableUnderAnySpelling(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, archive := open(t, d), clause.Table{Name: "archive"}
		check.Must(t, db.Table("archive").AutoMigrate(&Share{}))
		tables := []*gorm.DB{db.Clauses(clause.Insert{Table: archive})}
		if d.Kind != "sqlite" { // whose driver would insert into the model's table
			tables = append(tables, db.Table("?", archive))
		}
		for _, table := range tables {
			table, shares := table.Session(&gorm.Session{}), make([]Share, 2)
			check.Must(t, table.Clauses(clause.OnConflict{DoNothing: true}).Create(&shares[0]).Error)
			check.Must(t, table.Save(shares).Error)
			wantStored(t, db.Table("archive").Where("id >= ?", shares[0].ID), "id", shares...)
			check.ErrorHas(t, db.Table("?", archive).Save(&Share{ID: shares[0].ID}).Error, "it is nil")
		}
	})
}

func TestTheGuardTellsNeighboursApartWhereFieldAndColumnDiffer(t *testing.T) {
	type Text struct {
		ID  types.ID `gorm:"primaryKey;snowflake;type:varchar(20)"`
		Age int
	}
	type Number struct {
		ID  string `gorm:"primaryKey;snowflake;type:bigint"`
		Age int
	}
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		db, texts, numbers := faked(t, d.Gorm(t, &Text{}, &Number{})), make([]Text, 2), make([]Number, 2)
		check.Must(t, errors.Join(db.Create(texts[:1]).Error, db.Save(texts).Error, db.Create(numbers[:1]).Error, db.Save(numbers).Error))
		wantStored(t, db, "id", texts...)
		wantStored(t, db, "id", numbers...)
	})
}

func TestAnUpsertMayConflictOnWhatAFuncFills(t *testing.T) {
	type Setting struct {
		Tenant string `gorm:"primaryKey;size:9;tenant"`
		Theme  string
	}
	tenant := func(context.Context, *schema.Field) (any, error) { return "acme", nil }
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := use(t, d.Gorm(t, &Setting{}), gormid.Config{Generators: map[string]gormid.Func{"tenant": tenant}})
		for _, theme := range []string{"light", "dark"} {
			check.Must(t, db.Clauses(clause.OnConflict{UpdateAll: true}).Create(&Setting{Theme: theme}).Error)
		}
		wantStored(t, db, "tenant", Setting{"acme", "dark"})
	})
}

func TestAClashStoresNoRowWithoutATransaction(t *testing.T) {
	for name, other := range map[string]Good{"generated": {Name: "other"}, "mixed": {ID: 9}, "on one connection": {ID: 9}} {
		t.Run(name, func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, d testdb.DB) {
				db, counters, old := counted(t, d)
				check.Must(t, counters.Advance(t.Context(), "goods", 2)) // The next id is taken, and the one after it is free.
				db = db.Session(&gorm.Session{SkipDefaultTransaction: true})
				create := func(db *gorm.DB) error { return db.Clauses(doNothing).Create([]Good{{Name: "new"}, other}).Error }
				var err error
				if name == "on one connection" {
					err = db.Connection(create)
				} else {
					err = create(db)
				}
				check.ErrorIs(t, err, gorm.ErrDuplicatedKey)
				wantStored(t, db, "id", old...)
			})
		})
	}
}

func TestAClashIsFoundWhereUpdateAllHasNothingToSet(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, counters, old := counted(t, d)
		check.Must(t, counters.Advance(t.Context(), "goods", 2))
		err := db.Select("ID").Clauses(clause.OnConflict{UpdateAll: true}).Create([]Good{{}, {ID: 9}}).Error
		check.ErrorIs(t, err, gorm.ErrDuplicatedKey)
		wantStored(t, db, "id", old...)
	})
}

func TestAnIDOfAnotherTenantIsNoClash(t *testing.T) {
	type part struct {
		Tenant int      `gorm:"primaryKey;autoIncrement:false"`
		ID     types.ID `gorm:"primaryKey;segment"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, counters, _ := counted(t, d)
		check.Must(t, errors.Join(db.AutoMigrate(&part{}), counters.Advance(t.Context(), "parts", 1)))
		check.Must(t, db.Create([]part{{1, 2}, {1, 4}}).Error)
		db = db.Clauses(doNothing).Session(&gorm.Session{SkipDefaultTransaction: true})
		check.Must(t, db.Create([]part{{Tenant: 2}, {Tenant: 2}}).Error)
		check.ErrorIs(t, db.Create([]part{{Tenant: 1}, {Tenant: 1}}).Error, gorm.ErrDuplicatedKey)
		wantStored(t, db, "tenant, id", part{1, 2}, part{1, 4}, part{2, 2}, part{2, 3})
	})
}
