// Package upsert handles an INSERT that may skip or update rows. Before it, the
// plan keeps generated values from replacing stored ones. After it, the
// read-back gives each of the caller's rows the keys of the row in the table.
package upsert

import (
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
)

const conflictClause = "ON CONFLICT"

// Upsert is what must be known from before the INSERT.
type Upsert struct {
	db       *gorm.DB
	model    *model.Model
	rows     *rows.Rows
	conflict clause.OnConflict
	order    []int             // for each row of the INSERT, which of the caller's it is
	tagged   []*schema.Field   // the tagged fields that are inserted
	fresh    map[string][]bool // by column and row of the INSERT: was it generated just now?
	undo     []func()
}

// Column is a tagged column that the statement inserts.
type Column struct {
	*model.Cells
	NotSelected bool // the caller's Select left it out, so it must not be updated
}

// Is reports whether the statement may leave a row uninserted.
func Is(stmt *gorm.Statement) bool {
	_, onConflict := stmt.Clauses[conflictClause]
	insert, _ := stmt.Clauses["INSERT"].Expression.(clause.Insert)
	return onConflict || strings.Contains(strings.ToUpper(insert.Modifier), "IGNORE")
}

// ConflictOf returns the statement's ON CONFLICT clause, which is zero for INSERT IGNORE.
func ConflictOf(stmt *gorm.Statement) clause.OnConflict {
	conflict, _ := stmt.Clauses[conflictClause].Expression.(clause.OnConflict)
	return conflict
}

// Plan adjusts the statement just before its INSERT. Call Restore after it.
func Plan(db *gorm.DB, m *model.Model, r *rows.Rows, columns []Column) *Upsert {
	u := &Upsert{db: db, model: m, rows: r, conflict: ConflictOf(db.Statement), fresh: map[string][]bool{}}
	u.dropRepeats()
	var updates clause.Set
	for _, c := range columns {
		fresh := make([]bool, len(u.order))
		for row, i := range u.order {
			fresh[row] = c.IsGenerated(i)
		}
		u.tagged, u.fresh[c.Field.DBName] = append(u.tagged, c.Field), fresh
		if u.conflict.UpdateAll && InUpdateAll(c.Field) && !c.NotSelected {
			updates = append(updates, u.updateOf(c.Field)...)
		}
	}
	if u.conflict.UpdateAll {
		conflict := u.conflict
		conflict.DoUpdates = slices.Concat(conflict.DoUpdates, updates)
		u.replaceClause(conflictClause, clause.Clause{Name: conflictClause, Expression: conflict})
	}
	return u
}

// Restore undoes the plan's changes to the statement, which its owner may run again.
func (u *Upsert) Restore() {
	for _, undo := range slices.Backward(u.undo) {
		undo()
	}
}

func (u *Upsert) replaceClause(name string, replacement clause.Clause) {
	clauses := u.db.Statement.Clauses
	original, had := clauses[name]
	clauses[name] = replacement
	u.undo = append(u.undo, func() {
		if clauses[name] = original; !had {
			delete(clauses, name)
		}
	})
}

// dropRepeats inserts a struct once even if the list points to it many times,
// as when parents share a new association. Its copies would now share a key,
// and Postgres refuses to update one row twice.
func (u *Upsert) dropRepeats() {
	stmt, list := u.db.Statement, u.rows.Structs()
	pointers := u.rows.IsList() && list.Type().Elem().Kind() == reflect.Pointer
	seen := map[uintptr]bool{}
	for i := range u.rows.Len() {
		if pointers {
			address := u.rows.Struct(i).UnsafeAddr()
			if seen[address] {
				continue
			}
			seen[address] = true
		}
		u.order = append(u.order, i)
	}
	if len(u.order) < u.rows.Len() {
		stmt.ReflectValue = pick(list, u.order)
		u.undo = append(u.undo, func() { stmt.ReflectValue = list })
	}
}

// pick returns a new slice with some elements of a list.
func pick(list reflect.Value, indexes []int) reflect.Value {
	picked := reflect.New(reflect.SliceOf(list.Type().Elem())).Elem()
	picked.Set(reflect.MakeSlice(picked.Type(), len(indexes), len(indexes)))
	for n, i := range indexes {
		picked.Index(n).Set(list.Index(i))
	}
	return picked
}
