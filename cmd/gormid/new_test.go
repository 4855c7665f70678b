//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

// startPrinting runs "gormid new" with more ids than a pipe holds, and reads only one line.
func startPrinting(t *testing.T, dsn string) (*exec.Cmd, *os.File) {
	reader, writer, err := os.Pipe()
	check.Must(t, err)
	defer writer.Close()
	t.Cleanup(func() { reader.Close() })
	cmd := exec.CommandContext(t.Context(), os.Args[0], "new", "--layout", "twitter", "--dsn", dsn, "-n", "1000000")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "GORMID_RUN_MAIN=1"), writer, writer
	check.Must(t, cmd.Start())
	_, err = io.ReadFull(reader, make([]byte, len(tweet)+1))
	check.Must(t, err)
	return cmd, reader
}

func TestNewStopsAtASignalWhileItsReaderStalls(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		dsn := dsnOf(t, testdb.New(t, "sqlite"))
		cmd, reader := startPrinting(t, dsn)
		time.Sleep(200 * time.Millisecond) // lets the pipe fill
		check.Must(t, cmd.Process.Signal(signal))
		timeout := time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() })
		check.ErrorHas(t, cmd.Wait(), "exit status 1")
		timeout.Stop()

		rest, err := io.ReadAll(reader)
		check.Must(t, err)
		wantMatch(t, string(rest), `^(\d{19}\n)+$`)
		wantMatch(t, succeed(t, "nodes", "--dsn", dsn), "released")
	}
}

func TestNewSucceedsWhenItsReaderHasEnough(t *testing.T) {
	dsn := dsnOf(t, testdb.New(t, "sqlite"))
	cmd, reader := startPrinting(t, dsn)
	check.Must(t, reader.Close())
	check.Must(t, cmd.Wait())
	wantMatch(t, succeed(t, "nodes", "--dsn", dsn), "released")
}
