package sqlscan

import (
	"strings"

	"github.com/gormid/gormid/internal/server"
)

type kind uint8

const (
	nothing kind = iota // before the first token and after the last
	name                // with its qualifiers, as in `a`.b
	literal             // or a variable
	placeholder
	comparison // =, <>, < and the like
	operator   // any other, also COLLATE and the like
	opening    // (
	closing    // )
	comma
	semicolon

	// The rest are keywords.
	connective // one that only parts expressions, such as XOR
	modifier   // one that may come before a table, such as IGNORE
	endOfList  // one that ends a list of tables, such as WHERE
	kwAnd
	kwAs
	kwBetween
	kwCase
	kwDelete
	kwDistinct
	kwElse
	kwEnd
	kwFrom
	kwHaving // or ORDER, which also sees the names that SELECT gives
	kwIn
	kwInsert // or REPLACE
	kwIs
	kwJoin
	kwNot
	kwOn
	kwReturning
	kwSelect
	kwSet
	kwThen
	kwUpdate
	kwUsing
	kwValues
	kwWhen
	kwWith
)

type token struct {
	text   string
	number int // a placeholder's index, the last dot in a name, or the token that closes a bracket; else -1
	scope  int
	kind   kind
	part   part
	isUsed bool // it is a placeholder that has a Value
}

// kindAt returns nothing for a place outside the statement.
func (s *Scanner) kindAt(i int) kind {
	if i < 0 || i >= len(s.tokens) {
		return nothing
	}
	return s.tokens[i].kind
}

func (s *Scanner) readTokens(sql string) {
	for sql != "" {
		if c := sql[0]; c <= ' ' {
			sql = sql[1:]
			continue
		}
		t := s.nextToken(sql)
		sql = sql[len(t.text):]
		if s.IsFragment && t.kind != placeholder {
			s.Count += strings.Count(t.text, "?")
		}
		if t.kind != nothing {
			s.add(t)
		}
	}
}

// add pairs brackets. CASE and END are a pair too, though END may also be a column.
func (s *Scanner) add(t token) {
	last := len(s.opened) - 1
	switch t.kind { //nolint:exhaustive // the rest are no brackets
	case opening, kwCase:
		s.opened = append(s.opened, len(s.tokens))
	case closing:
		for last >= 0 && s.tokens[s.opened[last]].kind != opening {
			last--
		}
		s.closeBracket(last, &t)
	case kwEnd:
		if last >= 0 && s.tokens[s.opened[last]].kind == kwCase {
			s.closeBracket(last, &t)
		}
	}
	s.tokens = append(s.tokens, t)
}

func (s *Scanner) closeBracket(depth int, t *token) {
	if depth >= 0 {
		t.number = s.opened[depth]
		s.tokens[t.number].number = len(s.tokens)
	}
	s.opened = s.opened[:max(depth, 0)]
}

// nextToken returns the token that sql starts with, which is never empty. A comment has the kind nothing.
func (s *Scanner) nextToken(sql string) token {
	found := func(k kind, length int) token { return token{kind: k, text: sql[:length], number: -1} }
	switch c := sql[0]; {
	case isLetter(c), s.closingQuote(c) != 0:
		return s.nextWord(sql)
	case c == '(':
		return found(opening, 1)
	case c == ')':
		return found(closing, 1)
	case c == ',':
		return found(comma, 1)
	case c == ';':
		return found(semicolon, 1)
	case c == '\'':
		return found(literal, quotedLength(sql, c, s.hasEscapes()))
	case isDigit(c):
		return found(literal, wordLength(sql))
	case c == '?', c == '$', c == '@':
		return s.nextPlaceholder(sql)
	case isComparing(c):
		length := 1
		for length < len(sql) && isComparing(sql[length]) {
			length++
		}
		switch sql[:length] {
		case "=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>":
			return found(comparison, length)
		}
		return found(operator, length)
	case s.Family == server.MySQL && (strings.HasPrefix(sql, "&&") || strings.HasPrefix(sql, "||")):
		return found(connective, 2)
	}
	if length := s.commentLength(sql); length > 0 {
		return found(nothing, length)
	}
	return found(operator, 1)
}

func (s *Scanner) hasEscapes() bool { return s.Family == server.MySQL && !s.PlainBackslash }

// closingQuote returns 0 unless c starts a quoted name. In MySQL, "id" may
// be a literal, but nobody compares that with a placeholder.
func (s *Scanner) closingQuote(c byte) byte {
	switch {
	case c == '"', c == '`' && s.Family != server.Postgres:
		return c
	case c == '[' && (s.Family == server.SQLite || s.Family == server.Unknown):
		return ']'
	}
	return 0
}

// nextWord reads a keyword, or a name with all its parts.
func (s *Scanner) nextWord(sql string) token {
	t, end := token{kind: name, number: -1}, s.partLength(sql)
	for end+1 < len(sql) && sql[end] == '.' && s.partLength(sql[end+1:]) > 0 {
		t.number = end
		end += 1 + s.partLength(sql[end+1:])
	}
	t.text = sql[:end]
	switch rest := sql[end:]; {
	case t.number >= 0 || !isLetter(sql[0]):
	case end == 1 && sql[0]|0x20 == 'e' && s.Family == server.Postgres && strings.HasPrefix(rest, "'"):
		t.kind, t.text = literal, sql[:1+quotedLength(rest, '\'', true)]
	case !s.IsFragment && s.Family == server.MySQL && strings.HasPrefix(sql, HexPlaceholder):
		t = s.placeholder(HexPlaceholder, s.Count)
	case strings.HasPrefix(rest, "(") && strings.EqualFold(t.text, "ROW"):
		t.kind = nothing
	default:
		t.kind = keyword(t.text)
	}
	return t
}

