package gormid_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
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

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	check.Must(t, err)
	return string(text)
}

func TestBothREADMEsHaveTheSameCodeAndCommands(t *testing.T) {
	code := regexp.MustCompile("(?s)```.*?```|`[^`]+`")
	english := code.FindAllString(read(t, "README.md"), -1)
	if len(english) < 3 {
		t.Fatalf("found only %q", english)
	}
	check.Equal(t, code.FindAllString(read(t, "README.zh-CN.md"), -1), english)
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	var (
		link        = regexp.MustCompile(`\]\(([^)#: ]*)(#[^)]*)?\)`)
		heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
		punctuation = regexp.MustCompile(`[^\w -]`)
	)
	pages, err := filepath.Glob("docs/*.md")
	check.Must(t, err)
	for _, page := range append(pages, "README.md", "README.zh-CN.md", "CONTRIBUTING.md", "CHANGELOG.md") {
		for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page)))
			_, err := os.Stat(target)
			if err != nil || match[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(read(t, target), -1), func(h []string) bool {
				return "#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == match[2]
			}) {
				t.Errorf("%s: nothing is at %s", page, match[1]+match[2])
			}
		}
	}
}
