package plugin_test

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// script runs statements that are separated by semicolons. Names are quoted as on Postgres.
func script(t *testing.T, d testdb.DB, text string) {
	t.Helper()
	if d.IsMySQL() {
		text = strings.NewReplacer(`"`, "`", "serial", "int AUTO_INCREMENT").Replace(text)
	}
	testdb.Exec(t, d.SQL(t), strings.Split(text, ";")...)
}

// run gives each statement a new connection that has not chosen a schema.
func run(t *testing.T, d testdb.DB, statements []string) {
	t.Helper()
	d.DSN = testdb.Env(t, d.Kind)
	pool := d.SQL(t)
	pool.SetMaxIdleConns(0)
	testdb.Exec(t, pool, statements...)
}

var displayWidth = regexp.MustCompile(`int\(\d+\)`)

// dump returns a line for each column, index, constraint, sequence and table option.
func dump(t *testing.T, d testdb.DB, db *gorm.DB) (lines []string) {
	t.Helper()
	if !d.IsMySQL() {
		check.Must(t, db.Raw(`WITH c AS (SELECT * FROM pg_class WHERE relnamespace = current_schema()::regnamespace)
			SELECT concat_ws(' ', relname, attname, format_type(atttypid, atttypmod), CASE WHEN attnotnull THEN 'NOT NULL' END, nullif(attidentity::text, ''),
					pg_get_expr(adbin, adrelid), col_description(c.oid, attnum), (SELECT collname FROM pg_collation WHERE oid = attcollation))
				FROM c JOIN pg_attribute ON attrelid = c.oid LEFT JOIN pg_attrdef ON adrelid = c.oid AND adnum = attnum WHERE attnum > 0 AND relkind IN ('r', 'p')
			UNION ALL SELECT pg_get_indexdef(oid) FROM c WHERE relkind = 'i'
			UNION ALL SELECT 'sequence ' || relname FROM c WHERE relkind = 'S'
			UNION ALL SELECT concat_ws(' ', conname, pg_get_constraintdef(k.oid)) FROM c JOIN pg_constraint k ON conrelid = c.oid`).Scan(&lines).Error)
		return lines
	}
	tables, err := db.Migrator().GetTables()
	check.Must(t, err)
	for _, table := range tables {
		var name, create string
		check.Must(t, db.Raw("SHOW CREATE TABLE `"+strings.ReplaceAll(table, "`", "``")+"`").Row().Scan(&name, &create))
		for line := range strings.SplitSeq(displayWidth.ReplaceAllString(create, "int"), "\n") {
			lines = append(lines, table+" "+strings.ReplaceAll(strings.Trim(line, " ,"), "`", ""))
		}
	}
	return lines
}

// wantChange checks that after is before with exactly these edits. Each is the start of
// a line, a pattern in that line, and its replacement. A line that is left empty is gone.
func wantChange(t *testing.T, before, after []string, edits ...[3]string) {
	t.Helper()
	want := slices.Clone(before)
	for _, e := range edits {
		i := slices.IndexFunc(want, func(line string) bool { return strings.HasPrefix(line, e[0]) })
		if i < 0 || !regexp.MustCompile(e[1]).MatchString(want[i]) {
			t.Fatalf("%q does not apply to:\n%s", e, strings.Join(want, "\n"))
		}
		want[i] = regexp.MustCompile(e[1]).ReplaceAllString(want[i], e[2])
	}
	only := func(a, b []string) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(a), func(line string) bool { return line == "" || slices.Contains(b, line) }), "\n")
	}
	check.Equal(t, only(after, want), only(want, after))
}

func widened(columns ...string) (edits [][3]string) {
	for _, column := range columns {
		edits = append(edits, [3]string{column + " ", `\b(int|integer|smallint)\b`, "bigint"})
	}
	return edits
}

type (
	Firm struct {
		ID     int64
		Name   string
		BossID *int64
		Boss   *Clerk `gorm:"foreignKey:BossID;references:ID"`
	}
	Clerk struct {
		ID       int64
		FirmID   int64
		Firm     *Firm `gorm:"foreignKey:FirmID;references:ID"`
		MentorID *int64
		Mentor   *Clerk
		Skills   []Skill `gorm:"many2many:clerk_skills"`
		Memos    []Memo  `gorm:"polymorphic:Owner"`
	}
	Skill struct{ ID int64 }
	Memo  struct {
		ID        int64 `gorm:"snowflake:false"`
		OwnerID   string
		OwnerType string
	}
)

