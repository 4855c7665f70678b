package sqltable

import (
	"cmp"
	"strings"

	"github.com/gormid/gormid/internal/server"
)

// Format describes one of the library's tables. Formats are stored data that
// old and new releases share: a column may be added with a default, and none
// may change.
type Format struct {
	DefaultName string
	columns     []string
	closedTo    string // the roles of Supabase's public API that must not reach it
}

// Nodes is the table that snowflake nodes are leased from.
var Nodes = Format{
	DefaultName: "gormid_nodes",
	columns: []string{
		"node bigint NOT NULL PRIMARY KEY",
		"version bigint NOT NULL",
		"hi bigint NOT NULL",
		"released boolean NOT NULL",
		"layout varchar(255) NOT NULL",
		"host varchar(255) NOT NULL",
		"pid bigint NOT NULL",
	},
	closedTo: "'anon', 'authenticated'",
}

// Counters is Meituan Leaf's table of segment counters.
var Counters = Format{
	DefaultName: "leaf_alloc",
	columns: []string{
		"biz_tag varchar(128) NOT NULL PRIMARY KEY",
		"max_id bigint NOT NULL DEFAULT 1",
		"step int NOT NULL",
		"description varchar(256)",
		"update_time timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP",
	},
	closedTo: "'anon', 'authenticated'",
}

// Series holds the counters of gapless numbers. The application creates it.
var Series = Format{
	DefaultName: "gormid_series",
	columns: []string{
		"id varchar(64) NOT NULL PRIMARY KEY",
		"name text NOT NULL",
		"highest bigint NOT NULL",
	},
	closedTo: "'anon'", // An application may take numbers as its signed-in user.
}

// These rows of a counter table are no counters.
const (
	// CounterLossRow counts suspected losses. Its description starts with the mark.
	CounterLossRow = "gormid:losses"
	// CounterMarkRow is what the last release keeps if it has a gap. Its description
	// holds the mark, and its max_id the lowest id that any counter may grant.
	CounterMarkRow = "gormid:mark"
)

// LostMark never equals a real mark. Storing it makes every process see a loss.
const LostMark = "lost"

// DDL returns the statements that create the table, under its default name if
// name is empty. The last has no semicolon.
func (f Format) DDL(family server.Family, name string) (string, error) {
	schema, table, err := splitName(cmp.Or(name, f.DefaultName))
	if err != nil {
		return "", err
	}
	quoted := family.Quote(schema, table)
	if family == server.Postgres {
		return f.ddl(family, quoted) + ";\n-- This closes the table to the public roles of Supabase, " +
			"if the server has them.\n" + f.Closing(quoted), nil
	}
	return f.ddl(family, quoted), nil
}

// Closing returns a statement for Postgres that takes the table away from Supabase's API, to which
// a new table is open by default. It does nothing elsewhere, nor for a role that does not own the table.
func (f Format) Closing(quoted string) string {
	table := "to_regclass('" + strings.ReplaceAll(quoted, "'", "''") + "')"
	block := "DECLARE r name; BEGIN FOR r IN SELECT rolname FROM pg_roles WHERE rolname IN (" + f.closedTo + ")\n" +
		"  AND rolname <> current_user AND has_table_privilege(oid, " +
		table + ", 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE')\n" +
		"  LOOP EXECUTE format('REVOKE ALL ON %s FROM %I', " + table + ", r); END LOOP;\n" +
		"  EXCEPTION WHEN OTHERS THEN RAISE WARNING '%', SQLERRM; END"
	// Some migration tools end a statement at every semicolon.
	return "DO E'" + strings.NewReplacer(`\`, `\\`, "'", "''", ";", `\073`).Replace(block) + "'"
}

func (f Format) ddl(family server.Family, quoted string) string {
	ddl := "CREATE TABLE IF NOT EXISTS " + quoted + " (\n  " + strings.Join(f.columns, ",\n  ") + "\n)"
	if family == server.MySQL {
		ddl += " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4"
	}
	return ddl
}

// key is the column that must be unique.
func (f Format) key() string {
	name, _, _ := strings.Cut(f.columns[0], " ")
	return name
}

// probe selects nothing, and fails unless every column is there to read.
func (f Format) probe() string {
	names := make([]string, len(f.columns))
	for i, column := range f.columns {
		names[i], _, _ = strings.Cut(column, " ")
	}
	return "SELECT " + strings.Join(names, ", ") + " FROM {table} WHERE 1 = 0"
}

// touch is an UPDATE of no rows. It names a column that every writer has the right to set.
func (f Format) touch() string {
	name, _, _ := strings.Cut(f.columns[1], " ")
	return "UPDATE {table} SET " + name + " = " + name + " WHERE 1 = 0"
}
