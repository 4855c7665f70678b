// Package model turns a GORM schema's tags into columns, each with one source
// of values. It also owns what a model says about its table: whether a column
// type can hold an id, and which keys are unique.
package model

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/table"
	"github.com/gormid/gormid/snowflake"
)

// Model is what the tags of one struct type ask for.
type Model struct {
	Schema *schema.Schema
	// Columns are in the order of their When.
	Columns []*Column
	// Err has every bad tag. A model with one cannot be created.
	Err error
	// Unfit has the columns that are in Err because they cannot hold their values.
	Unfit []*Column
	// IDDigits is the length of the longest integer id in the plugin's layout.
	IDDigits int
	// UniqueKeys returns the declared keys other than the primary one.
	UniqueKeys func() ([]table.UniqueKey, error)

	namer         schema.Namer
	insertSchemas sync.Map // by the joined names of the columns
}

// HasNumbers reports whether any column is gapless. Those come last.
func (m *Model) HasNumbers() bool {
	return len(m.Columns) > 0 && m.Columns[len(m.Columns)-1].Gapless != nil
}

// Column is a tagged field.
type Column struct {
	Field    *schema.Field
	Tag      string        // a built-in tag, or "" if a Func makes the values
	ShardKey *schema.Field // named by shardBy, or nil
	Shards   int64         // how many there are, with a ShardKey
	Gapless  *Format       // nil unless it has that tag
	// ReplacesAutoIncrement is set for an auto-increment key that Config.Tag tagged.
	ReplacesAutoIncrement bool
	// Hidden has the fields of embedded structs, such as gorm.Model's ID, that this key hides. GORM ignores them.
	Hidden []*schema.Field
	Layout snowflake.Layout // zero unless it has the snowflake tag

	source     source
	sqlType    table.Type
	hasStarted atomic.Bool // its counter is known to exist
}

// Passes53Bits is true of snowflakes that a JavaScript number cannot hold.
func (c *Column) Passes53Bits() bool { return bitsOf(c.Layout) > 53 }

func bitsOf(l snowflake.Layout) int { return l.TimeBits + l.NodeBits + l.SequenceBits + l.ShardBits }

// IsDistinctive reports whether a value that the column generates is in no other row, and so tells its row from all
// others. A gapless number does not: other series have it too, and a rollback frees it.
func (c *Column) IsDistinctive() bool { return c.Gapless == nil }

// IsRevocable reports whether a nil in the field may be meant to clear the stored value.
// The table is nil if it has not been read.
func (c *Column) IsRevocable(live *table.Description) bool {
	f := c.Field
	if c.Gapless != nil || f.PrimaryKey || f.NotNull || !f.Updatable || rows.UnwrapType(f.FieldType) == f.FieldType {
		return false
	}
	if live == nil {
		return true
	}
	column := live.Columns.Find(f.DBName)
	return column == nil || !column.NotNull
}

// ErrRevoked is the error of a Save that has nil for a value that is stored.
func (c *Column) ErrRevoked() error {
	return FieldError(c.Field, fmt.Errorf("it is nil, but the stored row has a value; to keep that, use Omit(%q) or "+
		"tag the field <-:create, and to clear it, use Update(%[1]q, nil)", c.Field.Name))
}

// When returns the time at which the column is filled.
func (c *Column) When() When { return c.source.when() }

// ColumnOf returns the column of a tagged field, and nil for any other field.
func (m *Model) ColumnOf(field *schema.Field) *Column {
	for _, c := range m.Columns {
		if c.Field == field {
			return c
		}
	}
	return nil
}

// FieldError says which field err is about.
func FieldError(field *schema.Field, err error) error { return &Fault{field, err} }

// Fault is the error that FieldError makes.
type Fault struct {
	Field *schema.Field
	Err   error
}

func (f *Fault) Error() string {
	return fmt.Sprintf("gormid: %s.%s: %v", f.Field.Schema.Name, f.Field.Name, f.Err)
}

func (f *Fault) Unwrap() error { return f.Err }

// InsertSchema returns a schema in which the named columns have no database
// default and cannot be updated.
func (m *Model) InsertSchema(columns []string) (*schema.Schema, error) {
	key := strings.Join(columns, "\x00")
	if s, ok := m.insertSchemas.Load(key); ok {
		return s.(*schema.Schema), nil
	}
	s, err := m.reparse()
	if err != nil {
		return nil, err
	}
	for _, name := range columns {
		field := s.FieldsByDBName[name]
		field.HasDefaultValue, field.Updatable = false, false
	}
	s.FieldsWithDefaultDBValue = slices.DeleteFunc(s.FieldsWithDefaultDBValue,
		func(f *schema.Field) bool { return !f.HasDefaultValue })
	m.insertSchemas.Store(key, s)
	return s, nil
}

// reparse returns a schema of the model that is ours to change. GORM's cached
// one is shared with every other statement.
func (m *Model) reparse() (*schema.Schema, error) {
	return schema.Parse(reflect.New(m.Schema.ModelType).Interface(), &sync.Map{}, m.namer)
}
