package plugin_test

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
	"github.com/gormid/gormid/uuidbin"
)

type Shipment[K any] struct {
	ID     types.ID `gorm:"primaryKey;snowflake;shardBy:Tenant;shards:30"`
	Tenant K
}

func TestAnIDFallsOnTheShardOfAnyKey(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := use(t, d.Gorm(t), sharded())
		wantSameShard(t, db, "ints", func(i int) int32 { return int32(i - 200) })
		wantSameShard(t, db, "pointers", func(i int) *int { return &i })
		wantSameShard(t, db, "nulls", func(i int) sql.NullInt64 { return sql.NullInt64{Int64: int64(i), Valid: true} })
		wantSameShard(t, db, "names", func(i int) string { return fmt.Sprint("tenant ", i) })
		wantSameShard(t, db, "digits", func(i int) string { return fmt.Sprint(i) })
		wantSameShard(t, db, "uuids", func(int) types.UUID { return uuidbin.NewV7() })
		wantSameShard(t, db, "swaps", func(int) types.SwappedUUID { return uuidbin.NewV1() })
		wantSameShard(t, db, "typed_ints", func(i int) bookingID { return bookingID(i + 1) })
		wantSameShard(t, db, "typed_uuids", func(int) patronID { return uuidbin.NewV7() })
	})
}

func wantSameShard[K any](t *testing.T, db *gorm.DB, table string, key func(int) K) {
	db = db.Table(table).Session(&gorm.Session{})
	check.Must(t, db.AutoMigrate(&Shipment[K]{}))
	list := make([]Shipment[K], 100)
	for i := range list {
		list[i].Tenant = key(i)
	}
	check.Must(t, db.Create(list).Error)
	wantStored(t, db, "id", list...)
	for _, s := range list {
		// Middleware sees the key as GORM binds it.
		bound := db.Session(&gorm.Session{DryRun: true}).Where("tenant = ?", s.Tenant).Find(&s).Statement.Vars[0]
		for _, shards := range []gormid.Shards{30, 10, 3} {
			for _, key := range []any{s.Tenant, bound} {
				suffix, err := shards.KeySuffix(key)
				check.Must(t, err)
				check.Equal(t, suffix, shards.IDSuffix(int64(s.ID)))
			}
		}
	}
}

func TestAUUIDKeyInAMapMayHaveAnySpelling(t *testing.T) {
	row := map[string]any{"tenant": strings.ToUpper(ticketText)}
	check.Must(t, gormid.Assign(dry(t, sharded()).Model(&Shipment[types.UUID]{}), row))
	want, err := gormid.Shards(30).Of(ticket)
	check.Must(t, err)
	check.Equal(t, row["id"].(types.ID)%30, types.ID(want))
}

func TestShardSuffixes(t *testing.T) {
	for shards, want := range map[gormid.Shards]string{1: "_0", 8: "_7", 10: "_07", 64: "_07", 100: "_007", 1024: "_0007", 0: "_gormid_shards_below_1"} {
		check.Equal(t, shards.IDSuffix(7), want)
	}
	_, err := gormid.Shards(-1).Of(1)
	check.ErrorHas(t, err, "at least 1")
	_, err = gormid.Shards(4).KeySuffix(nil)
	check.ErrorHas(t, err, "nil or empty")
}

func TestAssignFillsAsCreateWouldAndNothingElse(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, statements := testdb.Record(use(t, d.Gorm(t, &Buyer{}, &Purchase{}), sharded()))
		buyer := Buyer{Purchases: make([]Purchase, 1)}
		check.Must(t, gormid.Assign(db, &buyer))
		check.Equal(t, buyer.Purchases, []Purchase{{}})
		list := []*Purchase{{BuyerID: buyer.ID}, {BuyerID: buyer.ID, ID: 7}}
		check.Must(t, gormid.Assign(db, list))
		check.Equal(t, []types.ID{list[0].ID % 65536, list[1].ID}, []types.ID{buyer.ID % 65536, 7})
		var hooked clearedOnCreate
		check.Must(t, gormid.Assign(db.Omit("Ticket"), &hooked))
		wantSet(t, hooked.ID)
		check.Equal(t, hooked.Ticket, types.UUID{})
		wantVerbs(t, statements, "")

		id := buyer.ID
		check.Must(t, db.Create(&buyer).Error)
		check.Must(t, db.First(&Buyer{}, id).Error)
	})
}

func TestAssignErrors(t *testing.T) {
	db := dry(t, sharded())
	for want, value := range map[string]any{
		"to nil": nil, "ids to nil": (*Order)(nil), "pass a pointer to the struct": Order{}, "element 0 is nil": []*Order{nil},
		"db.Model": map[string]any{}, "to *int": new(int), "BuyerID is zero": &Purchase{},
	} {
		check.ErrorHas(t, gormid.Assign(db, value), want)
	}
	check.Must(t, gormid.Assign(db, []Order{}))
}