// office has a cycle, a key to its own table, a join table, a key that is also a foreign
// key, a key of two columns, tables that no model has, and names that need quotes.
const office = `CREATE TABLE firms (id serial PRIMARY KEY, name varchar(9) NOT NULL DEFAULT 'new', boss_id int);
	CREATE TABLE clerks (id serial PRIMARY KEY, firm_id int NOT NULL DEFAULT 1 CHECK (firm_id <> 13), mentor_id int, desk_id int, UNIQUE (id, desk_id),
		FOREIGN KEY (firm_id) REFERENCES firms (id), CONSTRAINT "the mentor" FOREIGN KEY (mentor_id) REFERENCES clerks (id) ON DELETE SET NULL);
	ALTER TABLE firms ADD CONSTRAINT boss FOREIGN KEY (boss_id) REFERENCES clerks (id);
	CREATE INDEX by_mentor ON clerks (mentor_id, firm_id);
	CREATE TABLE skills (id serial PRIMARY KEY);
	CREATE TABLE clerk_skills (clerk_id int, skill_id int, PRIMARY KEY (clerk_id, skill_id),
		FOREIGN KEY (clerk_id) REFERENCES clerks (id) ON DELETE CASCADE ON UPDATE CASCADE, FOREIGN KEY (skill_id) REFERENCES skills (id) ON UPDATE RESTRICT);
	CREATE TABLE memos (id serial PRIMARY KEY, owner_id varchar(10), owner_type varchar(9));
	CREATE TABLE "order" ("Key" int PRIMARY KEY, FOREIGN KEY ("Key") REFERENCES clerks (id));
	CREATE TABLE "a.b ""c""?" ("from, (to)" int, desk int, FOREIGN KEY ("from, (to)") REFERENCES "order" ("Key"),
		CONSTRAINT pair FOREIGN KEY ("from, (to)", desk) REFERENCES clerks (id, desk_id));
	INSERT INTO firms (name) VALUES ('old'); INSERT INTO clerks (mentor_id) VALUES (NULL), (1), (1); DELETE FROM clerks WHERE id = 3;
	UPDATE firms SET boss_id = 2; INSERT INTO skills VALUES (0); UPDATE skills SET id = 0; INSERT INTO clerk_skills VALUES (2, 0);
	INSERT INTO "order" VALUES (2); INSERT INTO "a.b ""c""?" VALUES (2, NULL)`

