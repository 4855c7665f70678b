package types_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/opaque"
	"github.com/gormid/gormid/types"
)

func TestUUIDsAsText(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, statements := testdb.Record(d.Gorm(t, &Everything{}))
		u, swapped := types.UUID(example), types.SwappedUUID(example)
		check.Must(t, db.Create(&Everything{ID: 1}).Error)
		type request struct{ UUID, SwappedUUID string }
		for _, change := range []any{
			row{"uuid": strings.ToUpper(canonical), "SwappedUUID": ptr(canonical)},
			row{"uuid": example, "swapped_uuid": example},
			row{"uuid": swapped, "swapped_uuid": u},
			request{canonical, canonical},
		} {
			before := fmt.Sprintf("%#v", change)
			check.Must(t, db.Save(&Everything{ID: 1}).Error)
			statements.Take()
			check.Must(t, db.Model(&Everything{ID: 1}).Updates(change).Error)
			check.Equal(t, strings.Count(strings.ToLower(statements.Take()[0]), canonical), 2)
			check.Equal(t, fmt.Sprintf("%#v", change), before)
			check.Must(t, db.First(&Everything{}, "uuid = ? AND swapped_uuid = ?", u, swapped).Error)
		}
		check.Must(t, db.Where("uuid", []string{canonical}).First(&Everything{}).Error)
		check.Must(t, db.Where(clause.Gte{Column: "uuid", Value: canonical}, clause.Lte{Column: "uuid", Value: canonical}).First(&Everything{}).Error)

		for _, write := range []*gorm.DB{
			db.Model(&Everything{ID: 1}).Update("uuid", "nonsense"),
			db.Model(&Everything{}).Create(row{"id": 2, "uuid": "nonsense", "swapped_uuid": swapped}),
		} {
			check.ErrorHas(t, write.Error, `"nonsense"`)
		}
		check.ErrorIs(t, db.Model(&Everything{}).Update("uuid", canonical).Error, gorm.ErrMissingWhereClause)
	})
}

// MySQL would read "3bj" as 3.
func TestABadTokenIsAnError(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		type route = Route[OrderID]
		db := d.Gorm(t, &route{})
		check.Must(t, db.Create([]route{{ID: 3}, {ID: 4}}).Error)
		bad := db.Model(&route{}).Select("id").Where(row{"id": "3bj"}).Session(&gorm.Session{})
		for i, err := range []error{
			bad.Find(&route{}).Error,
			db.Not(row{"id": []string{"4", "3bj"}}).Delete(&route{}).Error,
			db.Delete(&route{}, "id = ?", "3bj").Error,
			db.Find(&route{}, "id IN (?)", bad).Error,
			bad.Row().Scan(new(OrderID)),
		} {
			if !errors.Is(err, opaque.ErrInvalid) {
				t.Errorf("call %d: %v", i, err)
			}
		}
		var left []OrderID
		check.Must(t, db.Model(&route{}).Order("id").Where("id", []any{OrderID(3).String(), 4}).Pluck("id", &left).Error)
		check.Equal(t, left, []OrderID{3, 4})
	})
}

// The struct only receives rows, and its type says nothing of the column.
func TestTextStillFindsATextColumnOfAnotherTable(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		testdb.Exec(t, d.SQL(t), "CREATE TABLE legacy (id char(36), name text)", "INSERT INTO legacy VALUES ('"+canonical+"', 'old')")
		legacy := d.Gorm(t).Table("legacy").Session(&gorm.Session{})
		for _, query := range []*gorm.DB{legacy.Where(row{"id": canonical}), legacy.Where("id = ?", canonical), legacy.Where("id IN ?", []string{canonical})} {
			var got Route[types.UUID]
			check.Must(t, query.Take(&got).Error)
			check.Equal(t, got.Name, "old")
		}
	})
}

// MySQL compares text with an integer as doubles.
func TestAnIDInATextColumnIsNotRounded(t *testing.T) {
	type Old struct {
		ID types.ID `gorm:"type:varchar(20)"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := d.Gorm(t, &Old{})
		testdb.Exec(t, d.SQL(t), "INSERT INTO olds VALUES ('4611686018427387905'), ('4611686018427387906')")
		check.Equal(t, db.Delete(&Old{ID: 4611686018427387905}).RowsAffected, 1)
	})
}
