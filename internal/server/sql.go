package server

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Quote returns the name with those parts, leaving out an empty one. Unlike GORM's,
// it takes a dot for a character.
func (f Family) Quote(parts ...string) string {
	mark := `"`
	if f == MySQL {
		mark = "`"
	}
	var quoted []string
	for _, part := range parts {
		if part != "" {
			quoted = append(quoted, mark+strings.ReplaceAll(part, mark, mark+mark)+mark)
		}
	}
	return strings.Join(quoted, ".")
}

// Bind rewrites each ? as the family's placeholder.
func (f Family) Bind(query string) string {
	for n := 1; f == Postgres && strings.Contains(query, "?"); n++ {
		query = strings.Replace(query, "?", "$"+strconv.Itoa(n), 1)
	}
	return query
}

var needsNoEscape = regexp.MustCompile(`^[\w-]*$`)

// Literal spells a driver's value in SQL. It returns "" unless the value is an
// integer, bytes, or text that means the same under every setting of the server.
func (f Family) Literal(value any) string {
	if f == Unknown {
		return ""
	}
	switch value := value.(type) {
	case int64:
		return strconv.FormatInt(value, 10)
	case []byte:
		if f == Postgres {
			return fmt.Sprintf("decode('%x', 'hex')", value)
		}
		return fmt.Sprintf("X'%x'", value)
	case string:
		if needsNoEscape.MatchString(value) {
			return "'" + value + "'"
		}
	}
	return ""
}

// AroundList returns the SQL before and after a list, as in "?,?" or "(?,?),(?,?)", that has
// an index on those columns searched for each item. query is a SELECT that ends with WHERE.
// Both are "" if the family would not use the index.
func (f Family) AroundList(query, table string, columns []string) (before, after string) {
	names := strings.Join(columns, ", ")
	switch {
	case len(columns) == 1:
		return query + names + " IN (", ")"
	case f == MySQL:
		return query + "(" + names + ") IN (", ")"
	case f == Postgres:
		// It would plan an IN as one long OR. The row of NULLs gives the values their
		// types, and OFFSET keeps the planner from scanning the table instead.
		null := " FROM " + table + " WHERE false)"
		return "SELECT stored.* FROM (VALUES ((SELECT " + strings.Join(columns, null+", (SELECT ") + null + "),",
			") AS sent (" + names + "), LATERAL (" + query + "(" + names + ") = (sent." +
				strings.Join(columns, ", sent.") + ") OFFSET 0) AS stored"
	}
	return "", ""
}

// failures have SQL that is true unless the condition in place of ? holds, and is an
// error then. No database has a function for that, so each overflows or miscasts.
var failures = map[Family]struct{ sql, message string }{
	MySQL:    {"18446744073709551615 + ((?) IS TRUE)", "18446744073709551615 +"},
	Postgres: {"CAST(CASE WHEN ? THEN 'gormid: duplicate id' ELSE 'true' END AS boolean)", "gormid: duplicate id"},
	SQLite:   {"abs(-9223372036854775807 - CASE WHEN ? THEN 1 ELSE 0 END)", "integer overflow"},
}

// FailIf returns SQL that fails its statement if the condition in place of ? holds, and else is true.
func (f Family) FailIf() string { return failures[f].sql }

// FailedOnPurpose reports whether err is what the SQL of FailIf gives.
func (f Family) FailedOnPurpose(err error) bool {
	return f != Unknown && strings.Contains(err.Error(), failures[f].message)
}