func TestTheMigrationChangesOnlyWhatItMust(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		script(t, d, office)
		odd := `a.b "c"?`
		if d.IsMySQL() {
			odd = "a.b `c`?"
			script(t, d, `ALTER TABLE memos MODIFY owner_id varchar(10) COLLATE utf8mb4_bin COMMENT 'x'`)
			script(t, d.With("foreign_key_checks=0"), `ALTER TABLE skills MODIFY id serial COMMENT 'it''s AUTO_INCREMENT,\n\\ 编号'`)
		} else {
			script(t, d, `COMMENT ON COLUMN skills.id IS 'kept'; ALTER TABLE memos ALTER owner_id TYPE varchar(10) COLLATE "C"`)
		}
		db, models := use(t, d.Gorm(t), tagsKeys), []any{&Firm{}, &Clerk{}, &Skill{}, &Memo{}}
		original, report := dump(t, d, db), inspect(t, db, models...)
		check.ErrorHas(t, gormid.Check(db, models...), "Firm.ID", "clerk_skills.SkillID", "Memo.OwnerID")
		check.Equal(t, strings.Contains(report.String(), "pause all writes to `"+d.Schema+"`.`"), d.IsMySQL())

		// Neither a reader's rights nor its sql_mode may change the SQL.
		reader := d.Restricted(t)
		if d.IsMySQL() {
			reader = reader.With("sql_mode=%27ANSI%27")
		}
		again := inspect(t, use(t, reader.Gorm(t), gormid.Config{Tag: autoIncrementKeys, Snowflake: db.Plugins["gormid"].(*gormid.Plugin).Snowflake()}), models...)
		check.Equal(t, [][]string{again.Before, again.After}, [][]string{report.Before, report.After})

		run(t, d, report.Before)
		between := dump(t, d, db)
		wantChange(t, original, between, append(widened("firms id", "firms boss_id", "clerks id", "clerks firm_id", "clerks mentor_id", "skills id",
			"clerk_skills clerk_id", "clerk_skills skill_id", "order Key", odd+" from, (to)"), [3]string{"memos owner_id", `\(10\)`, "(19)"})...)
		check.Must(t, gormid.Check(db, models...))
		old := Clerk{FirmID: 1}
		check.Must(t, d.Gorm(t).Create(&old).Error)
		check.Equal(t, old.ID, 4)

		between = dump(t, d, db)
		run(t, d, report.After)
		var edits [][3]string
		for _, table := range []string{"firms", "clerks", "skills"} {
			if edits = append(edits, [3]string{table + " id ", `(NULL) (AUTO_INCREMENT|nextval\S+)`, "$1"}); d.IsMySQL() {
				edits = append(edits, [3]string{table + " ) ENGINE", ` AUTO_INCREMENT=\d+|$`, ""})
			}
		}
		wantChange(t, between, dump(t, d, db), edits...)
		last := inspect(t, db, models...)
		check.Equal(t, slices.Concat(last.Before, last.After), nil)
		check.ErrorHas(t, d.Gorm(t).Create(&Clerk{FirmID: 1}).Error)

		added := Clerk{Firm: &Firm{Name: "new"}, Mentor: &Clerk{FirmID: 1}, Skills: make([]Skill, 1), Memos: make([]Memo, 1)}
		check.Must(t, db.Create(&added).Error)
		var pairs [][2]int64
		for _, id := range []int64{2, added.ID} {
			var stored Clerk
			check.Must(t, db.Joins("JOIN clerk_skills ON clerk_id = id JOIN skills s ON s.id = skill_id").Select("mentor_id, s.id").Take(&stored, "clerk_id = ?", id).Error)
			pairs = append(pairs, [2]int64{*stored.MentorID, stored.ID})
		}
		check.Equal(t, pairs, [][2]int64{{1, 0}, {added.Mentor.ID, added.Skills[0].ID}})

		// Only a key to the table itself, or in a cycle, costs MySQL a second copy.
		for _, list := range [][]string{report.Before, report.After} {
			copies := map[string]int{}
			for _, statement := range list {
				if strings.HasPrefix(statement, "ALTER") && !strings.Contains(statement, "DROP FOREIGN KEY") {
					table := strings.Fields(statement)[2]
					if copies[table]++; copies[table] > 1 && !strings.HasSuffix(table, "`clerks`") {
						t.Errorf("%s is rewritten twice:\n%s", table, report)
					}
				}
			}
		}
	})
}

// The application is as GORM made it, and goes on calling AutoMigrate.
func TestAutoMigrateDoesNotUndoTheMigration(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		models := []any{&Author{}, &Book{}, &Topic{}}
		db := use(t, d.Gorm(t, models...), tagsKeys)
		rounded := []string{"warning: Author.ID: JSON", "warning: Book.ID: JSON", "warning: Book.AuthorID: JSON", "warning: Topic.ID: JSON"}
		report := inspect(t, db, models...)
		wantReport(t, report, append(rounded, "warning: Author.ID: … still has", "warning: Book.ID: … still has", "warning: Topic.ID: … still has")...)
		check.Equal(t, report.Before, nil)
		if d.Kind == "sqlite" {
			check.Equal(t, report.After, nil)
			return
		}
		run(t, d, report.After)
		check.Must(t, db.AutoMigrate(models...))
		wantReport(t, inspect(t, db, models...), rounded...)
		check.Must(t, db.Create(&Author{Books: make([]Book, 1), Topics: make([]Topic, 1)}).Error)
	})
}

func TestTheFirstReportHasTheSQLForAFieldThatIsTooNarrow(t *testing.T) {
	type Shelf struct {
		ID     int32 `gorm:"snowflake:false"`
		RackID int32
	}
	type Rack struct {
		ID      int32 `json:"-"`
		Shelves []Shelf
	}
	d := testdb.New(t, "postgres")
	db := use(t, d.Gorm(t, &Rack{}, &Shelf{}), tagsKeys)
	original, report := dump(t, d, db), inspect(t, db, &Rack{})
	check.ErrorHas(t, gormid.Check(db, &Rack{}), "Rack.ID: the snowflake tag needs", "Shelf.RackID: ")
	run(t, d, report.Before)
	wantChange(t, original, dump(t, d, db), widened("racks id", "shelves rack_id")...)
}

