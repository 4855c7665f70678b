//go:build unix

// Command clusters runs a command beside a throwaway Vitess and a throwaway MySQL
// replication group, and stops everything, also when interrupted. The command finds
// them in GORMID_TEST_VITESS, GORMID_TEST_GROUP_A and GORMID_TEST_GROUP_B.
// scripts/test-clusters provides the programs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/gormid/gormid/internal/testkit/servers"
)

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: clusters VITESS_SCHEMA_DIR COMMAND [ARG...]")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, "FAILED:", err)
		os.Exit(1)
	}
}

func run(schemaDir, command string, args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt,
		syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()

	vitess, err := startVitess(ctx, schemaDir)
	if err != nil {
		return fmt.Errorf("starting Vitess: %w", err)
	}
	defer vitess.stop()
	members, err := startGroup(ctx)
	if err != nil {
		return fmt.Errorf("starting Group Replication: %w", err)
	}
	defer members.stop()

	cmd := exec.CommandContext(ctx, command, args...)
	cmd.Env = append(os.Environ(), "GORMID_TEST_VITESS="+vitess.dsn,
		"GORMID_TEST_GROUP_A="+members[0].DSN, "GORMID_TEST_GROUP_B="+members[1].DSN)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := servers.StartAsGroup(cmd); err != nil {
		return err
	}
	defer func() { _ = cmd.Cancel() }() // the group is usually empty by then
	return errors.Join(cmd.Wait(), ctx.Err())
}
