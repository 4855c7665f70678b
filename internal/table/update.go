package table

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/callbacks"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/server"
)

// Update is an UPDATE as GORM is about to build it.
type Update struct {
	Set clause.Set
	// IsRefused is set if GORM will not send it, because it has no condition.
	IsRefused bool

	stmt *gorm.Statement
}

// UpdateOf changes neither db's statement nor its model.
func UpdateOf(db *gorm.DB) Update {
	stmt := db.Session(&gorm.Session{Initialized: true}).Statement
	stmt.BuildClauses = db.Statement.BuildClauses
	if stmt.ReflectValue.IsValid() {
		// GORM assigns to a model that it can address.
		stmt.ReflectValue = reflect.ValueOf(stmt.ReflectValue.Interface())
	}
	set, isGiven := stmt.Clauses["SET"].Expression.(clause.Set)
	if !isGiven {
		set = callbacks.ConvertToAssignments(stmt)
	}
	_, hasWhere := stmt.Clauses["WHERE"]
	for _, c := range stmt.Schema.UpdateClauses { // such as that of soft delete
		stmt.AddClause(c)
	}
	return Update{Set: set, IsRefused: !hasWhere && !db.AllowGlobalUpdate, stmt: stmt}
}

// Select returns a query for the rows that the UPDATE is going to meet, and that also meet some conditions.
// It locks them as the UPDATE would, since a plain read could start a snapshot or use an old one.
func (u Update) Select(c Conn, columns []any, conditions ...clause.Expression) (string, []any) {
	if where, _ := u.stmt.Clauses["WHERE"].Expression.(clause.Where); len(where.Exprs) > 0 {
		conditions = append(conditions, gorm.Expr("(?)", withoutKeyword{where}))
	}
	target, _ := u.stmt.Clauses["UPDATE"].Expression.(clause.Update) // On MySQL, it may name a join.
	head := SelectOf(columns, cmp.Or(target.Table, clause.Table{Name: clause.CurrentTable}))
	if from, _ := u.stmt.Clauses["FROM"].Expression.(clause.From); len(from.Tables) > 0 {
		head = gorm.Expr("?, ?", head, withoutKeyword{from})
	}
	var tail []clause.Expression
	for _, name := range []string{"ORDER BY", "LIMIT"} {
		if given, ok := u.stmt.Clauses[name]; ok && slices.Contains(u.stmt.BuildClauses, name) {
			tail = append(tail, given)
		}
	}
	switch {
	case c.Server.Family == server.Postgres:
		tail = append(tail, gorm.Expr("FOR NO KEY UPDATE OF ?", clause.Table{Name: ColumnOf(c.db, "").Table}))
	case c.Server.ReadsSnapshot:
		tail = append(tail, gorm.Expr("FOR UPDATE"))
	}
	return c.Build(head, conditions, tail...)
}

// SelectOf returns the head of a query.
func SelectOf(columns []any, from clause.Table) clause.Expr {
	return gorm.Expr("SELECT ?"+strings.Repeat(", ?", len(columns)-1)+" FROM ?", append(columns, from)...)
}

// withoutKeyword is a clause that GORM takes for a plain expression.
type withoutKeyword struct{ clause.Expression }