func TestTheMigrationFollowsAnAssociationThatGORMReadsBackwards(t *testing.T) {
	type Grade struct {
		GradeID types.ID `gorm:"primaryKey;snowflake"`
	}
	type Pupil struct {
		ID      int
		GradeID int64 `json:",string"`
		Grade   Grade `gorm:"foreignKey:GradeID;references:GradeID"`
	}
	d := testdb.New(t, "postgres")
	script(t, d, "CREATE TABLE grades (grade_id int); CREATE TABLE pupils (id int, grade_id int)")
	db := open(t, d)
	original := dump(t, d, db)
	run(t, d, inspect(t, db, &Pupil{}).Before)
	wantChange(t, original, dump(t, d, db), widened("grades grade_id", "pupils grade_id")...)
	wantReport(t, inspect(t, db, &Pupil{}, &Grade{}), "warning: Pupil: no field is tagged")
}

type Keyed struct {
	ID  types.ID `gorm:"primaryKey;snowflake"`
	Ref types.ID
}

func TestTheMigrationOnOtherTables(t *testing.T) {
	const (
		plain     = "CREATE TABLE keyeds (id serial PRIMARY KEY, ref bigint);"
		child     = "CREATE TABLE kids (parent int, FOREIGN KEY (parent) REFERENCES keyeds (id));"
		stuckKey  = "error: Keyed.ID: …19 digits|warning: Keyed.ID: …still has|warning: Keyed.ID: the migration leaves…"
		generated = "CREATE TABLE keyeds (id bigint PRIMARY KEY, ref int, copy int GENERATED ALWAYS AS (ref) STORED)"
	)
	for _, c := range []struct{ name, kinds, tables, left, works string }{
		{"identity", "postgres", "CREATE TABLE keyeds (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, ref numeric(10))", "", ""},
		{"wide identity", "postgres", "CREATE TABLE keyeds (id bigint GENERATED ALWAYS AS IDENTITY, ref bigint)", "", ""},
		{"unsigned", "mysql mariadb", "CREATE TABLE keyeds (id mediumint(5) unsigned zerofill AUTO_INCREMENT PRIMARY KEY, ref decimal(10) INVISIBLE)",
			"warning: Keyed.ID: …type:bigint unsigned", ""},
		{"sequence", "mariadb", "CREATE SEQUENCE s; CREATE TABLE keyeds (id int DEFAULT nextval(s) PRIMARY KEY, ref int)", "", ""},
		{"index on an expression", "mysql postgres", "CREATE TABLE keyeds (id int PRIMARY KEY, ref int); CREATE INDEX e ON keyeds ((coalesce(ref, id)))", "", ""},
		{"shared sequence", "postgres", plain + "CREATE TABLE others (id int DEFAULT nextval('keyeds_id_seq'))", "", "INSERT INTO others DEFAULT VALUES"},
		{"untagged parent", "mysql mariadb postgres", "CREATE TABLE tops (id serial PRIMARY KEY); CREATE TABLE keyeds (id bigint, ref int, FOREIGN KEY (ref) REFERENCES tops (id));" +
			"INSERT INTO tops VALUES (DEFAULT)", "", "INSERT INTO tops VALUES (DEFAULT)"},
		{"partitions", "postgres", "CREATE TABLE keyeds (id serial, ref int, n int) PARTITION BY LIST (n); CREATE TABLE part PARTITION OF keyeds DEFAULT", "", ""},
		{"harmless view", "mysql mariadb", plain + "CREATE VIEW v AS SELECT id FROM keyeds", "", "SELECT * FROM v"},

		{"view", "postgres", plain + child + "CREATE VIEW v AS SELECT id FROM keyeds", stuckKey + "view v depends on it", ""},
		{"view of a partition", "postgres", "CREATE TABLE keyeds (id serial, ref bigint) PARTITION BY LIST (ref); CREATE TABLE part PARTITION OF keyeds DEFAULT;" +
			"CREATE VIEW v AS SELECT id FROM part", stuckKey + "view v depends on it", ""},
		{"policy", "postgres", plain + "CREATE POLICY p ON keyeds USING (id > 0)", stuckKey + "policy p", ""},
		{"stored rows", "postgres", plain + "CREATE TABLE history (old keyeds)", stuckKey + "column old of table history", ""},
		{"partition key", "postgres", "CREATE TABLE keyeds (id serial, ref bigint) PARTITION BY RANGE (id)", stuckKey + "partitioned by it|warning: Keyed.ID: …add partitions", ""},
		{"heir", "postgres", "CREATE TABLE base (id serial); CREATE TABLE keyeds (ref bigint) INHERITS (base)", stuckKey + "inherited", ""},
		{"domain", "postgres", "CREATE DOMAIN small AS int CHECK (VALUE > 0); CREATE TABLE keyeds (id small, ref bigint)",
			"warning: Keyed.ID: …not integer|warning: Keyed.ID: the migration leaves…domain small", ""},
		{"generated", "mysql mariadb postgres", generated, "error: Keyed.Ref: …19 digits|warning: Keyed.Ref: the migration leaves…column copy", ""},
		{"model of a view", "mysql postgres", "CREATE TABLE t (id bigint, ref int); CREATE VIEW keyeds AS SELECT * FROM t",
			"error: Keyed.Ref: …19 digits|warning: Keyed.Ref: the migration leaves…in a view", ""},
		{"missing parent", "mysql mariadb", "SET foreign_key_checks = 0; CREATE TABLE keyeds (id bigint, ref int, CONSTRAINT lost FOREIGN KEY (ref) REFERENCES gone (id))",
			"error: Keyed.Ref: …19 digits|warning: Keyed.Ref: the migration leaves…foreign key lost", ""},
		{"versioned child", "mariadb", plain + child + "ALTER TABLE kids ADD SYSTEM VERSIONING",
			stuckKey + "ties it to column parent|warning: kids.parent: …wider type", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			testdb.On(t, strings.Fields(c.kinds), func(t *testing.T, d testdb.DB) {
				if c.name == "unsigned" || c.name == "index on an expression" {
					d.Needs(t, "mysql", 8)
				}
				script(t, d, c.tables)
				db := open(t, d)
				report := inspect(t, db, &Keyed{})
				run(t, d, slices.Concat(report.Before, report.After))
				report = inspect(t, db, &Keyed{})
				check.Equal(t, slices.Concat(report.Before, report.After), nil)
				if c.left != "" {
					wantReport(t, report, strings.Split(c.left, "|")...)
					return
				}
				wantReport(t, report)
				check.Must(t, db.Create(&Keyed{Ref: 1}).Error)
				if c.works != "" {
					script(t, d, c.works)
				}
			})
		})
	}
}

