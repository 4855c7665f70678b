package counters_test

import (
	"database/sql"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/segmenttest"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
)

func store(t *testing.T, db *sql.DB, config segment.SQLConfig) segment.Store {
	t.Helper()
	s, err := segment.SQL(t.Context(), db, config)
	check.Must(t, err)
	return s
}

func allocator(t *testing.T, s segment.Store) *segment.Allocator {
	a := segment.New(s, segment.Config{Step: 10, Logger: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { check.Must(t, a.Close()) })
	return a
}

func TestSQLStoresConform(t *testing.T) {
	conform := func(t *testing.T, d testdb.DB) {
		segmenttest.Conform(t, func() segment.Store { return store(t, d.SQL(t), segment.SQLConfig{}) })
	}
	testdb.Each(t, conform)
	t.Run("unusual sessions", func(t *testing.T) {
		testdb.Servers(t, func(t *testing.T, d testdb.DB) {
			if d.IsMySQL() {
				conform(t, d.With("autocommit=0&clientFoundRows=true"))
			} else {
				conform(t, d.With("default_transaction_isolation=serializable"))
			}
		})
	})
}

func TestRunningBesideLeafOnItsRow(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := d.SQL(t)
		testdb.Exec(t, db, `CREATE TABLE leaf_alloc (biz_tag varchar(128) NOT NULL DEFAULT '' PRIMARY KEY,
			max_id bigint NOT NULL DEFAULT 1, step int NOT NULL, description varchar(256), update_time timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP)`,
			"INSERT INTO leaf_alloc (biz_tag, max_id, step, description) VALUES ('orders', 1, 7, 'kept')")
		s := store(t, db, segment.SQLConfig{NoCreate: true})
		var (
			wg         sync.WaitGroup
			leaf, ours []int64
		)
		wg.Go(func() {
			for range 50 {
				first, err := s.Reserve(t.Context(), "orders", 1)
				if ours = append(ours, first); err != nil {
					t.Error(err)
				}
			}
		})
		for range 50 { // Leaf's transaction
			var maxID int64
			tx, err := db.Begin()
			check.Must(t, err)
			_, err = tx.Exec("UPDATE leaf_alloc SET max_id = max_id + 1 WHERE biz_tag = 'orders'")
			check.Must(t, errors.Join(err, tx.QueryRow("SELECT max_id FROM leaf_alloc WHERE biz_tag = 'orders'").Scan(&maxID), tx.Commit()))
			leaf = append(leaf, maxID-1)
		}
		wg.Wait()
		check.Distinct(t, slices.Concat(leaf, ours))

		_, err := allocator(t, s).Next(t.Context(), "unlisted")
		check.ErrorIs(t, err, segment.ErrUnknownName)
		var rows int
		check.Must(t, db.QueryRow("SELECT count(*) FROM leaf_alloc WHERE biz_tag = 'unlisted' OR max_id = 101 AND step = 7 AND description LIKE 'kept %'").Scan(&rows))
		check.Equal(t, rows, 1)
	})
}

func TestNamesThatTheDatabaseEquatesShareOneCounter(t *testing.T) {
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		a := allocator(t, store(t, d.SQL(t), segment.SQLConfig{Table: "my counters"}))
		var ids []int64
		for range 50 {
			for _, name := range []string{"order", "ORDER", "ordér"} {
				id, err := a.Next(t.Context(), name)
				check.Must(t, err)
				ids = append(ids, id)
			}
		}
		check.Distinct(t, ids)
	})
}

func TestANameMaySoundLikeAServersError(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		a := allocator(t, store(t, d.SQL(t), segment.SQLConfig{}))
		for _, name := range []string{"write conflict", "table is locked", "read only", "no such table"} {
			id, err := a.Next(t.Context(), name)
			check.Must(t, err)
			check.Equal(t, id, 1)
		}
	})
}

func TestManyProcessesAdvancingAtOnceStayDense(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		var wg sync.WaitGroup
		for range 8 {
			db := d.SQL(t)
			wg.Go(func() {
				s, err := segment.SQL(t.Context(), db, segment.SQLConfig{})
				if err = errors.Join(err, allocator(t, s).Advance(t.Context(), "n", 5000)); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		id, err := allocator(t, store(t, d.SQL(t), segment.SQLConfig{})).Next(t.Context(), "n")
		check.Must(t, err)
		check.Equal(t, id, 5001)
	})
}

func TestAStarvedPoolIsNamed(t *testing.T) {
	testdb.On(t, []string{"sqlite", "mysql"}, func(t *testing.T, d testdb.DB) {
		db := d.SQL(t)
		db.SetMaxOpenConns(1)
		a := allocator(t, store(t, db, segment.SQLConfig{}))
		tx, err := db.Begin()
		check.Must(t, err)
		_, err = a.Next(t.Context(), "n")
		check.ErrorHas(t, err, "open transactions", "pool of its own")
		check.Must(t, tx.Rollback())
		_, err = a.Next(t.Context(), "n")
		check.Must(t, err)
	})
}

func TestWithoutDDLRights(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		db := d.Restricted(t).SQL(t)
		_, err := segment.SQL(t.Context(), db, segment.SQLConfig{})
		check.ErrorHas(t, err, "CREATE TABLE", "leaf_alloc")
		store(t, d.SQL(t), segment.SQLConfig{})
		_, err = store(t, db, segment.SQLConfig{}).Reserve(t.Context(), "n", 1)
		check.Must(t, err)
	})
}
