package catalog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// MySQL's definitions are read from SHOW CREATE TABLE. Only that has every attribute
// of a column, and on MariaDB only that shows a foreign key's actions to a reader.

const (
	namePattern = "`(?:[^`]|``)+`|[^\\s`,.()]+"
	listPattern = `((?:(?:` + namePattern + `)[,.]? ?)+)`
)

var (
	anyName        = regexp.MustCompile(namePattern)
	tableLine      = regexp.MustCompile(`^CREATE TABLE ` + listPattern + `\(`)
	indexLine      = regexp.MustCompile(`^  KEY (` + namePattern + `) \(` + listPattern + `\)`)
	foreignKeyLine = regexp.MustCompile(`^  CONSTRAINT (` + namePattern + `) FOREIGN KEY \(` + listPattern + `\) REFERENCES ` + listPattern + `\(` + listPattern + `\)(.*)`)
	rangeLine      = regexp.MustCompile(`^(?:/\*!\d+)? ?PARTITION BY RANGE +(?:COLUMNS)?(.*)`)
	// token matches strings and names too, so that their contents are passed over.
	token = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|"(?:[^"]|"")*"|` + "`[^`]*`" + `| AUTO_INCREMENT\b`)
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

// normalize returns the lines of a CREATE TABLE. It undoes the mode ANSI_QUOTES, and
// drops AUTO_INCREMENT, which a column's Filler has.
func normalize(create string) []string {
	create = token.ReplaceAllStringFunc(create, func(t string) string {
		switch t[0] {
		case '"':
			return server.MySQL.Quote(strings.ReplaceAll(t[1:len(t)-1], `""`, `"`))
		case ' ':
			return ""
		}
		return t
	})
	return strings.Split(strings.ReplaceAll(create, ",\n", "\n"), "\n")
}

func (t *Table) readMySQL() error {
	var session, shown server.Record
	if err := errors.Join(
		t.each(func(r server.Record) { session = r }, "SELECT DATABASE() AS db, VERSION() AS version"),
		t.each(func(r server.Record) { shown = r }, "SHOW CREATE TABLE "+t.Name),
	); err != nil {
		return err
	}
	lines := normalize(shown["create table"])
	header := tableLine.FindStringSubmatch(lines[0])
	if header == nil || len(lines) <= len(t.Columns) {
		t.Obstacle = isAView
		return nil
	}
	schema, _ := qualify(session["db"], t.Name)
	_, name := qualify(schema, header[1]) // in the letter case that the server keeps
	t.Name = server.MySQL.Quote(schema, name)
	switch {
	case server.OfMySQLVersion(session["version"]).CannotAlterKeys:
		t.Obstacle = "TiDB refuses these changes to a key; copy the rows to a new table"
	case strings.Contains(shown["create table"], " WITH SYSTEM VERSIONING"):
		t.Obstacle = "its table has system versioning; alter it by hand, with system_versioning_alter_history = KEEP"
	}
	t.readColumnLines(lines[1:])
	t.readKeyLines(lines, schema)
	t.readRangeLine(lines)
	return errors.Join(
		t.each(func(r server.Record) { t.Children = append(t.Children, server.MySQL.Quote(r["db"], r["name"])) },
			`SELECT DISTINCT table_schema AS db, table_name AS name FROM information_schema.key_column_usage
			WHERE referenced_table_schema = ? AND referenced_table_name = ? ORDER BY 1, 2`, schema, name),
		t.each(func(r server.Record) { t.Triggers = append(t.Triggers, r["name"]) },
			`SELECT trigger_name AS name FROM information_schema.triggers
			WHERE event_object_schema = ? AND event_object_table = ? AND action_timing = 'BEFORE' AND event_manipulation = 'INSERT' ORDER BY 1`, schema, name),
	)
}

// qualify splits a table's name. One that has no schema gets the given one.
func qualify(schema, quotedTable string) (string, string) {
	parts := append([]string{schema}, names(quotedTable)...)
	return parts[len(parts)-2], parts[len(parts)-1]
}

// readColumnLines takes one line for each column, in their order.
func (t *Table) readColumnLines(lines []string) {
	for i, c := range t.Columns {
		line := strings.TrimSpace(lines[i])
		attributes, ok := strings.CutPrefix(line, anyName.FindString(line)+" "+c.Type)
		if c.Attributes = attributes; !ok {
			c.Obstacle = fmt.Sprintf("its definition %q is not understood; alter it by hand", line)
		}
		if c.Filler != table.Computed {
			continue
		}
		for _, name := range names(attributes) { // the result may be too narrow for the new values
			if input := t.Column(name); input != nil && input != c {
				input.Obstacle = dependent("the generated column " + c.Name)
			}
		}
	}
}

func (t *Table) readKeyLines(lines []string, schema string) {
	for _, line := range lines {
		m := foreignKeyLine.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		parentSchema, parent := qualify(schema, m[3])
		key := &ForeignKey{Name: names(m[1])[0], Columns: names(m[2]), Parent: server.MySQL.Quote(parentSchema, parent), ParentColumns: names(m[4]), Actions: m[5]}
		for _, line := range lines {
			if m := indexLine.FindStringSubmatch(line); m != nil && slices.Equal(names(m[2]), key.Columns) {
				key.Indexes = append(key.Indexes, names(m[1])[0])
			}
		}
		t.ForeignKeys = append(t.ForeignKeys, key)
	}
}

func (t *Table) readRangeLine(lines []string) {
	for _, line := range lines {
		if m := rangeLine.FindStringSubmatch(line); m != nil {
			for _, name := range names(m[1]) {
				if c := t.Column(name); c != nil {
					c.Ranged = true
				}
			}
		}
	}
}
