//go:build unix

package counters_test

import (
	"crypto/rand"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/released"
	"github.com/gormid/gormid/internal/testkit/servers"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
)

var thousands = flag.Int("thousands", 12, "how many thousand counters a table has at a loss")

// falseAlarm changes the mark that the table has stored, and loses nothing.
func falseAlarm(t *testing.T, d testdb.DB) {
	db, row := d.SQL(t), ""
	defer db.Close()
	check.Must(t, db.QueryRow("SELECT description FROM leaf_alloc WHERE biz_tag = 'gormid:losses'").Scan(&row))
	_, counts, _ := strings.Cut(row, " ")
	testdb.Exec(t, db, "UPDATE leaf_alloc SET description = '"+rand.Text()[:8]+" "+counts+"' WHERE biz_tag = 'gormid:losses'",
		"UPDATE leaf_alloc SET description = 'another' WHERE biz_tag = 'gormid:mark'")
}

func TestALossIsOneSmallWriteAndNoCallWaitsForOtherCounters(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		d.Needs(t, "mysql", 8)
		db, p := d.SQL(t), start(t, d, segment.SQLConfig{FailoverGap: gap})
		check.Equal(t, p.take("a", 1), []int64{1})
		testdb.Exec(t, db, "INSERT INTO leaf_alloc (biz_tag, step) VALUES ('z', 1)", fmt.Sprintf(`INSERT INTO leaf_alloc (biz_tag, step)
			WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999)
			SELECT concat('tenant-', a.i, ':day-', b.i), 1 FROM n a, n b WHERE a.i < %d`, *thousands))
		other, err := db.Begin()
		check.Must(t, err)
		check.Must(t, other.QueryRow("SELECT max_id FROM leaf_alloc WHERE biz_tag = 'z' FOR UPDATE").Scan(new(int64)))

		for losses := range int64(2) {
			falseAlarm(t, d)
			began := time.Now()
			check.Equal(t, p.take("a", 1), []int64{(losses+1)*(gap+1) + 1})
			t.Log("the call took", time.Since(began))
		}
		check.Must(t, other.Rollback())
		var changed int
		check.Must(t, db.QueryRow("SELECT count(*) FROM leaf_alloc WHERE max_id <> 1").Scan(&changed))
		check.Equal(t, changed, 2)
		check.Equal(t, p.take("z", 2), []int64{2*gap + 1, 2*gap + 2}) // one jump for each loss that it missed
	})
}

func TestTheDefaultGapFollowsTheLoad(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		p := start(t, d, segment.SQLConfig{})
		p.take("quiet", 3)
		p.take("busy", 300_000)
		check.Must(t, p.Advance(t.Context(), "advanced", 1<<60))
		p.take("leaf", 1)
		testdb.Exec(t, d.SQL(t), "UPDATE leaf_alloc SET max_id = max_id + 1000000000 WHERE biz_tag = 'leaf'")
		p.take("leaf", 1)

		falseAlarm(t, d)
		for name, want := range map[string][2]int64{
			"quiet": {100_000, 101_000}, "busy": {1_599_000, 1_601_000}, "new": {100_001, 100_001},
			"advanced": {1<<60 + 100_000, 1<<60 + 101_000}, "leaf": {1_040_000_000, 1_041_000_000},
		} {
			if id := p.take(name, 1)[0]; id < want[0] || id > want[1] {
				t.Errorf("%s went on at %d", name, id)
			}
		}
	})
}

func TestADescriptionKeepsItsTextAndMayBeFull(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, p, full := d.SQL(t), start(t, d, segment.SQLConfig{FailoverGap: gap}), strings.Repeat("满", 256)
		testdb.Exec(t, db, "INSERT INTO leaf_alloc (biz_tag, step, description) VALUES ('full', 1, '"+full+"'), ('noted', 1, 'for [orders]')")
		p.take("first", 1)
		falseAlarm(t, d)
		for name, text := range map[string]string{"full": full, "noted": "for [orders]"} {
			check.Equal(t, slices.Concat(p.take(name, 1), start(t, d, segment.SQLConfig{FailoverGap: gap}).take(name, 1)), []int64{gap + 1, gap + 2})
			var description string
			check.Must(t, db.QueryRow("SELECT description FROM leaf_alloc WHERE biz_tag = '"+name+"'").Scan(&description))
			own, _, _ := strings.Cut(description, " [gormid ")
			check.Equal(t, own, text)
		}
	})
}

