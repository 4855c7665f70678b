package types_test

import (
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

func TestANewTableTakesNoRowWithoutAKey(t *testing.T) {
	t.Run("ID", testKeyIsNotNull[types.ID])
	t.Run("opaque", testKeyIsNotNull[OrderID])
	t.Run("UUID", testKeyIsNotNull[types.UUID])
	t.Run("SwappedUUID", testKeyIsNotNull[types.SwappedUUID])
	t.Run("pointer", testKeyIsNotNull[*types.ID])
}

func testKeyIsNotNull[K comparable](t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := d.Gorm(t, &Route[K]{})
		check.Must(t, db.Table("copies").AutoMigrate(&Route[K]{}))
		for _, table := range []string{"routes", "copies"} {
			check.ErrorHas(t, db.Table(table).Omit("ID").Create(&Route[K]{}).Error, "id")
			check.ErrorHas(t, db.Table(table).Create(row{"name": "a"}).Error, "id")
			check.Equal(t, countRows(t, db.Table(table)), 0)
		}
		wantNoMigration(t, db, &Route[K]{})
	})
}

func TestAnExistingSQLiteTableIsNotRebuiltForItsKey(t *testing.T) {
	type Sized struct {
		ID types.UUID `gorm:"type:blob;size:16"`
	}
	type Digits struct {
		ID types.ID `gorm:"type:text"`
	}
	d := testdb.New(t, "sqlite")
	testdb.Exec(t, d.SQL(t), "CREATE TABLE `routes` (`id` bigint,`name` text,PRIMARY KEY (`id`))",
		"CREATE TABLE `sizeds` (`id` blob,PRIMARY KEY (`id`))", "INSERT INTO sizeds VALUES (randomblob(16))",
		"CREATE TABLE `digits` (`id` text,PRIMARY KEY (`id`))", "INSERT INTO digits VALUES ('1'), (NULL)")
	wantNoMigration(t, d.Gorm(t), &Route[types.ID]{}, &Sized{}, &Digits{})
}

func TestAKeyCanBeAddedToATableWithRows(t *testing.T) {
	testdb.On(t, []string{"sqlite", "postgres"}, func(t *testing.T, d testdb.DB) {
		testdb.Exec(t, d.SQL(t), "CREATE TABLE routes (name text)", "INSERT INTO routes VALUES ('a')")
		d.Gorm(t, &Route[types.ID]{})
	})
}

// The copy's tag makes its id part of the key.
func TestTheKeyOfANilCopyStaysNullableOnSQLite(t *testing.T) {
	type Delivery struct {
		Serial types.ID         `gorm:"primaryKey"`
		Route  *Route[types.ID] `gorm:"embedded;embeddedPrefix:route_"`
	}
	check.Must(t, testdb.New(t, "sqlite").Gorm(t, &Delivery{}).Create(&Delivery{Serial: 1}).Error)
}
