package upsert

import (
	"strings"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/table"
)

// round replaces the rows' values for a key with what their columns made of them,
// such as a date of a time. That may cost a query, so it waits until a row was missed.
func (r *readBack) round(key table.UniqueKey, rows []int) error {
	if !r.hadMiss {
		return nil
	}
	for _, field := range r.fieldsOf(key.Columns()) {
		if err := r.roundColumn(field, rows); err != nil {
			return err
		}
	}
	return nil
}

// roundColumn sends its cast as a statement of its own, so that the reads stay simple enough for middleware.
func (r *readBack) roundColumn(field *schema.Field, rows []int) error {
	columnType := r.columnType(field)
	rounding, sent := r.Server.Family.RoundingOf(columnType), r.sent[field.DBName]
	if r.isZonelessDomain(field) { // A driver may send a time to it in another form than to its base type.
		rounding.Cast = columnType
	}
	for i := 0; rounding.Apply != nil && i < len(rows); i++ {
		sent[rows[i]] = rounding.Apply(sent[rows[i]])
	}
	if rounding.Cast == "" {
		return nil
	}
	dropsZone := r.dropsZone(field)
	return inChunks(rows, maxRows, func(padded []int) error {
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
			} else if dropsZone {
				value = readingOf(value)
			}
			sent[padded[i]] = value
		}
		return err
	})
}

// columnType falls back on the model, since behind middleware no table may have the name in the statement.
func (u *Upsert) columnType(field *schema.Field) string {
	if live := u.live.Columns.Find(field.DBName); live != nil {
		return live.Type.Name
	}
	return u.db.DataTypeOf(field)
}
