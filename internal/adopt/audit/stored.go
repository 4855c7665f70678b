package audit

import (
	"fmt"
	"reflect"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/table"
)

// warnOfHigherIDs finds stored ids that new snowflakes would sort before, and one day meet.
func (s *survey) warnOfHigherIDs() error {
	for _, m := range s.models {
		for _, c := range s.resolve(m).Columns {
			live, exists := s.live[c.Field]
			if !exists || c.Tag != model.SnowflakeTag ||
				table.ParseType(live.Type, s.server.Family).Class != table.Numeric {
				continue
			}
			limit := c.Layout.MinID(time.Now().Add(24 * time.Hour)) // No clock is that far ahead.
			found, err := live.Table.Reader.Records(fmt.Sprintf("SELECT 1 FROM %s WHERE %s > %d LIMIT 1",
				live.Table.Name, s.server.Family.Quote(live.Name), limit))
			if err != nil {
				return err
			}
			if len(found) > 0 {
				s.warn(c.Field, "column %s of %s has ids above those that this layout makes today, "+
					"so new rows sort before old ones, and may one day meet their ids; "+
					"use the layout that made them, or one with an earlier epoch", live.Name, live.Table.Name)
			}
		}
	}
	return nil
}

// shardPage is how many rows are read at a time.
const shardPage = 2000

// warnOfShards finds stored ids that were made before their shardBy tag, or under another one.
func (s *survey) warnOfShards() error {
	for _, m := range s.models {
		for _, c := range s.resolve(m).Columns {
			_, hasID := s.live[c.Field]
			_, hasKey := s.live[c.ShardKey]
			if !hasID || !hasKey || !rows.IsInteger(rows.UnwrapType(c.Field.FieldType)) {
				continue
			}
			last, err := s.lastStrayID(c)
			if err != nil {
				return err
			}
			if last > 0 {
				s.warn(c.Field, "stored ids up to %d do not fall on the shard of %s among %d, "+
					"so routing by those ids misses their rows; the rule holds from %d on; "+
					"find older rows by their key", last, c.ShardKey.Name, c.Shards, last+1)
			}
		}
	}
	return nil
}

// lastStrayID returns the highest id that breaks the rule. If the oldest rows
// follow it, it reads no more, and returns 0.
func (s *survey) lastStrayID(c *model.Column) (int64, error) {
	id := clause.Column{Name: c.Field.DBName}
	db := s.db.Session(&gorm.Session{SkipHooks: true}).Unscoped().Select([]string{c.Field.DBName, c.ShardKey.DBName}).
		Limit(shardPage).Session(&gorm.Session{})
	if stray, _, err := strayIn(db.Order(clause.OrderByColumn{Column: id}), c); stray == 0 || err != nil {
		return 0, err
	}
	// During a deploy, old and new processes have taken turns, so no newer row can be passed over.
	if rows.IsInteger(rows.UnwrapType(c.ShardKey.FieldType)) { // The database can do that much faster.
		db = db.Where(gorm.Expr(fmt.Sprintf("? %% %[1]d <> ? %% %[1]d", c.Shards),
			id, clause.Column{Name: c.ShardKey.DBName}))
	}
	newest := db.Order(clause.OrderByColumn{Column: id, Desc: true}).Session(&gorm.Session{})
	for page := newest; ; {
		stray, last, err := strayIn(page, c)
		if stray != 0 || last == 0 || err != nil {
			return stray, err
		}
		page = newest.Where(clause.Lt{Column: id, Value: last})
	}
}

// strayIn returns the first id of a query that breaks the rule, or else its last id. Either is 0 if there is none.
func strayIn(query *gorm.DB, c *model.Column) (stray, last int64, _ error) {
	found := reflect.New(reflect.SliceOf(c.Field.Schema.ModelType))
	err := query.Where(clause.Gt{Column: clause.Column{Name: c.Field.DBName}, Value: 0}).Find(found.Interface()).Error
	for _, row := range found.Elem().Seq2() {
		last = rows.Unwrap(rows.FieldOf(row, c.Field)).Convert(reflect.TypeFor[int64]()).Int()
		if shard, keyErr := c.ShardOf(rows.FieldOf(row, c.ShardKey)); keyErr == nil && last%c.Shards != shard {
			return last, 0, err
		}
	}
	return 0, last, err
}
