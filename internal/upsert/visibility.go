package upsert

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/carry"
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
		keys = append(keys, query.Statement.Quote(u.storedColumn(field)))
		selected = append(selected, fmt.Sprintf("%s AS gormid_key_%d", keys[i], i))
	}
	query = query.Select(strings.Join(selected, ", "))
	u.queryErr = find(query, reflect.New(reflect.SliceOf(u.model.Schema.ModelType)).Interface())

	stmt := query.Statement
	where, _ := stmt.Clauses["WHERE"].Expression.(clause.Where)
	joined, _ := stmt.Clauses["FROM"].Expression.(clause.From)
	switch {
	case u.queryErr != nil: // as when a callback refuses a query with no tenant
		return gorm.Expr("1 = 0")
	case len(stmt.Joins)+len(joined.Joins)+len(joined.Tables) > 0, stmt.TableExpr != expr, stmt.Table != name:
		// MySQL's INSERT cannot read its own table, other than through a derived one.
		return gorm.Expr("("+strings.Join(keys, ", ")+") IN (SELECT * FROM (?) AS gormid_visible)", query)
	case len(where.Exprs) > 0:
		return inTable{name, conditions(where)}
	}
	return nil
}

// find runs a query, and turns a panic of a query callback into an error. The application itself made
// no query, so its Create must not panic.
func find(query *gorm.DB, list any) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a query callback panicked: %v", cause)
		}
	}()
	return query.Find(list).Error
}

// isDry marks the query that StopQuery stops.
const isDry carry.Slot[bool] = "gormid:dry"

// StopQuery is the last callback before a query is sent. It turns the query of learnVisibility into a
// dry run. That cannot be done earlier, since a tenant filter may need a query of its own, or may pass
// over dry runs.
func StopQuery(db *gorm.DB) {
	if isDry.Get(db.Statement) {
		db.DryRun = true
	}
}

// dryQuery returns a handle with all of the statement's that a query would use.
func (u *Upsert) dryQuery() *gorm.DB {
	own := u.db.Statement
	query := u.db.Session(&gorm.Session{NewDB: true, Logger: logger.Discard, Initialized: true})
	stmt := query.Statement
	stmt.Model = reflect.New(u.model.Schema.ModelType).Interface()
	stmt.Table = own.Table
	stmt.TableExpr = own.TableExpr
	stmt.Unscoped = u.IsUnscoped
	stmt.Joins = slices.Clone(own.Joins)
	for name, value := range own.Settings.Range {
		stmt.Settings.Store(name, value)
	}
	maps.Copy(stmt.Clauses, own.Clauses)
	for _, name := range slices.Concat(own.BuildClauses, []string{"SELECT", "ORDER BY", "LIMIT", "FOR"}) {
		delete(stmt.Clauses, name)
	}
	if u.hasForeignCondition() {
		delete(stmt.Clauses, "WHERE")
	}
	isDry.Put(stmt, true)
	if insert, _ := own.Clauses["INSERT"].Expression.(clause.Insert); insert.Table.Name != "" {
		query = query.Table(insert.Table.Name)
	}
	return query
}

// comparedColumn matches the name at the start of "tenant_id = ?" or "tenant_id IN (?)".
var comparedColumn = regexp.MustCompile(`(?i)^[\s(]*["\x60]?([a-z_]\w*)["\x60]?(?:\s*[!<=>]+|\s+in)[\s(]*[?@\d']`)

// hasForeignCondition reports whether the handle's conditions are for other tables, as when a
// tenant's handle writes to a table that all tenants share. GORM ignores them in a Create.
func (u *Upsert) hasForeignCondition() bool {
	where, _ := u.db.Statement.Clauses["WHERE"].Expression.(clause.Where)
	if !u.live.IsKnown() || len(u.db.Statement.Joins) > 0 {
		return false
	}
	return slices.ContainsFunc(where.Exprs, func(condition clause.Expression) bool {
		name := columnOf(condition)
		return name != "" && u.live.Columns.Find(name) == nil
	})
}

// columnOf returns the column that a simple condition starts with, or else "".
func columnOf(condition clause.Expression) string {
	var text string
	switch c := condition.(type) {
	case clause.AndConditions:
		if len(c.Exprs) > 0 {
			return columnOf(c.Exprs[0])
		}
	case clause.Expr:
		text = c.SQL
	case clause.NamedExpr:
		text = c.SQL
	case clause.IN:
		return columnOf(clause.Eq{Column: c.Column})
	case clause.Eq:
		name, _ := c.Column.(string)
		column, _ := c.Column.(clause.Column)
		text = name + column.Name + " = ?"
	}
	if match := comparedColumn.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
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
