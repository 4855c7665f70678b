package main

import (
	"cmp"
	"context"
	"database/sql"
	"flag"
	"fmt"
	"io"
	"math"
	"text/tabwriter"
	"time"

	"github.com/gormid/gormid/internal/lease"
	"github.com/gormid/gormid/internal/sqltable"
	"github.com/gormid/gormid/snowflake"
)

func setupNodes(flags *flag.FlagSet) func(console, []string) error {
	var name string
	dsn := dsnFlag(flags)
	nodeTableFlag(flags, &name)
	return func(c console, args []string) error {
		if len(args) > 0 {
			return usageError("it takes no arguments; give the database as --dsn")
		}
		db, err := openDatabase(*dsn, toRead)
		if err != nil {
			return err
		}
		defer db.Close()
		ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
		defer cancel()
		table, err := openNodes(ctx, db, name)
		if err != nil {
			return err
		}
		s, err := lease.SQL{Table: table}.Read(ctx, 0, math.MaxInt64)
		if err != nil {
			return fmt.Errorf("reading %s, which the first lease creates: %w", table.Name, err)
		}
		l, now, err := layoutAndTime(ctx, table, s)
		if err != nil {
			return err
		}
		return printNodes(c.out, s, l, now)
	}
}

// openNodes finds the table that is leased from, which for SQLite is in a file of its own.
func openNodes(ctx context.Context, db *sql.DB, name string) (*sqltable.Table, error) {
	table, err := sqltable.Open(ctx, db, sqltable.Nodes, name)
	if err != nil {
		return nil, err
	}
	beside, err := table.Beside(ctx, false)
	return cmp.Or(beside, table), err
}

// layoutAndTime returns the layout that the rows record, if there are any, and the database's time.
func layoutAndTime(
	ctx context.Context, table *sqltable.Table, s lease.Snapshot,
) (l snowflake.Layout, now time.Time, err error) {
	if len(s.Rows) > 0 {
		l, err = parseLayout(s.Rows[0].Layout)
		if err != nil {
			return l, now, fmt.Errorf("the layout in %s: %w", table.Name, err)
		}
	}
	now, err = table.Now(ctx)
	return l, now, err
}

func printNodes(w io.Writer, s lease.Snapshot, l snowflake.Layout, now time.Time) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(s.Rows) > 0 {
		recovery := s.Recovery()
		state := describeRecovery(l, recovery, now)
		if recovery.Mark != "" && recovery.Mark != s.Mark {
			state = "the server or the table has changed; the next reservation starts recovery"
		}
		fmt.Fprintf(out, "Layout: %s\nRecovery: %s\n\n", escaped(s.Rows[0].Layout), state)
	}
	fmt.Fprintln(out, "NODE\tSTATE\tUNTIL\tHOST\tPID")
	for _, row := range s.Rows {
		if row.Node < 0 {
			continue
		}
		state, until := "held", startOfTick(l, row.Hi).Add(l.Tick)
		if row.Released {
			state = "released"
		} else if until.Before(now) {
			state = "expired"
		}
		end := until.Format(time.RFC3339)
		if row.Hi == 0 { // released before its first id
			end = "-"
		}
		fmt.Fprintf(out, "%d\t%s\t%s\t%s\t%d", row.Node, state, end, escaped(row.HostName()), row.PID)
		if lease.IsSpare(row.Node) { // last, so that the other columns keep their places
			fmt.Fprint(out, "\tspare")
		}
		fmt.Fprintln(out)
	}
	return out.Flush()
}

func describeRecovery(l snowflake.Layout, r lease.Recovery, now time.Time) string {
	if !r.Active(tickAt(l, now)) {
		return "none"
	}
	return "new processes take spare nodes until " + startOfTick(l, r.End).Format(time.RFC3339)
}

func tickAt(l snowflake.Layout, t time.Time) int64 {
	return l.MinID(t) >> (l.NodeBits + l.SequenceBits + l.ShardBits)
}

func startOfTick(l snowflake.Layout, tick int64) time.Time {
	lastTick := int64(math.MaxInt64) >> (63 - l.TimeBits)
	return l.Decode(min(tick, lastTick) << (l.NodeBits + l.SequenceBits + l.ShardBits)).Time
}
