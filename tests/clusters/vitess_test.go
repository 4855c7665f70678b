package clusters_test

import (
	"database/sql"
	"fmt"
	"slices"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/sqltable"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

// accounts returns enough of them to reach both shards.
func accounts(name string) []Account {
	list := make([]Account, 8)
	for i := range list {
		list[i].Email = fmt.Sprint(name, i)
	}
	return list
}

func TestAnUpsertInATransactionSeesPastItsSnapshot(t *testing.T) {
	prefix := migrate(t)
	for _, params := range []string{"interpolateParams=false", "interpolateParams=true"} {
		db := open(t, vitess(t, "app").With(params).SQL(t), prefix)
		for _, replaced := range []bool{false, true} {
			name := fmt.Sprint(params, ",replaced=", replaced)
			t.Run(name, func(t *testing.T) {
				old, theirs, ours := accounts(name), accounts(name), accounts(name)
				if replaced {
					check.Must(t, db.Create(old).Error)
				}
				check.Must(t, db.Transaction(func(tx *gorm.DB) error {
					check.Must(t, tx.Find(&[]Account{}).Error) // opens a snapshot on each shard
					check.Must(t, db.Where("email LIKE ?", name+"%").Delete(&Account{}).Error)
					check.Must(t, db.Create(theirs).Error)
					return tx.Clauses(doNothing).Create(ours).Error
				}))
				check.Equal(t, ours, theirs)
			})
		}
	}
}

func TestUpsertsThatTheDatabaseMustPair(t *testing.T) {
	prefix := migrate(t)
	db := open(t, vitess(t, "app").SQL(t), prefix)
	stored := accounts("ann")
	check.Must(t, db.Create(stored).Error)
	for name, conflict := range map[string]clause.OnConflict{
		"DoNothing": doNothing, "Assignments": addVisit, "AssignmentColumns": {DoUpdates: clause.AssignmentColumns([]string{"visits"})},
		"UpdateAll": {UpdateAll: true},
	} {
		t.Run(name, func(t *testing.T) {
			shouted := accounts("ANN")
			check.Must(t, db.Clauses(conflict).Create(shouted).Error)
			for i := range stored {
				check.Equal(t, shouted[i].ID, stored[i].ID)
			}
		})
	}
}

// GORM writes DoNothing as id = id, which Vitess takes for a change of the sharding column.
func TestDoNothingOnATableThatIsShardedByItsPrimaryKey(t *testing.T) {
	prefix, pool := migrate(t), vitess(t, "app").SQL(t)
	plain, err := withPrefix(pool, prefix)
	check.Must(t, err)
	check.ErrorHas(t, plain.Clauses(doNothing).Create(&Control{Email: "a"}).Error, "cannot update vindex column")

	db, order := open(t, pool, prefix), Order{}
	check.ErrorHas(t, db.Clauses(doNothing).Create(&Order{}).Error, "cannot update vindex column")
	type Line struct {
		Order   Order
		OrderID types.ID
	}
	check.ErrorHas(t, db.Create(&Line{Order: Order{Number: 1}}).Error, "cannot update vindex column")
	check.Must(t, db.Create(&order).Error)
	for _, instead := range []clause.Expression{
		clause.Insert{Modifier: "IGNORE"}, clause.OnConflict{DoUpdates: clause.AssignmentColumns([]string{"id"})},
	} {
		again := Order{ID: order.ID}
		check.Must(t, db.Clauses(instead).Create(&again).Error)
		check.Equal(t, again, order)
	}
}

// Vitess keeps a SET TRANSACTION for the rest of the session.
func TestNoSessionSettingLeaks(t *testing.T) {
	prefix, pool := migrate(t), vitess(t, "app").SQL(t)
	pool.SetMaxOpenConns(1)
	settings := func() (all []string) {
		for _, name := range []string{
			"DATABASE()", "@@transaction_isolation", "@@transaction_read_only", "@@autocommit", "@@sql_mode", "@@time_zone", "@@transaction_mode",
		} {
			var value string
			check.Must(t, pool.QueryRow("SELECT "+name).Scan(&value))
			all = append(all, name+" = "+value)
		}
		return all
	}
	before := settings()
	t.Run("work", func(t *testing.T) {
		db, order := open(t, pool, prefix), Order{}
		check.Must(t, gormid.Assign(db, &order)) // a Create would hold the only connection
		check.Must(t, db.Create(&order).Error)
		for range 2 {
			check.Must(t, db.Transaction(func(tx *gorm.DB) error { return tx.Clauses(doNothing).Create(accounts("a")).Error }))
		}
	})
	check.Equal(t, settings(), before)

	// The control shows that this test would see a leak.
	tx, err := pool.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	check.Must(t, err)
	check.Must(t, tx.Commit())
	if after := settings(); slices.Equal(after, before) {
		t.Fatalf("SET TRANSACTION did not show in %s", after)
	}
}

func TestCheckReadsShardedTables(t *testing.T) {
	prefix := migrate(t)
	db := open(t, vitess(t, "app").SQL(t), prefix)
	check.Must(t, gormid.Check(db, &Order{}, &Event{}, &Account{}))

	check.Must(t, db.Exec("ALTER TABLE "+prefix+"orders MODIFY id int").Error)
	check.ErrorHas(t, gormid.Check(db, &Order{}), "Order.ID", "not int")
}

func TestCheckNamesAMissingTable(t *testing.T) {
	db := open(t, vitess(t, "app").SQL(t), newPrefix())
	check.ErrorHas(t, gormid.Check(db, &Order{}, &Event{}), "Order: there is no table", "Event: there is no table")
}

func TestAShardedKeyspaceIsRefused(t *testing.T) {
	start := map[string]func(pool *sql.DB, table string) error{
		"lease": func(pool *sql.DB, table string) error {
			g, err := snowflake.Lease(t.Context(), pool, snowflake.LeaseConfig{Table: table})
			if err != nil {
				return err
			}
			return g.Close()
		},
		"counters": func(pool *sql.DB, table string) error {
			store, err := segment.SQL(t.Context(), pool, segment.SQLConfig{Table: table})
			if err == nil {
				_, err = store.Reserve(t.Context(), "orders", 1)
			}
			return err
		},
	}
	for name, start := range start {
		t.Run(name, func(t *testing.T) {
			table := newPrefix() + name
			for target, qualifier := range map[string]string{"app": "", "app@primary": "", "main": "app.", "": "app."} {
				check.ErrorHas(t, start(vitess(t, target).SQL(t), qualifier+table), "keyspace app", "unsharded keyspace", `"main.`+table+`"`)
			}
			for _, shard := range shards {
				check.ErrorHas(t, start(vitess(t, shard).SQL(t), table), "unsharded keyspace", "leave the shard out of the DSN")
				check.Equal(t, len(column[string](t, vitess(t, shard), "SHOW TABLES LIKE '"+table+"'")), 0)
			}
			for target, qualifier := range map[string]string{"main": "", "main@primary": "", "main:0": "", "app": "main.", "": "main."} {
				// In this mode, Vitess refuses a transaction that touches a second shard.
				check.Must(t, start(vitess(t, target).With("transaction_mode='single'").SQL(t), qualifier+table))
			}
		})
	}
}

// Vitess plans a query with subqueries in another way. The mark must not depend on
// that, or processes that read it in different ways would see a loss.
func TestCountersJumpOnceForTheMarkOfAPlainQuery(t *testing.T) {
	for target, qualifier := range map[string]string{"main": "", "main:0": "", "app": "main.", "": "main."} {
		t.Run(target, func(t *testing.T) {
			d, name := vitess(t, target).With("transaction_mode='single'"), qualifier+newPrefix()+"counters"
			pool := d.SQL(t)
			store, err := segment.SQL(t.Context(), pool, segment.SQLConfig{Table: name, FailoverGap: 1000})
			check.Must(t, err)
			for _, want := range []int64{1, 1002} {
				first, err := store.Reserve(t.Context(), "n", 1)
				check.Must(t, err)
				check.Equal(t, first, want)
				table, err := sqltable.Open(t.Context(), pool, sqltable.Counters, name)
				check.Must(t, err)
				var mark string
				check.Must(t, table.Read(t.Context(), func(tx sqltable.Tx) error { mark = tx.Mark; return nil }))
				const ofLosses = " WHERE biz_tag = 'gormid:losses'"
				check.Equal(t, column[string](t, d, "SELECT SUBSTRING_INDEX(description, ' ', 1) FROM "+name+ofLosses), []string{mark})
				testdb.Exec(t, pool, "UPDATE "+name+" SET description = REPLACE(description, '"+mark+"', 'another')"+ofLosses)
			}
		})
	}
}

// The first release could make its table on one shard, and such a table stays in use.
func TestATableThatIsAlreadyOnOneShardStillWorks(t *testing.T) {
	pool, table := vitess(t, shards[0]).SQL(t), newPrefix()+"nodes"
	ddl, err := sqltable.Nodes.DDL(server.MySQL, table)
	check.Must(t, err)
	testdb.Exec(t, pool, ddl)
	g, err := snowflake.Lease(t.Context(), pool, snowflake.LeaseConfig{Table: table})
	check.Must(t, err)
	check.Must(t, g.Close())
	check.Equal(t, column[bool](t, vitess(t, shards[0]), "SELECT released FROM "+table+" WHERE node >= 0"), []bool{true})
}

// Vitess checks that every vindex of a row gives the whole keyspace id, and not just the same shard.
func TestASecondVindexCannotRouteByTheUsersID(t *testing.T) {
	app, table := vitess(t, "app"), newPrefix()+"orders"
	pool := app.SQL(t)
	testdb.Exec(t, pool, "CREATE TABLE "+table+" (id bigint PRIMARY KEY, user_id bigint)",
		"ALTER VSCHEMA ON "+table+" ADD VINDEX low_bits(id)", "ALTER VSCHEMA ON "+table+" ADD VINDEX low_bits_too(user_id) USING reverse_bits")
	check.Eventually(t, "the VSchema has both", func() bool {
		var vindexes []map[string]any
		return app.Gorm(t).Raw("SHOW VSCHEMA VINDEXES ON "+table).Scan(&vindexes).Error == nil && len(vindexes) == 2
	})
	_, err := pool.Exec("INSERT INTO " + table + " (id, user_id) VALUES (129, 65)")
	check.ErrorHas(t, err, "does not map to keyspace ids")
}
