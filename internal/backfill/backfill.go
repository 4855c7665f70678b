// Package backfill gives values to the tagged columns of rows that were stored
// without them. It owns the walk over the table, and the UPDATE that never overwrites.
package backfill

import (
	"bytes"
	"cmp"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
)

const (
	// batchSize is small because the work of the UPDATE's CASE grows with its square.
	batchSize = 200
	logEvery  = 10 * time.Second
)

type job struct {
	db      *gorm.DB
	schema  *schema.Schema
	columns []*model.Column
}

// Run fills the model's tagged columns outside the primary key, and returns how many rows it changed.
func Run(db *gorm.DB, m *model.Model) (changed int64, err error) {
	j := job{schema: m.Schema, columns: slices.DeleteFunc(slices.Clone(m.Columns), func(c *model.Column) bool { return c.Field.PrimaryKey })}
	_, limited := db.Statement.Clauses["LIMIT"]
	switch {
	case len(j.columns) == 0:
		return 0, errors.New("it has no tagged field outside its primary key; a key cannot be backfilled")
	case len(j.schema.PrimaryFields) == 0:
		return 0, errors.New("it has no primary key to walk the table by")
	case limited:
		return 0, errors.New("Limit and Offset cannot be used here; choose the rows with Where") //nolint:staticcheck // Limit is a name
	}
	j.db = db.Unscoped().Session(&gorm.Session{SkipHooks: true})
	ctx, table, logged := db.Statement.Context, cmp.Or(db.Statement.Table, j.schema.Table), time.Now()
	var after clause.Expression = clause.Expr{SQL: "1 = 1"}
	for {
		batch, err := j.read(after)
		if err != nil {
			return changed, err
		}
		if batch.Len() == 0 {
			slog.InfoContext(ctx, "gormid: the backfill is done", "table", table, "rows", changed)
			return changed, nil
		}
		n, err := j.write(batch)
		if changed += n; err != nil {
			return changed, err
		}
		if time.Since(logged) >= logEvery || changed == n {
			slog.InfoContext(ctx, "gormid: backfilling", "table", table, "rows", changed)
			logged = time.Now()
		}
		after = j.following(batch, j.schema.PrimaryFields)
	}
}

// read loads the next rows that lack a value, with only the columns that filling needs.
func (j job) read(after clause.Expression) (*rows.Rows, error) {
	var (
		selected clause.Select
		order    clause.OrderBy
		fields   = slices.Clone(j.schema.PrimaryFields)
	)
	for i, field := range fields {
		order.Columns = append(order.Columns, clause.OrderByColumn{Column: columnOf(field), Reorder: i == 0})
	}
	for _, c := range j.columns {
		fields = append(fields, c.Field, c.ShardKey)
	}
	for i, field := range fields {
		if field != nil && slices.Index(fields, field) == i {
			selected.Columns = append(selected.Columns, columnOf(field))
		}
	}
	list := reflect.New(reflect.SliceOf(j.schema.ModelType)).Interface()
	// A scope runs after the caller's own, and so sees their conditions too.
	result := j.db.Model(list).Scopes(func(tx *gorm.DB) *gorm.DB {
		theirs, _ := tx.Statement.Clauses["WHERE"].Expression.(clause.Where)
		delete(tx.Statement.Clauses, "WHERE")
		delete(tx.Statement.Clauses, "SELECT")
		tx.Statement.Preloads = nil
		if len(theirs.Exprs) > 0 {
			tx = tx.Where(grouped{theirs})
		}
		return tx.Where(after).Where(j.anyBlank()).Clauses(selected, order).Limit(batchSize)
	}).Find(list)
	if result.Error != nil {
		return nil, result.Error
	}
	batch := new(rows.Rows)
	return batch, batch.Load(result.Statement)
}

// write checks again, in the UPDATE itself, that a column is blank. A writer may have set it since the read.
func (j job) write(batch *rows.Rows) (int64, error) {
	var set clause.Set
	for _, c := range j.columns {
		for i := range batch.Len() {
			if v := rows.Unwrap(batch.Get(i, c.Field)); v.IsValid() && rows.IsBytes(v.Type()) && bytes.Equal(v.Bytes(), zeroUUID[:]) {
				batch.Set(i, c.Field, reflect.Value.SetZero)
			}
		}
		var cells model.Cells
		cells.Reset(c, batch)
		if err := cells.Fill(model.Pass{Context: j.db.Statement.Context, Last: true}); err != nil {
			return 0, err
		}
		if value := j.newValues(batch, &cells); value != nil {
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
	result := j.db.Model(reflect.New(j.schema.ModelType).Interface()).Scopes(func(tx *gorm.DB) *gorm.DB {
		for _, name := range []string{"WHERE", "ORDER BY", "FROM"} {
			delete(tx.Statement.Clauses, name)
		}
		return tx.Where(j.inBatch(batch)).Where(j.anyBlank()).Clauses(set)
	}).UpdateColumns(map[string]any{})
	return result.RowsAffected, result.Error
}
