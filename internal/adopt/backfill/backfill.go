// Package backfill gives values to the tagged columns of rows that were stored
// without them. It owns the walk over the table, and the UPDATE that never overwrites.
package backfill

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/handle"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/numbers"
	"github.com/gormid/gormid/internal/rows"
)

const (
	// batchSize is small because the work of the UPDATE's CASE grows with its square.
	batchSize = 200
	logEvery  = 10 * time.Second
)

type job struct {
	db      *gorm.DB // with the caller's table and conditions
	schema  *schema.Schema
	columns []*model.Column
	numbers *numbers.Database
	isIssue bool // The caller gets the numbers, and may bring them again after a rollback.

	changed   int64
	logged    time.Time
	fruitless map[string]bool // the last key of each batch in which no row changed
}

// Run fills the model's tagged columns outside the primary key, and returns how many rows it changed.
func Run(db *gorm.DB, m *model.Model, database *numbers.Database) (changed int64, err error) {
	j := &job{
		db: handle.Primary(db.Model(reflect.New(m.Schema.ModelType).Interface())).Unscoped().
			Session(&gorm.Session{SkipHooks: true}),
		schema:    m.Schema,
		numbers:   database,
		fruitless: map[string]bool{},
	}
	j.columns = slices.DeleteFunc(slices.Clone(m.Columns), func(c *model.Column) bool {
		selects := j.db.Statement.Selects
		return c.Field.PrimaryKey ||
			isGapless(c) && !slices.Contains(selects, c.Field.Name) && !slices.Contains(selects, c.Field.DBName)
	})
	_, limited := j.db.Statement.Clauses["LIMIT"]
	switch {
	case len(j.columns) == 0:
		return 0, errors.New("it has no tagged field outside its primary key; " +
			"a key cannot be backfilled, and a gapless field only if Select names it")
	case len(j.schema.PrimaryFields) == 0:
		return 0, errors.New("it has no primary key to walk the table by")
	case limited:
		//nolint:staticcheck // Limit is a name
		return 0, errors.New("Limit and Offset cannot be used here; choose the rows with Where")
	}
	// A walk skips rows if the key sorts in one order and compares in another, as a
	// MySQL enum does. So only the count says whether another walk is needed.
	for {
		var blank int64
		if err := j.blankRows().Count(&blank).Error; err != nil {
			return j.changed, err
		}
		goal := j.changed + blank
		found, err := j.walk()
		if err != nil {
			return j.changed, err
		}
		if !found || j.changed >= goal {
			j.log("gormid: the backfill is done")
			return j.changed, nil
		}
	}
}

// walk goes over the table once, and reports whether it found any row to fill.
func (j *job) walk() (found bool, err error) {
	for next := j.blankRows(); ; found = true {
		batch, err := j.read(next)
		if err != nil || batch.Len() == 0 {
			return found, err
		}
		var n int64
		if slices.ContainsFunc(j.columns, isGapless) {
			_, n, err = j.writeLocked(batch)
		} else {
			n, err = j.write(batch, nil)
		}
		j.changed += n
		if err != nil {
			return true, err
		}
		// Another writer may have been faster, but then the rows are not read again.
		last := j.keyOf(batch, batch.Len()-1)
		if n == 0 && j.fruitless[last] {
			return true, fmt.Errorf("the row with the key %s stays blank after an UPDATE; "+
				"check that the model's key finds it, and that no trigger or policy stops the change", last)
		}
		if n == 0 {
			j.fruitless[last] = true
		}
		if time.Since(j.logged) >= logEvery {
			j.log("gormid: backfilling")
		}
		next = j.blankRows().Where(j.following(batch, j.schema.PrimaryFields))
	}
}

func (j *job) log(message string) {
	slog.InfoContext(j.db.Statement.Context, message, "table",
		cmp.Or(j.db.Statement.Table, j.schema.Table), "rows", j.changed)
	j.logged = time.Now()
}

func (j *job) keyOf(batch *rows.Rows, i int) string {
	var key []string
	for _, field := range j.schema.PrimaryFields {
		key = append(key, fmt.Sprint(rows.Unwrap(batch.Get(i, field))))
	}
	return fmt.Sprint(key)
}

// without returns a statement that lacks those of the caller's clauses.
func (j *job) without(clauses ...string) *gorm.DB {
	tx := j.db.Model(reflect.New(j.schema.ModelType).Interface())
	for _, name := range clauses {
		delete(tx.Statement.Clauses, name)
	}
	return tx
}