func (s *Scanner) partLength(sql string) int {
	if quote := s.closingQuote(sql[0]); quote != 0 {
		return quotedLength(sql, quote, quote == '"' && s.hasEscapes())
	}
	if sql[0] == '*' {
		return 1
	}
	return wordLength(sql)
}

// nextPlaceholder reads what starts with ?, $ or @, which in some dialects is no placeholder.
func (s *Scanner) nextPlaceholder(sql string) token {
	end := 1
	for end < len(sql) && isDigit(sql[end]) {
		end++
	}
	hasNumbers := !s.IsFragment && (s.Family == server.SQLite || s.Family == server.Postgres && sql[0] == '$')
	switch {
	case sql[0] == '@' && s.IsFragment: // GORM's own rule for the end of a name
		end = strings.IndexAny(sql, " ,)\"'`\r\n;?")
		if end < 0 {
			end = len(sql)
		}
		if end == 1 { // as in Postgres's <@
			return token{kind: operator, text: "@", number: -1}
		}
		return token{kind: placeholder, text: sql[:end], number: -1}
	case sql[0] == '@':
		return token{kind: literal, text: sql[:1+wordLength(sql[1:])], number: -1}
	case hasNumbers && end > 1:
		return s.numbered(sql[:end])
	case sql[0] == '?' && (s.IsFragment || s.Family != server.Postgres):
		return s.placeholder("?", s.Count)
	case sql[0] == '$' && s.Family == server.Postgres:
		return token{kind: literal, text: sql[:dollarQuotedLength(sql)], number: -1}
	}
	return token{kind: operator, text: sql[:1], number: -1}
}

// maxArguments is far above what a server takes.
const maxArguments = 1 << 24

func (s *Scanner) numbered(text string) token {
	number := 0
	for i := 1; i < len(text) && number <= maxArguments; i++ {
		number = number*10 + int(text[i]-'0')
	}
	if number < 1 || number > maxArguments {
		return token{kind: literal, text: text, number: -1}
	}
	s.MayRepeat = s.MayRepeat || number <= s.Count
	return s.placeholder(text, number-1)
}

func (s *Scanner) placeholder(text string, index int) token {
	s.Count = max(s.Count, index+1)
	return token{kind: placeholder, text: text, number: index}
}

// commentLength returns 0 if sql starts with none.
func (s *Scanner) commentLength(sql string) int {
	isMySQL := s.Family == server.MySQL
	switch {
	case sql[0] == '#' && isMySQL, strings.HasPrefix(sql, "--") && (!isMySQL || len(sql) == 2 || sql[2] <= ' '):
		if end := strings.IndexByte(sql, '\n'); end >= 0 {
			return end
		}
		return len(sql)
	case !strings.HasPrefix(sql, "/*"):
		return 0
	case isMySQL && strings.HasPrefix(sql, "/*!"): // The server runs what is in it.
		return len("/*!")
	}
	depth := 1
	for i := 2; i+1 < len(sql); i++ {
		if sql[i:i+2] == "*/" {
			depth--
			i++
		} else if sql[i:i+2] == "/*" && s.Family == server.Postgres {
			depth++
			i++
		}
		if depth == 0 {
			return i + 1
		}
	}
	return len(sql)
}

// quotedLength takes a doubled quote for one character. Text with no closing quote runs to the end.
func quotedLength(sql string, quote byte, hasEscapes bool) int {
	for i := 1; i < len(sql); i++ {
		switch {
		case sql[i] == '\\' && hasEscapes, sql[i] == quote && quote != ']' && i+1 < len(sql) && sql[i+1] == quote:
			i++
		case sql[i] == quote:
			return i + 1
		}
	}
	return len(sql)
}

// dollarQuotedLength reads Postgres's $tag$text$tag$.
func dollarQuotedLength(sql string) int {
	end := 1
	for end < len(sql) && (isLetter(sql[end]) || isDigit(sql[end])) {
		end++
	}
	if end == len(sql) || sql[end] != '$' {
		return end
	}
	tag := sql[:end+1]
	if length := strings.Index(sql[len(tag):], tag); length >= 0 {
		return length + 2*len(tag)
	}
	return len(sql)
}

func wordLength(sql string) (n int) {
	for n < len(sql) && (isLetter(sql[n]) || isDigit(sql[n]) || sql[n] == '$') {
		n++
	}
	return n
}

func isLetter(c byte) bool    { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }
func isDigit(c byte) bool     { return '0' <= c && c <= '9' }
func isComparing(c byte) bool { return c == '=' || c == '<' || c == '>' || c == '!' }

// parts returns a name's last two parts with no quotes. The first is "" if there is only one.
func (t *token) parts() (qualifier, last string) {
	if t.kind != name || t.number < 0 {
		return "", unquote(t.text)
	}
	qualifier = t.text[:t.number]
	return unquote(qualifier[strings.LastIndexByte(qualifier, '.')+1:]), unquote(t.text[t.number+1:])
}

func unquote(part string) string {
	if len(part) > 2 && (part[0] == '"' || part[0] == '`' || part[0] == '[') {
		return part[1 : len(part)-1]
	}
	return part
}
