package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"text/tabwriter"
	"time"

	"github.com/gormid/gormid/internal/lease"
	"github.com/gormid/gormid/internal/sqltable"
)

func setupNodes(flags *flag.FlagSet) func(console, []string) error {
	var name string
	dsn := dsnFlag(flags)
	nodeTableFlag(flags, &name)
	return func(c console, args []string) error {
		if len(args) > 0 {
			return usageError("it takes no arguments; give the database as --dsn")
		}
		db, err := openDatabase(*dsn, true)
		if err != nil {
			return err
		}
		defer db.Close()
		ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
		defer cancel()
		table, err := sqltable.Open(ctx, db, sqltable.Nodes, name)
		if err != nil {
			return err
		}
		rows, err := lease.SQL{Table: table}.Rows(ctx, lease.LayoutNode, math.MaxInt64)
		if err != nil {
			return fmt.Errorf("reading %s, which the first lease creates: %w", table.Name, err)
		}
		now, err := table.Now(ctx)
		if err != nil {
			return err
		}
		return printNodes(c.out, rows, now)
	}
}

func printNodes(w io.Writer, rows []lease.Row, now time.Time) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(rows) > 0 {
		fmt.Fprintf(out, "Layout: %s\n\n", rows[0].Layout)
	}
	fmt.Fprintln(out, "NODE\tSTATE\tUNTIL\tHOST\tPID")
	for _, row := range rows {
		if row.Node == lease.LayoutNode {
			continue
		}
		l, err := parseLayout(row.Layout)
		if err != nil {
			return fmt.Errorf("the layout of node %d: %w", row.Node, err)
		}
		state, until := "held", l.Decode(row.Hi<<(l.NodeBits+l.SequenceBits+l.ShardBits)).Time.Add(l.Tick)
		if row.Released {
			state = "released"
		} else if until.Before(now) {
			state = "expired"
		}
		end := until.Format(time.RFC3339)
		if row.Hi == 0 { // released before its first id
			end = "-"
		}
		fmt.Fprintf(out, "%d\t%s\t%s\t%s\t%d\n", row.Node, state, end, row.Host, row.PID)
	}
	return out.Flush()
}
