package upsert

import (
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"
)

// InUpdateAll is GORM's rule for the columns that UpdateAll writes.
func InUpdateAll(f *schema.Field) bool {
	return f.Updatable && !f.PrimaryKey && (!f.HasDefaultValue || f.DefaultValueInterface != nil || strings.EqualFold(f.DefaultValue, "NULL"))
}

// updateOf stands in for UpdateAll on one tagged column: a value that the caller
// set is written, and a generated one gives way to what is stored.
func (u *Upsert) updateOf(field *schema.Field) clause.Set {
	var given, made []any
	for row, i := range u.order {
		if value := u.rows.Get(i, field).Interface(); u.fresh[field.DBName][row] {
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
	case len(given) == 0 && len(u.conflict.Where.Exprs) == 0:
		return nil
	case len(given) == 0: // with nothing else to set, GORM would write DO NOTHING WHERE
		return clause.Set{{Column: column, Value: stored}}
	}
	if u.db.Name() == "mysql" {
		incoming = gorm.Expr("VALUES(?)", column)
	}
	// The shorter list spends fewer of the statement's parameters.
	const choose = "CASE WHEN ? IN ? THEN ? ELSE ? END"
	if len(made) < len(given) {
		return clause.Set{{Column: column, Value: gorm.Expr(choose, incoming, made, stored, incoming)}}
	}
	return clause.Set{{Column: column, Value: gorm.Expr(choose, incoming, given, incoming, stored)}}
}