// theirRows starts a query for the caller's rows.
func (j *job) theirRows() *gorm.DB {
	tx := j.without("SELECT", "WHERE", "ORDER BY")
	tx.Statement.Selects, tx.Statement.Omits, tx.Statement.Distinct = nil, nil, false
	if theirs, _ := j.db.Statement.Clauses["WHERE"].Expression.(clause.Where); len(theirs.Exprs) > 0 {
		tx = tx.Where(grouped{theirs})
	}
	return tx
}

// blankRows starts a query for those that lack a value.
func (j *job) blankRows() *gorm.DB {
	tx := j.theirRows().Where(j.anyBlank())
	tx.Statement.Preloads = nil
	return tx
}

// read loads the query's first rows, with only the columns that filling needs.
func (j *job) read(query *gorm.DB) (*rows.Rows, error) {
	var selected clause.Select
	fields := slices.Clone(j.schema.PrimaryFields)
	for _, c := range j.columns {
		fields = append(fields, c.Field, c.ShardKey)
	}
	for i, field := range fields {
		if field != nil && slices.Index(fields, field) == i {
			selected.Columns = append(selected.Columns, columnOf(field))
		}
	}
	return j.find(query.Clauses(selected).Limit(batchSize))
}

func (j *job) newList() any { return reflect.New(reflect.SliceOf(j.schema.ModelType)).Interface() }

// find loads the query's rows, in the order of their keys.
func (j *job) find(query *gorm.DB) (*rows.Rows, error) {
	var order clause.OrderBy
	for _, field := range j.schema.PrimaryFields {
		order.Columns = append(order.Columns, clause.OrderByColumn{Column: columnOf(field)})
	}
	result := query.Clauses(order).Find(j.newList())
	if result.Error != nil {
		return nil, result.Error
	}
	batch := new(rows.Rows)
	return batch, batch.Load(result.Statement)
}

// Highest returns the highest id in a column of the job's table, whatever its conditions.
func (j *job) Highest(column string) (int64, error) {
	db := j.db.Session(&gorm.Session{Initialized: true})
	if err := db.Statement.Parse(db.Statement.Model); err != nil {
		return 0, err
	}
	return j.numbers.Tables.Highest(db, column)
}

// write checks again, in the UPDATE itself, that a column is blank. A writer may have set it since the read.
// Without gapless columns, taken is nil.
func (j *job) write(batch *rows.Rows, taken *numbers.Batch) (int64, error) {
	columns := make([]model.Cells, len(j.columns))
	for k, c := range j.columns {
		for i := range batch.Len() {
			v := rows.Unwrap(batch.Get(i, c.Field))
			if v.IsValid() && rows.IsBytes(v.Type()) && bytes.Equal(v.Bytes(), zeroUUID[:]) {
				batch.Set(i, c.Field, reflect.Value.SetZero)
			}
		}
		columns[k].Reset(c, batch)
		if err := columns[k].Fill(model.Pass{Context: j.db.Statement.Context, Last: true, Table: j}); err != nil {
			return 0, err
		}
		if isGapless(c) {
			if err := j.askFor(taken, &columns[k]); err != nil {
				return 0, err
			}
		}
	}
	if taken == nil {
		return j.update(batch, columns)
	}
	if err := taken.Take(false); err != nil {
		return 0, err
	}
	changed, err := j.update(batch, columns)
	return changed, taken.Settle(err)
}

func (j *job) update(batch *rows.Rows, columns []model.Cells) (int64, error) {
	var set clause.Set
	for k, c := range j.columns {
		if value := j.newValues(batch, &columns[k]); value != nil {
			set = append(set, clause.Assignment{Column: clause.Column{Name: c.Field.DBName}, Value: value})
		}
	}
	if len(set) == 0 {
		return 0, nil
	}
	for _, field := range j.schema.Fields {
		if field.AutoUpdateTime > 0 && field.Updatable { // or MySQL's ON UPDATE would move it
			set = append(set, clause.Assignment{Column: clause.Column{Name: field.DBName}, Value: columnOf(field)})
		}
	}
	result := j.without("WHERE", "ORDER BY", "FROM").Where(j.inBatch(batch)).Where(j.anyBlank()).Clauses(set).
		UpdateColumns(map[string]any{})
	return result.RowsAffected, result.Error
}
