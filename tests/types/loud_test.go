package types_test

import (
	"database/sql"
	"os"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// Each call that fails with an id type is in the manual, beside one that works.
func TestLoudDifferences(t *testing.T) {
	const intoInteger = "Scan called without calling Next"
	t.Run("ID", func(t *testing.T) { testLoud(t, types.ID(1<<62+1), intoInteger, "") })
	t.Run("opaque", func(t *testing.T) { testLoud(t, OrderID(1<<62+1), intoInteger, "") })
	t.Run("UUID", func(t *testing.T) { testLoud(t, types.UUID(example), "uint8", "uint8") })
	t.Run("SwappedUUID", func(t *testing.T) { testLoud(t, types.SwappedUUID(example), "uint8", "uint8") })
}

// testLoud takes a part of the errors of Pluck and Scan, or "" where the call works.
func testLoud[K comparable](t *testing.T, key K, pluckError, scanError string) {
	manual, err := os.ReadFile("../../docs/types.md")
	check.Must(t, err)
	for _, call := range []string{`Pluck("id", &id)`, `Scan(&id)`, `First(&row, pointer)`} {
		if !strings.Contains(string(manual), "`"+call+"`") {
			t.Errorf("docs/types.md does not list %s", call)
		}
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := d.Gorm(t, &Route[K]{})
		check.Must(t, db.Create(&Route[K]{ID: key}).Error)
		ids := db.Model(&Route[K]{}).Select("id").Session(&gorm.Session{})
		for _, c := range []struct {
			read    func(*K) error
			message string
		}{
			{func(id *K) error { return ids.Pluck("id", id).Error }, pluckError},
			{func(id *K) error { return ids.Scan(id).Error }, scanError},
			{func(id *K) error { return ids.Row().Scan(id) }, ""},
		} {
			var id K
			if err := c.read(&id); c.message != "" {
				check.ErrorHas(t, err, c.message)
			} else {
				check.Must(t, err)
				check.Equal(t, id, key)
			}
		}

		check.ErrorIs(t, db.Where("id = ?", (*K)(nil)).First(&Route[K]{}).Error, gorm.ErrRecordNotFound)
		defer func() { check.ErrorHas(t, recover().(error), "called using nil") }()
		db.First(&Route[K]{}, (*K)(nil))
	})
}

func TestSQLNullOfAUUIDIsText(t *testing.T) {
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		db, u := d.Gorm(t, &Everything{}), types.UUID(example)
		type WithNull struct {
			ID          types.ID
			Optional    sql.Null[types.UUID]
			SwappedUUID types.SwappedUUID
		}
		check.ErrorHas(t, db.Table("everythings").Create(&WithNull{ID: 1, Optional: sql.Null[types.UUID]{V: u, Valid: true}}).Error, "1406")
		check.Must(t, db.Create(&Everything{ID: 1, Optional: &u}).Error)
		check.Must(t, db.First(&Everything{}, "optional = ?", &u).Error)
	})
}

func TestWithNoPluginAMapGetsTheNumberAndAStructTheID(t *testing.T) {
	db := testdb.New(t, "sqlite").Gorm(t, &Route[OrderID]{})
	check.Must(t, db.Create(&Route[OrderID]{ID: 7}).Error)
	var asMap row
	check.Must(t, db.Model(&Route[OrderID]{}).First(&asMap).Error)
	check.Equal(t, asMap["id"], any(int64(7)))
	var got struct{ ID OrderID }
	check.Must(t, db.Model(&Route[OrderID]{}).First(&got).Error)
	check.Equal(t, got.ID, 7)
}

func TestAJSONColumnOfBareNumbers(t *testing.T) {
	type List[K any] struct {
		IDs []K `gorm:"serializer:json;column:ids"`
	}
	db := testdb.New(t, "sqlite").Gorm(t).Raw("SELECT '[4611686018427387905]' AS ids").Session(&gorm.Session{})
	check.ErrorHas(t, db.Scan(&List[types.ID]{}).Error, "may have rounded")
	var list List[int64]
	check.Must(t, db.Scan(&list).Error)
	check.Equal(t, list.IDs, []int64{1<<62 + 1})
}
