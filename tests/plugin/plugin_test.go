package plugin_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"
	"gorm.io/gorm/schema"
	"gorm.io/plugin/dbresolver"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
)

func TestUseLeasesAndCloseGivesBack(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		config := gormid.Config{Lease: snowflake.LeaseConfig{Table: "own", FirstNode: 9, Nodes: 1}}
		db, ids, order := d.Gorm(t, &Order{}), gormid.New(config), Order{}
		check.Must(t, db.Use(ids))
		check.Must(t, db.Create(&order).Error)
		check.Equal(t, ids.Snowflake().Status().Layout.Decode(int64(order.ID)).Node, 9)
		wantStored(t, db, "id", order)

		_, err := snowflake.Lease(t.Context(), d.SQL(t), config.Lease)
		check.ErrorIs(t, err, snowflake.ErrNoNode)
		check.ErrorIs(t, d.Gorm(t).Use(gormid.New(gormid.Config{Lease: snowflake.LeaseConfig{Table: "own", Layout: snowflake.JSSafe()}})), snowflake.ErrLayoutMismatch)
		check.Must(t, d.Gorm(t).Use(ids))

		check.Must(t, errors.Join(ids.Close(), ids.Close()))
		check.ErrorIs(t, db.Create(&Order{}).Error, snowflake.ErrClosed)
		check.ErrorIs(t, db.Create([]Order{{}, {}}).Error, snowflake.ErrClosed)
		check.ErrorHas(t, d.Gorm(t).Use(ids), "closed")
		g, err := snowflake.Lease(t.Context(), d.SQL(t), config.Lease)
		check.Must(t, errors.Join(err, g.Close()))
	})
}

func TestUseCanBeTriedAgainAfterItFails(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		db, ids := d.Restricted(t).Gorm(t), gormid.New(gormid.Config{})
		check.ErrorHas(t, db.Use(ids), "CREATE TABLE")
		check.Equal(t, ids.Snowflake(), nil)
		open(t, d, &Order{})
		check.Must(t, db.Use(ids))
		check.Must(t, errors.Join(db.Create(&Order{}).Error, ids.Close()))
	})
}

func TestAGivenGeneratorServesManyDatabasesAndStaysOpen(t *testing.T) {
	g, err := snowflake.New(snowflake.Layout{}, 3)
	check.Must(t, err)
	ids := gormid.New(gormid.Config{Snowflake: g})
	for range 2 {
		db := testdb.New(t, "sqlite").Gorm(t, &Order{})
		check.Must(t, errors.Join(db.Use(ids), db.Create(&Order{}).Error))
		wantNoLease(t, db)
	}
	check.Must(t, errors.Join(ids.Close(), g.Status().Err))
	if ids.Snowflake() != g {
		t.Fatalf("Snowflake() is %p, want %p", ids.Snowflake(), g)
	}
}

func TestContradictorySettings(t *testing.T) {
	f := func(context.Context, *schema.Field) (any, error) { return 1, nil }
	g, funcs, lease := &snowflake.Generator{}, map[string]gormid.Func{"snowflake": f}, snowflake.LeaseConfig{Nodes: 1}
	for want, config := range map[string]gormid.Config{
		"Config.Snowflake and Config.Lease":            {Snowflake: g, Lease: lease},
		"Config.Snowflake and Config.DisableSnowflake": {Snowflake: g, DisableSnowflake: true},
		"Config.Lease and Config.Generators":           {Lease: lease, Generators: funcs},
		"Config.Segments and":                          {Segments: segment.New(nil, segment.Config{}), Generators: map[string]gormid.Func{"Segment": f}},
		"twice":                                        {Generators: map[string]gormid.Func{"a": f, "A": f}},
		"is nil":                                       {Generators: map[string]gormid.Func{"a": nil}},
		"as a tag":                                     {Generators: map[string]gormid.Func{"a;b": f}},
	} {
		check.ErrorHas(t, testdb.New(t, "sqlite").Gorm(t).Use(gormid.New(config)), want)
	}
}

func TestWhenNothingIsLeased(t *testing.T) {
	d := testdb.New(t, "sqlite")
	check.ErrorHas(t, use(t, d.Gorm(t, &Order{}), gormid.Config{DisableSnowflake: true}).Create(&Order{}).Error, "Order.ID", "DisableSnowflake")

	db, order := use(t, d.Gorm(t).Session(&gorm.Session{DryRun: true}), gormid.Config{}), Order{}
	check.Must(t, db.Create(&order).Error)
	wantSet(t, order.ID)
	db.DryRun = false
	check.ErrorHas(t, db.Create(&Order{}).Error, "Order.ID", "holds no lease")

	wantNoLease(t, db)
}

