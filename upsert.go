package gormid

import (
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"
)

const conflictClause = "ON CONFLICT"

// upsert is what must be known from before an INSERT that may skip or update rows.
type upsert struct {
	conflict clause.OnConflict
	order    []int             // for each row of the INSERT, which of the caller's it is
	tagged   []*schema.Field   // the tagged fields that are inserted
	fresh    map[string][]bool // by column and row of the INSERT: was it generated just now?
}

// isUpsert reports whether the statement may leave a row uninserted.
func isUpsert(stmt *gorm.Statement) bool {
	if len(stmt.Clauses) == 0 {
		return false
	}
	_, onConflict := stmt.Clauses[conflictClause]
	insert, _ := stmt.Clauses["INSERT"].Expression.(clause.Insert)
	return onConflict || strings.Contains(strings.ToUpper(insert.Modifier), "IGNORE")
}

// conflictOf is zero for INSERT IGNORE.
func conflictOf(stmt *gorm.Statement) clause.OnConflict {
	conflict, _ := stmt.Clauses[conflictClause].Expression.(clause.OnConflict)
	return conflict
}

func (cr *create) planUpsert(conflict clause.OnConflict, inserted []int, selection selection) {
	u := &upsert{conflict: conflict, order: cr.dropRepeats(), fresh: map[string][]bool{}}
	cr.upsert = u
	var updates clause.Set
	for _, k := range inserted {
		c := cr.model.columns[k]
		fresh := make([]bool, len(u.order))
		for row, i := range u.order {
			fresh[row] = cr.generated(i, k)
		}
		u.tagged, u.fresh[c.field.DBName] = append(u.tagged, c.field), fresh
		if conflict.UpdateAll && inUpdateAll(c.field) && !selection.passesOver(c) {
			updates = append(updates, cr.updateOf(c.field)...)
		}
	}
	if !conflict.UpdateAll {
		return
	}
	stmt := cr.db.Statement
	original := stmt.Clauses[conflictClause]
	cr.undo = append(cr.undo, func() { stmt.Clauses[conflictClause] = original })
	conflict.DoUpdates = slices.Concat(conflict.DoUpdates, updates)
	stmt.AddClause(conflict)
}

// abandonUpsert clears what a retry would take for the caller's own values, and
// write over stored ones. Keys stay, so that a retry cannot insert twice.
func (cr *create) abandonUpsert() {
	for k, c := range cr.model.columns {
		if cr.upsert.conflict.UpdateAll && inUpdateAll(c.field) {
			cr.takeBack(k)
		}
	}
}

// inUpdateAll is GORM's rule for the columns that UpdateAll writes.
func inUpdateAll(f *schema.Field) bool {
	return f.Updatable && !f.PrimaryKey && (!f.HasDefaultValue || f.DefaultValueInterface != nil || strings.EqualFold(f.DefaultValue, "NULL"))
}

// updateOf stands in for UpdateAll on one tagged column: a value that the caller
// set is written, and a generated one gives way to what is stored.
func (cr *create) updateOf(field *schema.Field) clause.Set {
	var given, made []any
	for row, i := range cr.upsert.order {
		if value := cr.rows.get(i, field).Interface(); cr.upsert.fresh[field.DBName][row] {
			made = append(made, value)
		} else {
			given = append(given, value)
		}
	}
	column := clause.Column{Name: field.DBName}
	var stored, incoming any = clause.Column{Table: clause.CurrentTable, Name: field.DBName}, clause.Column{Table: "excluded", Name: field.DBName}
	switch {
	case len(made) == 0:
		return clause.Set{{Column: column, Value: incoming}}
	case len(given) == 0 && len(cr.upsert.conflict.Where.Exprs) == 0:
		return nil
	case len(given) == 0: // with nothing else to set, GORM would write DO NOTHING WHERE
		return clause.Set{{Column: column, Value: stored}}
	}
	if cr.db.Name() == "mysql" {
		incoming = gorm.Expr("VALUES(?)", column)
	}
	// The shorter list spends fewer of the statement's parameters.
	const choose = "CASE WHEN ? IN ? THEN ? ELSE ? END"
	if len(made) < len(given) {
		return clause.Set{{Column: column, Value: gorm.Expr(choose, incoming, made, stored, incoming)}}
	}
	return clause.Set{{Column: column, Value: gorm.Expr(choose, incoming, given, incoming, stored)}}
}

// dropRepeats inserts a struct once even if the list points to it many times,
// as when parents share a new association. Its copies would now share a key,
// and Postgres refuses to update one row twice. It returns the rows that stay.
func (cr *create) dropRepeats() []int {
	r := &cr.rows
	pointers := r.isList() && r.structs.Type().Elem().Kind() == reflect.Pointer
	order, seen := make([]int, 0, r.len), map[uintptr]bool{}
	for i := range r.len {
		if pointers {
			address := r.at(i).UnsafeAddr()
			if seen[address] {
				continue
			}
			seen[address] = true
		}
		order = append(order, i)
	}
	if len(order) < r.len {
		distinct := reflect.New(reflect.SliceOf(r.structs.Type().Elem())).Elem()
		for _, i := range order {
			distinct.Set(reflect.Append(distinct, r.structs.Index(i)))
		}
		r.stmt.ReflectValue = distinct
		cr.undo = append(cr.undo, func() { r.stmt.ReflectValue = r.structs })
	}
	return order
}
