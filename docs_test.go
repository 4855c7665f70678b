package gormid_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

// block returns the first fenced block after a heading that begins as given.
func block(t *testing.T, file, heading, begins string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	check.Must(t, err)
	match := regexp.MustCompile("(?s)" + heading + ".*?```" + begins + "[^\n]*\n(.*?)```").FindSubmatch(text)
	if match == nil {
		t.Fatalf("%s has no %q block under %q", file, begins, heading)
	}
	return string(match[1])
}

func TestTheREADMEsCodeRuns(t *testing.T) {
	program := filepath.Join(t.TempDir(), "main.go")
	check.Must(t, os.WriteFile(program, []byte(`package main
		import ("fmt"; "github.com/glebarez/sqlite"; "gorm.io/gorm"
			"github.com/gormid/gormid"; "github.com/gormid/gormid/types")
		func main() {
			db, _ := gorm.Open(sqlite.Open(":memory:"))
			db.Exec("CREATE TABLE orders (id bigint, ticket blob)")
			fmt.Print(run(db))
		}
		func run(db *gorm.DB) error {
			`+block(t, "README.md", "# gormid", "go")+`
			return db.First(&Order{}, "id = ? AND id > 0 AND ticket = ?", order.ID, order.Ticket).Error
		}`), 0o600))
	output, err := exec.Command("go", "run", program).CombinedOutput()
	check.Equal(t, string(output), "<nil>")
	check.Must(t, err)
}

func TestOnlyWhatTheManualSaysIsImported(t *testing.T) {
	modules := func(packages ...string) string {
		args := append([]string{"list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}"}, packages...)
		output, err := exec.Command("go", args...).Output()
		check.Must(t, err)
		return string(output)
	}
	check.Equal(t, modules("./snowflake", "./segment", "./uuidbin"), "")
	check.Equal(t, regexp.MustCompile(`.*(sql|pgx|driver).*`).FindString(modules(".", "./opaque")), "")
}

// migrate runs the SQL that docs/migrating.md gives for d.
func migrate(t *testing.T, d testdb.DB, heading string) {
	name := map[string]string{"mysql": "MySQL", "mariadb": "MySQL", "postgres": "Postgres", "sqlite": "SQLite"}[d.Kind]
	pool := d.SQL(t)
	for statement := range strings.Lines(block(t, "docs/migrating.md", heading, "sql\n-- "+name)) {
		testdb.Exec(t, pool, statement)
	}
}

func TestMigratingFromAutoIncrement(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		{
			type Order struct{ ID, UserID int32 }
			type User struct {
				ID     int32
				Name   string
				Orders []Order
			}
			check.Must(t, d.Gorm(t, &User{}, &Order{}).Create(&User{Name: "old", Orders: []Order{{}}}).Error)
		}
		migrate(t, d, "## From auto-increment")

		type Order struct {
			ID     int32
			UserID types.ID
		}
		type User struct {
			ID     types.ID `gorm:"primaryKey;snowflake"`
			Name   string
			Orders []Order
		}
		db, user := open(t, d, &User{}, &Order{}), User{Name: "new", Orders: []Order{{}}}
		check.Must(t, db.Create(&user).Error)
		wantStored(t, db.Preload("Orders"), "id", User{1, "old", []Order{{1, 1}}}, user)
		if d.Kind != "sqlite" { // auto-increment is gone
			check.ErrorHas(t, db.Exec("INSERT INTO users (name) VALUES ('stray')").Error)
		}
	})
}

func TestMigratingFromTextUUIDs(t *testing.T) {
	type Ticket struct {
		ID types.UUID `gorm:"primaryKey;uuidbin"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		old := uuid.New()
		testdb.Exec(t, d.SQL(t), "CREATE TABLE tickets (id char(36) PRIMARY KEY)", "INSERT INTO tickets VALUES ('"+old.String()+"')")
		migrate(t, d, "## From text UUIDs")
		db, added := open(t, d, &Ticket{}), Ticket{}
		check.Must(t, db.Create(&added).Error)
		for _, want := range []Ticket{{types.UUID(old)}, added} {
			wantStored(t, db.Where(want.ID), "id", want)
		}
	})
}

func TestBaidusDefaultLayoutHasRunOut(t *testing.T) {
	epoch := time.Date(2016, time.May, 20, 0, 0, 0, 0, time.FixedZone("", 8*3600))
	_, err := snowflake.New(snowflake.Layout{Epoch: epoch, Tick: time.Second, TimeBits: 28, NodeBits: 22, SequenceBits: 13}, 1)
	check.ErrorIs(t, err, snowflake.ErrExhausted)
	check.ErrorHas(t, err, "2024-11-20")
}
