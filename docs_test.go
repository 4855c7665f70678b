package gormid_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
)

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
			`+check.Block(t, "README.md", "# gormid", "go")+`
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
