package server

import (
	"context"
	"database/sql/driver"
	"errors"
	"net"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// Every error of a driver is classified here. With no driver to import, its code is found by its methods,
// fields and text. Words count only where no code tells enough, because a server may not speak English,
// and because a message may quote a user's own names.

// mysqlError matches the number and the SQLSTATE at the start of go-sql-driver's errors.
var mysqlError = regexp.MustCompile(`^Error (\d+)(?: \((\w{5})\))?:`)

// shardError matches the number of a shard's error, which Vitess may pass on under a general number of its own.
var shardError = regexp.MustCompile(`\(errno (\d+)\)`)

// code is what a server calls an error. Each family sets the parts that it has.
type code struct {
	state  string // the SQLSTATE
	number string // MySQL's
	sqlite int    // SQLite's primary result code
}

// generalNumbers are those of TiDB and Vitess, of a proxy, and of any failure of a storage engine in a COMMIT.
var generalNumbers = []string{"1105", "9001", "1180"}

// isGeneral is true of no code, and of one that is given to all sorts of errors.
func (c code) isGeneral() bool {
	return c == code{} || slices.Contains(generalNumbers, c.number) || c.state == "XX000" || c.state == "08P01"
}

// isIn takes whole SQLSTATEs, and classes of them.
func (c code) isIn(states []string) bool {
	return slices.ContainsFunc(states, func(state string) bool { return strings.HasPrefix(c.state, state) })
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
		if shard := shardError.FindStringSubmatch(err.Error()); shard != nil && m[1] == "1105" {
			return code{state: m[2], number: shard[1]}
		}
		return code{state: m[2], number: m[1]}
	}
	// mattn/go-sqlite3
	if v := reflect.ValueOf(err); v.Kind() == reflect.Struct && v.FieldByName("ExtendedCode").CanInt() {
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

// says reports whether err's text has some words.
func says(err error, words *regexp.Regexp) bool { return err != nil && words.MatchString(err.Error()) }

func wordsOf(phrases string) *regexp.Regexp { return regexp.MustCompile(`(?i)\b(` + phrases + `)\b`) }

// These are SQLite's result codes.
const (
	sqliteError      = 1
	sqliteBusy       = 5
	sqliteLocked     = 6
	sqliteReadOnly   = 8
	sqliteCannotOpen = 14
	sqliteTooBig     = 18
	sqliteConstraint = 19
	sqliteMismatch   = 20
	sqliteNoDatabase = 26
)

var (
	// refusedStates are the classes of bad data, constraints, the state of the transaction,
	// rights and syntax, errors that a trigger raises, locks, and deadlocks.
	refusedStates = []string{"21", "22", "23", "25", "42", "44", "45", "P0", "55", "40001", "40P01"}
	// refusedNumbers have no SQLSTATE of their own: a lock wait, a cut or bad value, a read-only
	// server, a column with no default, and a CHECK.
	refusedNumbers = []string{"1205", "1265", "1366", "1290", "1364", "3819"}
	refusedResults = []int{
		sqliteError, sqliteBusy, sqliteLocked, sqliteReadOnly, sqliteTooBig, sqliteConstraint, sqliteMismatch,
	}
)

// IsRefusal reports whether the server has said that a statement took no effect.
// After any other error, such as a lost connection, it may have.
func IsRefusal(err error) bool {
	c := codeOf(err)
	return slices.Contains(refusedNumbers, c.number) ||
		slices.Contains(refusedResults, c.sqlite) || c.isIn(refusedStates)
}

var lockedWords = wordsOf(`(database|table) is locked`)

// IsBusy reports whether another connection holds a SQLite file.
func IsBusy(err error) bool {
	c := codeOf(err)
	return c.sqlite == sqliteBusy || c.sqlite == sqliteLocked || c == code{} && says(err, lockedWords)
}

// EndsTransaction reports whether MySQL has rolled the transaction back: to end a deadlock,
// or on MariaDB because a row was newer than its snapshot.
func EndsTransaction(err error) bool {
	c := codeOf(err)
	return c.number == "1213" || c.number == "1020"
}

// conflictNumbers are a deadlock, a lock wait, a newer row on MariaDB, Group Replication's conflict, and TiDB's.
var conflictNumbers = []string{"1213", "1205", "1020", "3101", "9007", "8002"}

var conflictWords = wordsOf(`lock retry limit|write conflict|could not serialize|` +
	`deadlock (found|detected)|(lock|resource) deadlock`)

// IsConflict reports whether another transaction was in the way, so that the whole
// transaction may work if it runs again.
func IsConflict(err error) bool {
	c := codeOf(err)
	return c.state == "40001" || c.state == "40P01" || c.state == "55P03" ||
		slices.Contains(conflictNumbers, c.number) || IsBusy(err) ||
		c.isGeneral() && says(err, conflictWords)
}

// IsDenied reports whether the role lacks a right to a table or a column.
func IsDenied(err error) bool {
	c := codeOf(err)
	return c.state == "42501" || slices.Contains([]string{"1044", "1045", "1142", "1143"}, c.number)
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

// duplicateWords is for a driver whose errors have no code, or one that is not specific.
var duplicateWords = wordsOf(`Duplicate entry|duplicate key value|UNIQUE constraint failed`)

// IsDuplicate reports whether a unique key refused a row.
func IsDuplicate(err error) bool {
	c := codeOf(err)
	return c.state == "23505" || c.number == "1062" || says(err, duplicateWords)
}

var (
	noTableWords    = wordsOf(`no such table`) // SQLite has one code for every mistake in a statement.
	noKeyspaceWords = wordsOf(`table \S+ not found`)
	shardWords      = wordsOf(`not found|vttablet`)
)

// IsMissingTable reports whether a statement named a table that is not there.
func IsMissingTable(err error) bool {
	c := codeOf(err)
	return c.state == "42P01" || c.number == "1146" || says(err, noTableWords)
}

// IsInNoKeyspace reports whether Vitess has found a table in no VSchema.
func IsInNoKeyspace(err error) bool { return says(err, noKeyspaceWords) }

// MayBeFromVitess is true of its errors for a table that is in no VSchema, and of those from a shard.
func MayBeFromVitess(err error) bool { return says(err, shardWords) }

var (
	// readOnlyNumbers are for a read-only server, transaction, mode and storage engine.
	readOnlyNumbers = []string{"1290", "1792", "1836", "1874"}
	readOnlyWords   = wordsOf(`read[-_ ]?only`)
)

// IsReadOnly reports whether the server, or the session, takes no writes.
func IsReadOnly(err error) bool {
	c := codeOf(err)
	if c.state == "25006" || c.sqlite == sqliteReadOnly || slices.Contains(readOnlyNumbers, c.number) {
		return true
	}
	return c.isGeneral() && says(err, readOnlyWords)
}

var (
	// outageNumbers are for too many connections of one user, and for an idle one that was closed.
	outageNumbers = []string{"1203", "1226", "4031"}
	// outageStates are the classes of connections, of a lack of resources and of an
	// operator's actions, and an idle transaction's time-out.
	outageStates = []string{"08", "53300", "57", "25P03", "25P04", "70100"}
	outageWords  = wordsOf(`connections?|conn closed|EOF|interrupted|timeout|shutdown`)
)

// IsTransient reports whether the same statement may work a little later.
func IsTransient(err error) bool {
	c := codeOf(err)
	switch {
	case IsConflict(err), c.isIn(outageStates), slices.Contains(outageNumbers, c.number):
		return true
	case IsRefusal(err):
		return false
	}
	return errors.As(err, new(net.Error)) || errors.Is(err, context.Canceled) ||
		errors.Is(err, driver.ErrBadConn) || says(err, outageWords)
}

var (
	// loginNumbers are for a refused database, password and login method, and for an unknown database.
	loginNumbers = []string{"1044", "1045", "1698", "1049"}
	// of proxies, and of database/sql
	loginWords = wordsOf(`denied|authentication failed|unknown database|does not exist|database is closed`)
)

// IsBadLogin reports whether a pool will never connect, however long one waits.
func IsBadLogin(err error) bool {
	c := codeOf(err)
	return c.isIn([]string{"28", "3D000", "42501"}) || slices.Contains(loginNumbers, c.number) ||
		c.sqlite == sqliteCannotOpen || c.sqlite == sqliteNoDatabase || says(err, loginWords)
}

// SQLite has no codes for the state of a transaction.
var (
	inTransactionWords = wordsOf(`within a transaction`)
	noTransactionWords = wordsOf(`no transaction is active`)
)

// IsInTransaction reports whether SQLite has refused a BEGIN because a transaction is open.
func IsInTransaction(err error) bool { return says(err, inTransactionWords) }

// HasNoTransaction reports whether SQLite has refused to end a transaction because none is open.
func HasNoTransaction(err error) bool { return says(err, noTransactionWords) }

// IsMissingSavepoint is for MySQL.
func IsMissingSavepoint(err error) bool { return codeOf(err).number == "1305" }