func TestBothReleasesJumpOnceForOneLoss(t *testing.T) {
	t.Parallel()
	program := released.Build(t)
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		p, old := start(t, d, segment.SQLConfig{}), program.Start(t, d)
		old.SetGap(1_000_000_000)
		ids := slices.Concat(old.Count("a", 1), p.take("a", 1))
		falseAlarm(t, d)
		for range 3 {
			ids = slices.Concat(ids, old.Count("a", 1), p.take("a", 1))
		}
		check.Equal(t, ids, []int64{1, 2, 1e9 + 3, ids[3], ids[3] + 1, ids[3] + 2, ids[3] + 3, ids[3] + 4})
		if jump := ids[3] - ids[2]; jump < 100_000 || jump > 101_000 {
			t.Errorf("today's code jumped by %d", jump)
		}
		check.Equal(t, p.take("made and lost", 1)[0] > 1e9, true)
	})
}

func TestARoleThatMayNotAddTheRowIsToldOfNoGap(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		leaf := d.Restricted(t)
		check.Equal(t, start(t, d, segment.SQLConfig{FailoverGap: segment.NoGap}).take("a", 1), []int64{1})
		testdb.Exec(t, d.SQL(t), "REVOKE INSERT ON "+map[bool]string{true: d.Schema + ".*", false: "leaf_alloc"}[d.IsMySQL()]+" FROM "+d.Schema[:30])
		_, err := start(t, leaf, segment.SQLConfig{NoCreate: true}).Next(t.Context(), "a")
		check.ErrorHas(t, err, "segment.NoGap")
		check.Equal(t, start(t, leaf, segment.SQLConfig{NoCreate: true, FailoverGap: segment.NoGap}).take("a", 1), []int64{2})
	})
}

func TestTheRoundTripsOfAStrictCall(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		for _, config := range []segment.SQLConfig{{}, {FailoverGap: segment.NoGap}} {
			var trips servers.Trips
			db, err := servers.OpenThrough(d.Driver, d.DSN, trips.Wrap)
			check.Must(t, err)
			t.Cleanup(func() { db.Close() })
			db.SetMaxOpenConns(1)
			a := segment.New(store(t, db, config), segment.Config{Strict: true})
			fewest := int64(100) // a driver prepares a statement once, and pings after a pause
			for range 5 {
				trips.Store(0)
				_, err := a.Next(t.Context(), "n")
				check.Must(t, err)
				fewest = min(fewest, trips.Load())
			}
			check.Equal(t, fewest, map[string]int64{"pgx": 4, "mysql": 7}[d.Driver])
		}
	})
}

func TestACounterThatWentBackJumpsThoughTheNewestWriteLooksIntact(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, p, q := d.SQL(t), start(t, d, segment.SQLConfig{}), start(t, d, segment.SQLConfig{})
		ids := p.take("a", 1)
		p.take("b", 1)
		testdb.Exec(t, db, "CREATE TABLE backup AS SELECT * FROM leaf_alloc")
		ids = slices.Concat(ids, p.take("a", 2), q.take("a", 3))
		p.take("b", 1)
		testdb.Exec(t, db, "DELETE FROM leaf_alloc", "INSERT INTO leaf_alloc SELECT * FROM backup")
		start(t, d, segment.SQLConfig{}).take("b", 1)
		check.Distinct(t, slices.Concat(ids, p.take("a", 3)))
	})
}

func TestACounterWithAFullDescriptionJumpsOnceForManyProcesses(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		var stores []segment.Store
		for range 8 {
			stores = append(stores, store(t, d.SQL(t), segment.SQLConfig{}))
		}
		testdb.Exec(t, d.SQL(t), "INSERT INTO leaf_alloc (biz_tag, step, description) VALUES ('full', 1, '"+strings.Repeat("x", 200)+"')")
		start(t, d, segment.SQLConfig{}).take("full", 1)
		falseAlarm(t, d)
		var calls sync.WaitGroup
		for _, s := range stores {
			calls.Go(func() {
				if _, err := s.Reserve(t.Context(), "full", 1); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		check.Equal(t, maxID(t, d, "leaf_alloc", "full")/100_000, 1)
	})
}

func TestANarrowDescriptionIsNamed(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		db := d.SQL(t)
		testdb.Exec(t, db, "CREATE TABLE leaf_alloc (biz_tag varchar(128) PRIMARY KEY, max_id bigint NOT NULL DEFAULT 1, step int NOT NULL, "+
			"description varchar(8), update_time timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP)")
		_, err := store(t, db, segment.SQLConfig{}).Reserve(t.Context(), "n", 1)
		check.ErrorHas(t, err, "varchar(256)", "NoGap")
	})
}
