// Package table knows what the application's tables are really like, which may not
// be what their models say. It reads a table's description once and keeps it, and it
// sends SQL on the connection of the statement that is using the table.
package table

import (
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gormid/gormid/internal/server"
)

// Description is what a database says of one table. Goroutines share it, so only
// its atomic fields may change.
type Description struct {
	// Columns is nil if the table does not exist or could not be read.
	Columns Columns
	// Err says why it could not be read.
	Err error
	// IsMock is set if a mock stands in for the database, which is asked nothing.
	IsMock bool

	ReadAt time.Time

	Schema string // where the search path found the table, on Postgres
	Engine string // on MySQL
	IsView bool

	MaySelect      bool // the role may read every column
	HasRowSecurity bool // policies may hide rows from a role that may read them

	indexes []server.Index // the valid unique ones, in the order that MySQL checks them

	// MayHideTrigger is set until a row was found with the ids that it was sent with.
	// MySQL shows most accounts no triggers, so nothing else can tell.
	MayHideTrigger atomic.Bool
	// HadMiss is set once a row was not found by the values that it was sent with.
	HadMiss atomic.Bool
}

// IsKnown reports whether the table exists and was read.
func (d *Description) IsKnown() bool { return d.Columns != nil }

// IsReadable reports whether a query or a RETURNING clause can see any row.
func (d *Description) IsReadable() bool { return d.MaySelect && !d.HasRowSecurity }

// KeepsRows is false if a row that was inserted need not be there to read.
func (d *Description) KeepsRows() bool {
	return !d.IsView && !strings.EqualFold(d.Engine, "BLACKHOLE")
}

var plainEngine = regexp.MustCompile(`(?i)^(MyISAM|MRG_MyISAM|MEMORY|Aria|BLACKHOLE|ARCHIVE|CSV)$`)

// CanRollBack is false for the MySQL engines that have no transactions.
func (d *Description) CanRollBack() bool { return !plainEngine.MatchString(d.Engine) }

// addTrigger notes that a trigger may change the columns that it assigns, or any if its code is "".
func (d *Description) addTrigger(code string) {
	if code != "" && !setsIndirectly.MatchString(code) {
		code = "SET " + strings.Join(assignment.FindAllString(code, -1), " ")
	}
	for _, c := range d.Columns {
		c.HasTrigger = c.HasTrigger || code == "" || mentions(code, c.Name)
	}
}

// These are the ways in which a MySQL trigger sets a column.
var (
	assignment     = regexp.MustCompile("(?i)\\bNEW[`\"]?\\s*\\.[^=.]*=")
	setsIndirectly = regexp.MustCompile(`(?i)\b(CALL|INTO\s+\W?NEW)\b`)
)

var word = regexp.MustCompile(`[\w$]+`)

// mentions reports whether some SQL has the name of a column in it.
func mentions(sql, column string) bool {
	if word.FindString(column) != column {
		return strings.Contains(sql, column)
	}
	return slices.ContainsFunc(word.FindAllString(sql, -1), func(w string) bool { return strings.EqualFold(w, column) })
}

// Column is a column of a live table.
type Column struct {
	Name       string
	Type       Type
	Filler     Filler
	NotNull    bool
	HasDefault bool // other than NULL or 0
	IsReadOnly bool // the role may not update it
	HasTrigger bool // one may change a new row's value, or drop the row
	// KeepsText is set on SQLite, where any column can keep bytes, if this one has
	// UUIDs as text already or is the text column of a STRICT table.
	KeepsText bool
	// IsZonelessDomain is set on Postgres, if its type is a domain over timestamp or date.
	IsZonelessDomain bool

	sampled atomic.Int32 // its Content on SQLite, once a value was seen
}

// Filler is the database's own way to give a column its value, other than a plain default.
type Filler int

// The database refuses a value from the application for IdentityAlways and Computed.
const (
	None Filler = iota
	Computed
	AutoIncrement
	NextVal
	Identity
	IdentityAlways
)

// Counts reports whether f gives each new row the next number.
func (f Filler) Counts() bool { return f >= AutoIncrement }

// Columns are in the order of their table.
type Columns []*Column

// Find returns nil if no column has that name, in any letter case.
func (cs Columns) Find(name string) *Column {
	if i := cs.Index(name); i >= 0 {
		return cs[i]
	}
	return nil
}

// Index returns the position of the column that Find finds, or -1.
func (cs Columns) Index(name string) int {
	if i := slices.IndexFunc(cs, func(c *Column) bool { return c.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(cs, func(c *Column) bool { return strings.EqualFold(c.Name, name) })
}
