package sqlscan

import (
	"cmp"
	"strings"
)

// Answer says whether a table has a column.
type Answer int

// Unknown ends a search, unless another table of the same query has the column.
const (
	Lacks Answer = iota
	Has
	Unknown
)

// Table is one that a statement names.
type Table struct {
	Spelled string // as in the statement, with any quotes and schema
	Schema  string // with no quotes, or ""
	Name    string // with no quotes
	IsFirst bool   // no table comes before it in the outermost query
}

// Ask says whether a table has a column. The column is "" if the Value has only a position.
type Ask func(t Table, column string) Answer

// maxSteps ends the search in a query that selects from itself.
const maxSteps = 200

// Find asks about each table that a value's column may be of, in the order
// of SQL's own rules. It reports whether the last that it asked about has it.
func (s *Scanner) Find(v Value, ask Ask) bool {
	s.steps = maxSteps
	if v.seesAliases && v.Qualifier == "" {
		if answer := s.findSelected(v.scope, v.Column, ask); answer != Lacks {
			return answer == Has
		}
	}
	return s.find(v.scope, v.Qualifier, v.Column, ask) == Has
}

// FindResult is Find for a column of the statement's result, or for its only one if the column is "".
func (s *Scanner) FindResult(column string, ask Ask) bool {
	s.steps = maxSteps
	if s.result == 0 || s.scopes[s.result].isInUnion {
		return false
	}
	if only := s.itemAfter(s.scopes[s.result].verb); column == "" && !only.isEmpty() {
		_, column = s.tokens[only.last].parts()
	}
	return s.findSelected(s.result, column, ask) == Has
}

func (s *Scanner) find(scope int, qualifier, column string, ask Ask) Answer {
	for ; scope >= 0; scope = s.scopes[scope].parent {
		if answer := s.findIn(scope, qualifier, column, ask); answer != Lacks {
			return answer
		}
	}
	return Lacks
}

func (s *Scanner) findIn(scope int, qualifier, column string, ask Ask) Answer {
	s.steps--
	if s.steps < 0 {
		return Unknown
	}
	for i := s.scopes[scope].tables; i >= 0 && qualifier != ""; i = s.tables[i].previous {
		if strings.EqualFold(qualifier, s.tables[i].alias) {
			return cmp.Or(s.askSource(s.tables[i], column, ask), Unknown)
		}
	}
	result := Lacks
	for i := s.scopes[scope].tables; i >= 0; i = s.tables[i].previous {
		if qualifier != "" && !s.isCalled(s.tables[i], qualifier) {
			continue
		}
		switch answer := s.askSource(s.tables[i], column, ask); {
		case answer == Has:
			return Has
		case answer == Unknown, qualifier != "":
			result = Unknown
		}
	}
	return result
}

// isCalled goes by a table's name even if it has an alias, which may be a keyword that the scanner does not know.
func (s *Scanner) isCalled(table source, qualifier string) bool {
	t := &s.tokens[table.token]
	_, own := t.parts()
	isIncoming := s.kindAt(s.scopes[t.scope].verb) == kwInsert && strings.EqualFold(qualifier, "excluded")
	return isIncoming || strings.EqualFold(qualifier, own)
}

func (s *Scanner) askSource(table source, column string, ask Ask) Answer {
	t, query := &s.tokens[table.token], table.token
	in := &s.scopes[t.scope]
	if t.kind == name {
		schema, own := t.parts()
		isNamedQuery := false
		if s.named != nil && schema == "" {
			query, isNamedQuery = s.named[strings.ToLower(own)]
		}
		if s.kindAt(table.token+1) == opening && s.kindAt(in.verb) != kwInsert {
			return Unknown // a function
		}
		if !isNamedQuery {
			return ask(Table{t.text, schema, own, table.previous < 0 && in.parent == 0}, column)
		}
	}
	if query < 0 || s.kindAt(query+1) != kwSelect || s.scopes[s.tokens[query+1].scope].isInUnion {
		return Unknown
	}
	return s.findSelected(s.tokens[query+1].scope, column, ask)
}

// findSelected follows a column of a query's result to the table that it comes from unchanged.
func (s *Scanner) findSelected(scope int, column string, ask Ask) Answer {
	verb, result := s.scopes[scope].verb, Lacks
	if s.kindAt(verb) != kwSelect {
		return Lacks
	}
	for item := s.itemAfter(verb); !item.isEmpty() && result != Has; item = s.nextItem(item) {
		qualifier, selected := s.tokens[item.first].parts()
		_, alias := s.tokens[item.last].parts()
		isColumn := s.kindAt(item.first) == name &&
			(item.last <= item.first+1 || item.last == item.first+2 && s.kindAt(item.first+1) == kwAs)
		switch {
		case selected == "*":
			if answer := s.findIn(scope, qualifier, column, ask); answer == Has || qualifier == "" {
				result = answer
			}
		case s.kindAt(item.last) != name || !strings.EqualFold(alias, column):
		case isColumn:
			return s.find(scope, qualifier, selected, ask)
		default:
			return Unknown // It is computed.
		}
	}
	return result
}
