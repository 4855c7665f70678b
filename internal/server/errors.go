package server

import (
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// With no driver to import, its errors are known by their methods, fields and text.

// mysqlError matches the number and the SQLSTATE at the start of go-sql-driver's errors.
var mysqlError = regexp.MustCompile(`^Error (\d+)(?: \((\w{5})\))?:`)

// code is what a server calls an error. Each family sets the parts that it has.
type code struct {
	state  string // the SQLSTATE
	number string // MySQL's
	sqlite int    // SQLite's primary result code
}

// codeOf returns the first code among err and those that it wraps or joins.
func codeOf(err error) code {
	if err == nil {
		return code{}
	}
	switch coded := err.(type) { //nolint:errorlint // It unwraps below.
	case interface{ SQLState() string }:
		return code{state: coded.SQLState()}
	case interface{ Code() int }:
		return code{sqlite: coded.Code() & 0xff}
	}
	if m := mysqlError.FindStringSubmatch(err.Error()); m != nil {
		return code{state: m[2], number: m[1]}
	}
	if v := reflect.ValueOf(err); v.Kind() == reflect.Struct && v.FieldByName("ExtendedCode").CanInt() { // mattn/go-sqlite3
		return code{sqlite: int(v.FieldByName("ExtendedCode").Int()) & 0xff}
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			if c := codeOf(err); c != (code{}) {
				return c
			}
		}
	}
	return codeOf(errors.Unwrap(err))
}

// These are SQLite's result codes.
const (
	sqliteError      = 1
	sqliteBusy       = 5
	sqliteLocked     = 6
	sqliteReadOnly   = 8
	sqliteTooBig     = 18
	sqliteConstraint = 19
	sqliteMismatch   = 20
)

var (
	// refusedStates are the classes of bad data, constraints, the state of the transaction,
	// rights and syntax, errors that a trigger raises, locks, and deadlocks.
	refusedStates = []string{"21", "22", "23", "25", "42", "44", "45", "P0", "55", "40001", "40P01"}
	// refusedNumbers have no SQLSTATE of their own: a lock wait, a cut or bad value, a read-only
	// server, a column with no default, and a CHECK.
	refusedNumbers = []string{"1205", "1265", "1366", "1290", "1364", "3819"}
	refusedResults = []int{sqliteError, sqliteBusy, sqliteLocked, sqliteReadOnly, sqliteTooBig, sqliteConstraint, sqliteMismatch}
)

// IsRefusal reports whether the server has said that a statement took no effect.
// After any other error, such as a lost connection, it may have.
func IsRefusal(err error) bool {
	c := codeOf(err)
	return slices.Contains(refusedNumbers, c.number) || slices.Contains(refusedResults, c.sqlite) ||
		slices.ContainsFunc(refusedStates, func(class string) bool { return strings.HasPrefix(c.state, class) })
}

// IsBusy reports whether another connection holds a SQLite file.
func IsBusy(err error) bool {
	c := codeOf(err)
	return c.sqlite == sqliteBusy || c.sqlite == sqliteLocked
}

// EndsTransaction reports whether MySQL has rolled the transaction back: to end a deadlock,
// or on MariaDB because a row was newer than its snapshot.
func EndsTransaction(err error) bool {
	c := codeOf(err)
	return c.number == "1213" || c.number == "1020"
}

// conflictNumbers are a deadlock, a lock wait, a newer row on MariaDB, Group Replication's conflict, and TiDB's.
var conflictNumbers = []string{"1213", "1205", "1020", "3101", "9007", "8002"}

// IsConflict reports whether another transaction was in the way, so that the whole transaction may work if it runs again.
func IsConflict(err error) bool {
	c := codeOf(err)
	return c.state == "40001" || c.state == "40P01" || c.state == "55P03" || slices.Contains(conflictNumbers, c.number) || IsBusy(err)
}

// IsDenied reports whether the role lacks a right to a table or a column.
func IsDenied(err error) bool {
	c := codeOf(err)
	return c.state == "42501" || c.number == "1142" || c.number == "1143"
}

// IsBadData reports whether a value did not suit its column, or a column lacked one.
func IsBadData(err error) bool {
	c := codeOf(err)
	return strings.HasPrefix(c.state, "22") || c.state == "23502" || c.number == "1364"
}

// IsMisnamed reports whether a statement named a table, a column or a right that is not there.
func IsMisnamed(err error) bool {
	c := codeOf(err)
	return strings.HasPrefix(c.state, "42") || c.sqlite == sqliteError
}

// duplicate is for a driver whose errors have no code, or one that is not specific.
var duplicate = regexp.MustCompile(`Duplicate entry|duplicate key value|UNIQUE constraint failed`)

// IsDuplicate reports whether a unique key refused a row.
func IsDuplicate(err error) bool {
	c := codeOf(err)
	return c.state == "23505" || c.number == "1062" || err != nil && duplicate.MatchString(err.Error())
}
