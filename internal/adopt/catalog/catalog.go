// Package catalog asks a database what a change to one of the application's tables must respect.
//
// It names what it understands. Anything else that depends on a column is an obstacle.
package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gormid/gormid/internal/list"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// Table is what a migration has to know of a live table. The names of tables are
// quoted and have their schema, so they mean the same in every session.
type Table struct {
	Reader      table.Reader // of its database
	Name        string
	BareName    string // with no schema and no quotes
	Columns     []*Column
	ForeignKeys []*ForeignKey
	Children    []string // the tables that have a foreign key to it
	Triggers    []Trigger
	Obstacles   []string // why none of its columns can be altered safely, each with its cure

	Heirs         []string // on Postgres, its partitions and the tables that inherit from it
	IsPartitioned bool

	described        table.Columns // in the order of Columns
	indexes          []index
	hasRowFormat     bool // other than the default
	hasUncheckedRows bool // perhaps
	mysql            mysqlSettings
}

// Column is what a migration has to know of a live column.
type Column struct {
	Name       string
	Type       string // in the database's own words; for a domain, its base type
	Attributes string // what must follow the type in a statement that changes it, or it is lost
	Filler     table.Filler
	Ranged     bool // the table is partitioned by ranges of it

	TypeObstacles   []string // why the type cannot be changed safely, each with its cure
	FillerObstacles []string // the same for taking its counter away
	// Doubts names the expressions that compute with it. They may refuse large ids, whatever its type.
	Doubts []string
}

func (c *Column) block(obstacle string) { c.TypeObstacles = list.Add(c.TypeObstacles, obstacle) }

func (c *Column) doubt(object string) {
	c.Doubts = list.Add(c.Doubts, object)
	c.block(dependent(object))
}

// Trigger is one that is enabled.
type Trigger struct {
	Name           string
	IsBeforeInsert bool

	body string // empty on SQLite, where no column is too narrow
}

// MayUse reports whether the trigger's code has the column's name, or a star.
func (t Trigger) MayUse(c *Column) bool {
	isName := func(word string) bool { return strings.EqualFold(word, c.Name) }
	hasOddName := word.FindString(c.Name) != c.Name && strings.Contains(t.body, c.Name)
	return hasOddName || slices.ContainsFunc(word.FindAllString(t.body, -1), isName) || allColumns.MatchString(t.body)
}

var allColumns = regexp.MustCompile(`(?i)(\.|\bSELECT\s*)\*`)

// Column returns nil if no column has that name, in any letter case.
func (t *Table) Column(name string) *Column {
	if i := t.described.Index(name); i >= 0 {
		return t.Columns[i]
	}
	return nil
}

// ForeignKey is a constraint that the database enforces.
type ForeignKey struct {
	Name, Parent           string
	Columns, ParentColumns []string

	// These are for MySQL, which must drop the constraint and add it again.

	Actions string   // such as " ON DELETE CASCADE"
	Indexes []string // the plain indexes on exactly its columns
}

const isAView = "it is in a view, or in a table that is kept elsewhere; change the column that it comes from"

// Read returns nil for a table that does not exist. It takes several queries.
func Read(r table.Reader, quotedTable string) (*Table, error) {
	columns, err := r.Columns(quotedTable)
	if err != nil || len(columns) == 0 {
		return nil, err
	}
	t := &Table{Reader: r, Name: quotedTable, BareName: table.BareName(quotedTable), described: columns}
	for _, c := range columns {
		t.Columns = append(t.Columns, &Column{Name: c.Name, Type: c.Type.Name, Filler: c.Filler})
	}
	switch r.Family {
	case server.MySQL:
		return t, t.readMySQL()
	case server.Postgres:
		return t, t.readPostgres()
	}
	return t, t.readSQLite()
}

// each calls f for each record of the answer.
func (t *Table) each(f func(server.Record), query string, args ...any) error {
	records, err := t.Reader.Records(query, args...)
	for _, r := range records {
		f(r)
	}
	return err
}

func dependent(object string) string {
	return object + " depends on it; drop that, run the lists of a new report, " +
		"and create it again so that it takes 64-bit ids"
}
