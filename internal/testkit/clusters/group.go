//go:build unix

package main

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/gormid/gormid/internal/testkit/servers"
)

// group is the members of a replication group. Each of them takes writes.
type group []*servers.Server

func startGroup(ctx context.Context) (_ group, err error) {
	var members group
	defer func() {
		if err != nil {
			members.stop()
		}
	}()
	for id := 1; id <= 2 && ctx.Err() == nil; id++ {
		member, err := servers.Start("mysql", fmt.Sprint("--server-id=", id), "--report-host=127.0.0.1",
			"--log-bin=binlog", "--sync-binlog=0", "--gtid-mode=ON",
			"--enforce-gtid-consistency=ON", "--performance-schema=ON",
			"--plugin-load-add=group_replication.so", "--group-replication-start-on-boot=OFF",
			"--group-replication-group-name=00000000-0000-4000-8000-000000000001",
			"--group-replication-single-primary-mode=OFF", "--group-replication-enforce-update-everywhere-checks=ON",
			// The default stack listens on every interface. This one uses the server's own port.
			"--group-replication-communication-stack=MYSQL")
		if err != nil {
			return nil, err
		}
		members = append(members, member)
		if err := join(ctx, member, members[0]); err != nil {
			return nil, err
		}
	}
	return members, ctx.Err()
}

// join returns once member is online in the group that seed has founded, or now founds.
func join(ctx context.Context, member, seed *servers.Server) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	own, err := mysql.ParseDSN(member.DSN)
	if err != nil {
		return err
	}
	first, err := mysql.ParseDSN(seed.DSN)
	if err != nil {
		return err
	}
	db, err := sql.Open("mysql", member.DSN)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, statement := range []string{
		fmt.Sprintf("SET GLOBAL group_replication_local_address = '%s', GLOBAL group_replication_group_seeds = '%s', "+
			"GLOBAL group_replication_bootstrap_group = %t", own.Addr, first.Addr, member == seed),
		"CHANGE REPLICATION SOURCE TO SOURCE_USER = 'root' FOR CHANNEL 'group_replication_recovery'",
		"START GROUP_REPLICATION",
	} {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	for online := false; !online; time.Sleep(100 * time.Millisecond) {
		if err := db.QueryRowContext(ctx,
			`SELECT count(*) = 1 AND NOT @@read_only FROM performance_schema.replication_group_members
			WHERE member_id = @@server_uuid AND member_state = 'ONLINE'`).Scan(&online); err != nil {
			return fmt.Errorf("waiting for %s to come online: %w", own.Addr, err)
		}
	}
	return nil
}

func (g group) stop() {
	for _, member := range g {
		member.Stop()
	}
}
