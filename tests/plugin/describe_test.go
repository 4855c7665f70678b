package plugin_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

func TestOnlyATablesFirstCreateAsksAboutIt(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, wire := d.Wired(t, &Order{}, &Badge{})
		faked(t, db)
		check.Must(t, db.Create(&Badge{}).Error) // which also asks for the server's version
		wire.Take()

		check.Must(t, db.Create(&Order{}).Error)
		if first := wire.Take(); len(first) > 1+4 {
			t.Errorf("the first Create sent %d statements: %q", len(first), first)
		}
		check.Must(t, db.Create(&Order{}).Error)
		wantVerbs(t, &wire.Statements, "INSERT")
		check.Must(t, db.Save([]Order{{}, {ID: 1, Ticket: ticket}}).Error)
		wantVerbs(t, &wire.Statements, "INSERT")
	})
}

type Hooked struct {
	ID     types.ID   `gorm:"primaryKey;snowflake"`
	Ticket types.UUID `gorm:"uuidbin"`
}

func (*Hooked) BeforeCreate(*gorm.DB) error { return nil }

func TestALiveCreateWithHooksAllocatesNothingExtra(t *testing.T) {
	if check.UnderRace {
		t.Skip("a sync.Pool drops a quarter of what it is given under the race detector")
	}
	d := testdb.New(t, "sqlite")
	with, without := faked(t, d.Gorm(t, &Hooked{})), d.Gorm(t)
	var row Hooked
	filled := testing.AllocsPerRun(500, func() {
		row = Hooked{}
		check.Must(t, with.Create(&row).Error)
	})
	preset := testing.AllocsPerRun(500, func() {
		row.ID++
		check.Must(t, without.Create(&row).Error)
	})
	if filled > preset {
		t.Errorf("%v allocations with the plugin, %v without", filled, preset)
	}
	check.Equal(t, len(with.Create(&Hooked{ID: 1}).Plugins), 1)
}

func TestDescribingATableStartsNoSnapshot(t *testing.T) {
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		other := d.Gorm(t, &Order{}, &Badge{})
		for i, db := range []*gorm.DB{d.Gorm(t), faked(t, d.Gorm(t))} {
			check.Must(t, db.Transaction(func(tx *gorm.DB) error {
				order := Order{ID: types.ID(1 - i), Ticket: ticket}
				check.Must(t, tx.Create(&order).Error)
				check.Must(t, other.Create(&Badge{ID: order.ID, Ticket: ticket, Email: order.ID.String()[:1]}).Error)
				wantCount(t, tx, "badges", int64(i+1))
				return nil
			}))
		}
	})
}

func TestAFirstCreateWaitsForAnotherWriterOfAFile(t *testing.T) {
	d := testdb.New(t, "sqlite")
	d.DSN = strings.TrimSuffix(d.DSN, "&_txlock=immediate")
	db, writer := faked(t, d.Gorm(t, &Order{})), d.Gorm(t).Begin()
	check.Must(t, writer.Create(&Order{ID: 1, Ticket: ticket}).Error)
	committed := make(chan error)
	time.AfterFunc(200*time.Millisecond, func() { committed <- writer.Commit().Error })
	check.Must(t, db.Create(&Order{}).Error)
	check.Must(t, <-committed)
}

func TestAFirstCreateNeedsNoSecondConnection(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := faked(t, d.Gorm(t, &Order{}))
		pool, err := db.DB()
		check.Must(t, err)
		pool.SetMaxOpenConns(1)
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		check.Must(t, db.WithContext(ctx).Create(&Order{}).Error)
		check.Equal(t, pool.Stats().WaitCount, 0)
	})
}

func TestARoleThatMayOnlyInsertStillCan(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		admin, restricted := d.Gorm(t, &Order{}), d.Restricted(t)
		if role := d.Schema[:30]; d.IsMySQL() {
			mustExec(t, admin, "REVOKE SELECT, UPDATE ON "+d.Schema+".* FROM "+role)
		} else {
			mustExec(t, admin, "GRANT INSERT ON orders TO "+role)
		}
		db, orders := faked(t, restricted.Gorm(t)), make([]Order, 2)
		check.ErrorHas(t, db.Find(&[]Order{}).Error, "denied")
		check.Must(t, db.Transaction(func(tx *gorm.DB) error {
			check.Must(t, tx.Create(&orders[0]).Error)
			return tx.Create(&orders[1]).Error
		}))
		wantStored(t, admin, "id", orders...)
	})
}

func TestATableThatIsMadeAfterAFailedCreateIsDescribed(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		db := faked(t, lax(d).Gorm(t))
		check.ErrorHas(t, db.Create(&Crate{}).Error, "crates")
		mustExec(t, db, "CREATE TABLE crates (id int PRIMARY KEY, owner_id int)")
		check.ErrorHas(t, db.Create(&Crate{}).Error, "cannot hold")
	})
}

func TestAKeyThatOnlyTheTableHasIsReadBackForRowsWithTheirOwnKeys(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, old := faked(t, d.Gorm(t, &Order{})), Order{ID: 1, Ticket: ticket, Note: "a"}
		check.Must(t, d.Gorm(t).Create(&old).Error)
		mustExec(t, db, "CREATE UNIQUE INDEX notes ON orders (note)")
		orders := []Order{{ID: 2, Note: "a"}, {ID: 3, Note: "b"}}
		check.Must(t, db.Clauses(clause.OnConflict{DoNothing: true}).Create(&orders).Error)
		wantStored(t, db, "id", slices.Insert(orders[1:2:2], 0, old)...)
		check.Equal(t, orders[0], old)
	})
}
