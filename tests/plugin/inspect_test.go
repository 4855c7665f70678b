package plugin_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	_ "github.com/lib/pq"
	"gorm.io/gorm"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

// inspect also checks that Check gives exactly the report's errors.
func inspect(t *testing.T, db *gorm.DB, models ...any) gormid.Report {
	t.Helper()
	report, err := gormid.Inspect(db, models...)
	check.Must(t, err)
	var want, got []string
	for line := range strings.SplitSeq(report.String(), "\n") {
		if problem, ok := strings.CutPrefix(line, "error: "); ok {
			want = append(want, "gormid: "+problem)
		}
	}
	if err := gormid.Check(db, models...); err != nil {
		got = strings.Split(err.Error(), "\n")
	}
	check.Equal(t, got, want)
	return report
}

// wantReport takes the start of each finding's line, in which "…" stands for any text.
// It passes over what the report says of its own lists.
func wantReport(t *testing.T, report gormid.Report, want ...string) {
	t.Helper()
	lines := strings.Split(report.String(), "\n")[:len(report.Findings)]
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "warning: Report") })
	for _, pattern := range want {
		start, rest, _ := strings.Cut(pattern, "…")
		i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, start) && strings.Contains(line, rest) })
		if i < 0 {
			t.Fatalf("no %q in:\n%s", pattern, report)
		}
		lines = slices.Delete(lines, i, i+1)
	}
	if len(lines) > 0 {
		t.Fatalf("unexpected findings:\n%s", strings.Join(lines, "\n"))
	}
}

type (
	definedID types.ID
	aliasID   = types.ID

	hiddenKey struct {
		ID int64 `gorm:"primaryKey;autoIncrement:false;snowflake"`
	}
	// quotedByMethod and the next are models that decide their own JSON.
	quotedByMethod struct {
		ID int64 `gorm:"primaryKey;autoIncrement:false;snowflake"`
	}
	panicsWhenEmpty struct {
		ID   int64 `gorm:"primaryKey;autoIncrement:false;snowflake"`
		Name *string
	}
)

func (q quotedByMethod) MarshalJSON() ([]byte, error)  { return json.Marshal(types.ID(q.ID)) }
func (p panicsWhenEmpty) MarshalJSON() ([]byte, error) { return json.Marshal([]any{p.ID, *p.Name}) }

func TestInspectWarnsOfIDsThatJavaScriptWouldRound(t *testing.T) {
	type Wheel struct {
		ID      int
		CarID   *int64
		SpareID int64 // no association
	}
	type Badge struct {
		ID    int
		CarID int64 `json:",string"`
	}
	type Car struct {
		Key     hiddenKey     `gorm:"embedded" json:"-"`
		Plain   uint64        `gorm:"snowflake"`
		Defined definedID     `gorm:"snowflake"`
		Null    sql.NullInt64 `gorm:"snowflake"`
		Alias   aliasID       `gorm:"snowflake"`
		Text    string        `gorm:"snowflake"`
		Quoted  int64         `gorm:"snowflake" json:"q,string"`
		Skipped int64         `gorm:"snowflake" json:"-"`
		Wheels  []Wheel
		Badges  []Badge
		Topics  []Topic `gorm:"many2many:car_topics"`
	}
	d, models := testdb.New(t, "sqlite"), []any{&Car{}, &Wheel{}, &Badge{}, &quotedByMethod{}, &panicsWhenEmpty{}}
	d.Gorm(t, models...)
	with := func(layout snowflake.Layout) []gormid.Finding {
		ids, err := snowflake.Fake(layout)
		check.Must(t, err)
		findings := inspect(t, use(t, d.Gorm(t), gormid.Config{Snowflake: ids}), models...).Findings
		return slices.DeleteFunc(findings, func(f gormid.Finding) bool { return strings.Contains(f.Problem, "auto-increment") })
	}
	wantReport(t, gormid.Report{Findings: with(snowflake.Twitter())},
		"warning: Car.Plain: JSON has it as a number…JSSafe()", "warning: Car.Defined: …lost that type's methods", "warning: Car.Null: JSON",
		"warning: Badge: no field is tagged", "warning: Wheel.CarID: …the ids of Car.ID",
		"warning: Wheel.SpareID: its name says…JavaScript rounds", "warning: panicsWhenEmpty.ID: JSON")
	wantReport(t, gormid.Report{Findings: with(snowflake.JSSafe())}, "warning: Wheel: no field is tagged", "warning: Badge: no field is tagged")
}

func TestInspectWarnsOfAKeyThatNothingFills(t *testing.T) {
	type Profile struct {
		TypoID types.ID `gorm:"primaryKey"`
	}
	type Typo struct {
		ID      types.ID `gorm:"primaryKey;snowflak"`
		Profile Profile
	}
	type Untagged struct{ ID types.UUID }
	type ByHand struct {
		ID types.ID `gorm:"snowflake:false"`
	}
	type ByDefault struct {
		ID types.ID `gorm:"default:7"`
	}
	type Pair struct {
		Left  types.ID `gorm:"primaryKey"`
		Right types.ID `gorm:"primaryKey"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		models := []any{&Typo{}, &Profile{}, &Untagged{}, &ByHand{}, &ByDefault{}, &Pair{}}
		script(t, d, "CREATE TABLE typos (id bigint DEFAULT 1 PRIMARY KEY)") // GORM does not use such a default
		wantReport(t, inspect(t, open(t, d, models...), models...), "warning: Typo.ID: no tag fills", "warning: Untagged.ID: no tag fills",
			"warning: Profile: no field is tagged", "warning: ByDefault: no field is tagged", "warning: Pair: no field is tagged")
	})
}

func TestInspectWarnsOfSuspectColumnsAndAltersNone(t *testing.T) {
	type Visit struct {
		ID        types.ID `gorm:"snowflake"`
		CreatedBy int32
		Paid      int32
		GuestID   int64
		Pid       int64 `gorm:"size:32"`
		SettingID int32
		Setting   Setting `gorm:"constraint:-"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, want := open(t, d, &Visit{}, &Setting{}), []string{"warning: Visit.CreatedBy: its name says…too narrow"}
		check.Must(t, db.Exec("ALTER TABLE visits ADD host_id integer").Error)
		if d.Kind != "sqlite" {
			want = append(want, "warning: Visit.Pid: its name says…change column pid of", "warning: visits.host_id: its name says…to bigint")
		}
		report := inspect(t, db, &Visit{})
		wantReport(t, report, want...)
		check.Equal(t, slices.Concat(report.Before, report.After), nil)
	})
}