func TestPluginsInGormConfigLeaseFromTheMainDatabase(t *testing.T) {
	for range 30 { // they start in map order
		main, other, ids := testdb.New(t, "sqlite"), testdb.New(t, "sqlite"), gormid.New(gormid.Config{})
		resolver := dbresolver.Register(dbresolver.Config{Sources: []gorm.Dialector{other.Dialector(t)}}, "elsewhere")
		db, err := gorm.Open(main.Dialector(t), &gorm.Config{
			Logger: logger.Discard, Plugins: map[string]gorm.Plugin{ids.Name(): ids, resolver.Name(): resolver},
		})
		check.Must(t, err)
		check.Equal(t, []bool{db.Migrator().HasTable("gormid_nodes"), other.Gorm(t).Migrator().HasTable("gormid_nodes")}, []bool{true, false})
		check.Must(t, ids.Close())
	}
}

func TestAModelWithNoTagGetsTheSameSQL(t *testing.T) {
	type Plain struct {
		ID    int64
		Email string `gorm:"size:9;unique"`
		Age   int
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		run := func(db *gorm.DB) []string {
			db, statements := testdb.Record(db)
			db.Create(&Plain{Email: "a"})
			db.Select("Email").Create([]Plain{{Email: "b"}})
			db.Model(&Plain{}).Create(map[string]any{"email": "c"})
			db.Table("plains").Create(map[string]any{"email": "d"})
			db.Clauses(clause.OnConflict{Columns: email, UpdateAll: true}).Create([]Plain{{Email: "a"}})
			return statements.Take()
		}
		without := run(d.Gorm(t, &Plain{}))
		check.Equal(t, len(without), 5)
		check.Equal(t, run(open(t, d)), without)
	})
}

func TestFirstUseFromManyGoroutines(t *testing.T) {
	var (
		db   = dry(t, gormid.Config{})
		wg   sync.WaitGroup
		rows [8][50]IntKey
	)
	for i := range rows {
		wg.Go(func() { db.Clauses(doNothing).Create(&rows[i]) })
	}
	wg.Wait()
	var all []IntKey
	for _, batch := range rows {
		all = slices.Concat(all, batch[:])
	}
	wantSet(t, all...)
}

func TestTableNamesDoNotGrowTheCache(t *testing.T) {
	db := dry(t, gormid.Config{})
	objects := func(tables int) int64 {
		for i := range tables {
			check.Must(t, db.Table(fmt.Sprint("t", i)).Clauses(doNothing).Create(&IntKey{}).Error)
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapObjects)
	}
	if before, after := objects(1), objects(5000); after-before > 2500 {
		t.Errorf("5,000 table names left %d objects", after-before)
	}
	runtime.KeepAlive(db)
}

func TestAPlainCreateAllocatesNothingExtra(t *testing.T) {
	slack := 0.0
	if check.UnderRace { // a sync.Pool then drops a quarter of what it is given
		slack = 4
	}
	with := dry(t, gormid.Config{})
	without := testdb.New(t, "sqlite").Gorm(t).Session(&gorm.Session{DryRun: true, SkipDefaultTransaction: true})
	for _, n := range []int{1, 1000} {
		rows := make([]Order, n)
		filled := testing.AllocsPerRun(20, func() {
			clear(rows)
			check.Must(t, with.Create(&rows).Error)
		})
		if preset := testing.AllocsPerRun(20, func() { check.Must(t, without.Create(&rows).Error) }); filled > preset+slack {
			t.Errorf("%d rows: %v allocations with the plugin, %v without", n, filled, preset)
		}
	}
}

func TestTwoPoolsOnOneDatabaseCloseWithNoRecovery(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		for range 5 {
			ids := gormid.New(gormid.Config{})
			check.Must(t, errors.Join(d.Gorm(t).Use(ids), d.Gorm(t).Use(ids), ids.Close()))
		}
		leases := d.Leases().Gorm(t)
		wantCount(t, leases.Where("node = -2 AND hi > 0 OR node >= 0 AND NOT released"), "gormid_nodes", 0)
	})
}

func TestATestInASynctestBubbleSharesNothingWithTheRest(t *testing.T) {
	open(t, testdb.New(t, "sqlite"))
	for range 2 {
		synctest.Test(t, func(t *testing.T) {
			check.Must(t, open(t, testdb.New(t, "sqlite"), &Order{}).Create(&Order{}).Error)
		})
	}
}
