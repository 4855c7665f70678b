package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/gormid/gormid/internal/lease"
	"github.com/gormid/gormid/internal/server"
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
		db, err := openDatabase(*dsn, toWrite)
		if err != nil {
			return err
		}
		defer db.Close()
		ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
		defer cancel()

		// A database may have only one of the two tables, but a table that was named must be there.
		named := map[string]bool{}
		flags.Visit(func(f *flag.Flag) { named[f.Name] = true })
		nodesErr := recoverNodes(ctx, c.out, db, nodeTable)
		if nodesErr != nil && !errors.Is(nodesErr, errNothingToRecover) {
			return nodesErr
		}
		countersErr := recoverCounters(ctx, c.out, db, *counterTable)
		switch noCounters := errors.Is(countersErr, errNothingToRecover); {
		case nodesErr != nil && (noCounters || named["table"]):
			return errors.Join(nodesErr, countersErr)
		case nodesErr != nil:
			fmt.Fprintln(c.err, "warning:", nodesErr)
		case noCounters && !named["segment-table"]:
			return nil
		}
		return countersErr
	}
}

func recoverNodes(ctx context.Context, out io.Writer, db *sql.DB, name string) error {
	table, err := openNodes(ctx, db, name)
	if err != nil {
		return err
	}
	for store := (lease.SQL{Table: table}); ; {
		s, err := store.Read(ctx, 0, math.MaxInt64)
		if errors.Is(err, lease.ErrNoTable) || err == nil && s.Row(lease.LayoutNode).Version == 0 {
			return fmt.Errorf("%w: %s records no lease; check --table, or if the table was lost, "+
				"run \"gormid new snowflake\" with your --layout and then this again", errNothingToRecover, name)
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

// recoverCounters spoils the stored marks, so that the next reservation sees a change.
func recoverCounters(ctx context.Context, out io.Writer, db *sql.DB, name string) error {
	table, err := sqltable.Open(ctx, db, sqltable.Counters, name)
	if err != nil {
		return err
	}
	var losses sql.NullString
	stored := sqltable.Lookup{
		SQL:  "SELECT description FROM {table} WHERE biz_tag = ?" + table.ForUpdate(),
		Args: []any{sqltable.CounterLossRow},
		Into: &losses,
	}
	err = table.Write(ctx, func(tx sqltable.Tx) error {
		const set = "UPDATE {table} SET description = ? WHERE biz_tag = ?"
		write := set
		if !losses.Valid {
			write = "INSERT INTO {table} (description, biz_tag, max_id, step) VALUES (?, ?, 1, 1000)"
		}
		_, counts, _ := strings.Cut(losses.String, " ")
		_, err := tx.Exec(ctx, write, sqltable.LostMark+" "+counts, sqltable.CounterLossRow)
		if err == nil {
			_, err = tx.Exec(ctx, set, sqltable.LostMark, sqltable.CounterMarkRow)
		}
		return err
	}, stored)
	if server.IsMissingTable(err) {
		return fmt.Errorf("%w: there is no table %s; check --segment-table, or if it was lost, "+
			"Advance each counter past the highest id that was issued", errNothingToRecover, name)
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", name, err)
	}
	_, err = fmt.Fprintf(out, "%s: every counter jumps at its next reservation, unless its store has NoGap\n", name)
	return err
}