func TestInspectWarnsOfATriggerBeforeInsert(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, body := open(t, d, &Order{}), map[string]string{"sqlite": "BEGIN SELECT 1; END", "postgres": "EXECUTE FUNCTION nothing()"}[d.Kind]
		if d.Kind == "postgres" {
			testdb.Exec(t, d.SQL(t), "CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'")
		} else if d.IsMySQL() {
			body = "SET @seen = 1"
		}
		for name, event := range map[string]string{"early": "BEFORE INSERT", "late": "AFTER INSERT", "edited": "BEFORE UPDATE"} {
			testdb.Exec(t, d.SQL(t), "CREATE TRIGGER "+name+" "+event+" ON orders FOR EACH ROW "+body)
		}
		wantReport(t, inspect(t, db, &Order{}), "warning: Order.ID: the trigger early runs before each INSERT")
	})
}

func TestInspectWarnsOfPartitionsThatEndBelowTheNewIDs(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		table := "CREATE TABLE keyeds (id bigint AUTO_INCREMENT PRIMARY KEY, ref bigint) PARTITION BY RANGE (id) (PARTITION p VALUES LESS THAN (1000))"
		if !d.IsMySQL() {
			table = "CREATE TABLE keyeds (id bigserial, ref bigint) PARTITION BY RANGE (id); CREATE TABLE p PARTITION OF keyeds FOR VALUES FROM (1) TO (1000)"
		}
		script(t, d, table)
		db := open(t, d)
		check.Must(t, d.Gorm(t).Exec("INSERT INTO keyeds (ref) VALUES (1)").Error)
		check.ErrorHas(t, db.Create(&Keyed{}).Error, "no partition")
		wantReport(t, inspect(t, db, &Keyed{}), "warning: Keyed.ID: …still has", "warning: Keyed.ID: …add partitions")
	})
}

func TestInspectWarnsOfATagThatWouldUndoTheMigration(t *testing.T) {
	type Review struct {
		ID    int
		Other types.ID `gorm:"type:integer"`
	}
	d := testdb.New(t, "postgres")
	testdb.Exec(t, d.SQL(t), "CREATE TABLE reviews (id int, other bigint)")
	db := open(t, d)
	wantReport(t, inspect(t, db, &Review{}), "warning: Review.Other: its type or size tag declares integer")
	check.Must(t, db.AutoMigrate(&Review{}))
	check.ErrorHas(t, gormid.Check(db, &Review{}), "Review.Other", "not integer")
}

func TestInspectThroughEveryPostgresProtocol(t *testing.T) {
	d := testdb.New(t, "postgres")
	script(t, d, "CREATE TABLE keyeds (id int GENERATED ALWAYS AS IDENTITY); ALTER TABLE keyeds ADD ref int DEFAULT 1; GRANT SELECT (ref) ON keyeds TO PUBLIC")
	db, pq := open(t, d), d
	pq.Driver = "postgres"
	want := inspect(t, db, &Keyed{})
	check.Equal(t, []int{len(want.Before), len(want.After)}, []int{2, 1})
	for _, db := range []*gorm.DB{db.Session(&gorm.Session{PrepareStmt: true}), open(t, d.With("default_query_exec_mode=simple_protocol")), open(t, pq)} {
		check.Equal(t, inspect(t, db, &Keyed{}), want)
	}
}

func TestInspectFailsOnlyIfItCannotAsk(t *testing.T) {
	db := open(t, testdb.New(t, "sqlite"))
	wantReport(t, inspect(t, db, &Order{}, nil), "error: Order: there is no table", "error: cannot check <nil>")
	_, err := gormid.Inspect(db)
	check.ErrorHas(t, err, "Inspect got no model")

	check.Must(t, db.AutoMigrate(&Order{}))
	check.Must(t, db.Callback().Row().Before("*").Register("deny", func(tx *gorm.DB) {
		if strings.Contains(tx.Statement.SQL.String(), "SELECT name, sql FROM sqlite_master") {
			_ = tx.AddError(errors.New("denied"))
		}
	}))
	_, err = gormid.Inspect(db, &Order{})
	check.ErrorHas(t, err, "orders", "denied")
	check.Must(t, gormid.Check(db, &Order{})) // which must not need more rights than it did
}

// The manual's cure for a key that the migration has left unsigned.
func TestANewForeignKeyInheritsAnUnsignedType(t *testing.T) {
	type Owner struct {
		ID types.ID `gorm:"primaryKey;snowflake;type:bigint unsigned"`
	}
	type Pet struct {
		OwnerID types.ID
		Owner   Owner
	}
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		script(t, d, "CREATE TABLE owners (id bigint unsigned PRIMARY KEY)")
		db := open(t, d, &Pet{})
		check.Must(t, db.Create(&Pet{Owner: Owner{ID: 1 << 62}}).Error)
		check.Must(t, gormid.Check(db, &Owner{}, &Pet{}))
	})
}
