package plugin_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

// feature is something that an old schema has around the table keyeds. No two use one name.
type feature struct {
	name, kinds, tables string
	named               string // what a report must say of it; empty if the migration must cope
	works               string // after the migration, with a snowflake in keyeds
}

const (
	everywhere = "mysql mariadb postgres"
	onMySQLs   = "mysql mariadb"
	refersBack = ", FOREIGN KEY (parent) REFERENCES keyeds (id))"
)

var features = []feature{
	{"child", everywhere, "CREATE TABLE kids (parent int" + refersBack, "", "INSERT INTO kids SELECT max(id) FROM keyeds"},
	{"grandchild", everywhere, "CREATE TABLE sons (parent int PRIMARY KEY" + refersBack + "; CREATE TABLE heirs_of_sons (son int, FOREIGN KEY (son) REFERENCES sons (parent))",
		"", "INSERT INTO sons SELECT max(id) FROM keyeds; INSERT INTO heirs_of_sons SELECT parent FROM sons"},
	{"plain check", everywhere, "CREATE TABLE sures (parent int DEFAULT 1, CHECK (parent IS NULL OR parent > 0)" + refersBack, "", "INSERT INTO sures SELECT max(id) FROM keyeds"},
	{"line breaks", everywhere, "CREATE TABLE \"a\nb\" (\"unit,\nprice\" int, parent int" + refersBack, "", "INSERT INTO \"a\nb\" SELECT 1, max(id) FROM keyeds"},
	{"good dates", everywhere, "CREATE TABLE dateds (born date, parent int" + refersBack + "; INSERT INTO dateds VALUES ('2000-02-29', 1), (NULL, NULL)",
		"", "INSERT INTO dateds SELECT NULL, max(id) FROM keyeds"},
	{"check with a limit", everywhere, "CREATE TABLE lows (parent int, CONSTRAINT low CHECK (parent < 1000)" + refersBack, "low", ""},
	{"check against a narrow column", everywhere, "CREATE TABLE cappeds (parent int, top int, CONSTRAINT capped CHECK (parent <= top)" + refersBack, "capped", ""},
	{"generated copy", everywhere, "CREATE TABLE twins (parent int, twin int GENERATED ALWAYS AS (parent) STORED" + refersBack, "column twin", ""},

	{"zero date", "mysql", "CREATE TABLE zeros (born date, parent int" + refersBack + "; SET sql_mode = ''; INSERT INTO zeros VALUES ('0000-00-00', 1)", "column born holds a zero", ""},
	{"zero default", "mysql", "SET sql_mode = ''; CREATE TABLE blanks (died datetime DEFAULT 0, parent int" + refersBack, "column died has a zero date", ""},
	{"invalid date", onMySQLs, "CREATE TABLE odds (due date, parent int" + refersBack + "; SET sql_mode = 'ALLOW_INVALID_DATES'; INSERT INTO odds VALUES ('2001-02-29', 1)",
		"column due holds a zero or invalid", ""},
	{"empty enum", onMySQLs, "CREATE TABLE sorts (sort enum('a'), parent int" + refersBack + "; SET sql_mode = ''; INSERT INTO sorts VALUES ('b', 1)",
		"", "INSERT INTO sorts SELECT 'a', max(id) FROM keyeds"},
	{"orphan", onMySQLs, "CREATE TABLE strays (parent int, CONSTRAINT lost" + refersBack[1:] + "; SET foreign_key_checks = 0; INSERT INTO strays VALUES (77)", "foreign key lost", ""},
	{"key to no unique key", "mysql", "SET restrict_fk_on_non_standard_key = OFF; CREATE INDEX loose ON keyeds (ref, id);" +
		"CREATE TABLE looses (ref bigint, parent int, FOREIGN KEY (ref, parent) REFERENCES keyeds (ref, id))", "restrict_fk_on_non_standard_key", ""},
	{"default from the id", onMySQLs, "CREATE TABLE echoes (parent int, echo int DEFAULT (parent)" + refersBack, "column echo", ""},
	{"trigger", onMySQLs, "CREATE TABLE logs (n int); CREATE TRIGGER logging AFTER INSERT ON keyeds FOR EACH ROW INSERT INTO logs VALUES (NEW.id)", "trigger logging", ""},

	{"trigger", "postgres", "CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS E'BEGIN INSERT INTO logs VALUES (NEW.id)\\073 RETURN NEW\\073 END';" +
		"CREATE TRIGGER logging AFTER INSERT ON keyeds FOR EACH ROW EXECUTE FUNCTION log()", "trigger logging", ""},
	{"partial index", "postgres", "CREATE TABLE nameds (name text, parent int" + refersBack + ";" +
		"CREATE INDEX ON nameds (parent, lower(name)) WHERE parent IS NOT NULL; CREATE STATISTICS plain ON name, parent FROM nameds", "", "SELECT 1"},
	{"heir", "postgres", "CREATE TABLE heirs (UNIQUE (id)) INHERITS (keyeds); CREATE TABLE wards (parent int REFERENCES heirs (id))",
		"", "INSERT INTO heirs SELECT max(id), 0 FROM keyeds; INSERT INTO wards SELECT max(id) FROM heirs"},
	{"partitioned child", "postgres", "CREATE TABLE splits (n int, parent int" + refersBack + " PARTITION BY LIST (n); CREATE TABLE split PARTITION OF splits DEFAULT",
		"", "INSERT INTO splits SELECT 1, max(id) FROM keyeds"},
	{"sequence in a function", "postgres", "CREATE FUNCTION next_id() RETURNS bigint LANGUAGE sql AS $$SELECT nextval('keyeds_id_seq')$$", "", "SELECT next_id()"},
	{"sequence by name", "postgres", "CREATE TABLE lates (id int DEFAULT nextval('keyeds_id_seq'::text))", "", "INSERT INTO lates DEFAULT VALUES"},
	{"publication", "postgres", "CREATE PUBLICATION feed_SCHEMA FOR TABLE keyeds", "publication feed_", ""},
	{"operator class", "postgres", "CREATE INDEX minmax ON keyeds USING brin (id int4_minmax_multi_ops)", "index minmax", ""},
	{"check with a function", "postgres", "CREATE FUNCTION ok(int) RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT true'; ALTER TABLE keyeds ADD CONSTRAINT okay CHECK (ok(id))", "okay", ""},
	{"index with a cast", "postgres", "CREATE TABLE casts (parent int" + refersBack + "; CREATE INDEX small ON casts ((parent::smallint))", "index small", ""},
	{"exclusion", "postgres", "CREATE TABLE spans (parent int, CONSTRAINT apart EXCLUDE USING gist (int4range(parent, parent, '[]') WITH =)" + refersBack, "apart", ""},
	{"heir of two tables", "postgres", "CREATE TABLE others (id int); CREATE TABLE mixed () INHERITS (keyeds, others)", "mixed", ""},
	{"row type in a type", "postgres", "CREATE TYPE change AS (old keyeds); CREATE TABLE history (c change)", "type change", ""},
	{"row type in a domain", "postgres", "CREATE DOMAIN rows AS keyeds[]; CREATE TABLE pasts (r rows)", "type rows", ""},
	{"typed child", "postgres", "CREATE TYPE shape AS (parent int); CREATE TABLE shapes OF shape (" + refersBack[1:], "made from a type", ""},
	{"domain of a domain", "postgres", "CREATE DOMAIN positive AS int; CREATE DOMAIN link AS positive; CREATE TABLE links (parent link" + refersBack, "domain link", ""},
	{"default with a cast", "postgres", "CREATE TABLE owneds (parent int DEFAULT current_setting('app.tenant')::int" + refersBack, "column parent of table owneds", ""},
	{"generated child", "postgres", "CREATE TABLE docs (doc jsonb, parent int GENERATED ALWAYS AS ((doc->>'parent')::int) STORED" + refersBack, "column parent of table docs", ""},
	{"wide domain", "postgres", "CREATE DOMAIN few AS bigint CHECK (VALUE < 1000); CREATE TABLE fews (parent few" + refersBack, "domain few", ""},
	{"view", "postgres", "CREATE VIEW seen AS SELECT id FROM keyeds", "view seen", ""},
}

