package upsert

import (
	"database/sql/driver"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// InUpdateAll is GORM's rule for the columns that UpdateAll writes.
func InUpdateAll(f *schema.Field) bool {
	return f.Updatable && !f.PrimaryKey &&
		(!f.HasDefaultValue || f.DefaultValueInterface != nil || strings.EqualFold(f.DefaultValue, "NULL"))
}

// planUpdates keeps the statement's assignments off the stored values that must stay.
func (u *Upsert) planUpdates() {
	u.editConflict(func(_ *clause.Clause, conflict *clause.OnConflict) {
		conflict.DoUpdates = slices.Clip(conflict.DoUpdates)
		for _, c := range u.columns {
			isAssigned := slices.ContainsFunc(conflict.DoUpdates, func(a clause.Assignment) bool {
				return a.Column.Name == c.Field.DBName
			})
			if conflict.UpdateAll && InUpdateAll(c.Field) && !c.NotSelected && (c.IsDistinctive() || !isAssigned) {
				conflict.DoUpdates = append(conflict.DoUpdates, u.updateOf(c.Field)...)
			}
		}
	})
}

// updatesNothing reports whether UpdateAll has no column to set. It is for after planUpdates.
func (u *Upsert) updatesNothing() bool {
	stmt := u.db.Statement
	if !u.conflict.UpdateAll || len(ConflictOf(stmt).DoUpdates) > 0 {
		return false
	}
	selection := model.SelectionOf(stmt)
	return !slices.ContainsFunc(u.fieldsOf(u.model.Schema.DBNames), func(f *schema.Field) bool {
		isSent := f.Creatable && selection.Inserts(f, u.model)
		return isSent && InUpdateAll(f) && f.AutoCreateTime == 0 && u.model.ColumnOf(f) == nil
	})
}

// updateOf stands in for UpdateAll on one tagged column: a value that the caller
// set is written, and a generated or reusable one gives way to what is stored.
func (u *Upsert) updateOf(field *schema.Field) clause.Set {
	fresh, recalled := u.fresh[field.DBName], u.recalled[field.DBName]
	isMade := func(row int) bool { return fresh[row] || recalled[row] || u.isReusable(field) }
	column, stored := clause.Column{Name: field.DBName}, u.storedColumn(field)
	switch made := u.countRows(isMade); {
	case made == 0:
		return clause.Set{{Column: column, Value: clause.Column{Table: "excluded", Name: field.DBName}}}
	case made < len(u.order):
		incoming := Incoming(field, u.Server)
		value := gorm.Expr("CASE WHEN ? THEN ? ELSE ? END", u.isAmong(incoming, field, isMade), stored, incoming)
		return clause.Set{{Column: column, Value: value}}
	case len(u.conflict.Where.Exprs) > 0: // with nothing else to set, GORM would write DO NOTHING WHERE
		return clause.Set{{Column: column, Value: stored}}
	}
	return nil
}

// storedColumn is, in the ON CONFLICT clause, the value of the row that was met.
func (u *Upsert) storedColumn(field *schema.Field) clause.Column {
	return table.ColumnOf(u.db, field.DBName)
}

// Incoming is, in the ON CONFLICT clause, the value of the row that was sent.
func Incoming(field *schema.Field, s *server.Server) clause.Expr {
	if s.Family == server.MySQL {
		return gorm.Expr("VALUES(?)", clause.Column{Name: field.DBName})
	}
	return gorm.Expr("?", clause.Column{Table: "excluded", Name: field.DBName})
}

func (u *Upsert) countRows(condition func(row int) bool) (n int) {
	for row := range u.order {
		if condition(row) {
			n++
		}
	}
	return n
}

// isAmong returns the condition that a value, which one of the rows has in field, is
// that of a chosen row. It lists the chosen rows' values or the others', whichever are fewer.
func (u *Upsert) isAmong(value clause.Expr, field *schema.Field, isChosen func(row int) bool) clause.Expr {
	var chosen, others []any
	for row, i := range u.order {
		switch cell := u.rows.Get(i, field); {
		case !rows.Unwrap(cell).IsValid(): // NULL is in no list, and would make NOT IN true of nothing
		case isChosen(row):
			chosen = append(chosen, u.inColumnForm(field.DBName, cell.Interface()))
		default:
			others = append(others, u.inColumnForm(field.DBName, cell.Interface()))
		}
	}
	format, list := "? IN ?", chosen
	if 0 < len(others) && len(others) < len(chosen) {
		format, list = "? NOT IN ?", others
	}
	if len(u.order)*(len(u.model.Schema.DBNames)+len(u.tagged)) > maxParameters {
		for i, item := range list {
			list[i] = u.literal(item)
		}
	}
	return gorm.Expr(format, value, list)
}

// maxParameters is SQLite's limit for one statement, and half of MySQL's and Postgres's.
const maxParameters = 32766

// literal writes an id into the SQL, so that a statement that fits the database's
// limit on parameters without gormid also fits with it. Other values stay bound.
func (u *Upsert) literal(value any) any {
	q := u.newQuery()
	q.AddVar(q, value)
	if len(q.Vars) != 1 {
		return value
	}
	bound, _ := driver.DefaultParameterConverter.ConvertValue(q.Vars[0])
	text := u.Server.Family.Literal(bound)
	if text == "" {
		return value
	}
	return gorm.Expr(strings.NewReplacer("?", text, "$1", text).Replace(q.SQL.String()))
}
