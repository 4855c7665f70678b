package sqlscan

import "strings"

// scope is one SELECT, INSERT, UPDATE or DELETE. Scope 0 has what comes before any, such as a whole fragment.
type scope struct {
	verb   int // its first token
	parent int // whose tables it sees too, or -1
	tables int // the last of them, or -1
	// For an INSERT, these are the tokens that open its list of columns and start its rows, or 0.
	columns, rows int
	isInUnion     bool // so its result may have the types of another query's columns
}

// source is a table, or a query that stands for one.
type source struct {
	token    int // its name, or the bracket that opens its query
	alias    string
	previous int // in the same scope, or -1
}

// part is a clause that changes what a comparison means.
type part uint8

const (
	anyPart     part = iota
	tableList        // after FROM or UPDATE
	assignments      // after SET
	afterSelect      // HAVING and ORDER BY
)

// frame is the state inside one pair of brackets.
type frame struct {
	outer, scope int // outside the brackets, and now
	insert       int // the scope of its INSERT, or 0
	hasVerb      bool
	wantsTable   bool
	part         part
}

// findTables gives each token its scope, and each scope its tables.
func (s *Scanner) findTables() {
	s.scopes = append(s.scopes, scope{parent: -1, tables: -1})
	s.frames = append(s.frames, frame{})
	for i := range s.tokens {
		t, f := &s.tokens[i], &s.frames[len(s.frames)-1]
		if !f.wantsTable || !s.readTable(i, f) {
			s.readKeyword(i, f)
		}
		t.scope, t.part = f.scope, f.part
		switch {
		case t.kind == opening:
			s.openFrame(i, f)
		case t.kind == closing && len(s.frames) > 1:
			s.frames = s.frames[:len(s.frames)-1]
		}
	}
}

func (s *Scanner) openFrame(i int, f *frame) {
	inner := frame{outer: f.scope, scope: f.scope}
	if f.wantsTable { // The brackets only group some joins.
		inner.hasVerb, inner.wantsTable, inner.part, f.wantsTable = true, true, tableList, false
	} else if f.part == afterSelect && !s.opensQuery(i) {
		inner.part = afterSelect
	}
	s.frames = append(s.frames, inner)
}

func (s *Scanner) opensQuery(i int) bool {
	next := s.kindAt(i + 1)
	return s.kindAt(i) == opening && (next == kwSelect || next == kwWith || next == kwValues)
}

func (s *Scanner) readKeyword(i int, f *frame) {
	switch k, next := s.tokens[i].kind, s.kindAt(i+1); {
	case k == kwSelect:
		if f.hasVerb && f.scope != f.outer && s.kindAt(s.scopes[f.scope].verb) == kwSelect {
			s.scopes[f.scope].isInUnion = true
		}
		s.startScope(i, f)
		if len(s.frames) == 1 && s.result == 0 {
			s.result = f.scope
		}
		if insert := &s.scopes[f.insert]; f.insert > 0 && insert.rows == 0 {
			insert.rows = i
		}
	case k == semicolon:
		*f = frame{}
	case k == kwAs:
		s.readNamedQuery(i)
	case !f.hasVerb && next != opening && (k == kwInsert || k == kwUpdate || k == kwDelete):
		s.startScope(i, f)
		s.Writes, f.wantsTable = true, k != kwDelete
		if k == kwInsert {
			f.insert = f.scope
		}
		if k == kwUpdate {
			f.part = tableList
		}
	case k == kwSet && next != nothing:
		f.part = assignments
	case !f.hasVerb: // as in EXTRACT(day FROM at)
	case k == kwFrom && s.kindAt(i-1) != kwDistinct, k == kwJoin,
		k == kwUsing && next != opening, k == comma && f.part == tableList:
		f.wantsTable, f.part = true, tableList
	case k == kwValues && f.insert > 0 && s.scopes[f.insert].rows == 0:
		s.scopes[f.insert].rows = i
	case k == kwOn && f.insert > 0 && s.isWord(i+1, "DUPLICATE"):
		f.scope, f.part = f.insert, assignments
	case f.insert > 0 && (k == kwReturning || k == kwOn && s.isWord(i+1, "CONFLICT")):
		f.scope, f.part = f.insert, anyPart
	case k == kwHaving:
		f.part = afterSelect
	case k == endOfList, k == kwReturning:
		f.part = anyPart
	}
}

func (s *Scanner) isWord(i int, word string) bool {
	return s.kindAt(i) == name && strings.EqualFold(s.tokens[i].text, word)
}

func (s *Scanner) startScope(i int, f *frame) {
	f.scope, f.hasVerb, f.part = len(s.scopes), true, anyPart
	s.scopes = append(s.scopes, scope{verb: i, parent: f.outer, tables: -1})
}

// readTable reports whether token i is a table, or may come before one.
func (s *Scanner) readTable(i int, f *frame) bool {
	t, last := &s.tokens[i], i
	switch {
	case t.kind == modifier, t.kind == kwInsert, t.kind == opening && !s.opensQuery(i):
		return true
	case t.kind == opening:
		last = max(i, t.number)
	case t.kind != name:
		f.wantsTable = false
		return false
	}
	in := &s.scopes[f.scope]
	if f.scope != f.insert && s.kindAt(i+1) == opening { // a function
		last = max(i, s.tokens[i+1].number)
	}
	if s.kindAt(last+1) == kwAs {
		last++
	}
	table := source{token: i, previous: in.tables}
	if s.kindAt(last+1) == name && (f.scope != f.insert || last > i) {
		last++
		table.alias = unquote(s.tokens[last].text)
	}
	if f.scope == f.insert && s.kindAt(last+1) == opening && !s.opensQuery(last+1) {
		in.columns = last + 1
	}
	f.wantsTable, in.tables, s.tables = false, len(s.tables), append(s.tables, table)
	return true
}

// readNamedQuery notes "name AS (SELECT …)" in a WITH clause, given its AS.
func (s *Scanner) readNamedQuery(i int) {
	query, named := i+1, i-1
	for s.kindAt(query) == kwNot || s.kindAt(query) == modifier {
		query++
	}
	if s.kindAt(query) != opening {
		return
	}
	if s.kindAt(named) == closing { // It renames its columns, so they are not followed.
		query, named = -1, s.tokens[named].number-1
	}
	if s.kindAt(named) == name {
		if s.named == nil {
			s.named = map[string]int{}
		}
		s.named[strings.ToLower(unquote(s.tokens[named].text))] = query
	}
}
