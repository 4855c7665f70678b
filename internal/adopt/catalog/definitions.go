package catalog

import (
	"regexp"
	"strings"

	"github.com/gormid/gormid/internal/server"
)

// This file has the syntax of MySQL's SHOW CREATE TABLE.

const (
	namePattern = "`(?:[^`]|``)+`|[^\\s`,.()]+"
	listPattern = `((?:(?:` + namePattern + `)[,.]? ?)+)`
	// partsPattern is the columns of an index, each perhaps with a length and a direction.
	partsPattern = `(?:(?:` + namePattern + `)(?:\(\d+\))?(?: DESC)?,?)+`
)

var (
	anyName        = regexp.MustCompile(namePattern)
	tableLine      = regexp.MustCompile(`^CREATE TABLE ` + listPattern + `\(`)
	keyLine        = regexp.MustCompile(`^  (PRIMARY |UNIQUE |FULLTEXT |SPATIAL |)KEY (` + namePattern + `)? ?(\(.*)`)
	plainParts     = regexp.MustCompile(`^\((` + partsPattern + `)\)`)
	foreignKeyLine = regexp.MustCompile(`^  CONSTRAINT (` + namePattern + `) FOREIGN KEY \(` +
		listPattern + `\) REFERENCES ` + listPattern + `\(` + listPattern + `\)(.*)`)
	checkLine     = regexp.MustCompile(`(?s)^  CONSTRAINT (` + namePattern + `) CHECK (.*)`)
	partitionLine = regexp.MustCompile(`(?s)^(?:/\*!\d+)? ?(?:SUB)?PARTITION BY (?:LINEAR )?(\w+)(.*)`)
	// token matches strings and names too, so that their contents are passed over.
	token = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|"(?:[^"]|"")*"|` + "`[^`]*`" + `| AUTO_INCREMENT\b|,?\n`)
)

// names returns the names in a list such as "`a`, `b`" or "`a`.`b`", without quotes.
func names(list string) []string {
	found := anyName.FindAllString(list, -1)
	for i, name := range found {
		if name[0] == '`' {
			found[i] = strings.ReplaceAll(name[1:len(name)-1], "``", "`")
		}
	}
	return found
}

// definitionsOf splits a CREATE TABLE at the line breaks that are in no name. It undoes the
// mode ANSI_QUOTES, and drops AUTO_INCREMENT, which a column's Filler has.
func definitionsOf(create string) []string {
	const separator = "\x00" // which no name can have, and which a string has only as an escape
	return strings.Split(token.ReplaceAllStringFunc(create, func(t string) string {
		switch t[0] {
		case '"':
			return server.MySQL.Quote(strings.ReplaceAll(t[1:len(t)-1], `""`, `"`))
		case ' ':
			return ""
		case ',', '\n':
			return separator
		}
		return t
	}), separator)
}

// qualify splits a table's name. One that has no schema gets the given one.
func qualify(schema, quotedTable string) (string, string) {
	parts := append([]string{schema}, names(quotedTable)...)
	return parts[len(parts)-2], parts[len(parts)-1]
}
