//go:build unix

package lease_test

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/losstest"
	"github.com/gormid/gormid/internal/testkit/released"
	"github.com/gormid/gormid/internal/testkit/servers"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
)

var trials = flag.Int("trials", 1, "how often to repeat the copy of a data folder")

// deployment is generators on one table, of today's code and of the last release.
type deployment struct {
	t      *testing.T
	config snowflake.LeaseConfig
	db     *sql.DB
	worker released.Worker

	members []*snowflake.Generator // oldest first; nil stands for one in the worker
	nodes   []int64
}

func deploy(t *testing.T, program released.Program, d testdb.DB, table string) *deployment {
	config := snowflake.LeaseConfig{Layout: snowflake.JSSafe(), Table: table, Window: time.Hour, Logger: quick.Logger} // nobody renews
	return &deployment{t: t, config: config, db: d.SQL(t), worker: program.Start(t, d)}
}

func (f *deployment) start(ofTheRelease bool) {
	if ofTheRelease {
		f.members, f.nodes = append(f.members, nil), append(f.nodes, int64(f.worker.Lease(f.config.Table, f.config.Window.String())))
		return
	}
	g := leased(f.t, f.db, f.config)
	f.members, f.nodes = append(f.members, g), append(f.nodes, int64(g.Status().Node))
}

func (f *deployment) closeOldest() {
	if g := f.members[0]; g != nil {
		check.Must(f.t, g.Close())
	} else {
		f.worker.Retire()
	}
	f.members, f.nodes = f.members[1:], f.nodes[1:]
}

// collide reports whether two generators share a node. If so, it waits until they really repeat an id.
func collide(t *testing.T, deployments ...*deployment) bool {
	var (
		nodes   []int64
		workers []released.Worker
		members []*snowflake.Generator
	)
	for _, f := range deployments {
		nodes, workers, members = append(nodes, f.nodes...), append(workers, f.worker), append(members, f.members...)
	}
	if losstest.Repeats(nodes) == 0 {
		return false
	}
	if !slices.ContainsFunc(members, func(g *snowflake.Generator) bool { return g != nil }) {
		check.Eventually(t, "an id repeats", func() bool { return losstest.Repeats(released.Snowflakes(500, workers...)) > 0 })
	}
	return true
}

// withControl runs trials, in which today's code must never collide. The last
// release collides only by chance, so it gets a few more trials if it needs them.
func withControl(t *testing.T, trial func(t *testing.T) (today, control bool)) {
	var n, collisions int
	for ; n < *trials || collisions == 0 && n < 10; n++ {
		var skipped bool
		t.Run(fmt.Sprint("trial ", n), func(t *testing.T) {
			defer func() { skipped = t.Skipped() }()
			today, control := trial(t)
			if check.Equal(t, today, false); control {
				collisions++
			}
		})
		if skipped {
			t.Skip("a trial could not run")
		}
	}
	if t.Logf("the last release alone repeated ids in %d of %d trials", collisions, n); collisions == 0 {
		t.Error("the control never failed")
	}
}

// The table forgets 20 processes on 32 nodes, and each is then replaced. A few of
// the old and of the new ones are of the last release.
func TestARedeployAfterALoss(t *testing.T) {
	t.Parallel()
	program := released.Build(t)
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		mixed := deploy(t, program, d, "mixed")
		mixed.start(true)
		mixed.closeOldest()
		restore := losstest.Dump(t, d, "mixed")
		for i := range 20 {
			mixed.start(i%7 == 3)
		}
		restore()
		for i := range 20 {
			mixed.start(i%10 == 5)
			check.Equal(t, collide(t, mixed), false)
			mixed.closeOldest()
		}
	})
}

