package binding

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/sqlscan"
	"github.com/gormid/gormid/internal/table"
)

// statement is one whose SQL is finished.
type statement struct {
	*gorm.Statement
	filter
	tables  *table.Tables
	scanned *sqlscan.Scanner

	sampled   map[*table.Column]table.Content // on SQLite, where each look may be a query
	isRefused bool
}

// bindArguments changes stmt.Vars, which belong to this statement alone.
func bindArguments(stmt *gorm.Statement, tables *table.Tables) {
	s := statement{Statement: stmt, filter: filterOf(stmt, tables.Server), tables: tables}
	arguments := s.scan()
	defer s.scanned.Close()
	switch {
	case arguments == nil:
	case s.scanned.MayRepeat:
		s.bindRepeated(arguments)
	default:
		for _, v := range s.scanned.Values {
			arguments[v.Index] = s.bind(v, arguments[v.Index])
		}
	}
}

// scan returns the arguments that the SQL counts, or nil if they do not add up, which the driver will report.
func (s *statement) scan() []any {
	syntax := sqlscan.Syntax{Family: s.server.Family}
	s.scanned = sqlscan.Scan(s.SQL.String(), syntax)
	if s.scanned.Count != len(s.Vars) && !s.DryRun && s.server.Family == server.MySQL {
		s.scanned.Close()
		syntax.PlainBackslash = true
		s.scanned = sqlscan.Scan(s.SQL.String(), syntax)
	}
	// A subquery is a dry run whose arguments follow those of its query, and pgx takes options before them.
	extra := len(s.Vars) - s.scanned.Count
	if extra < 0 || extra > 0 && !s.DryRun && s.server.Family != server.Postgres {
		return nil
	}
	return s.Vars[extra:]
}

// bindRepeated refuses an argument that would need a different form in each of its places.
func (s *statement) bindRepeated(arguments []any) {
	given, isBound := slices.Clone(arguments), make([]bool, len(arguments))
	for _, v := range s.scanned.Values {
		if s.formOf(given[v.Index]) == other || s.isRefused {
			continue
		}
		bound := s.bind(v, given[v.Index])
		if isBound[v.Index] && !s.isRefused && !reflect.DeepEqual(bound, arguments[v.Index]) {
			if s.formOf(given[v.Index]) == bigNumber { // The server reads both forms.
				bound = given[v.Index]
			} else {
				s.isRefused = true
				bound = idfield.Fail(s.Statement, idtext.Invalid(fmt.Errorf(
					"gormid: argument %d is an id that would need two forms; "+
						"give each of its places a placeholder of its own", v.Index+1)))
			}
		}
		arguments[v.Index], isBound[v.Index] = bound, true
	}
}

// trustedFor is how old a description may be that changes an argument. If
// the column has been converted since, no error would tell.
const trustedFor = time.Second

// bind returns what to send for one argument.
func (s *statement) bind(v sqlscan.Value, argument any) any {
	form := s.formOf(argument)
	if form == other || s.isRefused {
		return argument
	}
	p := place{statement: s, Value: v}
	look := func(t sqlscan.Table, column string) sqlscan.Answer { return p.look(t, column, form != anyText) }
	if !s.scanned.Find(v, look) {
		return argument
	}
	bound, err := p.convert(argument, form)
	if p.column != nil && (err != nil || bound != nil && time.Since(p.readAt) > trustedFor) {
		p.isDoubted = err != nil
		p.describe(true)
		bound, err = p.convert(argument, form)
	}
	switch {
	case err != nil:
		s.isRefused = true
		return idfield.Fail(s.Statement, err)
	case bound != nil:
		return bound
	}
	return argument
}

// place is the column that an argument meets.
type place struct {
	*statement
	sqlscan.Value
	table sqlscan.Table

	field *schema.Field // nil if no model of the statement has it
	// isOwn is false if the field's model is of another table, and only receives this one's rows.
	isOwn bool

	isDescribed bool
	isDoubted   bool          // the description has led to a refusal
	column      *table.Column // nil unless it is described
	content     table.Content
	readAt      time.Time
}

