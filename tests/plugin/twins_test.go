package plugin_test

import (
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

func TestEveryStructOfASharedAssociationGetsTheStoredKey(t *testing.T) {
	type Rank struct {
		ID   types.ID `gorm:"primaryKey;snowflake"`
		Name string   `gorm:"unique;size:9"`
	}
	type Guest struct {
		ID     types.ID `gorm:"primaryKey;snowflake"`
		RankID types.ID
		Rank   *Rank
		Former []Rank `gorm:"many2many:former_ranks"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Rank{}, &Guest{})
		check.Must(t, db.Create([]Rank{{1, "vip"}, {2, "new"}}).Error)
		var guests []*Guest
		for range 3 {
			guests = append(guests, &Guest{Rank: &Rank{11, "vip"}, Former: []Rank{{12, "new"}, {13, "other"}}})
		}
		check.Must(t, db.Create(guests).Error)
		var ranks, former []int64
		check.Must(t, db.Model(&Guest{}).Pluck("rank_id", &ranks).Error)
		check.Must(t, db.Table("former_ranks").Order("rank_id").Pluck("rank_id", &former).Error)
		check.Equal(t, [][]int64{ranks, former}, [][]int64{{1, 1, 1}, {2, 2, 2, 13, 13, 13}})
	})
}
