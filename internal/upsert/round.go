package upsert

import (
	"regexp"
	"strings"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/model"
)

// round replaces the rows' values for a key with what their columns made of them,
// such as a date of a time. It waits until a miss has had the table described.
//
// The cast is a statement of its own, so that the reads stay simple enough for middleware.
func (r *readBack) round(key model.UniqueKey, rows []int) error {
	live := r.described(r.table)
	if live == nil {
		return nil
	}
	for _, field := range r.fieldsOf(key.Columns()) {
		columnType, ok := live.types[strings.ToLower(field.DBName)]
		if !ok { // behind middleware, no table may have the name in the statement
			columnType = r.db.DataTypeOf(field)
		}
		cast, sent := castFor(columnType, r.Family), r.sent[field.DBName]
		if r.Family == dialect.MySQL && strings.HasPrefix(columnType, "char") { // it drops trailing spaces
			for _, row := range rows {
				if text, ok := sent[row].(string); ok {
					sent[row] = strings.TrimRight(text, " ")
				}
			}
		}
		if cast == "" {
			continue
		}
		err := inChunks(rows, maxRows, func(padded []int) error {
			q := r.newQuery()
			for i, row := range padded {
				q.SQL.WriteString([]string{"SELECT ", ", "}[min(i, 1)] + "CAST(")
				q.AddVar(q, sent[row])
				q.SQL.WriteString(" AS " + cast + ") AS gormid_rounded")
			}
			rounded, err := r.query(q)
			for i := 0; err == nil && i < len(padded); i++ {
				value := rounded.rows[0].value(i)
				if text, ok := value.([]byte); ok && !strings.HasPrefix(cast, "binary") {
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

var roundingTypes = map[dialect.Family]*regexp.Regexp{
	dialect.MySQL:    regexp.MustCompile(`^(?:(?:date|datetime|timestamp|time|decimal|binary)\b(?:\([\d, ]+\))?|float$)`),
	dialect.Postgres: regexp.MustCompile(`^(?:date|timestamp|timestamptz|time|numeric|decimal|real)\b(?:\([\d, ]+\))?(?: with(?:out)? time zone)?`),
}

// castFor returns the type to cast to for a column that rounds, and "" for any other.
func castFor(columnType string, family dialect.Family) string {
	pattern := roundingTypes[family]
	if pattern == nil || strings.HasSuffix(columnType, "]") {
		return ""
	}
	cast := pattern.FindString(strings.ToLower(columnType))
	if family == dialect.MySQL {
		if cast == "binary(16)" { // a UUID, which fills it
			return ""
		}
		return strings.Replace(cast, "timestamp", "datetime", 1)
	}
	return cast
}
