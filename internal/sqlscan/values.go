package sqlscan

import (
	"slices"
	"strings"
)

// span is the tokens of one expression, from first to last. It is empty if last is less.
type span struct{ first, last int }

var noSpan = span{0, -1}

func (e span) isEmpty() bool { return e.last < e.first }

func (s *Scanner) findValues() {
	for i := range s.tokens {
		switch s.tokens[i].kind { //nolint:exhaustive // the rest compare nothing
		case comparison:
			left := s.operandBefore(i)
			before := s.kindAt(left.first - 1)
			isWritten := s.tokens[i].part == assignments && (before == kwSet || before == kwUpdate || before == comma)
			from := len(s.Values)
			s.pair(left, s.operandAfter(i), isWritten)
			if text := s.tokens[i].text; text == "<" || text == "<=" || text == ">" || text == ">=" {
				s.markOrdered(from)
			}
		case kwIs:
			last := i
			for s.kindAt(last+1) == kwNot || s.kindAt(last+1) == kwDistinct || s.kindAt(last+1) == kwFrom {
				last++
			}
			s.pair(s.operandBefore(i), s.operandAfter(last), false)
		case kwIn:
			s.readIn(i)
		case kwBetween:
			from := len(s.Values)
			s.readBetween(i)
			s.markOrdered(from)
		case kwCase:
			s.pairBranches(s.operandAfter(i), i, kwWhen, false)
		}
	}
	for i := range s.scopes {
		if s.scopes[i].rows > 0 {
			s.readRows(i)
		}
	}
	for i := 0; s.MayRepeat && i < len(s.tokens); i++ {
		if t := &s.tokens[i]; t.kind == placeholder && !t.isUsed {
			s.addValue(i, Value{scope: -1}, false)
		}
	}
}

func (s *Scanner) markOrdered(from int) {
	for i := from; i < len(s.Values); i++ {
		s.Values[i].IsOrdered = true
	}
}

// operandBefore returns the token or the brackets before an operator, if they are a whole side of it.
func (s *Scanner) operandBefore(i int) span {
	if s.kindAt(i-1) == kwNot { // as in NOT IN
		i--
	}
	e := span{i - 1, i - 1}
	if k := s.kindAt(e.last); k == closing || k == kwEnd {
		e.first = s.tokens[e.last].number
	}
	before := s.kindAt(e.first - 1)
	isCall := before == name && s.kindAt(e.first) == opening
	if e.first < 0 || before == operator || before == comparison || isCall {
		return noSpan
	}
	return e
}

// operandAfter is like operandBefore.
func (s *Scanner) operandAfter(i int) span {
	e := span{i + 1, s.endOf(i + 1)}
	after := s.kindAt(e.last + 1)
	if e.first >= len(s.tokens) || after == operator || after == comparison || after == opening {
		return noSpan
	}
	return e
}

// endOf returns the token that closes token i, or i if that opens nothing.
func (s *Scanner) endOf(i int) int {
	if k := s.kindAt(i); k == opening || k == kwCase {
		return max(i, s.tokens[i].number)
	}
	return i
}

func (s *Scanner) isBracketed(e span) bool {
	return !e.isEmpty() && s.kindAt(e.first) == opening && s.tokens[e.first].number == e.last
}

// firstItem returns the first expression in some brackets, or the first that their query selects.
func (s *Scanner) firstItem(open int) span {
	if s.kindAt(open+1) == kwSelect || s.kindAt(open+1) == kwValues {
		open++
	}
	return s.itemAfter(open)
}

// itemAfter returns the expression that follows token i in a list.
func (s *Scanner) itemAfter(i int) span {
	if s.kindAt(i+1) == kwDistinct {
		i++
	}
	e := span{i + 1, i}
	for {
		switch s.kindAt(e.last + 1) { //nolint:exhaustive // the rest are part of the expression
		case nothing, comma, closing, semicolon, kwFrom, kwOn, kwReturning, kwSelect, endOfList:
			return e
		}
		e.last = s.endOf(e.last + 1)
	}
}

// nextItem returns an empty span after the last.
func (s *Scanner) nextItem(e span) span {
	if s.kindAt(e.last+1) != comma {
		return noSpan
	}
	return s.itemAfter(e.last + 1)
}

