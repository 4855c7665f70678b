package plugin_test

import (
	"errors"
	"slices"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

func TestEveryWayOfFillingKeepsWhatIsSet(t *testing.T) {
	for name, create := range map[string]func(*gorm.DB, []Order) error{
		"one by one": func(db *gorm.DB, orders []Order) (err error) {
			for i := 0; err == nil && i < len(orders); i++ {
				err = db.Create(&orders[i]).Error
			}
			return err
		},
		"a list":          func(db *gorm.DB, orders []Order) error { return db.Create(orders).Error },
		"the general way": func(db *gorm.DB, orders []Order) error { return db.Select("Note").Create(orders).Error },
	} {
		t.Run(name, func(t *testing.T) {
			given := make([]Order, 300)
			for i := range given {
				if i%3 == 1 {
					given[i].ID = types.ID(i)
				}
				if i%5 == 1 {
					given[i].Ticket = types.UUID{15: byte(i/5 + 1)}
				}
			}
			orders := slices.Clone(given)
			check.Must(t, create(dry(t, gormid.Config{}), orders))

			var ids []types.ID
			var tickets []types.UUID
			for i, order := range orders {
				if was := given[i]; was.ID != 0 && was.ID != order.ID || was.Ticket != (types.UUID{}) && was.Ticket != order.Ticket {
					t.Fatalf("row %d was %v, and is now %v", i, was, order)
				}
				ids, tickets = append(ids, order.ID), append(tickets, order.Ticket)
			}
			wantSet(t, ids...)
			wantSet(t, tickets...)
		})
	}
}

type (
	clearedOnCreate Order
	clearedOnSave   Order
)

func (o *clearedOnCreate) BeforeCreate(*gorm.DB) error { o.ID = 0; return nil }
func (o *clearedOnSave) BeforeSave(*gorm.DB) error     { o.ID = 0; return nil }

func TestOneSimpleStructStillHonoursHooksAndOptions(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Order{}, &clearedOnCreate{}, &clearedOnSave{})
		onCreate, onSave := clearedOnCreate{}, clearedOnSave{}
		check.Must(t, errors.Join(db.Create(&onCreate).Error, db.Create(&onSave).Error))
		wantSet(t, onCreate.ID, onSave.ID)

		var selected, omitted Order
		check.Must(t, errors.Join(db.Select("Note").Create(&selected).Error, db.Omit("Ticket").Create(&omitted).Error))
		wantStored(t, db, "id", selected, omitted)

		again := Order{ID: selected.ID}
		check.Must(t, db.Clauses(clause.OnConflict{UpdateAll: true}).Create(&again).Error)
		check.Equal(t, again, selected)
	})
}
