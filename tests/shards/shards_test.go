//go:build unix

package shards_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/losstest"
	"github.com/gormid/gormid/internal/testkit/released"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
)

func withOrders(t *testing.T, d testdb.DB) testdb.DB {
	db := d.SQL(t)
	defer db.Close()
	testdb.Exec(t, db, "CREATE TABLE orders (id bigint PRIMARY KEY)")
	return d
}

func TestEachShardInTurnIsKilledRestoredAndFailedOver(t *testing.T) {
	check.Slow(t)
	t.Parallel()
	var (
		clusters []losstest.Cluster
		shards   []testdb.DB
	)
	for _, kind := range []string{"postgres", "mysql", "postgres"} {
		c := losstest.NewCluster(t, kind)
		clusters, shards = append(clusters, c), append(shards, withOrders(t, c.Link.DB))
	}
	fleet := []*process{start(t, shards...), start(t, shards[2], shards[1], shards[0])}
	ids := createEverywhere(t, fleet, shards...)
	// Each step starts a process, which the loss then makes that shard forget, and another after the loss.
	step := func(before, lose func()) {
		before()
		forgotten := start(t, shards...)
		lose()
		late := start(t, shards...)
		ids = append(ids, createEverywhere(t, append(fleet, forgotten, late), shards...)...)
		forgotten.stop()
		late.stop()
	}
	for i, c := range clusters {
		c.Primary.Crash()
		up := slices.Delete(slices.Clone(shards), i, i+1)
		late := start(t, up...)
		for end := time.Now().Add(small.Window + time.Second); time.Now().Before(end); time.Sleep(500 * time.Millisecond) {
			ids = append(ids, createEverywhere(t, append(fleet, late), up...)...)
		}
		late.stop()
		check.Must(t, c.Primary.Resume())

		var restore func()
		step(func() { restore = losstest.Dump(t, shards[i], "gormid_nodes") }, func() { restore() })
		step(func() { check.Must(t, c.Detach()) }, func() {
			c.Switch()
			c.Primary.Crash()
		})
	}
	check.Distinct(t, ids)
}

// The control: separate leases, as the last release made them, meet on a node and repeat ids.
func TestTheLastReleaseRepeatsIDsAcrossShards(t *testing.T) {
	t.Parallel()
	program := released.Build(t)
	workers := []released.Worker{program.Start(t, testdb.New(t, "postgres")), program.Start(t, testdb.New(t, "postgres"))}
	for range 13 { // of 24 ordinary nodes
		for _, w := range workers {
			w.Lease("gormid_nodes", "1h")
		}
	}
	check.Eventually(t, "an id repeats", func() bool { return losstest.Repeats(released.Snowflakes(500, workers...)) > 0 })
}

func TestAFleetMovesFromItsCoordinatorWithNoPause(t *testing.T) {
	t.Parallel()
	program := released.Build(t)
	testdb.Servers(t, func(t *testing.T, coordinator testdb.DB) {
		shards := []testdb.DB{withOrders(t, testdb.New(t, coordinator.Kind)), withOrders(t, testdb.New(t, coordinator.Kind))}
		old := program.Start(t, coordinator)
		var oldNodes []int
		for range 18 {
			oldNodes = append(oldNodes, old.Lease("gormid_nodes", "1h"))
		}
		var fleet []*process
		for range 4 {
			fleet = append(fleet, start(t, append(shards, coordinator)...))
		}
		ids := createEverywhere(t, fleet, shards...)
		check.Equal(t, slices.ContainsFunc(ids, func(id int64) bool { return slices.Contains(oldNodes, nodeOf(id)) }), false)
		ids = append(ids, released.Snowflakes(100, old)...)

		old.Close()
		fleet = append(fleet, start(t, shards...), start(t, shards...))
		check.Distinct(t, append(ids, createEverywhere(t, fleet, shards...)...))
	})
}

func use(t *testing.T, db *gorm.DB, ids *gormid.Plugin) *gorm.DB {
	t.Helper()
	check.Must(t, db.Use(ids))
	return db
}

