// Package audit compares models with the live tables. It owns the findings of
// gormid.Check and gormid.Inspect.
package audit

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/handle"
	"github.com/gormid/gormid/internal/list"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// Finding is one problem, with its cure.
type Finding struct {
	Model, Field string // either may be empty
	Problem      error
	Warning      bool
}

func (f Finding) Error() string { return "gormid: " + Describe(f.Model, f.Field, f.Problem.Error()) }

func (f Finding) Unwrap() error { return f.Problem }

// Describe puts the parts of a finding on one line.
func Describe(model, field, problem string) string {
	return strings.TrimPrefix(strings.TrimSuffix(model+"."+field, ".")+": "+problem, ": ")
}

// Auditor examines some models. It only reads.
type Auditor struct {
	Findings []Finding

	db      *gorm.DB
	server  *server.Server
	resolve func(*schema.Schema) *model.Model
	models  []*schema.Schema
	tables  map[string]*table.Description // by quoted table
}

// New returns an auditor for the models. One that cannot be parsed is its first finding.
func New(db *gorm.DB, resolve func(*schema.Schema) *model.Model, models []any) *Auditor {
	a := &Auditor{
		db:      handle.Primary(db),
		server:  dialect.Of(db.Dialector),
		resolve: resolve,
		tables:  map[string]*table.Description{},
	}
	for _, value := range models {
		stmt := gorm.Statement{DB: db}
		if err := stmt.Parse(value); err != nil {
			a.add(Finding{Problem: fmt.Errorf("cannot check %T: %w", value, err)})
		} else {
			a.models = list.Add(a.models, stmt.Schema)
		}
	}
	return a
}

// add passes over a repeat, because a relation is seen from both of its ends.
func (a *Auditor) add(f Finding) {
	if !slices.ContainsFunc(a.Findings, func(other Finding) bool {
		return other.Model == f.Model && other.Field == f.Field && other.Problem.Error() == f.Problem.Error()
	}) {
		a.Findings = append(a.Findings, f)
	}
}

func (a *Auditor) fail(field *schema.Field, problem error) {
	a.add(Finding{Model: field.Schema.Name, Field: field.Name, Problem: problem})
}

// failAll reports each of the errors that are joined in a model's Err.
func (a *Auditor) failAll(s *schema.Schema, err error) {
	var fault *model.Fault
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			a.failAll(s, err)
		}
	} else if errors.As(err, &fault) {
		a.fail(fault.Field, fault.Err)
	} else if err != nil {
		a.add(Finding{Model: s.Name, Problem: err})
	}
}

func (a *Auditor) hasFailed(field *schema.Field) bool {
	return slices.ContainsFunc(a.Findings, func(f Finding) bool {
		return !f.Warning && f.Model == field.Schema.Name && f.Field == field.Name
	})
}

// locate returns a model's quoted table, and a reader for the database that has it.
// dbresolver chooses that database by the statement's table, or else by its schema.
func (a *Auditor) locate(s *schema.Schema) (string, table.Reader) {
	name, db := a.db.Statement.Quote(s.Table), a.db.Table(s.Table)
	if given := a.db.Statement.TableExpr; given != nil && slices.Contains(a.models, s) {
		name, db = given.SQL, a.db.Session(&gorm.Session{Initialized: true})
		db.Statement.Schema = s
	}
	db = db.Session(&gorm.Session{})
	query := func(query string, args ...any) (*sql.Rows, error) { return db.Raw(query, args...).Rows() }
	return name, table.Reader{Family: a.server.Family, Query: query, Aside: query}
}

// kind is the sort of id that a column must hold.
type kind int

const (
	other kind = iota
	integer
	uuid
	custom // made by a Func or a format, so only the column's presence is checked as for an id
)

// tagOf returns nil for a field with no tag.
func (a *Auditor) tagOf(field *schema.Field) *model.Column {
	return cmp.Or(a.resolve(field.Schema).ColumnOf(field), a.unfit(field))
}

// unfit finds a tagged field of the caller's models that cannot hold its ids. It counts
// as tagged all the same, so that the first report has all that must change.
func (a *Auditor) unfit(field *schema.Field) *model.Column {
	for _, c := range a.resolve(field.Schema).Unfit {
		if c.Field == field && slices.Contains(a.models, field.Schema) {
			return c
		}
	}
	return nil
}

func (a *Auditor) kindOf(field *schema.Field) kind {
	if field == nil || field.Schema.FieldsByDBName[field.DBName] != field || !field.Creatable {
		return other
	}
	column := a.tagOf(field)
	switch ours := field.Serializer == nil && model.IsIDType(field.IndirectFieldType); {
	case column != nil && column.Gapless != nil:
		return custom
	case ours && rows.IsUUID(field.IndirectFieldType), column != nil && column.Tag == model.UUIDTag:
		return uuid
	case ours, column != nil && column.Tag != "":
		return integer
	case column != nil:
		return custom
	}
	return other
}

func relationsOf(s *schema.Schema) []*schema.Relationship {
	r := &s.Relationships
	return slices.Concat(r.BelongsTo, r.HasOne, r.HasMany, r.Many2Many)
}

func nameOf(field *schema.Field) string { return field.Schema.Name + "." + field.Name }