func TestTheToolsNeedThePlugin(t *testing.T) {
	for want, db := range map[string]*gorm.DB{"db.Use": testdb.New(t, "sqlite").Gorm(t), "is nil": nil} {
		_, err := gormid.Backfill(db, &Order{})
		check.ErrorHas(t, err, want)
		check.ErrorHas(t, gormid.Assign(db, &Order{}), want)
		check.ErrorHas(t, gormid.Check(db, &Order{}), want)
	}
}

func TestTableSuffixes(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, shards := use(t, d.Gorm(t), sharded()), gormid.Shards(10)
		for n := range int64(shards) {
			check.Must(t, db.Table("shipments"+shards.IDSuffix(n)).AutoMigrate(&Shipment[string]{}))
		}
		for i := range 100 {
			row := Shipment[string]{Tenant: fmt.Sprint("tenant ", i)}
			suffix, err := shards.KeySuffix(row.Tenant)
			check.Must(t, err)
			check.Must(t, db.Table("shipments"+suffix).Create(&row).Error)
			wantStored(t, db.Table("shipments"+shards.IDSuffix(int64(row.ID))).Where(row.ID), "id", row)
		}
	})
}

func TestTheDefaultLayoutGrowsIntoShards(t *testing.T) {
	type Before struct {
		ID     types.ID `gorm:"primaryKey;snowflake"`
		Tenant int
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d).Table("shipments").Session(&gorm.Session{})
		check.Must(t, db.AutoMigrate(&Before{}))
		old, added := make([]Before, 700), make([]Shipment[int], 700)
		for i := range old {
			old[i].Tenant, added[i].Tenant = 1, i+1
		}
		check.Must(t, db.Create(added).Error)
		report, err := gormid.Inspect(db, &Shipment[int]{})
		check.Must(t, err)
		check.Equal(t, len(report.Findings), 0)

		added = slices.Repeat([]Shipment[int]{{Tenant: 41}}, 700)
		check.Must(t, errors.Join(db.Exec("DELETE FROM shipments").Error, db.Create(old[:690]).Error))
		check.Must(t, errors.Join(db.Create(slices.Clone(added)).Error, db.Create(old[690:]).Error, db.Create(added).Error)) // as in a deploy
		for _, s := range added {
			check.Equal(t, []any{s.ID % 30, s.ID > old[699].ID}, []any{types.ID(11), true})
		}
		old = slices.DeleteFunc(old, func(b Before) bool { return b.ID%30 == 1 })
		report, err = gormid.Inspect(db, &Shipment[int]{})
		check.Must(t, err)
		check.ErrorHas(t, errors.New(report.String()), "warning", fmt.Sprint("holds from ", old[len(old)-1].ID+1, " on"))
	})
}

func TestShardsRefusesTheTextOfAPrefixedID(t *testing.T) {
	text := bookingID(1234567).String()
	for _, key := range []any{text, &text, patronID(ticket).String()} {
		_, err := gormid.Shards(4).Of(key)
		check.ErrorHas(t, err, "pass the parsed id")
	}
	_, err := gormid.Shards(4).Of("x" + text)
	check.Must(t, err)
}

// routing has the name and the fields of gorm.io/sharding's plugin.
type routing struct {
	configs map[string]int
	_config struct {
		ShardingAlgorithmByPrimaryKey func(int64) string
		PrimaryKeyGenerator           int
	}
}

func (*routing) Name() string              { return "gorm:sharding" }
func (*routing) Initialize(*gorm.DB) error { return nil }

func TestAKeyThatTheShardingPluginWouldMisrouteIsRefused(t *testing.T) {
	create := func(table string, byID func(int64) string) error {
		db, plugin := dry(t, gormid.Config{}), &routing{configs: map[string]int{table: 1}}
		plugin._config.ShardingAlgorithmByPrimaryKey = byID
		return errors.Join(db.Use(plugin), db.Create(&Order{}).Error)
	}
	check.ErrorHas(t, create("orders", nil), "Order.ID", "ShardingAlgorithmByPrimaryKey")
	check.Must(t, errors.Join(create("orders", gormid.Shards(4).IDSuffix), create("others", nil)))
}

func TestAPluginInTheConfigOfEachShardJoinsEach(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, first testdb.DB) {
		ids, second := gormid.New(gormid.Config{}), testdb.New(t, first.Kind)
		defer ids.Close()
		for _, d := range []testdb.DB{first, second, first.ReadOnly()} {
			db, err := gorm.Open(d.Dialector(t), &gorm.Config{Plugins: map[string]gorm.Plugin{ids.Name(): ids}})
			check.Must(t, err)
			wantCount(t, db.Where("node = ?", ids.Snowflake().Status().Node), "gormid_nodes", 1)
		}
	})
}