// Each feature comes once alone, and then in mixtures.
func TestTheMigrationDoesNoHarmToGeneratedSchemas(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		d.Needs(t, "mysql", 8)
		offered := slices.DeleteFunc(slices.Clone(features), func(f feature) bool {
			needsNewServer := f.name == "key to no unique key" || f.name == "operator class"
			return !slices.Contains(strings.Fields(f.kinds), d.Kind) || needsNewServer && d.SQL(t).QueryRow(hasFeature[d.Kind]).Scan(new(any)) != nil
		})
		harmless := slices.DeleteFunc(slices.Clone(offered), func(f feature) bool { return f.named != "" })
		for seed := range len(offered) + 8 {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				random, chosen := rand.New(rand.NewPCG(uint64(seed), 33)), []feature(nil)
				if seed < len(offered) {
					chosen = offered[seed : seed+1]
				} else {
					from := [][]feature{offered, harmless}[seed%2]
					for _, i := range random.Perm(len(from))[:4] {
						chosen = append(chosen, from[i])
					}
				}
				migrateSchema(t, testdb.New(t, d.Kind), chosen)
			})
		}
	})
}

var hasFeature = map[string]string{
	"mysql":    "SELECT @@restrict_fk_on_non_standard_key",
	"postgres": "SELECT 1 FROM pg_opclass WHERE opcname = 'int4_minmax_multi_ops'",
}

