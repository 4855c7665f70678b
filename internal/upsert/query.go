package upsert

import (
	"database/sql/driver"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// A read is padded to one of these numbers of rows, since a server and a driver keep
// a plan for each distinct statement. The last is under SQLite's limit of 500 terms in a UNION.
var sizes = []int{1, 4, 16, maxAlternatives, 200, maxRows}

const (
	maxRows         = 400
	maxAlternatives = 64 // in an OR; planning a longer one costs more than another statement
)

// inChunks calls read with at most limit rows at a time. The last row is repeated as padding.
func inChunks(rows []int, limit int, read func(padded []int) error) error {
	for chunk := range slices.Chunk(rows, limit) {
		i, _ := slices.BinarySearch(sizes, len(chunk))
		if err := read(slices.Concat(chunk, slices.Repeat(chunk[len(chunk)-1:], sizes[i]-len(chunk)))); err != nil {
			return err
		}
	}
	return nil
}

func (u *Upsert) newQuery() *gorm.Statement {
	q := u.conn.NewQuery()
	q.Schema = u.model.Schema
	return q
}

// query runs on the INSERT's own connection and past GORM's callbacks, so that no
// replica or cache answers it.
func (r *readBack) query(q *gorm.Statement) (stored *result, err error) {
	text, count := q.SQL.String(), int64(-1)
	if !r.isProbe() {
		defer table.Trace(q.Context, r.db, time.Now(), text, q.Vars, &count, &err)
	}
	rows, err := r.pool.QueryContext(q.Context, text, q.Vars...) //nolint:rowserrcheck // scan checks it
	if err != nil {
		return nil, err
	}
	stored, err = r.scan(rows, func(column string) bool {
		return slices.Contains(r.fields, r.model.Schema.LookUpField(column))
	})
	if stored != nil {
		count = int64(len(stored.rows))
	}
	return stored, err
}

func (r *readBack) writeSelect(q *gorm.Statement, first string, fields []*schema.Field) {
	q.SQL.WriteString("SELECT " + first)
	for i, field := range fields {
		if i > 0 {
			q.SQL.WriteString(", ")
		}
		q.WriteQuoted(field.DBName)
	}
	if !r.isUnfiltered {
		r.writeHidden(q)
	}
	q.SQL.WriteString(" FROM " + r.table + " WHERE ")
}

// readMany reads rows with one plain SELECT and pairs them in Go. It reports
// whether any stored row matched.
func (r *readBack) readMany(key table.UniqueKey, rows []int) (matched bool, err error) {
	head, columns := r.newQuery(), key.Columns()
	r.writeSelect(head, "", union(r.fields, r.fieldsOf(columns)))
	for i := range columns {
		columns[i] = head.Quote(columns[i])
	}
	before, after := r.Server.Family.AroundList(head.SQL.String(), r.table, columns)
	separator, limit := ",", maxRows
	// gorm.io/sharding routes on "column = ?", also inside an OR, but not on IN.
	if before == "" || r.conn.IsBehindMiddleware() {
		before, after, separator, limit = head.SQL.String(), "", " OR ", maxAlternatives
	}
	err = inChunks(rows, limit, func(padded []int) error {
		q, lead := r.newQuery(), before
		q.Vars = slices.Clone(head.Vars)
		for _, row := range padded {
			q.SQL.WriteString(lead)
			lead = separator
			switch {
			case after == "":
				writeMatch(q, key, r.keyValues(key, row))
			case len(columns) == 1:
				q.AddVar(q, r.keyValues(key, row)[0])
			default:
				q.AddVar(q, r.keyValues(key, row))
			}
		}
		q.SQL.WriteString(after)
		stored, err := r.query(q)
		if err != nil {
			return err
		}
		matched = matched || len(stored.rows) > 0
		return errors.Join(r.pairGenerated(stored), r.pairEqual(stored, key, padded))
	})
	return matched, err
}

// writeMatch writes the condition that a stored row has these values in a key.
func writeMatch(q *gorm.Statement, key table.UniqueKey, values []any) {
	for i, part := range key.Parts {
		if i > 0 {
			q.SQL.WriteString(" AND ")
		}
		column := q.Quote(part.Column)
		switch {
		case part.Expression != "":
			// The index's expression is applied to the value by giving it the column's name.
			q.SQL.WriteString("(" + part.Expression + ") = (SELECT " + part.Expression + " FROM (SELECT ")
			q.AddVar(q, values[i])
			q.SQL.WriteString(" AS " + column + ") AS inserted)")
			continue
		case part.Prefix > 0:
			// LIKE lets the server use the index, and LEFT makes the match exact.
			prefix := gorm.Expr("LEFT(?, "+strconv.Itoa(part.Prefix)+")", values[i])
			q.SQL.WriteString(column + " LIKE CONCAT(REPLACE(")
			q.AddVar(q, prefix)
			q.SQL.WriteString(", '!', '!!'), '%') ESCAPE '!' AND LEFT(" +
				column + ", " + strconv.Itoa(part.Prefix) + ") = ")
			q.AddVar(q, prefix)
			continue
		case values[i] == nil:
			q.SQL.WriteString(column + " IS NULL")
			continue
		case part.Collation != "":
			column += " COLLATE " + part.Collation
		}
		q.SQL.WriteString(column + " = ")
		q.AddVar(q, values[i])
	}
	if key.Where != nil {
		q.SQL.WriteString(" AND (")
		clause.Where{Exprs: key.Where}.Build(q)
		q.SQL.WriteString(")")
	}
}

// inColumnForm is for a key whose real column has another type than its field. MySQL compares
// text with an integer as doubles, and only some drivers send bytes to a Postgres uuid column.
func (u *Upsert) inColumnForm(name string, value any) any {
	column, v := u.live.Columns.Find(name), rows.Unwrap(reflect.ValueOf(value))
	switch {
	case column == nil || !v.IsValid():
	case column.Type.Class == table.NativeUUID && u.Server.Family == server.Postgres && model.IsUUIDType(v.Type()):
		value, _ = v.Interface().(driver.Valuer).Value()
	case !u.Server.ComparesAsDoubles:
	case column.Type.Class == table.Text && (v.CanInt() || v.CanUint()) &&
		(model.IsIDType(v.Type()) || v.Type().NumMethod() == 0):
		return model.PlainText(v)
	case column.Type.IsNumber() && v.Type() == reflect.TypeFor[string]():
		if n, err := strconv.ParseInt(v.String(), 10, 64); err == nil {
			return n
		}
	}
	return value
}
