package types_test

import (
	"database/sql"
	"os"
	"reflect"
	"strings"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// Each call that fails with an id type is in the manual, beside one that works.
func TestLoudDifferences(t *testing.T) {
	t.Run("ID", func(t *testing.T) { testLoud(t, integers[types.ID]()) })
	t.Run("opaque", func(t *testing.T) { testLoud(t, integers[OrderID]()) })
	t.Run("UUID", func(t *testing.T) { testLoud(t, uuids[types.UUID]()) })
	t.Run("SwappedUUID", func(t *testing.T) { testLoud(t, uuids[types.SwappedUUID]()) })
}

func testLoud[K comparable](t *testing.T, keys []K) {
	manual, err := os.ReadFile("../../docs/types.md")
	check.Must(t, err)
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		w := newWorld(t, d.Dialector(t), keys, nil)
		ids := func(db *gorm.DB) (any, error) {
			return into([]K{}, func(ids *[]K) *gorm.DB { return db.Model(&Van[K]{}).Pluck("id", ids) })
		}
		one := func(db *gorm.DB) *gorm.DB { return db.Model(&Van[K]{}).Select("id").Where(w.b) }
		scanRow := func(db *gorm.DB) (any, error) {
			var id K
			err := one(db).Row().Scan(&id)
			return id, err
		}
		for _, c := range []struct {
			call         string
			fails, works operation
			want         string
		}{
			{`Pluck("id", &id)`, func(db *gorm.DB) (any, error) {
				return into(*new(K), func(id *K) *gorm.DB { return one(db).Pluck("id", id) })
			}, scanRow, "B"},
			{`Scan(&id)`, func(db *gorm.DB) (any, error) {
				return into(*new(K), func(id *K) *gorm.DB { return one(db).Scan(id) })
			}, scanRow, "B"},
			{`Where("id", ids)`, func(db *gorm.DB) (any, error) { return ids(db.Where("id", []K{w.a, w.b})) },
				func(db *gorm.DB) (any, error) { return ids(db.Where("id IN ?", []K{w.a, w.b})) }, "[A B]"},
			{`clause.Eq{Value: ids}`, func(db *gorm.DB) (any, error) { return ids(db.Where(clause.Eq{Column: "id", Value: []K{w.a, w.b}})) },
				func(db *gorm.DB) (any, error) { return ids(db.Where(clause.IN{Column: "id", Values: []any{w.a, w.b}})) }, "[A B]"},
			{`First(&row, pointer)`, func(db *gorm.DB) (any, error) { return find[Van[K]](db, (*K)(nil)) },
				func(db *gorm.DB) (any, error) { return ids(db.Where("id = ?", (*K)(nil))) }, "[]"},
		} {
			if !strings.Contains(string(manual), "`"+c.call+"`") {
				t.Errorf("docs/types.md does not list %s", c.call)
			}
			// Where GORM copes with one of the types, the result must be the right one.
			for i, run := range []operation{c.fails, c.works} {
				got, err := w.try(t, c.call, run)
				if got, _, _ = strings.Cut(got, "\n"); got != c.want && (err == nil || i == 1) {
					t.Errorf("%s, form %d: got %s, %v; want %s", c.call, i, got, err, c.want)
				}
			}
		}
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

func TestAMapGetsTheNumberAndAStructTheID(t *testing.T) {
	w := newWorld(t, testdb.New(t, "sqlite").Dialector(t), integers[OrderID](), nil)
	check.Equal(t, reflect.TypeOf(w.asRead(w.db, w.a)), reflect.TypeFor[int64]())
	var got struct{ ID OrderID }
	check.Must(t, w.db.Model(&Van[OrderID]{}).First(&got).Error)
	check.Equal(t, got.ID, w.a)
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
