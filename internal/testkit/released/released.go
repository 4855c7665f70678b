// Package released runs processes of the last release, built from this
// repository's history, so that tests can put them beside today's code.
package released

import (
	"bufio"
	"bytes"
	_ "embed" // for the worker's source
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

// last is the commit of the last release. scripts/check-api reads it.
const last = "87cb2aad6942086abf17eef447ab9eadc4b42028"

//go:embed testdata/worker.go
var workerSource []byte

// Program is the path of a built worker.
type Program string

// Build compiles the worker against the last release. Outside CI, it skips the
// test in a checkout that lacks that commit.
func Build(t testing.TB) Program {
	t.Helper()
	check.Slow(t)
	if exec.Command("git", "cat-file", "-e", last).Run() != nil && os.Getenv("CI") != "true" {
		t.Skipf("this checkout does not have the release %.7s; run git fetch --unshallow", last)
	}
	run := func(dir string, input []byte, args ...string) []byte {
		var errs strings.Builder
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir, cmd.Stdin, cmd.Stderr = dir, bytes.NewReader(input), &errs
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("%q: %v\n%s", args, err, &errs)
		}
		return output
	}
	dir, root := t.TempDir(), strings.TrimSpace(string(run("", nil, "git", "rev-parse", "--show-toplevel")))
	run(dir, run(root, nil, "git", "archive", last), "tar", "-x")
	check.Must(t, os.Mkdir(filepath.Join(dir, "worker"), 0o700))
	check.Must(t, os.WriteFile(filepath.Join(dir, "worker", "main.go"), workerSource, 0o600))
	program := filepath.Join(dir, "worker", "worker")
	run(dir, nil, "go", "build", "-o", program, "./worker")
	return Program(program)
}

// Worker is a running process of a release.
type Worker struct {
	t      testing.TB
	input  io.Writer
	output *bufio.Reader
}

// Start runs a worker on a MySQL, MariaDB or Postgres database until the test ends.
func (p Program) Start(t testing.TB, d testdb.DB) Worker {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), string(p), d.Driver, d.DSN)
	input, err := cmd.StdinPipe()
	check.Must(t, err)
	output, err := cmd.StdoutPipe()
	check.Must(t, err)
	check.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	return Worker{t, input, bufio.NewReader(output)}
}

// Lease adds a JSSafe generator on the given table, and returns its node.
func (w Worker) Lease(table, window string) int { return int(w.ask("lease", table, window)[0]) }

// Snowflakes returns n ids from each generator of each worker. The workers run at the same time.
func Snowflakes(n int, workers ...Worker) (ids []int64) {
	for _, w := range workers {
		w.send("snowflakes", "-", n)
	}
	for _, w := range workers {
		ids = append(ids, w.receive()...)
	}
	return ids
}

// Count returns n ids from a counter in leaf_alloc, in one reservation.
func (w Worker) Count(name string, n int) []int64 { return w.ask("count", name, n) }

// SetGap gives later calls of Count a FailoverGap.
func (w Worker) SetGap(gap int) { w.ask("gap", "-", gap) }

// Retire closes the worker's oldest generator.
func (w Worker) Retire() { w.ask("retire", "-", "-") }

// Close closes the worker's generators.
func (w Worker) Close() { w.ask("close", "-", "-") }

func (w Worker) ask(words ...any) []int64 {
	w.t.Helper()
	w.send(words...)
	return w.receive()
}

func (w Worker) send(words ...any) {
	_, err := fmt.Fprintln(w.input, words...)
	check.Must(w.t, err)
}

func (w Worker) receive() (numbers []int64) {
	w.t.Helper()
	line, err := w.output.ReadBytes('\n')
	if err != nil || json.Unmarshal(line, &numbers) != nil {
		w.t.Fatalf("the release answered %s (%v)", line, err)
	}
	return numbers
}
