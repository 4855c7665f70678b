package types_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
	"github.com/gormid/gormid/uuidbin"
)

func TestCompareAndMinV7AgreeWithTheDatabase(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, random := d.Gorm(t, &Everything{}), rand.New(rand.NewPCG(1, 2))
		start := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
		rows := make([]Everything, 48)
		for i, hour := range random.Perm(len(rows)) {
			u := uuidbin.NewV7At(start.Add(time.Duration(hour) * time.Hour))
			rows[i] = Everything{ID: types.ID(random.Uint64()), UUID: u, SwappedUUID: u}
		}
		check.Must(t, db.Create(rows).Error)

		orders := map[string]func(a, b Everything) int{
			"id":   func(a, b Everything) int { return a.ID.Compare(b.ID) },
			"uuid": func(a, b Everything) int { return a.UUID.Compare(b.UUID) },
		}
		if d.Kind != "postgres" {
			orders["swapped_uuid"] = func(a, b Everything) int { return a.SwappedUUID.Compare(b.SwappedUUID) }
		}
		for column, compare := range orders {
			var stored []Everything
			check.Must(t, db.Order(column).Find(&stored).Error)
			slices.SortFunc(rows, compare)
			check.Equal(t, rows, stored)
		}

		from, to := types.UUID(uuidbin.MinV7(start)), types.UUID(uuidbin.MinV7(start.AddDate(0, 0, 1)))
		check.Equal(t, db.Find(&rows, "uuid >= ? AND uuid < ?", from, to).RowsAffected, 24)
	})
}

// GORM asks reflection whether a field is zero, not the IsZero method, which
// would panic on nil and would hide a pointer to zero.
func TestGormTellsNilFromAPointerToZero(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := d.Gorm(t, &Everything{})
		check.Must(t, db.Create([]Everything{{ID: 1, UUID: types.UUID{1}}, {ID: 2}}).Error)
		zeros := Everything{OptionalID: new(types.ID), Optional: new(types.UUID)}
		check.Must(t, db.Model(&Everything{ID: 2}).Updates(zeros).Error)
		var found []Everything
		check.Must(t, db.Find(&found, zeros).Error)
		zeros.ID = 2
		check.Equal(t, found, []Everything{zeros})
	})
}