// look says whether a table has the column, and keeps what it learns. A model answers with no query.
func (p *place) look(t sqlscan.Table, column string, mayDescribe bool) sqlscan.Answer {
	p.table, p.Column, p.field, p.isDescribed = t, column, nil, false
	model, isOwn := p.modelOf(t)
	p.isOwn = isOwn
	if model != nil {
		p.field = fieldOf(model, column)
	}
	switch {
	case p.field != nil && (isOwn || !mayDescribe):
		return sqlscan.Has
	case !mayDescribe:
		return sqlscan.Unknown
	}
	isKnown := p.describe(false)
	if column == "" && p.column != nil && model != nil {
		p.field = fieldOf(model, p.column.Name)
	}
	switch {
	case p.column != nil, !isKnown && p.field != nil:
		return sqlscan.Has
	case isKnown:
		return sqlscan.Lacks
	}
	return sqlscan.Unknown
}

func fieldOf(model *schema.Schema, column string) *schema.Field {
	if field := model.FieldsByDBName[column]; field != nil {
		return field
	}
	if i := slices.IndexFunc(model.DBNames, func(name string) bool { return strings.EqualFold(name, column) }); i >= 0 {
		return model.FieldsByDBName[model.DBNames[i]]
	}
	return nil
}

// modelOf returns the statement's model, or one that it is related to, or nil.
func (s *statement) modelOf(t sqlscan.Table) (model *schema.Schema, isOwn bool) {
	isOf := func(m *schema.Schema) bool {
		if m == nil {
			return false
		}
		schema, name, isQualified := strings.Cut(m.Table, ".")
		return isQualified && schema == t.Schema && name == t.Name || t.Schema == "" && m.Table == t.Name
	}
	if s.Schema == nil || isOf(s.Schema) {
		return s.Schema, true
	}
	relations := &s.Schema.Relationships
	relations.Mux.RLock()
	defer relations.Mux.RUnlock()
	for _, relation := range relations.Relations {
		if isOf(relation.FieldSchema) {
			return relation.FieldSchema, true
		}
		if isOf(relation.JoinTable) {
			return relation.JoinTable, true
		}
	}
	if t.IsFirst && s.TableExpr != nil { // as for a shard of the model's table
		return s.Schema, false
	}
	return nil, false
}

// describe reports whether the table is known.
func (p *place) describe(again bool) bool {
	conn := table.ConnFor(p.DB, p.server, p.table.Spelled)
	conn.OnlyReads = !p.scanned.Writes
	live := p.tables.On(conn, again)
	p.isDescribed, p.column, p.content = true, live.Columns.Find(p.Column), table.Uncertain
	// Otherwise some column is hidden from an INSERT.
	if p.Column == "" && p.RowLength == len(live.Columns) && live.IsKnown() {
		p.column = live.Columns[p.Position]
	}
	if p.column != nil {
		p.content, p.readAt = p.contentOf(conn), live.ReadAt
	}
	return live.IsKnown()
}

func (p *place) contentOf(conn table.Conn) table.Content {
	content, isKnown := p.sampled[p.column]
	if !isKnown || p.isDoubted {
		content = conn.ContentOf(p.column, p.isDoubted)
	}
	if p.server.KeepsAnyValue {
		if p.sampled == nil {
			p.sampled = map[*table.Column]table.Content{}
		}
		p.sampled[p.column] = content
	}
	return content
}

// holdsText is for making text of a parsed id. On SQLite, the column must be declared as text too.
func (p *place) holdsText() bool {
	return p.holds() == table.Characters &&
		(!p.server.KeepsAnyValue || table.ParseType(p.column.Type.Name, server.SQLite).Class == table.Text)
}

// holds returns what the real column keeps.
func (p *place) holds() table.Content {
	if !p.isDescribed {
		p.describe(false)
	}
	return p.content
}
