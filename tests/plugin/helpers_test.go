package plugin_test

import (
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

// Order is the model in the README.
type Order struct {
	ID     types.ID   `gorm:"primaryKey;snowflake"`
	Ticket types.UUID `gorm:"uuidbin"`
	Note   string     `gorm:"size:50"`
}

func use(t testing.TB, db *gorm.DB, config gormid.Config) *gorm.DB {
	t.Helper()
	plugin := gormid.New(config)
	check.Must(t, db.Use(plugin))
	t.Cleanup(func() { check.Must(t, plugin.Close()) })
	return db
}

// open is the set-up that a user writes.
func open(t testing.TB, d testdb.DB, models ...any) *gorm.DB {
	t.Helper()
	return use(t, d.Gorm(t, models...), gormid.Config{})
}

// faked makes no node table and sends no SQL of its own. Its ids are firstFake and on.
func faked(t testing.TB, db *gorm.DB) *gorm.DB {
	t.Helper()
	ids, err := snowflake.Fake(snowflake.Twitter())
	check.Must(t, err)
	return use(t, db, gormid.Config{Snowflake: ids})
}

const firstFake = 1<<62 + 1

// mustExec runs statements that must succeed.
func mustExec(t testing.TB, db *gorm.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		check.Must(t, db.Exec(statement).Error)
	}
}

func wantCount(t *testing.T, db *gorm.DB, table string, want int64) {
	t.Helper()
	var count int64
	check.Must(t, db.Table(table).Count(&count).Error)
	check.Equal(t, count, want)
}

// dry builds statements in memory.
func dry(t testing.TB, config gormid.Config) *gorm.DB {
	t.Helper()
	db := testdb.DB{Kind: "sqlite", Driver: "sqlite", DSN: ":memory:"}.Gorm(t)
	return use(t, db, config).Session(&gorm.Session{DryRun: true, SkipDefaultTransaction: true})
}

// wantStored checks that the table has exactly these rows.
func wantStored[T any](t *testing.T, db *gorm.DB, order string, want ...T) {
	t.Helper()
	var stored []T
	check.Must(t, db.Unscoped().Order(order).Find(&stored).Error)
	check.Equal(t, stored, want)
}

func wantSet[T comparable](t *testing.T, values ...T) {
	t.Helper()
	seen := map[T]bool{*new(T): true}
	for i, v := range values {
		if seen[v] {
			t.Fatalf("value %d, %v, is zero or repeated", i, v)
		}
		seen[v] = true
	}
}

// wantVerbs checks the first word of each statement since the last check.
func wantVerbs(t *testing.T, statements *testdb.Statements, want string) {
	t.Helper()
	var verbs []string
	for _, statement := range statements.Take() {
		verbs = append(verbs, strings.Fields(strings.TrimPrefix(statement, "("))[0])
	}
	check.Equal(t, strings.Join(verbs, " "), want)
}

const ticketText = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f"

var ticket, _ = types.ParseUUID(ticketText)

func wantNoLease(t *testing.T, db *gorm.DB) {
	t.Helper()
	if db.Migrator().HasTable("gormid_nodes") {
		t.Fatal("the node table was made")
	}
}

// skipIfSlow leaves very large statements on SQLite, which is Go code, to runs without the race detector.
func skipIfSlow(t *testing.T, d testdb.DB) {
	if check.UnderRace && d.Kind == "sqlite" {
		t.Skip("too slow under the race detector; scripts/test-versions runs it")
	}
}
