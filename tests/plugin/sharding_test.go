package plugin_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

type Buyer struct {
	ID        types.ID `gorm:"primaryKey;snowflake"`
	Email     string   `gorm:"size:9;unique"`
	Purchases []Purchase
}

type Purchase struct {
	ID      types.ID `gorm:"primaryKey;snowflake;shardBy:BuyerID"`
	BuyerID types.ID
	Buyer   *Buyer
}

// sharded has so many shards that a match cannot be luck.
func sharded() gormid.Config {
	l := snowflake.Twitter()
	l.NodeBits, l.DatacenterBits, l.SequenceBits, l.ShardBits = 1, 0, 5, 16
	return gormid.Config{Lease: snowflake.LeaseConfig{Layout: l}}
}

func TestShardByFollowsTheKeyWhereverItComesFrom(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := use(t, d.Gorm(t, &Buyer{}, &Purchase{}), sharded())
		parent := Buyer{Email: "a", Purchases: make([]Purchase, 2)}
		check.Must(t, db.Create(&parent).Error)
		for _, value := range []any{
			&Purchase{BuyerID: parent.ID},
			&Purchase{Buyer: &Buyer{Email: "new"}},
			[]Purchase{{Buyer: &Buyer{Email: "a"}}, {Buyer: &Buyer{Email: "b"}}},
			&Purchase{BuyerID: 12345, Buyer: &Buyer{Email: "a"}}, // the association overrules the key
			map[string]any{"BuyerID": int64(parent.ID)},
		} {
			check.Must(t, db.Model(&Purchase{}).Create(value).Error)
		}
		check.Must(t, db.Clauses(doNothing).Create(&Buyer{Email: "a", Purchases: make([]Purchase, 1)}).Error)

		var purchases []Purchase
		check.Must(t, db.Find(&purchases).Error)
		check.Equal(t, len(purchases), 9)
		for _, p := range purchases {
			check.Equal(t, p.ID%65536, p.BuyerID%65536)
		}
	})
}

func TestShardByAnotherGeneratedField(t *testing.T) {
	var row struct {
		Ref types.ID `gorm:"snowflake;shardBy:id"`
		ID  types.ID `gorm:"snowflake"`
	}
	check.Must(t, dry(t, sharded()).Table("t").Create(&row).Error)
	wantSet(t, row.Ref, row.ID)
	check.Equal(t, row.Ref%65536, row.ID%65536)
}

func TestShardByErrors(t *testing.T) {
	type ByPrice struct {
		ID    types.ID `gorm:"snowflake;shardBy:Price"`
		Price float64
	}
	db := dry(t, sharded())
	check.ErrorHas(t, db.Create(&Purchase{}).Error, "Purchase.ID", "BuyerID is zero")
	check.ErrorHas(t, db.Model(&Purchase{}).Create(map[string]any{"buyer_id": gorm.Expr("1")}).Error, "must be an integer")
	check.ErrorHas(t, db.Create(&ByPrice{Price: 1}).Error, "ByPrice.ID", "integer, string or UUID field")
	check.ErrorHas(t, db.Create(&Shipment[string]{}).Error, ".ID", "Tenant is zero or empty")
	check.ErrorHas(t, db.Create(&Shipment[*int]{}).Error, ".ID", "Tenant is zero or empty")
	narrow := sharded()
	narrow.Lease.Layout.SequenceBits, narrow.Lease.Layout.ShardBits = 3, 2
	check.ErrorHas(t, dry(t, narrow).Create(&Shipment[int]{Tenant: 1}).Error, ".ID: shards:30", "16")
	check.ErrorHas(t, dry(t, gormid.Config{}).Create(&Purchase{BuyerID: 1}).Error, "Purchase.ID", "needs the number of shards")
	own := map[string]gormid.Func{"snowflake": func(context.Context, *schema.Field) (any, error) { return 1001, nil }}
	check.ErrorHas(t, dry(t, gormid.Config{Generators: own}).Create(&Shipment[int]{Tenant: 1}).Error, "shardBy cannot steer")
	var counts struct {
		Key int
		A   int64 `gorm:"snowflake;shards:4"`
		B   int64 `gorm:"snowflake;shardBy:Key;shards:0"`
		C   int64 `gorm:"snowflake;shardBy:Key;shards"`
	}
	check.ErrorHas(t, db.Table("t").Create(&counts).Error, ".A: shards goes only with shardBy", ".B: shards:0 must give", ".C: shards:")
	check.ErrorHas(t, dry(t, gormid.Config{}).Create(&Purchase{BuyerID: 1}).Error, "Purchase.ID", "ShardBits")
}

func TestEachColumnOfABatchSpreadsEvenly(t *testing.T) {
	rows := make([]Base, 1600)
	check.Must(t, dry(t, gormid.Config{}).Create(rows).Error)
	var counts [2][16]int
	for _, row := range rows {
		counts[0][row.ID%16]++
		counts[1][row.Ref%16]++
	}
	for shard := range 16 {
		if min(counts[0][shard], counts[1][shard]) < 95 {
			t.Fatal(counts)
		}
	}
}

func TestATimeRangeSkipsPostgresPartitions(t *testing.T) {
	db, layout := open(t, testdb.New(t, "postgres")), snowflake.Twitter()
	check.Must(t, db.Exec("CREATE TABLE orders (id bigint PRIMARY KEY, ticket uuid, note text) PARTITION BY RANGE (id)").Error)
	start := time.Now().Add(-12 * time.Hour)
	for day, name := range []string{"before", "today", "after"} {
		check.Must(t, db.Exec(fmt.Sprintf("CREATE TABLE orders_%s PARTITION OF orders FOR VALUES FROM (%d) TO (%d)",
			name, layout.MinID(start.AddDate(0, 0, day-1)), layout.MinID(start.AddDate(0, 0, day)))).Error)
	}
	var order Order
	check.Must(t, db.Create(&order).Error)
	wantStored(t, db.Table("orders_today"), "id", order)

	recent := db.Model(&Order{}).Where("id >= ? AND id < ?", layout.MinID(time.Now().Add(-time.Hour)), layout.MinID(time.Now().Add(time.Hour)))
	var lines []string
	check.Must(t, db.Raw("EXPLAIN ?", recent).Scan(&lines).Error)
	if plan := strings.Join(lines, "\n"); !strings.Contains(plan, "orders_today") || strings.Contains(plan, "orders_before") || strings.Contains(plan, "orders_after") {
		t.Fatal(plan)
	}
	wantStored(t, recent, "id", order)
}