// Nobody runs gormid recover, and the copy was made after a clean stop. It comes back
// under 20 running processes on 32 nodes, and 8 more start.
func TestADataFolderThatWasCopied(t *testing.T) {
	t.Parallel()
	program := released.Build(t)
	for _, kind := range []string{"postgres", "mysql", "mariadb"} {
		t.Run(kind, func(t *testing.T) {
			testdb.Env(t, kind+"_BIN")
			server, err := servers.Start(kind)
			check.Must(t, err)
			t.Cleanup(server.Stop)
			withControl(t, func(t *testing.T) (today, control bool) {
				d := testdb.NewOn(t, kind, server.DSN)
				startOn := func(d testdb.DB, n int) (ours, old *deployment) {
					ours, old = deploy(t, program, d, "ours"), deploy(t, program, d, "control")
					for range n {
						ours.start(false)
						old.start(true)
					}
					return ours, old
				}
				ours, old := startOn(d, 1)
				ours.closeOldest()
				old.closeOldest()
				store, err := segment.SQL(t.Context(), d.SQL(t), segment.SQLConfig{})
				check.Must(t, err)
				_, err = store.Reserve(t.Context(), "n", 1)
				check.Must(t, err)
				laterStart := time.After(4 * time.Second) // MySQL's start is known only roughly
				restore, err := server.Snapshot()
				check.Must(t, err)

				// Making the copy took a restart, which alone must not make counters jump.
				store, err = segment.SQL(t.Context(), d.SQL(t), segment.SQLConfig{})
				check.Must(t, err)
				next, err := store.Reserve(t.Context(), "n", 1)
				check.Must(t, err)
				check.Equal(t, next, 2)

				// These processes are kept from noticing that restart.
				link := testdb.NewLink(t, d)
				testdb.Exec(t, d.SQL(t), "DELETE FROM ours WHERE node = -3")
				forgotten, oldForgotten := startOn(link.DB, 20)
				link.Cut()
				<-laterStart
				check.Must(t, restore())
				young, oldYoung := startOn(d, 8)
				return collide(t, forgotten, young), collide(t, oldForgotten, oldYoung)
			})
		})
	}
}

// The primary restarts, 4 processes start, and a replica that has seen none of that is promoted.
func TestARestartThatAFailoverFollows(t *testing.T) {
	t.Parallel()
	program := released.Build(t)
	for _, kind := range []string{"postgres", "mysql"} {
		t.Run(kind, func(t *testing.T) {
			c := losstest.NewCluster(t, kind)
			before := deploy(t, program, c.Link.DB, "nodes")
			before.start(false)
			check.Must(t, c.Detach())
			time.Sleep(3 * time.Second) // MySQL's start is known only roughly
			c.Primary.Crash()
			check.Must(t, c.Primary.Resume())

			between, after := deploy(t, program, c.Link.DB, "nodes"), deploy(t, program, c.Link.DB, "nodes")
			for range 4 {
				between.start(false)
			}
			c.Switch()
			c.Primary.Crash()
			for range 4 {
				after.start(false)
			}
			check.Equal(t, slices.Sorted(slices.Values(between.nodes)), []int64{7, 15, 23, 31})
			check.Equal(t, slices.Sorted(slices.Values(after.nodes)), []int64{3, 11, 19, 27})
		})
	}
}

func TestLeaseWaitsForItsDatabase(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		up := time.Now().Add(500 * time.Millisecond)
		db, err := servers.OpenThrough(d.Driver, d.DSN, func(conn net.Conn) net.Conn {
			if time.Now().Before(up) {
				conn.Close()
			}
			return conn
		})
		check.Must(t, err)
		t.Cleanup(func() { db.Close() })

		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		_, err = snowflake.Lease(ctx, db, quick)
		check.ErrorIs(t, err, context.DeadlineExceeded)
		check.ErrorHas(t, err, "asking the database for its version", "gave up")
		next(t, leased(t, db, quick))

		// Waiting cannot cure these.
		unknown, closed := d.With("dbname=absent"), d.SQL(t)
		if d.IsMySQL() {
			unknown.DSN = testdb.Env(t, d.Kind) + "absent"
		}
		check.Must(t, closed.Close())
		for _, db := range []*sql.DB{unknown.SQL(t), closed} {
			_, err := snowflake.Lease(t.Context(), db, quick)
			if check.ErrorHas(t, err, "version"); strings.Contains(err.Error(), "gave up") {
				t.Errorf("start-up kept trying: %v", err)
			}
		}
	})
}
