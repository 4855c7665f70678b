//go:build unix

// Command with starts each server that has a program but no DSN, runs a command
// with the DSNs in GORMID_TEST_<KIND>, and stops everything, also when interrupted.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/gormid/gormid/internal/testkit/servers"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: with COMMAND [ARG...]")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "FAILED:", err)
		os.Exit(1)
	}
}

func run(command string, args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt,
		syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()

	// Whatever an interrupted test leaves behind is in this folder. Postgres
	// runs as nobody under root, and must be able to pass through it.
	scratch, err := os.MkdirTemp("", "gormid")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := errors.Join(os.Chmod(scratch, 0o711), os.Setenv("TMPDIR", scratch)); err != nil {
		return err
	}

	for _, kind := range []string{"mysql", "mariadb", "postgres", "pgbouncer", "redis"} {
		variable := "GORMID_TEST_" + strings.ToUpper(kind)
		if os.Getenv(variable) != "" || ctx.Err() != nil {
			continue
		}
		server, err := start(kind)
		if err != nil {
			if os.Getenv("CI") == "true" {
				return err
			}
			fmt.Fprintf(os.Stderr, "\n!!! %s IS NOT TESTED: %v\n\n", strings.ToUpper(kind), err)
			defer fmt.Fprintf(os.Stderr, "!!! %s WAS NOT TESTED; "+
				"set %s to a DSN to test it\n", strings.ToUpper(kind), variable)
			continue
		}
		defer server.Stop()
		if err := os.Setenv(variable, server.DSN); err != nil {
			return err
		}
	}

	// A process group of its own takes in the servers and workers that tests start.
	cmd := exec.CommandContext(ctx, command, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := servers.StartAsGroup(cmd); err != nil {
		return err
	}
	err = cmd.Wait()
	_ = cmd.Cancel() // the group is usually empty by now
	return err
}

func start(kind string) (*servers.Server, error) {
	if servers.Program(kind) == "" {
		return nil, fmt.Errorf("no %s server was found or could be installed", kind)
	}
	return servers.Start(kind)
}
