package upsert

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"
	"gorm.io/gorm/schema"
)

// hiddenColumn ends the result of a read. It is NULL for a row that the statement's handle could find.
// As a column, and not a WHERE, the filter tells a hidden row from one that was not identified.
const hiddenColumn = "gormid_hidden"

func (u *Upsert) writeHidden(b clause.Builder) {
	if isVisible := u.visibility(); isVisible != nil {
		gorm.Expr(", CASE WHEN ? THEN NULL ELSE 1 END AS "+hiddenColumn, isVisible).Build(b)
	}
}

// learnVisibility returns the condition under which a query on the statement's handle finds a row,
// or nil if it finds all. A dry run of that query takes in the handle's conditions, its query
// callbacks and soft delete, and costs no round trip.
func (u *Upsert) learnVisibility() clause.Expression {
	if u.live.IsMock {
		return nil
	}
	query := u.dryQuery()
	name, expr := query.Statement.Table, query.Statement.TableExpr

	// No query of the application has these aliases, so a cache cannot keep this empty result for one.
	var keys, selected []string
	for i, field := range u.identity() {
		keys = append(keys, query.Statement.Quote(storedColumn(field)))
		selected = append(selected, fmt.Sprintf("%s AS gormid_key_%d", keys[i], i))
	}
	query = query.Select(strings.Join(selected, ", ")).Find(reflect.New(reflect.SliceOf(u.model.Schema.ModelType)).Interface())

	stmt := query.Statement
	where, _ := stmt.Clauses["WHERE"].Expression.(clause.Where)
	joined, _ := stmt.Clauses["FROM"].Expression.(clause.From)
	switch {
	case query.Error != nil: // as when a callback refuses a query with no tenant
		return gorm.Expr("1 = 0")
	case len(stmt.Joins)+len(joined.Joins)+len(joined.Tables) > 0, stmt.TableExpr != expr, stmt.Table != name:
		// MySQL's INSERT cannot read its own table, other than through a derived one.
		return gorm.Expr("("+strings.Join(keys, ", ")+") IN (SELECT * FROM (?) AS gormid_visible)", query)
	case len(where.Exprs) > 0:
		return inTable{name, conditions(where)}
	}
	return nil
}

// dryQuery returns a handle with all of the statement's that a query would use.
func (u *Upsert) dryQuery() *gorm.DB {
	own := u.db.Statement
	query := u.db.Session(&gorm.Session{NewDB: true, DryRun: true, Logger: logger.Discard, Initialized: true})
	stmt := query.Statement
	stmt.Model = reflect.New(u.model.Schema.ModelType).Interface()
	stmt.Table, stmt.TableExpr, stmt.Unscoped, stmt.Joins = own.Table, own.TableExpr, own.Unscoped, slices.Clone(own.Joins)
	for name, value := range own.Settings.Range {
		stmt.Settings.Store(name, value)
	}
	maps.Copy(stmt.Clauses, own.Clauses)
	for _, name := range slices.Concat(own.BuildClauses, []string{"SELECT", "ORDER BY", "LIMIT", "FOR"}) {
		delete(stmt.Clauses, name)
	}
	if insert, _ := own.Clauses["INSERT"].Expression.(clause.Insert); insert.Table.Name != "" {
		query = query.Table(insert.Table.Name)
	}
	return query
}

// identity returns fields that tell the table's rows apart.
func (u *Upsert) identity() []*schema.Field {
	if fields := u.model.Schema.PrimaryFields; len(fields) > 0 {
		return fields
	}
	return []*schema.Field{u.model.Columns[0].Field}
}

// inTable is a condition whose columns are of that table, which an INSERT clause may name in place of the statement's.
type inTable struct {
	table     string
	condition clause.Expression
}

func (t inTable) Build(b clause.Builder) {
	if stmt, ok := b.(*gorm.Statement); ok {
		defer func(own string) { stmt.Table = own }(stmt.Table)
		stmt.Table = t.table
	}
	t.condition.Build(b)
}
