package backfill

import (
	"reflect"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
)

var zeroUUID [16]byte

func columnOf(field *schema.Field) clause.Column {
	return clause.Column{Table: clause.CurrentTable, Name: field.DBName}
}

// grouped keeps the caller's OR from taking in the conditions that follow it.
type grouped struct{ where clause.Where }

// Build implements clause.Expression.
func (g grouped) Build(b clause.Builder) {
	_ = b.WriteByte('(')
	g.where.Build(b)
	_ = b.WriteByte(')')
}

// anyOf is clause.Or, which for a single condition would mean "OR this" to GORM.
func anyOf(conditions []clause.Expression) clause.Expression {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return clause.Or(conditions...)
}

func (j *job) anyBlank() clause.Expression {
	var conditions []clause.Expression
	for _, c := range j.columns {
		conditions = append(conditions, isBlank(c))
	}
	return anyOf(conditions)
}

func isBlank(c *model.Column) clause.Expression {
	column, t := columnOf(c.Field), rows.UnwrapType(c.Field.FieldType)
	switch {
	case rows.IsBytes(t):
		return gorm.Expr("(? IS NULL OR ? = ? OR ? = ?)", column, column, []byte{}, column, zeroUUID[:])
	case t.Kind() == reflect.String && !c.HoldsText():
		return gorm.Expr("(? IS NULL)", column) // Postgres refuses to compare a uuid or a number with ''
	}
	return gorm.Expr("(? IS NULL OR ? = ?)", column, column, reflect.Zero(t).Interface())
}

// following is true of the rows after the batch, in the order of the key's fields.
func (j *job) following(batch *rows.Rows, key []*schema.Field) clause.Expression {
	column, last := columnOf(key[0]), batch.Get(batch.Len()-1, key[0]).Interface()
	if len(key) == 1 {
		return gorm.Expr("? > ?", column, last)
	}
	return gorm.Expr("? >= ? AND (? > ? OR ?)", column, last, column, last, j.following(batch, key[1:]))
}

func (j *job) isRow(batch *rows.Rows, i int) clause.Expression {
	var conditions []clause.Expression
	for _, field := range j.schema.PrimaryFields {
		conditions = append(conditions, gorm.Expr("? = ?", columnOf(field), batch.Get(i, field).Interface()))
	}
	return clause.And(conditions...)
}

func (j *job) inBatch(batch *rows.Rows) clause.Expression {
	var (
		key        = j.schema.PrimaryFields
		values     []any
		conditions []clause.Expression
	)
	for i := range batch.Len() {
		values, conditions = append(values, batch.Get(i, key[0]).Interface()), append(conditions, j.isRow(batch, i))
	}
	if len(key) == 1 {
		return gorm.Expr("? IN ?", columnOf(key[0]), values)
	}
	return anyOf(conditions)
}

// newValues returns the CASE that gives each blank row its value, or nil if no row got one.
func (j *job) newValues(batch *rows.Rows, cells *model.Cells) clause.Expression {
	column := columnOf(cells.Field)
	vars := []any{isBlank(cells.Column), column}
	for i := range batch.Len() {
		if cells.IsGenerated(i) {
			vars = append(vars, j.isRow(batch, i), batch.Get(i, cells.Field).Interface())
		}
	}
	if len(vars) == 2 {
		return nil
	}
	return gorm.Expr("CASE WHEN NOT ? THEN ?"+strings.Repeat(" WHEN ? THEN ?", len(vars)/2-1)+" ELSE ? END",
		append(vars, column)...)
}
