package numbers

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// Refuse says why no table behind db can have gapless numbers. It sends no SQL.
func Refuse(db *gorm.DB, s *server.Server) error {
	_, ignored := db.Get("sharding_ignore")
	switch {
	case s.Family == server.Unknown:
		return errors.New("gapless numbers need MySQL, MariaDB, Postgres or SQLite")
	case idfield.IsSharded(db) && !ignored:
		return errors.New("gorm.io/sharding only pretends to begin transactions, " +
			"and would spread a series over tables; " +
			`go past it with db.Set("sharding_ignore", true), and name the shard with Table`)
	}
	return nil
}

// Vet returns the obstacle, if a row of the table and its counter could be committed
// apart, or another table could use that counter.
func Vet(quotedTable string, own, counters *table.Description) error {
	switch {
	case !counters.IsKnown():
		return errNoTable
	case !slices.ContainsFunc(counters.UniqueKeys([]string{"id"}), table.KeyOn("id").SameColumns):
		return fmt.Errorf("the table %s has no key; if a restore is running, "+
			"let it finish, or else drop the table and create it again", Table)
	case !counters.CanRollBack():
		return errEngine(Table, counters)
	case !own.CanRollBack():
		return errEngine(quotedTable, own)
	case own.IsKnown() && own.Schema != counters.Schema && !strings.Contains(quotedTable, "."):
		// The tenants of a search path would share counters, which would leave each with gaps.
		return fmt.Errorf("the table %s is in the schema %s, and %s in %s, where tables of that name in other "+
			"schemas would share its counters; create %[3]s in %[2]s too, or name the table with its schema",
			quotedTable, own.Schema, Table, counters.Schema)
	}
	return nil
}

func errEngine(name string, d *table.Description) error {
	return fmt.Errorf("the table %s uses %s, which has no transactions; "+
		"run ALTER TABLE %[1]s ENGINE=InnoDB", name, d.Engine)
}

// VetShards returns the obstacle, if a transaction could commit on only some shards. It leaves it
// to Vitess to refuse a counter that is on another shard than its row. Its error means that it could not ask.
func VetShards(query table.Query, s *server.Server) (obstacle, err error) {
	s, err = s.Learn(context.Background(), querier(query))
	if err != nil || !s.CommitsByShard {
		return nil, err
	}
	mode, err := query.Records("SELECT @@transaction_mode AS mode")
	if err != nil || len(mode) == 1 && mode[0]["mode"] == "SINGLE" {
		return nil, err
	}
	shards, err := query.Records("SHOW VITESS_SHARDS")
	if err != nil || len(shards) == 1 {
		return nil, err
	}
	return fmt.Errorf("a transaction of Vitess may commit on one shard and not on another; "+
		"keep the table and %s in one unsharded keyspace, and add transaction_mode='single' to the DSN", Table), nil
}

// querier lets a query, which has a context of its own, ask about the server.
type querier table.Query

func (q querier) QueryContext(_ context.Context, query string, args ...any) (*sql.Rows, error) {
	return q(query, args...)
}

// describe returns the statement's table, if that can keep the promise. It reads the
// tables again if it is told to, and before it refuses.
func (b *Batch) describe(again bool) (*table.Description, error) {
	if b.isVetted && !again {
		return b.conn.live, nil
	}
	live := b.Tables.Of(b.db)
	if again {
		live = b.Tables.Again(b.db)
	}
	b.conn.live = live
	if live.IsMock || b.Server.LocksFile { // SQLite has no limits, engines or shards
		return live, nil
	}
	if !b.hasOneShard.Load() && b.Tables.Learn(b.conn.Conn).CommitsByShard {
		if obstacle, err := VetShards(b.conn.Reader().Query, b.Server); obstacle != nil || err != nil {
			return nil, join(obstacle, err)
		}
		b.hasOneShard.Store(true)
	}
	counters := b.Tables.On(table.ConnFor(b.db, b.Tables.Server, Table), again)
	err := cmp.Or(live.Err, counters.Err, Vet(b.conn.Table, live, counters))
	if err != nil && !again {
		return b.describe(true)
	}
	b.isVetted = err == nil
	return live, err
}

// checkFit does not leave it to the database, because MySQL may cut a number short with only a warning.
func (b *Batch) checkFit(c *model.Column, number any) error {
	if err := c.HoldsNumber(number); err != nil {
		return err
	}
	return b.checkColumn(c.Field, func(t table.Type) error { return model.ColumnHolds(t, number) })
}

// checkInputs refuses a text that its column would cut short, after which the row would be in another series.
func (b *Batch) checkInputs(f *model.Format, row reflect.Value) error {
	for _, field := range f.Inputs {
		v := rows.Unwrap(rows.FieldOf(row, field))
		if v.Kind() != reflect.String || !f.Names(field) || field.Serializer != nil {
			continue
		}
		err := b.checkColumn(field, func(t table.Type) error {
			if t.Class == table.Text && !t.Holds(table.Text, utf8.RuneCountInString(v.String())) {
				return fmt.Errorf("%s is too long for %s, a column of %s",
					idtext.Excerpt(v.String()), field.Name, t.Name)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) checkColumn(field *schema.Field, check func(table.Type) error) error {
	for again := false; ; again = true { // The column may have been widened since it was read.
		live, err := b.describe(again)
		if err != nil {
			return err
		}
		if column := live.Columns.Find(field.DBName); column != nil {
			err = check(column.Type)
		}
		if err == nil || again {
			return err
		}
	}
}
