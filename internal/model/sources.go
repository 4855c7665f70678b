package model

import (
	"errors"
	"reflect"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/uuidsource"
	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/uuidbin"
)

// source is where a column's values come from. It fills a whole column at a
// time, because columns that took turns at one generator would each get only
// some remainders of id % N.
type source interface {
	when() When
	fill(*Cells, Pass) error
}

// When is the time at which a source fills its column.
type When int

// A column may depend on those that are filled before it.
const (
	BeforeHooks    When = iota
	WhenKeyIsKnown      // that may take a hook or a belongs-to save, so at the latest just before the INSERT
	BeforeInsert
)

func (snowflakeSource) when() When { return BeforeHooks }
func (segmentSource) when() When   { return BeforeHooks }
func (uuidSource) when() When      { return BeforeHooks }
func (customSource) when() When    { return BeforeHooks }

// Snowflakes is the generators behind the snowflake tag.
type Snowflakes struct {
	Here       *snowflake.Generator // for this database; nil if the tag is turned off
	Anywhere   *snowflake.Generator // for rows whose database is yet to be chosen
	DryRunOnly bool                 // They hold no lease, so their ids must not be stored.
}

func (s *Snowflakes) of(pass Pass) *snowflake.Generator {
	if pass.IsForAnyDatabase {
		return s.Anywhere
	}
	return s.Here
}

type snowflakeSource struct{ ids Snowflakes }

func (s snowflakeSource) fill(c *Cells, pass Pass) error {
	for row, left := 0, c.countZeros(); left > 0; left -= len(c.integers) {
		ids := c.integers[:min(left, len(c.integers))]
		if err := s.ids.of(pass).Fill(pass.Context, ids); err != nil {
			return err
		}
		row = c.setIntegers(row, ids)
	}
	return nil
}

type segmentSource struct {
	counters *segment.Allocator
	name     string
}

// fill makes one call, which in strict mode is one round trip.
func (s segmentSource) fill(c *Cells, pass Pass) error {
	ids := make([]int64, c.countZeros())
	if len(ids) == 0 {
		return nil
	}
	if !c.hasStarted.Load() {
		highest := func() (int64, error) { return pass.Table.Highest(c.Field.DBName) }
		if err := s.counters.StartAbove(pass.Context, s.name, highest); err != nil {
			return err
		}
		c.hasStarted.Store(true)
	}
	if err := s.counters.Fill(pass.Context, s.name, ids); err != nil {
		return err
	}
	c.setIntegers(0, ids)
	return nil
}

type uuidSource func(nanos, random uint64) [16]byte

func v1(nanos, random uint64) [16]byte { return uuidbin.Unswap(uuidsource.SwappedV1(nanos, random)) }

func (encode uuidSource) fill(c *Cells, _ Pass) error {
	c.uuids.Reserve(c.countZeros())
	for i := range c.rows.Len() {
		if c.isZero(i) {
			u := encode(c.uuids.Next())
			c.set(i, func(v reflect.Value) { rows.SetUUID(v, u) })
		}
	}
	return nil
}

type customSource struct {
	next  Func
	field *schema.Field
}

func (s customSource) fill(c *Cells, pass Pass) error {
	for i := range c.rows.Len() {
		if !c.isZero(i) {
			continue
		}
		result, err := s.next(pass.Context, s.field)
		if err != nil {
			return err
		}
		value, err := c.convert(result)
		if err != nil {
			return err
		}
		c.set(i, func(v reflect.Value) { v.Set(value) })
	}
	return nil
}

// dryRunSource keeps the ids of a generator that holds no lease out of real tables.
type dryRunSource struct{ source }

func (s dryRunSource) fill(c *Cells, pass Pass) error {
	if !pass.DryRun {
		return errors.New("the plugin was installed on a DryRun handle and holds no lease; " +
			"use another for live statements")
	}
	return s.source.fill(c, pass)
}
