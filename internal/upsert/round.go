package upsert

import (
	"strings"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/table"
)

// round replaces the rows' values for a key with what their columns made of them,
// such as a date of a time. That may cost a query, so it waits until a row was missed.
//
// The cast is a statement of its own, so that the reads stay simple enough for middleware.
func (r *readBack) round(key table.UniqueKey, rows []int) error {
	if !r.hadMiss {
		return nil
	}
	for _, field := range r.fieldsOf(key.Columns()) {
		rounding, sent := r.Server.Family.RoundingOf(r.columnType(field)), r.sent[field.DBName]
		for i := 0; rounding.Apply != nil && i < len(rows); i++ {
			sent[rows[i]] = rounding.Apply(sent[rows[i]])
		}
		if rounding.Cast == "" {
			continue
		}
		err := inChunks(rows, maxRows, func(padded []int) error {
			q := r.newQuery()
			for i, row := range padded {
				q.SQL.WriteString([]string{"SELECT ", ", "}[min(i, 1)] + "CAST(")
				q.AddVar(q, sent[row])
				q.SQL.WriteString(" AS " + rounding.Cast + ") AS gormid_rounded")
			}
			rounded, err := r.query(q)
			for i := 0; err == nil && i < len(padded); i++ {
				value := rounded.rows[0].value(i)
				if text, ok := value.([]byte); ok && !strings.HasPrefix(rounding.Cast, "binary") {
					value = string(text)
				}
				sent[padded[i]] = value
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// columnType falls back on the model, since behind middleware no table may have the name in the statement.
func (u *Upsert) columnType(field *schema.Field) string {
	if live := u.live.Columns.Find(field.DBName); live != nil {
		return live.Type.Name
	}
	return u.db.DataTypeOf(field)
}
