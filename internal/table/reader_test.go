package table_test

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

func describe(t *testing.T, d testdb.DB, name string) *table.Description {
	db := d.Gorm(t)
	query := func(query string, args ...any) (*sql.Rows, error) { return db.Raw(query, args...).Rows() }
	reader := table.Reader{Family: dialect.Of(db.Dialector).Family, Query: query, Aside: query}
	described := reader.Describe(db.Statement.Quote(name))
	check.Must(t, described.Err)
	return described
}

func TestATableIsDescribedAlikeOnEveryDatabase(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		testdb.Exec(t, d.SQL(t),
			"CREATE TABLE t (id bigint PRIMARY KEY, a date, b int NOT NULL DEFAULT 7, c int UNIQUE, UNIQUE (b, a))",
			"CREATE INDEX plain ON t (a)", "CREATE VIEW v AS SELECT id FROM t")
		described := describe(t, d, "t")
		a, b := described.Columns.Find("A"), described.Columns.Find("b")
		check.Equal(t, []any{len(described.Columns), a.Type.Name}, []any{4, "date"})
		check.Equal(t, []bool{a.NotNull, a.HasDefault, b.NotNull, b.HasDefault}, []bool{false, false, true, true})
		check.Equal(t, []bool{described.IsReadable(), described.KeepsRows(), described.CanRollBack()}, []bool{true, true, true})

		var columns []string
		for _, key := range described.UniqueKeys([]string{"id", "A", "b"}) {
			columns = append(columns, strings.Join(key.Columns(), " "))
		}
		slices.Sort(columns)
		check.Equal(t, columns, []string{"b A", "id"})

		view := describe(t, d, "v")
		check.Equal(t, []any{view.IsView, len(view.Columns)}, []any{true, 1})
		check.Equal(t, describe(t, d, "missing").IsKnown(), false)
	})
}

func TestShowCreateTableIsReadUnderAnySetting(t *testing.T) {
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		testdb.Exec(t, d.SQL(t), "CREATE TABLE t (id int unsigned AUTO_INCREMENT PRIMARY KEY, "+
			"`a, (b``\nc` varchar(30) DEFAULT 'NOT NULL, (' COMMENT 'it''s \\\\ AUTO_INCREMENT', `key` enum('a,', ')') NOT NULL, "+
			"period decimal(20,2), sum bigint AS (period + 1), UNIQUE KEY `one (` (`key`, `a, (b``\nc`(10)), KEY (period), "+
			"CONSTRAINT positive CHECK (period > 0)) ENGINE=MyISAM COMMENT='ENGINE=InnoDB'",
			"CREATE TRIGGER tr BEFORE INSERT ON t FOR EACH ROW SET NEW.period = 1")
		for _, setting := range []string{"sql_quote_show_create=1", "sql_quote_show_create=0", "sql_mode=%27ANSI_QUOTES,NO_BACKSLASH_ESCAPES%27"} {
			described := describe(t, d.With(setting), "t")
			var columns []string
			for _, c := range described.Columns {
				columns = append(columns, fmt.Sprint(c.Name, "|", strings.NewReplacer("(10)", "", "(20)", "").Replace(c.Type.Name), "|",
					c.Filler, c.NotNull, c.HasDefault, c.HasTrigger))
			}
			check.Equal(t, columns, []string{
				"id|int unsigned|2 true false false", "a, (b`\nc|varchar(30)|0 false true false", "key|enum('a,',')')|0 true false false",
				"period|decimal(20,2)|0 false false true", "sum|bigint|1 false false false",
			})
			check.Equal(t, described.UniqueKeys([]string{"key", "a, (b`\nc"}), []table.UniqueKey{
				{Name: "one (", Parts: []table.KeyPart{{Column: "key"}, {Column: "a, (b`\nc", Prefix: 10}}},
			})
			check.Equal(t, described.CanRollBack(), false)
		}
	})
}

func TestOnlyTheServersErrorNumberMeansAMissingTable(t *testing.T) {
	for text, missing := range map[string]bool{
		"Error 1146 (42S02): Table 'a.t' doesn't exist":           true,
		"Error 1105 (HY000): table t not found":                   true,
		"dial tcp 127.0.0.1:51146: connect: connection refused":   false,
		"dial tcp 127.0.0.1:1146: connect: connection refused":    false,
		"Error 1142 (42000): SELECT command denied for 'log1146'": false,
	} {
		reader := table.Reader{Family: server.MySQL, Query: func(string, ...any) (*sql.Rows, error) { return nil, errors.New(text) }}
		if err := reader.Describe("`t`").Err; (err == nil) != missing {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestTiDBNamesNoColumnForAnExpression(t *testing.T) {
	pool := testdb.New(t, "sqlite").SQL(t)
	described := table.Reader{Family: server.MySQL, Query: func(query string, _ ...any) (*sql.Rows, error) {
		if strings.HasPrefix(query, "SHOW CREATE") {
			return nil, errors.New("denied")
		}
		return pool.Query("SELECT 0 AS Non_unique, 'k' AS Key_name, 'NULL' AS Column_name, 'lower(`email`)' AS Expression")
	}}.Describe("`t`")
	want := table.UniqueKey{Name: "k", Parts: []table.KeyPart{{Column: "email", Expression: "lower(`email`)"}}}
	check.Equal(t, described.UniqueKeys([]string{"email"}), []table.UniqueKey{want})
}

func TestATypeHoldsTheIntegersOfItsRange(t *testing.T) {
	for name, highest := range map[string]uint64{
		"tinyint(1)": 127, "int": 1<<31 - 1, "int(10) unsigned": 1<<32 - 1, "bigint": 1<<63 - 1, "mediumint": 1<<23 - 1,
		"double precision": 1 << 53, "float": 1 << 24, "decimal(12,2)": 9_999_999_999, "varchar(3)": 999, "varbinary(2)": 99,
	} {
		column := table.ParseType(name, server.MySQL)
		if !column.HoldsInteger(highest, false) || column.HoldsInteger(highest+1, false) {
			t.Errorf("the highest %s is not %d", name, highest)
		}
	}
	signed, unsigned := table.ParseType("tinyint", server.MySQL), table.ParseType("bigint unsigned", server.MySQL)
	check.Equal(t, []bool{signed.HoldsInteger(128, true), signed.HoldsInteger(129, true), unsigned.HoldsInteger(1, true)}, []bool{true, false, false})
}

func TestTypesAreClassed(t *testing.T) {
	for name, want := range map[string]table.Type{
		"BIGINT(11) unsigned": {Class: table.Numeric}, "decimal": {Class: table.Numeric, Size: 10},
		"numeric(20, 2)": {Class: table.Numeric, Size: 18}, "character varying(36)": {Class: table.Text, Size: 36},
		"binary": {Class: table.Binary, Size: 1}, "int": {Class: table.Unsuited}, "my_domain": {},
	} {
		got := table.ParseType(name, server.MySQL)
		check.Equal(t, []any{got.Name, got.Class, got.Size}, []any{name, want.Class, want.Size})
	}
}
