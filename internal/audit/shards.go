package audit

import (
	"reflect"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
)

// shardSample is how many rows in a row must follow a shardBy tag before those above them are taken to.
const shardSample = 200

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
				s.warn(c.Field, "stored ids up to %d do not fall on the shard of %s among %d, so routing by those ids misses their rows; "+
					"the rule holds from %d on; find older rows by their key", last, c.ShardKey.Name, c.Shards, last+1)
			}
		}
	}
	return nil
}

// lastStrayID returns 0 if the oldest rows follow the rule. It halves the range of ids, and so reads few rows of a large table.
func (s *survey) lastStrayID(c *model.Column) (int64, error) {
	last, err := s.strayAmongFirst(c, 1)
	for top := int64(1<<63 - 1); err == nil && last > 0 && last < top; {
		middle := last + (top-last+1)/2
		var stray int64
		if stray, err = s.strayAmongFirst(c, middle); stray == 0 {
			top = middle - 1
		}
		last = max(last, stray)
	}
	return last, err
}

// strayAmongFirst returns the highest id that breaks the rule, among the first rows from an id on, or 0.
func (s *survey) strayAmongFirst(c *model.Column, from int64) (stray int64, _ error) {
	id, found := clause.Column{Name: c.Field.DBName}, reflect.New(reflect.SliceOf(c.Field.Schema.ModelType))
	err := s.db.Session(&gorm.Session{SkipHooks: true}).Unscoped().Select([]string{c.Field.DBName, c.ShardKey.DBName}).
		Where(clause.Gte{Column: id, Value: from}).Order(clause.OrderByColumn{Column: id}).Limit(shardSample).Find(found.Interface()).Error
	for _, row := range found.Elem().Seq2() {
		ctx := s.db.Statement.Context
		stored := rows.Unwrap(c.Field.ReflectValueOf(ctx, row)).Convert(reflect.TypeFor[int64]()).Int()
		if shard, err := c.ShardOf(c.ShardKey.ReflectValueOf(ctx, row)); err == nil && stored%c.Shards != shard {
			stray = stored
		}
	}
	return stray, err
}
