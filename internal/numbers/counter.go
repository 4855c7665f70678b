package numbers

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// Table holds the counters, in whichever schema the connection uses by default.
const Table = "gormid_series"

// conn is the SQL of series, on the connection of one statement.
type conn struct {
	table.Conn
	live *table.Description // of the statement's table
}

// counterID returns the key of a series' counter.
func counterID(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:])
}

// errUnsure comes with the error of a statement that may have run all the same.
var errUnsure = errors.New("it is not known whether the counter was raised")

var errShared = errors.New("the search path finds its table and " + Table +
	" in different schemas, so other tenants would share its counters; " +
	"create " + Table + " in the table's schema too, or name the table with its schema")

// Raise adds n to a counter, which it makes if need be, and locks it until the
// transaction ends. With an error, raised tells whether n was added.
//
// It takes one upsert, because transactions that read first deadlock on a new series.
func (c conn) Raise(name string, n int64) (highest int64, raised bool, err error) {
	if err := c.Context.Err(); err != nil {
		return 0, false, err
	}
	const insert = "INSERT INTO " + Table + " (id, name, highest) VALUES (?, ?, ?) "
	id, targets := counterID(name), []any{&highest}
	if c.Server.Family != server.MySQL {
		upsert := insert + "ON CONFLICT (id) DO UPDATE SET highest = " +
			Table + ".highest + excluded.highest RETURNING highest"
		args, shared := []any{id, name, n}, false
		// Each transaction may have a search path of its own.
		if c.Server.Family == server.Postgres && !strings.Contains(c.Table, ".") {
			upsert += ", (pg_identify_object('pg_class'::regclass, to_regclass(?), " +
				"0)).schema <> (pg_identify_object('pg_class'::regclass, tableoid, 0)).schema IS TRUE"
			args, targets = append(args, c.Table), append(targets, &shared)
		}
		if err = c.Scan(c.Server.Family.Bind(upsert), args, targets, func() { raised = true }); shared {
			err = errShared
		}
	} else if err = c.Exec(insert+"ON DUPLICATE KEY UPDATE highest = highest + ?", []any{id, name, n, n}); err == nil {
		// A plain read would start a snapshot, or see an old one if n is 0.
		err = c.Uncancelled().Scan("SELECT highest FROM "+Table+" WHERE id = ? FOR UPDATE",
			[]any{id}, targets, func() {})
		raised = true
	}
	if err != nil && c.Context.Err() != nil {
		err = errors.Join(err, errUnsure)
	}
	return highest, raised, err
}

// Add changes a counter that the transaction has raised.
func (c conn) Add(name string, n int64) error {
	return c.Uncancelled().Exec(c.Server.Family.Bind("UPDATE "+Table+" SET highest = highest + ? WHERE id = ?"),
		[]any{n, counterID(name)})
}

// setMark follows the name of a counter that SetNext has set to 0. Any other at 0 is new.
// No name ends that way by itself, since a comma in a number is escaped.
const setMark = ",set"

// Set changes a counter that the transaction has raised.
func (c conn) Set(name string, highest int64) error {
	stored := name
	if highest == 0 {
		stored += setMark
	}
	return c.Exec(c.Server.Family.Bind("UPDATE "+Table+" SET highest = ?, name = ? WHERE id = ?"),
		[]any{highest, stored, counterID(name)})
}

// IsSet is for a counter at 0 that the transaction has raised.
func (c conn) IsSet(name string) (bool, error) {
	query, stored := "SELECT name FROM "+Table+" WHERE id = ?", ""
	if c.Server.ReadsSnapshot {
		query += " FOR UPDATE"
	}
	err := c.Scan(c.Server.Family.Bind(query), []any{counterID(name)}, []any{&stored}, func() {})
	return strings.HasSuffix(stored, setMark), err
}
