package model

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/shardkey"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

// shardedSource makes ids that fall on the shard of another field's key.
type shardedSource struct {
	ids Snowflakes
}

// shardBy reads the shardBy and shards settings of a snowflake column.
func (c *Column) shardBy(ids Snowflakes, l snowflake.Layout, settings map[string]string) error {
	name := settings["SHARDBY"]
	text, hasCount := settings["SHARDS"]
	c.ShardKey = c.Field.Schema.LookUpField(strings.TrimSpace(name))
	switch {
	case c.ShardKey == nil || c.ShardKey == c.Field:
		return fmt.Errorf("shardBy:%s must name another field of the model", name)
	case !shardkey.Accepts(c.ShardKey.FieldType):
		return fmt.Errorf("shardBy:%s needs an integer, string or UUID field, not %v", name, c.ShardKey.FieldType)
	case l.ShardBits == 0 && !hasCount:
		return errors.New("shardBy needs the number of shards, such as shards:60, since the layout has no ShardBits")
	}
	c.Shards = 1 << l.ShardBits
	if hasCount {
		n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		switch {
		case err != nil || n < 1:
			return fmt.Errorf("shards:%s must give the number of shards, such as shards:10", text)
		case n > l.MaxShards():
			return fmt.Errorf("shards:%d is more than the %d that the layout can address", n, l.MaxShards())
		}
		c.Shards = n
	}
	c.source = shardedSource{ids}
	return nil
}

func (shardedSource) when() When { return WhenKeyIsKnown }

// fill also replaces a generated id whose key a hook or an association has since
// changed. A row with no key yet waits for a later pass.
func (s shardedSource) fill(c *Cells, pass Pass) error {
	for i := range c.rows.Len() {
		blank := c.isZero(i)
		if !blank && !c.IsGenerated(i) {
			continue
		}
		shard, err := c.ShardOf(c.rows.Get(i, c.ShardKey))
		switch {
		case errors.Is(err, shardkey.ErrEmpty) && pass.Last:
			return fmt.Errorf("its shardBy key %s is zero or empty; for the key 0, use a pointer or a sql.Null",
				c.ShardKey.Name)
		case errors.Is(err, shardkey.ErrEmpty):
			continue
		case err != nil:
			return fmt.Errorf("its shardBy key %s: %w", c.ShardKey.Name, err)
		}
		if !blank {
			if current, _ := shardkey.Of(c.rows.Get(i, c.Field), c.Shards); current == shard {
				continue
			}
		}
		id, err := s.ids.of(pass).NextForShard(pass.Context, int(shard), int(c.Shards))
		if err != nil {
			return err
		}
		c.set(i, func(v reflect.Value) { rows.SetInteger(v, id) })
	}
	return nil
}

// ShardOf returns the shard of a value of the column's ShardKey.
func (c *Column) ShardOf(key reflect.Value) (int64, error) {
	field := c.ShardKey
	// A bare 0 is most likely a key that nobody set.
	if key.IsValid() && rows.IsInteger(key.Type()) && key.IsZero() {
		return 0, shardkey.ErrEmpty
	}
	// A map may hold any spelling of a UUID, which is stored as the UUID.
	switch text := rows.Unwrap(key); {
	case text.Kind() != reflect.String:
	case IsIDType(field.FieldType): // Rows has made an id of any valid text.
		_, err := idfield.Parse(field, text.String())
		return 0, err
	case rows.IsUUID(rows.UnwrapType(field.FieldType)):
		var u types.UUID
		if err := u.UnmarshalParam(text.String()); err != nil {
			return 0, err
		}
		key = reflect.ValueOf(u)
	default: // A string foreign key stores prefixed text in another form.
		stored, err := idfield.StoredText(field, text.String())
		if err != nil {
			return 0, err
		}
		key = reflect.ValueOf(stored)
	}
	return shardkey.Of(key, c.Shards)
}

// checkRouting refuses a key that gorm.io/sharding would look for in the wrong table.
// That plugin keeps its settings to itself, so they are read by reflection, if they are as expected.
func (r Resolver) checkRouting(c *Column) error {
	plugin := reflect.Indirect(reflect.ValueOf(r.Plugins["gorm:sharding"]))
	if plugin.Kind() != reflect.Struct || c.Field.DBName != "id" || c.Tag != SnowflakeTag && c.Tag != SegmentTag {
		return nil
	}
	tables, given := plugin.FieldByName("configs"), plugin.FieldByName("_config")
	if tables.Kind() != reflect.Map || tables.Type().Key() != reflect.TypeFor[string]() ||
		given.Kind() != reflect.Struct {
		return nil
	}
	byID, generator := given.FieldByName("ShardingAlgorithmByPrimaryKey"), given.FieldByName("PrimaryKeyGenerator")
	// its default, PKSnowflake
	readsNodeBits := byID.IsValid() && byID.IsZero() && generator.IsValid() && generator.IsZero()
	if readsNodeBits && tables.MapIndex(reflect.ValueOf(c.Field.Schema.Table)).IsValid() {
		return errors.New("gorm.io/sharding would take this id's node for its table, " +
			"and so not find the row by its id; add shardBy to the tag, " +
			"and set that plugin's ShardingAlgorithmByPrimaryKey to gormid.Shards(n).IDSuffix")
	}
	return nil
}