func plugin(t *testing.T, config snowflake.LeaseConfig) *gormid.Plugin {
	ids := gormid.New(gormid.Config{Lease: config})
	t.Cleanup(func() { _ = ids.Close() }) // which fails after its pools are closed
	return ids
}

func TestAShardThatIsACopyJoinsAsANewMember(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, original testdb.DB) {
		copied := withOrders(t, testdb.New(t, original.Kind))
		running := start(t, withOrders(t, original))
		ids := createEverywhere(t, []*process{running}, original)
		like := map[bool]string{true: "LIKE %s.gormid_nodes", false: "(LIKE %s.gormid_nodes INCLUDING ALL)"}[copied.IsMySQL()]
		testdb.Exec(t, copied.SQL(t), "CREATE TABLE gormid_nodes "+fmt.Sprintf(like, original.Schema),
			"INSERT INTO gormid_nodes SELECT * FROM "+original.Schema+".gormid_nodes")
		running.send(copied, 0)
		running.receive()

		time.Sleep(small.Window + time.Second)
		newest := createEverywhere(t, []*process{running, start(t, copied)}, copied)
		var end int64
		check.Must(t, copied.SQL(t).QueryRow(fmt.Sprint("SELECT hi FROM gormid_nodes WHERE node = ", nodeOf(newest[0]))).Scan(&end))
		check.Equal(t, small.Layout.Epoch.Add(time.Duration(end)*small.Layout.Tick).After(time.Now()), true)
		check.Distinct(t, append(ids, newest...))
	})
}

func TestThreeHundredTenantsAreOpenedAndClosedAtWill(t *testing.T) {
	check.Slow(t)
	t.Parallel()
	testdb.On(t, []string{"mysql", "postgres"}, func(t *testing.T, hub testdb.DB) {
		config := snowflake.LeaseConfig{Layout: snowflake.Twitter(), Table: "nodes_" + hub.Kind} // a team of its own
		ids, random := plugin(t, config), rand.New(rand.NewPCG(1, 2))
		use(t, hub.Gorm(t), ids)
		node := ids.Snowflake().Status().Node
		tenants, open := make([]testdb.DB, 300), map[int]*gorm.DB{}
		for i := range tenants {
			tenants[i] = withOrders(t, testdb.New(t, hub.Kind))
		}
		var all []int64
		for turn := range 600 {
			i := turn
			if turn >= len(tenants) {
				i = random.IntN(len(tenants))
			}
			if open[i] == nil {
				open[i] = use(t, tenants[i].Gorm(t), ids)
			}
			var order Order
			check.Must(t, open[i].Create(&order).Error)
			all = append(all, int64(order.ID))
			for other, db := range open {
				if len(open) > 20 {
					pool, err := db.DB()
					check.Must(t, errors.Join(err, pool.Close()))
					delete(open, other)
				}
			}
		}
		check.Distinct(t, all)
		status := ids.Snowflake().Status()
		check.Equal(t, []any{status.Node, status.Recovering, status.Err}, []any{node, false, nil})
	})
}

func TestAssignAndCreateGoOnWhileAnotherShardHangs(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		config := small
		config.Table = "nodes_" + d.Kind
		link, ids := testdb.NewLink(t, d), plugin(t, config)
		hung, well := use(t, link.DB.Gorm(t), ids), use(t, testdb.New(t, d.Kind).Gorm(t, &Order{}), ids)
		link.Silence(true)
		defer link.Cut()
		var order Order
		for end := time.Now().Add(config.Window + 2*time.Second); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
			order = Order{}
			check.Must(t, errors.Join(gormid.Assign(hung, &order), well.Create(&order).Error, well.Create(&Order{}).Error))
		}
		// Such an id is from after the end of the hung shard's window.
		check.Equal(t, time.Since(config.Layout.Decode(int64(order.ID)).Time) < 2*time.Second, true)
	})
}
