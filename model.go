package gormid

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
	"github.com/gormid/gormid/uuidbin"
)

// model is what the tags of one struct type ask for.
type model struct {
	schema  *schema.Schema
	columns []*column // those with shardBy last, as their keys may be among the others
	sharded bool
	simple  bool  // see isSimple
	err     error // a bad tag; columns is then empty

	namer      schema.Namer
	uniqueKeys func() ([]uniqueKey, error)
	variants   sync.Map // see insertSchema
}

// column is a tagged field and its one source of values.
type column struct {
	field   *schema.Field
	sqlType sqlType

	snowflake  *snowflake.Generator
	dryRunOnly bool
	shardBy    *schema.Field
	shardMask  int64

	segments *segment.Allocator
	counter  string

	uuid func() [16]byte

	custom Func
}

// resolver turns tags into columns for one database.
type resolver struct {
	dialect    string
	namer      schema.Namer
	snowflake  *snowflake.Generator
	dryRunOnly bool // snowflake holds no lease
	segments   *segment.Allocator
	funcs      map[string]Func
}

func (r resolver) resolve(s *schema.Schema) *model {
	m := &model{schema: s, namer: r.namer}
	m.uniqueKeys = sync.OnceValues(m.parseUniqueKeys)
	// An implicit many2many table inherits the tags of the keys that it refers
	// to. GORM gives it a name, though its type has none.
	if s.Name != s.ModelType.Name() {
		return m
	}
	var sharded []*column
	for _, name := range s.DBNames {
		field := s.FieldsByDBName[name] // of several with one column, the one that GORM writes
		switch c, err := r.column(s, field); {
		case err != nil:
			return &model{err: fieldError(field, err)}
		case c == nil || !field.Creatable:
		case c.shardBy != nil:
			sharded = append(sharded, c)
		default:
			m.columns = append(m.columns, c)
		}
	}
	m.columns, m.sharded = append(m.columns, sharded...), len(sharded) > 0
	m.simple = m.isSimple()
	return m
}

func fieldError(field *schema.Field, err error) error {
	return fmt.Errorf("gormid: %s.%s: %w", field.Schema.Name, field.Name, err)
}

// column returns nil for a field with no tag.
func (r resolver) column(s *schema.Schema, field *schema.Field) (*column, error) {
	tag, value, err := r.tagOf(field)
	if tag == "" {
		return nil, err
	}
	c := &column{field: field, sqlType: declaredType(field, r.dialect), custom: r.funcs[tag]}
	switch {
	case c.custom != nil:
		return c, nil
	case field.Serializer != nil:
		return nil, fmt.Errorf("the %s tag cannot go with a serializer", tag)
	case tag == segmentTag:
		if r.segments == nil {
			return nil, errors.New("the segment tag needs Config.Segments")
		}
		if c.segments, c.counter = r.segments, value; isBare(tag, value) {
			c.counter = s.Table
		}
		return c, holdsInteger(tag, field, c.sqlType)
	case !isBare(tag, value):
		return nil, fmt.Errorf("the %s tag takes no value, but has %q; tags are separated by semicolons", tag, value)
	case tag == uuidTag:
		if c.uuid = uuidbin.NewV7; field.IndirectFieldType == reflect.TypeFor[types.SwappedUUID]() {
			c.uuid = uuidbin.NewV1
		}
		return c, holdsUUID(field, c.sqlType, r.dialect)
	case r.snowflake == nil:
		return nil, errors.New("the snowflake tag is turned off by Config.DisableSnowflake")
	}
	c.snowflake, c.dryRunOnly = r.snowflake, r.dryRunOnly
	if err := c.resolveShardBy(s); err != nil {
		return nil, err
	}
	return c, holdsInteger(tag, field, c.sqlType)
}

// tagOf returns the field's generator tag, if it has exactly one.
func (r resolver) tagOf(field *schema.Field) (tag, value string, err error) {
	var tags []string
	for _, key := range slices.Sorted(maps.Keys(field.TagSettings)) {
		name, setting := strings.ToLower(key), strings.TrimSpace(field.TagSettings[key])
		known := name == snowflakeTag || name == uuidTag || name == segmentTag || r.funcs[name] != nil
		if known && !strings.EqualFold(setting, "false") {
			tags, tag, value = append(tags, name), name, setting
		}
	}
	_, sharded := field.TagSettings["SHARDBY"]
	_, mentionsSnowflake := field.TagSettings["SNOWFLAKE"]
	switch {
	case len(tags) > 1:
		return "", "", fmt.Errorf("it has the tags %s; keep one", strings.Join(tags, " and "))
	case sharded && !mentionsSnowflake:
		return "", "", errors.New("shardBy goes only with the snowflake tag")
	}
	return tag, value, nil
}

// isBare is true of a tag with no value, to which GORM gives its own name.
func isBare(tag, value string) bool {
	return value == strings.ToUpper(tag) || strings.EqualFold(value, "true")
}

func (c *column) resolveShardBy(s *schema.Schema) error {
	name, ok := c.field.TagSettings["SHARDBY"]
	if !ok {
		return nil
	}
	c.shardBy = s.LookUpField(strings.TrimSpace(name))
	c.shardMask = 1<<c.snowflake.Status().Layout.ShardBits - 1
	switch {
	case c.shardBy == nil || c.shardBy == c.field:
		return fmt.Errorf("shardBy:%s must name another field of the model", name)
	case !isInteger(plainType(c.shardBy.FieldType)):
		return fmt.Errorf("shardBy:%s needs an integer field, not %v", name, c.shardBy.FieldType)
	case c.shardMask == 0:
		return errors.New("shardBy needs a layout with ShardBits")
	}
	return nil
}

// reparse returns a schema of the model's that is ours to change. GORM's cached
// one is shared with every other statement.
func (m *model) reparse() (*schema.Schema, error) {
	return schema.Parse(reflect.New(m.schema.ModelType).Interface(), &sync.Map{}, m.namer)
}