// These are the two things that the report's notes say Before can do to the old code.
func TestTheOldCodeAfterBefore(t *testing.T) {
	type Old struct {
		ID  int32
		Ref int32
	}
	d := testdb.New(t, "postgres")
	old, db := d.Gorm(t).Table("keyeds").Session(&gorm.Session{}), open(t, d)
	check.Must(t, errors.Join(old.AutoMigrate(&Old{}), old.Find(&[]Old{}).Error))
	report := inspect(t, db, &Keyed{})
	run(t, d, report.Before)

	check.ErrorHas(t, errors.New(report.String()), "warning: Report.Before: ", "cached plan must not change result type", "PrepareStmt", "keep it from calling AutoMigrate")
	check.ErrorHas(t, old.Find(&[]Old{}).Error, "cached plan must not change result type")
	check.Must(t, errors.Join(old.Find(&[]Old{}).Error, old.Create(&Old{}).Error, gormid.Check(db, &Keyed{}), old.AutoMigrate(&Old{})))
	wantFindings(t, gormid.Check(db, &Keyed{}), "Keyed.Ref")
}

func TestNoSQLIsWrittenForTiDB(t *testing.T) {
	d := testdb.New(t, "mysql")
	script(t, d, "CREATE TABLE keyeds (id serial PRIMARY KEY, ref bigint)")
	db := open(t, d)
	check.Must(t, db.Callback().Row().Before("*").Register("pose", func(tx *gorm.DB) {
		query := strings.ReplaceAll(tx.Statement.SQL.String(), "VERSION()", "'8.0.11-TiDB-v8.5.0'")
		tx.Statement.SQL.Reset()
		tx.Statement.SQL.WriteString(query)
	}))
	report := inspect(t, db, &Keyed{})
	wantReport(t, report, "error: Keyed.ID", "warning: Keyed.ID: …still has", "warning: Keyed.ID: the migration leaves…TiDB")
	check.Equal(t, slices.Concat(report.Before, report.After), nil)
}
