package clusters_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/testkit/check"
)

const rounds, batch = 40, 5

var (
	doNothing = clause.OnConflict{DoNothing: true}
	addVisit  = clause.OnConflict{DoUpdates: clause.Assignments(map[string]any{"visits": gorm.Expr("visits + 1")})}
)

func TestTwoWriterProcessesOnTwoShards(t *testing.T) {
	if prefix := os.Getenv("GORMID_WRITER_PREFIX"); prefix != "" {
		write(t, prefix)
		return
	}
	prefix := migrate(t)
	var writers sync.WaitGroup
	for range 2 {
		writers.Go(func() {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), "GORMID_WRITER_PREFIX="+prefix)
			output, err := cmd.CombinedOutput()
			if t.Logf("%s", output); err != nil || strings.Contains(string(output), "WARN") || strings.Contains(string(output), "ERROR") {
				t.Errorf("a writer failed or logged trouble: %v", err)
			}
		})
	}
	writers.Wait()

	app := vitess(t, "app")
	for _, query := range []string{"SELECT id FROM " + prefix + "orders", "SELECT number FROM " + prefix + "orders"} {
		values := column[int64](t, app, query)
		check.Equal(t, len(values), 2*rounds*batch)
		check.Distinct(t, values)
	}
	check.Equal(t, column[int](t, app, "SELECT count(DISTINCT id) FROM "+prefix+"events"), []int{2 * rounds * batch})
	check.Equal(t, column[bool](t, app, "SELECT released FROM main."+prefix+"nodes WHERE node >= 0"), []bool{true, true})
	for _, shard := range shards {
		for _, table := range []string{"orders", "events", "accounts"} {
			if n := column[int](t, vitess(t, shard), "SELECT count(*) FROM "+prefix+table)[0]; n < rounds/2 {
				t.Errorf("%s has only %d %s", shard, n, table)
			}
		}
	}
}

// write is the work of one process. Both upsert the same accounts at about the same time.
func write(t *testing.T, prefix string) {
	db := open(t, vitess(t, "app").SQL(t), prefix)
	var upserted []Account
	retries := 0
	for round := range rounds {
		orders, events := make([]Order, batch), make([]Event, batch)
		check.Must(t, db.Create(orders).Error)
		check.Must(t, db.Create(events).Error)
		var order Order
		var event Event
		check.Must(t, db.First(&order, orders[0].ID).Error)
		check.Must(t, db.First(&event, "id = ?", events[0].ID).Error)
		check.Equal(t, []any{order, event}, []any{orders[0], events[0]})

		for {
			accounts := make([]Account, batch)
			for i, from := 0, 3*round+rand.IntN(3); i < batch; i++ {
				accounts[i].Email = fmt.Sprintf("%03d@example.com", from+i)
			}
			upsert := func(tx *gorm.DB) error {
				return tx.Clauses([]clause.OnConflict{doNothing, addVisit}[round/2%2]).Create(accounts).Error
			}
			var err error
			if round%2 == 0 {
				err = upsert(db)
			} else {
				err = db.Transaction(upsert)
			}
			if err == nil {
				upserted = append(upserted, accounts...)
				break
			}
			// INSERTs that span shards can deadlock, with or without gormid.
			locked := strings.Contains(err.Error(), "Deadlock") || strings.Contains(err.Error(), "Lock wait timeout")
			if retries++; !locked || strings.Contains(err.Error(), "gormid") || retries > rounds {
				t.Fatal(err)
			}
		}
	}
	t.Log("upserts repeated after a deadlock:", retries)
	var stored []Account
	check.Must(t, db.Select("id", "email").Find(&stored).Error)
	for _, account := range upserted {
		if !slices.Contains(stored, account) {
			t.Errorf("%v is in no row", account)
		}
	}
}
