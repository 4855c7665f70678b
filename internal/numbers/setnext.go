package numbers

import (
	"fmt"
	"reflect"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/upsert"
)

// SetNext sets the counter of the series that a new row would be in. It leaves the row as it is.
// db's statement must be one that [handle.Routed] has returned.
func (d *Database) SetNext(db *gorm.DB, m *model.Model, c *model.Column, row reflect.Value, next int64) error {
	if next < 1 {
		return fmt.Errorf("the next number is %d; it must be at least 1", next)
	}
	if db.DryRun {
		return nil
	}
	for _, field := range c.Gapless.Inputs { // Defaults go into a copy.
		if given := rows.FieldOf(row, field); given.IsValid() {
			row = rows.With(row, field, func(v reflect.Value) { v.Set(given) })
		}
	}
	var (
		list  rows.Rows
		cells model.Cells
	)
	stmt := &gorm.Statement{Schema: m.Schema, ReflectValue: row, Context: db.Statement.Context}
	if err := list.Load(stmt); err != nil {
		return err
	}
	cells.Reset(c, &list)
	n := &Insert{Insert: upsert.Insert{DB: db, Tables: d.Tables, Model: m, Rows: &list}, database: d}
	if err := n.begin(); err != nil {
		return err
	}
	defer n.Abort()
	n.Table = n.batch.conn.live
	s, err := n.seriesOf(&cells, 0)
	if err == nil {
		err = n.batch.setNext(n.batch.counterOf(&cells, s), next)
	}
	return n.batch.End(err)
}

func (b *Batch) setNext(c *counter, next int64) error {
	if err := b.checkFit(c.cells.Column, c.Number(next)); err != nil {
		return err
	}
	if err := b.raise(c); err != nil { // by 0, which locks it
		return err
	}
	found, err := b.conn.Survey(c.Series, true)
	switch {
	case err != nil:
		return fmt.Errorf("searching for the highest number: %w", err)
	case found.otherSpelling:
		return errOtherSpelling(c)
	case found.printed >= next:
		return fmt.Errorf("the next number cannot be %d, since %s is stored; "+
			"delete that row for good, or choose a higher number",
			next, idtext.Excerpt(fmt.Sprint(c.Number(found.printed))))
	}
	b.passed.forget(b.placeOf(c))
	return b.conn.Set(c.name, next-1)
}
