package upsert

import (
	"database/sql"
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
)

// rowsPerQuery is under SQLite's limit of 500 terms in a compound SELECT, and
// far under every database's limit on parameters.
const rowsPerQuery = 400

// finder reads the stored rows that an INSERT's rows became or ran into.
type finder struct {
	*Upsert
	values clause.Values   // as inserted
	fields []*schema.Field // to read
}

type search struct {
	key  model.UniqueKey
	lock bool
}

// findAll has each row adopt the first stored row that a search finds for it,
// and returns the rows left over.
func (f finder) findAll(rows []int, searches []search) ([]int, error) {
	found := make([]bool, len(f.values.Values))
	for _, s := range searches {
		searchable := slices.DeleteFunc(slices.Clone(rows), func(row int) bool {
			return f.keyValues(s.key, row) == nil || s.lock && f.isFresh(s.key, row)
		})
		for chunk := range slices.Chunk(searchable, rowsPerQuery) {
			matches, err := f.query(s, chunk)
			if err != nil {
				return nil, err
			}
			for row, stored := range matches {
				if found[row] = len(stored) == 1; !found[row] {
					continue // the key is not unique after all
				}
				if err := f.copyStoredRow(row, f.fields, stored[0]); err != nil {
					return nil, err
				}
			}
		}
		rows = slices.DeleteFunc(rows, func(row int) bool { return found[row] })
	}
	return rows, nil
}

// keyValues returns what a row inserted for a key, or nil if some of it is NULL or unknown.
func (f finder) keyValues(key model.UniqueKey, row int) (values []any) {
	for _, part := range key.Parts {
		var value any
		if i := slices.IndexFunc(f.values.Columns, func(c clause.Column) bool { return c.Name == part.Column }); i >= 0 {
			value = f.values.Values[row][i]
		} else if field := f.model.Schema.FieldsByDBName[part.Column]; field != nil {
			value = field.DefaultValueInterface
		}
		expr, _ := value.(clause.Expr)
		if !rows.Unwrap(reflect.ValueOf(value)).IsValid() || expr.SQL == "DEFAULT" || expr.SQL == "NULL" {
			return nil
		}
		values = append(values, value)
	}
	return values
}

// query returns the matches of each row. It runs on the INSERT's own
// connection and past GORM's callbacks, so no replica or soft delete hides a row.
func (f finder) query(s search, rows []int) (matches map[int][][]any, err error) {
	db, ctx := f.db, f.db.Statement.Context
	query, vars := f.build(s, rows)
	defer func(start time.Time) {
		db.Logger.Trace(ctx, start, func() (string, int64) {
			if filter, ok := db.Logger.(gorm.ParamsFilter); ok {
				query, vars = filter.ParamsFilter(ctx, query, vars...)
			}
			return db.Explain(query, vars...), int64(len(matches))
		}, err)
	}(time.Now())

	var result *sql.Rows
	if result, err = db.Statement.ConnPool.QueryContext(ctx, query, vars...); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, result.Close()) }()
	matches = map[int][][]any{}
	for result.Next() {
		var position int
		targets := []any{&position}
		for _, field := range f.fields {
			if field.Serializer != nil {
				targets = append(targets, field.NewValuePool.Get())
			} else {
				targets = append(targets, reflect.New(reflect.PointerTo(field.FieldType)).Interface())
			}
		}
		if err := result.Scan(targets...); err != nil {
			return nil, err
		}
		matches[rows[position]] = append(matches[rows[position]], targets[1:])
	}
	return matches, result.Err()
}

// build writes one point lookup for each row, joined by UNION ALL. That way the
// database's collation, not Go's ==, pairs stored rows with the caller's, and a
// locking read never turns into a scan.
func (f finder) build(s search, rows []int) (string, []any) {
	stmt := f.db.Statement
	q := &gorm.Statement{DB: f.db, Context: stmt.Context, Schema: f.model.Schema, Table: stmt.Table, TableExpr: stmt.TableExpr}
	table := clause.Table{Name: clause.CurrentTable}
	if insert, _ := stmt.Clauses["INSERT"].Expression.(clause.Insert); insert.Table.Name != "" {
		table = insert.Table
	}
	var columns string
	for _, field := range f.fields {
		columns += ", " + q.Quote(field.DBName)
	}
	before, after := "", ""
	if s.lock {
		before, after = "(", " FOR UPDATE)"
	}
	for position, row := range rows {
		if position > 0 {
			q.SQL.WriteString(" UNION ALL ")
		}
		q.SQL.WriteString(before + "SELECT " + strconv.Itoa(position) + columns + " FROM ")
		q.WriteQuoted(table)
		q.SQL.WriteString(" WHERE ")
		for i, value := range f.keyValues(s.key, row) {
			if i > 0 {
				q.SQL.WriteString(" AND ")
			}
			writeEquals(q, s.key.Parts[i], value)
		}
		if s.key.Where != nil {
			q.SQL.WriteString(" AND (")
			clause.Where{Exprs: s.key.Where}.Build(q)
			q.SQL.WriteString(")")
		}
		q.SQL.WriteString(after)
	}
	return q.SQL.String(), q.Vars
}

func writeEquals(q *gorm.Statement, p model.KeyPart, value any) {
	column := q.Quote(p.Column)
	if p.Expression != "" {
		// The index's expression is applied to the value by giving it the column's name.
		q.SQL.WriteString("(" + p.Expression + ") = (SELECT " + p.Expression + " FROM (SELECT ")
		q.AddVar(q, value)
		q.SQL.WriteString(" AS " + column + ") AS inserted)")
		return
	}
	if p.Collation != "" {
		column += " COLLATE " + p.Collation
	}
	q.SQL.WriteString(column + " = ")
	q.AddVar(q, value)
}