// pair adds a Value if one expression is a column and the other a placeholder, or lists of those.
func (s *Scanner) pair(a, b span, isWritten bool) {
	switch listA, listB := s.isBracketed(a), s.isBracketed(b); {
	case a.isEmpty() || b.isEmpty():
	case listA && listB:
		a, b = s.firstItem(a.first), s.firstItem(b.first)
		for ; !a.isEmpty() && !b.isEmpty(); a, b = s.nextItem(a), s.nextItem(b) {
			s.pair(a, b, isWritten)
		}
	case listA:
		s.pair(s.onlyItem(a), b, isWritten)
	case listB:
		s.pair(a, s.onlyItem(b), isWritten)
	case s.tokens[b.first].kind == kwCase && s.endOf(b.first) == b.last:
		s.pairBranches(a, b.first, kwThen, isWritten)
		s.pairBranches(a, b.first, kwElse, isWritten)
	case s.isOnly(name, a) && s.isOnly(placeholder, b):
		s.addValue(b.first, s.columnAt(a.first), isWritten)
	case s.isOnly(placeholder, a) && s.isOnly(name, b):
		s.addValue(a.first, s.columnAt(b.first), false)
	}
}

func (s *Scanner) onlyItem(list span) span {
	if item := s.firstItem(list.first); s.kindAt(item.last+1) != comma {
		return item
	}
	return noSpan
}

func (s *Scanner) isOnly(k kind, e span) bool { return e.first == e.last && s.kindAt(e.first) == k }

// pairBranches pairs e with what follows each keyword of that kind in a CASE.
func (s *Scanner) pairBranches(e span, start int, branch kind, isWritten bool) {
	for i := start + 1; i < s.endOf(start); i = s.endOf(i) + 1 {
		if s.tokens[i].kind == branch {
			s.pair(e, s.operandAfter(i), isWritten)
		}
	}
}

func (s *Scanner) readIn(i int) {
	left, list := s.operandBefore(i), s.operandAfter(i)
	if !s.isBracketed(list) || s.kindAt(list.first+1) == kwSelect {
		s.pair(left, list, false) // In a fragment, one placeholder may be a whole list.
		return
	}
	for item := s.firstItem(list.first); !item.isEmpty(); item = s.nextItem(item) {
		s.pair(left, item, false)
	}
}

func (s *Scanner) readBetween(i int) {
	left, and := s.operandBefore(i), i+1
	for slices.Contains([]kind{name, literal, placeholder, operator, opening}, s.kindAt(and)) {
		and = s.endOf(and) + 1
	}
	if s.kindAt(and) == kwAnd {
		s.pair(left, s.operandAfter(i), false)
		s.pair(left, s.operandAfter(and), false)
	}
}

// readRows reads what an INSERT stores, from VALUES or from a SELECT.
func (s *Scanner) readRows(insert int) {
	start := s.scopes[insert].rows
	if s.tokens[start].kind == kwSelect {
		s.readRow(insert, s.itemAfter(start))
		return
	}
	for open := start + 1; s.kindAt(open) == opening; open = s.endOf(open) + 2 {
		s.readRow(insert, s.itemAfter(open))
		if s.kindAt(s.endOf(open)+1) != comma {
			return
		}
	}
}

func (s *Scanner) readRow(insert int, first span) {
	length := 0
	for item := first; !item.isEmpty(); item = s.nextItem(item) {
		if strings.HasSuffix(s.tokens[item.last].text, "*") { // It stands for any number of columns.
			return
		}
		length++
	}
	column, hasColumns := s.itemAfter(s.scopes[insert].columns), s.scopes[insert].columns > 0
	for position, item := 0, first; position < length; position, item = position+1, s.nextItem(item) {
		if hasColumns {
			s.pair(column, item, true)
			column = s.nextItem(column)
		} else if s.isOnly(placeholder, item) {
			s.addValue(item.first, Value{Position: position, RowLength: length, scope: insert}, true)
		}
	}
}

func (s *Scanner) columnAt(i int) (v Value) {
	t := &s.tokens[i]
	v.Qualifier, v.Column = t.parts()
	v.scope, v.seesAliases = t.scope, t.part == afterSelect
	v.IsNested = s.IsFragment && t.scope > 0
	return v
}

func (s *Scanner) addValue(i int, v Value, isWritten bool) {
	t := &s.tokens[i]
	v.Index, v.IsWritten, v.IsHex = t.number, isWritten, t.text == HexPlaceholder
	s.MayRepeat, t.isUsed = s.MayRepeat || t.isUsed, true
	if t.number < 0 {
		v.Name = t.text[1:]
	}
	s.Values = append(s.Values, v)
}
