package table

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gormid/gormid/internal/server"
)

// readCreateTable reads the answer to MySQL's SHOW CREATE TABLE.
func (d *Description) readCreateTable(create string) {
	table := wordsOf(create)
	body := slices.IndexFunc(table, isGroup)
	if body < 0 {
		return
	}
	for _, option := range table[body:] {
		if engine, ok := strings.CutPrefix(option, "ENGINE="); ok {
			d.Engine = engine
		}
	}
	for _, item := range itemsOf(table[body]) {
		switch {
		case len(item) < 2:
		case item[0] == "PRIMARY", item[0] == "UNIQUE":
			d.indexes = append(d.indexes, indexOf(item))
		case !slices.Contains(otherItems, item[0]) && item[1] != "KEY" && item[1] != "FOR":
			d.Columns = append(d.Columns, columnOf(item))
		}
	}
}

// otherItems are reserved words, so a column with such a name is always in quotes.
var otherItems = []string{"KEY", "INDEX", "CONSTRAINT", "CHECK"}

// columnOf reads a definition such as: `id` int (10) unsigned NOT NULL AUTO_INCREMENT
func columnOf(item []string) *Column {
	name, rest := item[1], item[2:]
	if len(rest) > 0 && isGroup(rest[0]) {
		name, rest = name+rest[0], rest[1:]
	}
	for len(rest) > 0 && (rest[0] == "unsigned" || rest[0] == "zerofill") {
		name, rest = name+" "+rest[0], rest[1:]
	}
	c := &Column{Name: unquoteName(item[0]), Type: storedType(strings.Clone(name), server.MySQL)}
	for i, word := range rest {
		switch {
		case word == "AUTO_INCREMENT":
			c.Filler = AutoIncrement
		case word == "GENERATED":
			c.Filler = Computed
		case i == 0:
		case rest[i-1] == "NOT" && word == "NULL":
			c.NotNull = true
		case rest[i-1] == "DEFAULT" && word == "nextval":
			c.Filler = NextVal
		case rest[i-1] == "DEFAULT":
			c.HasDefault = isDefault(word)
		}
	}
	return c
}

// indexOf reads a definition such as: UNIQUE KEY `name` (`a` (10) DESC, (lower(`b`)))
func indexOf(item []string) server.Index {
	index, parts := server.Index{Name: "PRIMARY"}, slices.IndexFunc(item, isGroup)
	if parts < 0 {
		return server.Index{Parts: make([]server.IndexPart, 1)} // which no column matches
	}
	if item[0] == "UNIQUE" && parts > 2 {
		index.Name = unquoteName(item[2])
	}
	for _, words := range itemsOf(item[parts]) {
		var part server.IndexPart
		if isGroup(words[0]) {
			part.Expression = strings.Clone(inside(words[0]))
		} else {
			part.Column = unquoteName(words[0])
		}
		if len(words) > 1 && isGroup(words[1]) {
			part.Prefix, _ = strconv.Atoi(inside(words[1]))
		}
		index.Parts = append(index.Parts, part)
	}
	return index
}

// token matches a string, a quoted name, a parenthesis, a comma or a bare word.
var token = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.|'')*'|"(?:[^"]|"")*"|` + "`(?:[^`]|``)*`|[(),]|[^\\s(),'\"`]+")

// wordsOf splits SQL into tokens, but keeps all that is in parentheses together as one group.
func wordsOf(sql string) (words []string) {
	depth, start := 0, 0
	for _, at := range token.FindAllStringIndex(sql, -1) {
		if depth == 0 {
			start = at[0]
		}
		switch sql[at[0]] {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 {
			words = append(words, sql[start:at[1]])
		}
	}
	return words
}

func isGroup(word string) bool { return word[0] == '(' }

func inside(group string) string { return group[1 : len(group)-1] }

// itemsOf returns the words of each item of a list in parentheses.
func itemsOf(group string) (items [][]string) {
	for words := wordsOf(inside(group)); len(words) > 0; {
		end := slices.Index(words, ",")
		if end < 0 {
			end = len(words)
		}
		if end > 0 {
			items = append(items, words[:end])
		}
		words = words[min(end+1, len(words)):]
	}
	return items
}

// unquoteName returns a copy, so that a description does not keep the whole statement in memory.
func unquoteName(name string) string {
	if mark := name[:1]; mark == "`" || mark == `"` {
		name = strings.ReplaceAll(name[1:len(name)-1], mark+mark, mark)
	}
	return strings.Clone(name)
}
