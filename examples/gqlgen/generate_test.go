//go:build !generated

package orders

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
)

// The server is generated in a copy of the module, which leaves this folder as it is.
func TestGqlgenBindsTheTypes(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "gqlgen")
	check.Must(t, os.CopyFS(dir, os.DirFS(".")))
	for _, name := range []string{"../go.mod", "../go.sum"} {
		data, err := os.ReadFile(name)
		check.Must(t, err)
		check.Must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	root, err := filepath.Abs("../..")
	check.Must(t, err)
	for _, args := range [][]string{
		{"mod", "edit", "-replace", "github.com/gormid/gormid=" + root},
		{"tool", "gqlgen"},
		{"test", "-tags", "generated", "-vet=off"},
	} {
		command := exec.Command("go", args...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, output)
		}
	}
}
