package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/gormid/gormid/internal/lease"
	"github.com/gormid/gormid/internal/sqltable"
)

// assumedWindow stands in when only processes of the first release have used
// the table. They do not record their window.
const assumedWindow = 5 * time.Minute

var errNothingToRecover = errors.New("nothing to recover")

func setupRecover(flags *flag.FlagSet) func(console, []string) error {
	var nodeTable string
	dsn := dsnFlag(flags)
	nodeTableFlag(flags, &nodeTable)
	counterTable := counterTableFlag(flags)
	return func(c console, args []string) error {
		if len(args) > 0 {
			return usageError("it takes no arguments; give the database as --dsn")
		}
		db, err := openDatabase(*dsn, false)
		if err != nil {
			return err
		}
		defer db.Close()
		ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
		defer cancel()

		// A database may have only one of the two tables.
		nodesErr := recoverNodes(ctx, c.out, db, nodeTable)
		if nodesErr != nil && !errors.Is(nodesErr, errNothingToRecover) {
			return nodesErr
		}
		switch err := recoverCounters(ctx, c.out, db, *counterTable); {
		case !errors.Is(err, errNothingToRecover):
			if err == nil && nodesErr != nil {
				fmt.Fprintf(c.out, "%s records no lease.\n", nodeTable)
			}
			return err
		case nodesErr != nil:
			return fmt.Errorf("%w: %s records no lease, and no process has used %s with a FailoverGap; check --table, or if the table "+
				"was lost, run \"gormid new snowflake\" with your layout and then this again", err, nodeTable, *counterTable)
		}
		return nil
	}
}

func recoverNodes(ctx context.Context, out io.Writer, db *sql.DB, name string) error {
	table, err := sqltable.Open(ctx, db, sqltable.Nodes, name)
	if err != nil {
		return err
	}
	for store := (lease.SQL{Table: table}); ; {
		s, err := store.Read(ctx, 0, math.MaxInt64)
		if errors.Is(err, lease.ErrNoTable) || err == nil && s.Row(lease.LayoutNode).Version == 0 {
			return errNothingToRecover
		}
		if err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
		l, now, err := layoutAndTime(ctx, table, s)
		if err != nil {
			return err
		}
		recovery, err := lease.Recover(ctx, store, s, tickAt(l, now), max(10, int64(assumedWindow/l.Tick)))
		if errors.Is(err, lease.ErrRace) || errors.Is(err, lease.ErrChanged) {
			continue
		}
		if err != nil {
			return fmt.Errorf("writing %s: %w", name, err)
		}
		_, err = fmt.Fprintf(out, "%s: %s\n", name, describeRecovery(l, recovery, now))
		return err
	}
}

// recoverCounters erases the stored mark, so that the next reservation sees a change.
func recoverCounters(ctx context.Context, out io.Writer, db *sql.DB, name string) error {
	table, err := sqltable.Open(ctx, db, sqltable.Counters, name)
	if err != nil {
		return err
	}
	err = table.Read(ctx, func(tx sqltable.Tx) error {
		return tx.QueryRow(ctx, "SELECT max_id FROM {table} WHERE biz_tag = ?", sqltable.CounterMarkRow).Scan(new(int64))
	})
	if sqltable.IsMissing(err) || errors.Is(err, sql.ErrNoRows) {
		return errNothingToRecover
	}
	if err == nil {
		err = table.Write(ctx, func(tx sqltable.Tx) error {
			_, err := tx.Exec(ctx, "UPDATE {table} SET description = 'recover' WHERE biz_tag = ?", sqltable.CounterMarkRow)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", name, err)
	}
	_, err = fmt.Fprintf(out, "%s: every counter jumps by FailoverGap at the next reservation\n", name)
	return err
}
