package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// MySQL's definitions are read from SHOW CREATE TABLE. Only that has every attribute
// of a column, and on MariaDB only that shows a foreign key's actions to a reader.

// mysqlSettings are those under which the statements may run: the server's, or this session's.
type mysqlSettings struct {
	sqlMode           string
	ignoresCase       bool // of the names of tables and databases
	needsUniqueParent bool // to add a foreign key
}

func (s mysqlSettings) quote(schema, name string) string {
	if s.ignoresCase { // The catalog then spells one name in several ways.
		schema, name = strings.ToLower(schema), strings.ToLower(name)
	}
	return server.MySQL.Quote(schema, name)
}

func (t *Table) readMySQL() error {
	var session, shown server.Record
	if err := errors.Join(
		t.each(func(r server.Record) { session = r }, `SELECT DATABASE() AS db, VERSION() AS version,
			CONCAT(@@GLOBAL.sql_mode, ',', @@sql_mode) AS sql_mode, @@lower_case_table_names AS lower_case`),
		t.each(func(r server.Record) { t.mysql.needsUniqueParent = r["value"] == "ON" },
			"SHOW GLOBAL VARIABLES LIKE 'restrict_fk_on_non_standard_key'"),
		t.each(func(r server.Record) { shown = r }, "SHOW CREATE TABLE "+t.Name),
	); err != nil {
		return err
	}
	t.mysql.sqlMode, t.mysql.ignoresCase = session["sql_mode"], session["lower_case"] != "0"
	lines := definitionsOf(shown["create table"])
	header := tableLine.FindStringSubmatch(lines[0])
	if header == nil || len(lines) <= len(t.Columns) {
		t.Obstacles = append(t.Obstacles, isAView)
		return nil
	}
	schema, _ := qualify(session["db"], t.Name)
	_, name := qualify(schema, header[1])
	t.Name = t.mysql.quote(schema, name)
	schema, name = qualify(schema, t.Name)
	switch {
	case server.OfMySQLVersion(session["version"]).CannotAlterKeys:
		t.Obstacles = append(t.Obstacles, "TiDB refuses these changes to a key; copy the rows to a new table")
	case strings.Contains(shown["create table"], " WITH SYSTEM VERSIONING"):
		t.Obstacles = append(t.Obstacles, "its table has system versioning; "+
			"alter it by hand, with system_versioning_alter_history = KEEP")
	}
	t.hasUncheckedRows = server.OfMySQLVersion(session["version"]).MaySkipChecks &&
		strings.Contains(shown["create table"], " CHECK (")
	for i, c := range t.Columns {
		t.readColumnLine(c, strings.TrimSpace(lines[1+i]))
	}
	for _, line := range lines[1+len(t.Columns):] {
		t.readLine(line, schema)
	}
	return errors.Join(
		t.each(func(r server.Record) { t.hasRowFormat = !strings.EqualFold(r["format"], "Dynamic") },
			"SELECT row_format AS format FROM information_schema.tables WHERE table_schema = ? AND table_name = ?",
			schema, name),
		t.each(func(r server.Record) { t.Children = append(t.Children, t.mysql.quote(r["db"], r["name"])) },
			`SELECT DISTINCT table_schema AS db, table_name AS name FROM information_schema.key_column_usage
			WHERE referenced_table_schema = ? AND referenced_table_name = ? ORDER BY 1, 2`, schema, name),
		t.each(func(r server.Record) {
			t.Triggers = append(t.Triggers, Trigger{r["name"], r["event"] == "BEFORE INSERT", r["body"]})
		},
			`SELECT trigger_name AS name, CONCAT(action_timing, ' ', event_manipulation) AS event,
				action_statement AS body
			FROM information_schema.triggers WHERE event_object_schema = ? AND event_object_table = ? ORDER BY 1`,
			schema, name),
	)
}

// readColumnLine keeps all that follows the type, since MODIFY drops what it does not repeat.
func (t *Table) readColumnLine(c *Column, line string) {
	attributes, ok := strings.CutPrefix(line, anyName.FindString(line)+" "+c.Type)
	c.Attributes = attributes
	obstacle := ""
	switch {
	case !ok:
		obstacle = fmt.Sprintf("its definition %q is not understood; alter it by hand", line)
	case strings.Contains(attributes, `\`) && strings.Contains(t.mysql.sqlMode, "NO_BACKSLASH_ESCAPES"):
		obstacle = "its definition has a backslash or a line break, " +
			"which the mode NO_BACKSLASH_ESCAPES would change; " +
			"alter it by hand"
	case c.Filler == table.Computed:
		c.doubt("the expression that generates it")
	}
	if obstacle != "" {
		c.block(obstacle)
		c.FillerObstacles = append(c.FillerObstacles, obstacle)
	}
	if strings.Contains(attributes, "(") || strings.Contains(attributes, "`") {
		t.readExpression(attributes, "the definition of column "+c.Name)
	}
}

func (t *Table) readExpression(expression, object string) {
	for _, c := range t.Columns {
		if !isUnderstood(expression, c.Name) {
			c.doubt(object)
		}
	}
}

// readLine takes any line that defines no column.
func (t *Table) readLine(line, schema string) {
	if m := keyLine.FindStringSubmatch(line); m != nil {
		t.readKey(m[1], strings.Join(names(m[2]), ""), m[3])
	} else if m := foreignKeyLine.FindStringSubmatch(line); m != nil {
		key := &ForeignKey{
			Name:          names(m[1])[0],
			Columns:       names(m[2]),
			Parent:        t.mysql.quote(qualify(schema, m[3])),
			ParentColumns: names(m[4]),
			Actions:       m[5],
		}
		for _, index := range t.indexes { // which come first
			if index.sort == "" && slices.Equal(index.columns, key.Columns) {
				key.Indexes = append(key.Indexes, index.name)
			}
		}
		t.ForeignKeys = append(t.ForeignKeys, key)
	} else if m := checkLine.FindStringSubmatch(line); m != nil {
		t.readExpression(m[2], "the check "+names(m[1])[0])
	} else if m := partitionLine.FindStringSubmatch(line); m != nil {
		t.readPartitioning(m[1], m[2])
	} else if strings.Contains(line, "FOREIGN KEY") && strings.HasPrefix(line, "  CONSTRAINT") {
		t.Obstacles = append(t.Obstacles, fmt.Sprintf("the definition %q is not understood; "+
			"alter the table by hand", strings.TrimSpace(line)))
	} else if strings.HasPrefix(line, "  ") { // The table's options and partitions are not indented so.
		t.readExpression(line, fmt.Sprintf("the definition %q", strings.TrimSpace(line)))
	}
}

// index has only plain columns.
type index struct {
	sort, name string
	columns    []string
}

func (t *Table) readKey(sort, name, parts string) {
	if m := plainParts.FindStringSubmatch(parts); m != nil {
		t.indexes = append(t.indexes, index{strings.TrimSpace(sort), name, names(m[1])})
	} else {
		t.readExpression(parts, "the index "+name)
	}
}

func (t *Table) readPartitioning(method, expression string) {
	for _, name := range names(expression) {
		switch c := t.Column(name); {
		case c == nil, method == "HASH", method == "KEY":
		case method == "RANGE":
			c.Ranged = true
		default:
			c.doubt("the partitioning by " + method)
		}
	}
}