// planned matches all that the lists may change in a line of a dump.
var planned = regexp.MustCompile(`\b(bigint|integer|int)\b| AUTO_INCREMENT(=\d+)?`)

func migrateSchema(t *testing.T, d testdb.DB, chosen []feature) {
	script(t, d, "CREATE TABLE keyeds (id serial PRIMARY KEY, ref bigint); INSERT INTO keyeds (ref) VALUES (0)")
	for _, f := range chosen {
		t.Log(f.name)
		script(t, d, strings.ReplaceAll(f.tables, "SCHEMA", d.Schema))
		if f.name == "publication" { // which is in no schema
			t.Cleanup(func() { script(t, d, "DROP PUBLICATION feed_"+d.Schema) })
		}
	}
	db := open(t, d)
	unplanned := func() (lines []string) {
		for _, line := range dump(t, d, db) {
			if strings.HasPrefix(line, "keyeds id ") {
				line, _, _ = strings.Cut(line, " nextval")
			}
			lines = append(lines, planned.ReplaceAllString(line, ""))
		}
		return slices.Sorted(slices.Values(lines))
	}
	before, report := unplanned(), inspect(t, db, &Keyed{})
	run(t, d, slices.Concat(report.Before, report.After))
	check.Equal(t, unplanned(), before)

	text, isClear := report.String(), true
	for _, f := range chosen {
		if isClear = isClear && f.named == ""; !strings.Contains(text, f.named) {
			t.Fatalf("nothing of %q in:\n%s", f.named, text)
		}
	}
	check.Equal(t, strings.Contains(text, "Report: its lists are incomplete"), strings.Contains(text, "the migration leaves"))
	if isClear {
		wantReport(t, inspect(t, db, &Keyed{}))
		check.Must(t, db.Create(&Keyed{}).Error)
		for _, f := range chosen {
			script(t, d, f.works)
		}
	}
}

func TestNoForeignKeyIsDroppedFromATableThatCannotBeCopied(t *testing.T) {
	testdb.On(t, strings.Fields(onMySQLs), func(t *testing.T, d testdb.DB) {
		columns := ""
		for i := range 14 {
			columns += fmt.Sprintf("text%d text, ", i)
		}
		script(t, d, "CREATE TABLE keyeds (id serial PRIMARY KEY, ref bigint); SET innodb_strict_mode = 0;"+
			"CREATE TABLE kids ("+columns+"parent int"+refersBack+" ROW_FORMAT = COMPACT")
		before := inspect(t, open(t, d), &Keyed{}).Before
		if d.IsBefore(t, "mysql", 8) { // It does not check the size of a row in a copy.
			run(t, d, before)
			return
		}
		_, err := d.SQL(t).Exec(before[0])
		check.ErrorHas(t, err, "Row size too large")
	})
}

func TestInspectWarnsOfAReferrerThatItCannotWiden(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		script(t, d, "CREATE TABLE keyeds (id varchar(19) PRIMARY KEY, ref bigint); CREATE TABLE kids (parent char(10)"+refersBack)
		wantReport(t, inspect(t, open(t, d), &Keyed{}), "warning: kids.parent: …cannot widen")
	})
}

