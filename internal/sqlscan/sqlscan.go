// Package sqlscan finds the column that each placeholder of a statement meets.
//
// It is no parser, and accepts any text. It knows a placeholder that stands alone on one
// side of a comparison or an assignment, and the tables that each part of a statement can
// see. It says nothing of a placeholder in a function or in any other expression.
package sqlscan

import (
	"sync"

	"github.com/gormid/gormid/internal/server"
)

// Syntax says how to read some SQL.
type Syntax struct {
	Family server.Family
	// IsFragment is set for SQL that GORM has yet to build. GORM counts every ?, also in a literal.
	IsFragment bool
	// PlainBackslash is set for MySQL's mode NO_BACKSLASH_ESCAPES.
	PlainBackslash bool
}

// Value is a placeholder that meets a column. One that meets several has a Value for each.
type Value struct {
	Index int    // among the arguments, from 0
	Name  string // of a named argument in a fragment, which has no Index

	// Column has no quotes. It is "" in an INSERT with no list of
	// columns. Position then counts from 0, in a row of RowLength values.
	Qualifier, Column   string
	Position, RowLength int

	IsWritten bool // it is stored in the column, and not compared with it
	IsOrdered bool // it is compared by order, and not for equality
	IsNested  bool // it is in a subquery of a fragment
	IsHex     bool // it is in [HexPlaceholder]

	scope       int
	seesAliases bool
}

// HexPlaceholder gives MariaDB the bytes of a UUID. It counts as a placeholder, and not as a function.
const HexPlaceholder = "UNHEX(REPLACE(?,'-',''))"

// Scanner has what was found in one statement.
type Scanner struct {
	// Values are in the order of their comparisons.
	Values []Value
	// Count is the number of arguments that the statement takes.
	Count int
	// MayRepeat is set if an argument may be in more than one place. Each
	// placeholder then has a Value, also one that meets no column.
	MayRepeat bool
	// Writes is set if the statement has an INSERT, an UPDATE or a DELETE.
	Writes bool

	Syntax
	tokens []token
	scopes []scope
	tables []source
	frames []frame
	opened []int          // the brackets that are not closed yet
	named  map[string]int // the bracket that opens each query of a WITH clause, by its name in lower case
	result int            // the scope of the outermost SELECT, or 0
	steps  int            // left for one Find
}

var idle = sync.Pool{New: func() any { return new(Scanner) }}

// Scan takes linear time. If each Scanner is closed, it seldom allocates.
func Scan(sql string, syntax Syntax) *Scanner {
	s := idle.Get().(*Scanner)
	*s = Scanner{
		Syntax: syntax, Values: s.Values[:0],
		tokens: s.tokens[:0], scopes: s.scopes[:0], tables: s.tables[:0], frames: s.frames[:0], opened: s.opened[:0],
	}
	s.readTokens(sql)
	s.findTables()
	s.findValues()
	return s
}

// keptTokens keeps one huge statement from holding memory.
const keptTokens = 1 << 14

// Close ends the use of s and of its slices.
func (s *Scanner) Close() {
	if cap(s.tokens) <= keptTokens {
		idle.Put(s)
	}
}
