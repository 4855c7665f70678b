package backfill

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/handle"
	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/numbers"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
)

func isGapless(c *model.Column) bool { return c.Gapless != nil }

// Issue is a backfill of the gapless columns of one row, whose struct then gets the numbers.
func Issue(db *gorm.DB, m *model.Model, database *numbers.Database, value reflect.Value) error {
	j := &job{
		db:     handle.Primary(db.Model(reflect.New(m.Schema.ModelType).Interface())),
		schema: m.Schema, numbers: database, isIssue: true,
		columns: slices.DeleteFunc(slices.Clone(m.Columns), func(c *model.Column) bool { return !isGapless(c) }),
	}
	var given rows.Rows
	stmt := &gorm.Statement{Schema: m.Schema, ReflectValue: value, Context: db.Statement.Context}
	if err := given.Load(stmt); err != nil {
		return err
	}
	isZero := func(field *schema.Field) bool { return rows.IsZero(given.Get(0, field)) }
	switch key := m.Schema.PrimaryFields; {
	case len(j.columns) == 0:
		return fmt.Errorf("gormid: %s has no field with the gapless tag", m.Schema.Name)
	case len(key) == 0 || slices.ContainsFunc(key, isZero):
		//nolint:staticcheck // Issue is a name
		return model.FieldError(j.columns[0].Field, fmt.Errorf("Issue finds the stored row by its primary key; "+
			"set that: %w", gorm.ErrPrimaryKeyRequired))
	case db.DryRun:
		return nil
	}
	stored, _, err := j.writeLocked(&given)
	if err != nil {
		return err
	}
	if stored.Len() == 0 {
		return gorm.ErrRecordNotFound
	}
	for _, c := range j.columns {
		if rows.IsZero(stored.Get(0, c.Field)) {
			return model.FieldError(c.Field, errors.New("it stays blank after an UPDATE; "+
				"check that no trigger or policy stops the change"))
		}
		if !rows.Unwrap(stored.Get(0, c.Field)).Equal(rows.Unwrap(given.Get(0, c.Field))) {
			given.Set(0, c.Field, func(v reflect.Value) { v.Set(stored.Get(0, c.Field)) })
		}
	}
	return nil
}

// writeLocked is write for rows that get gapless numbers. It reads them again, whole
// and under a lock, in the transaction that the numbers come from.
func (j *job) writeLocked(keys *rows.Rows) (stored *rows.Rows, changed int64, err error) {
	tx := handle.Routed(j.db, j.schema)
	taken, err := j.numbers.Begin(tx)
	if err != nil {
		return nil, 0, model.FieldError(j.columns[len(j.columns)-1].Field, err)
	}
	defer taken.Abort()
	locked, lock := *j, clause.Locking{Strength: "UPDATE"}
	// It refuses to lock the far side of an outer join.
	if len(j.db.Statement.Joins) > 0 && j.numbers.Server.Family == server.Postgres {
		lock.Table.Name = tx.Statement.Table
	}
	locked.db = tx.Session(&gorm.Session{})
	if err = taken.BeforeRead(); err != nil {
		err = model.FieldError(j.columns[len(j.columns)-1].Field, err)
	} else {
		stored, err = locked.find(locked.theirRows().Where(j.inBatch(keys)).Clauses(lock))
	}
	if err == nil {
		changed, err = locked.write(stored, taken)
	}
	if err = taken.End(err); err != nil {
		return nil, 0, err
	}
	if remember := taken.Notes(); remember != nil && j.isIssue {
		remember()
	}
	return stored, changed, nil
}

// askFor asks for a number for each blank row.
func (j *job) askFor(taken *numbers.Batch, c *model.Cells) error {
	preloads := maps.Clone(j.db.Statement.Preloads)
	for _, join := range j.db.Statement.Joins {
		if preloads == nil {
			preloads = map[string][]any{}
		}
		preloads[join.Name] = nil
	}
	for i := range c.Rows().Len() {
		if !rows.IsZero(c.Get(i)) {
			continue
		}
		if err := taken.AddStored(c, i, preloads); err != nil {
			return model.FieldError(c.Field, fmt.Errorf("the stored row with the key %s: %w",
				idtext.Excerpt(j.keyOf(c.Rows(), i)), err))
		}
	}
	return nil
}