func TestAfterLeavesWhatOthersUse(t *testing.T) {
	const identity = "CREATE TABLE keyeds (id bigint GENERATED BY DEFAULT AS IDENTITY, ref bigint);"
	for tables, named := range map[string]string{
		identity + "CREATE TABLE others (id int DEFAULT nextval('keyeds_id_seq'::text))":                                        "column id of table others uses the sequence",
		identity + "CREATE FUNCTION next_id() RETURNS bigint LANGUAGE sql AS $$SELECT nextval('keyeds_id_seq')$$":               "function next_id() uses the sequence",
		"CREATE TABLE whole (id bigserial, ref bigint) PARTITION BY LIST (ref); CREATE TABLE keyeds PARTITION OF whole DEFAULT": "is a partition",
	} {
		d := testdb.New(t, "postgres")
		script(t, d, tables)
		report := inspect(t, open(t, d), &Keyed{})
		wantReport(t, report, "warning: Keyed.ID: …still has", "warning: Keyed.ID: the migration leaves…"+named)
		check.Equal(t, report.After, nil)
	}
}

func TestBeforeLeavesThePlannerItsStatistics(t *testing.T) {
	d := testdb.New(t, "postgres")
	script(t, d, "CREATE TABLE keyeds (id int, ref bigint); CREATE TABLE heirs () INHERITS (keyeds); INSERT INTO heirs VALUES (1, 1); ANALYZE heirs")
	db := open(t, d)
	run(t, d, inspect(t, db, &Keyed{}).Before)
	var columns int64
	check.Must(t, db.Table("pg_stats").Where("schemaname = current_schema() AND tablename = 'heirs'").Count(&columns).Error)
	check.Equal(t, columns, 2)
}

func TestNoCommentIsRestatedUnderNoBackslashEscapes(t *testing.T) {
	testdb.On(t, strings.Fields(onMySQLs), func(t *testing.T, d testdb.DB) {
		script(t, d, `CREATE TABLE keyeds (id bigint AUTO_INCREMENT PRIMARY KEY COMMENT 'App\\User', ref bigint)`)
		report := inspect(t, open(t, d.With("sql_mode=%27NO_BACKSLASH_ESCAPES%27")), &Keyed{})
		wantReport(t, report, "warning: Keyed.ID: …still has", "warning: Keyed.ID: the migration leaves…NO_BACKSLASH_ESCAPES")
		check.Equal(t, report.After, nil)
	})
}

func TestInspectWarnsOfALimitOnAColumnThatIsWideAlready(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		d.Needs(t, "mysql", 8)
		script(t, d, "CREATE TABLE keyeds (id bigint, ref bigint, CONSTRAINT low CHECK (id < 1000))")
		wantReport(t, inspect(t, open(t, d), &Keyed{}), "warning: Keyed.ID: …computes with column id")
	})
}

func TestInspectGoesByTheLayout(t *testing.T) {
	type Coded struct {
		ID   types.ID `gorm:"primaryKey;snowflake"`
		Code string   `gorm:"snowflake;size:16"`
	}
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		ids, err := snowflake.Fake(snowflake.JSSafe())
		check.Must(t, err)
		db := use(t, d.Gorm(t), gormid.Config{Snowflake: ids})
		script(t, d, "CREATE TABLE codeds (id bigint PRIMARY KEY, code varchar(15))")
		check.Must(t, db.Create(&Coded{ID: types.ID(snowflake.JSSafe().MinID(time.Now())), Code: "x"}).Error)
		wantReport(t, inspect(t, db, &Coded{}), "error: Coded.Code: …16 digits")

		script(t, d, "DROP TABLE codeds; CREATE TABLE codeds (id bigint PRIMARY KEY, code varchar(16)); INSERT INTO codeds VALUES (1500000000000000000, '')")
		report := inspect(t, db, &Coded{})
		wantReport(t, report, "warning: Coded.ID: …new rows sort before old ones")
		check.Equal(t, report.Before, nil)
	})
}

func TestInspectWarnsOfAModelWithNoTag(t *testing.T) {
	type Plain struct{ ID int64 }
	models := []any{&Plain{}, &Memo{}, &gormid.Series{}}
	wantReport(t, inspect(t, open(t, testdb.New(t, "sqlite"), models...), models...), "warning: Plain: no field is tagged")
}
