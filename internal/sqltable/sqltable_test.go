package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/DATA-DOG/go-sqlmock"
	_ "github.com/glebarez/go-sqlite" // the "sqlite" driver

	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/testkit/check"
)

func mock(t *testing.T) (*sql.DB, sqlmock.Sqlmock) {
	db, m, err := sqlmock.New()
	check.Must(t, err)
	t.Cleanup(func() { check.Must(t, m.ExpectationsWereMet()) })
	return db, m
}

func value(v any) *sqlmock.Rows { return sqlmock.NewRows([]string{"v"}).AddRow(v) }

func begin(m sqlmock.Sqlmock) {
	m.ExpectBegin()
	m.ExpectExec("^UPDATE .* WHERE 1 = 0$").WillReturnResult(sqlmock.NewResult(0, 0))
}

func TestAServerOfNoKnownDialectIsNamed(t *testing.T) {
	refused := errors.New("syntax error")
	for _, hasVersion := range []bool{true, false} {
		db, m := mock(t)
		if hasVersion {
			m.ExpectQuery("version").WillReturnRows(value("24.3.1"))
			m.ExpectQuery("@@version_comment").WillReturnError(refused)
		} else {
			m.ExpectQuery("version").WillReturnError(refused)
			m.ExpectQuery("sqlite_version").WillReturnError(refused)
		}
		_, err := Open(t.Context(), db, Nodes, "")
		check.ErrorHas(t, err, "not MySQL, MariaDB, Postgres or SQLite")
	}
}

// The mock refuses any statement that is not listed, such as SET TRANSACTION or a raw COMMIT.
func TestMySQLTransactionsSetNothingAndOutliveAnUnreadableMark(t *testing.T) {
	db, m := mock(t)
	m.ExpectQuery("version").WillReturnRows(value("8.4.0"))
	m.ExpectQuery("@@version_comment").WillReturnRows(sqlmock.NewRows([]string{"v", "c"}).AddRow("8.4.0", ""))
	m.ExpectQuery("DATABASE").WillReturnRows(value("app"))
	table, err := Open(t.Context(), db, Nodes, "")
	check.Must(t, err)
	for range len(table.markChoices()) - 1 {
		begin(m)
		m.ExpectQuery("@@server_").WillReturnError(errors.New("unknown system variable"))
		m.ExpectRollback()
		begin(m)
		m.ExpectExec("FROM `app`.`gormid_nodes` WHERE 1 = 0").WillReturnResult(sqlmock.NewResult(0, 0))
		m.ExpectCommit()
	}
	begin(m)
	m.ExpectCommit()
	begin(m)
	m.ExpectQuery("SHOW INDEX FROM `app`.`gormid_nodes`").
		WillReturnRows(sqlmock.NewRows([]string{"Non_unique", "Key_name", "Column_name"}).AddRow(0, "PRIMARY", "node"))
	m.ExpectCommit()
	check.Must(t, table.Write(t.Context(), func(tx Tx) error {
		check.Equal(t, tx.Mark, noMark)
		return nil
	}))
}

// This proxy sends a locking read to the primary, and at times the next plain read to a replica.
func TestAWriteTrustsNoNewMarkUntilItHasWritten(t *testing.T) {
	db, m := mock(t)
	table := &Table{Server: server.OfMySQLVersion(""), db: db, format: Counters, quoted: "t"}
	table.markQueries.Store(&table.markChoices()[0])
	expectMark := func(created string) {
		m.ExpectQuery("@@server_uuid.*FOR UPDATE").WillReturnRows(sqlmock.NewRows([]string{"a", "b"}).AddRow("primary", 1))
		m.ExpectQuery("create_time").WillReturnRows(value(created))
	}
	write := func() (mark string) {
		m.ExpectCommit()
		check.Must(t, table.Write(t.Context(), func(tx Tx) error { mark = tx.Mark; return nil },
			Lookup{SQL: "SELECT max_id FROM {table}" + table.ForUpdate(), Into: new(int)}))
		return mark
	}
	begin(m)
	expectMark("on the primary")
	m.ExpectQuery("SHOW INDEX").WillReturnRows(sqlmock.NewRows([]string{"Key_name", "Column_name"}).AddRow("PRIMARY", "biz_tag"))
	want := write()

	m.ExpectBegin()
	expectMark("on the primary")
	check.Equal(t, write(), want)

	m.ExpectBegin()
	expectMark("on the replica")
	m.ExpectExec("^UPDATE t SET max_id = max_id WHERE 1 = 0$").WillReturnResult(sqlmock.NewResult(0, 0))
	expectMark("on the primary")
	check.Equal(t, write(), want)
}

func inMemory(t *testing.T) *Table {
	db, err := sql.Open("sqlite", ":memory:")
	check.Must(t, err)
	t.Cleanup(func() { db.Close() })
	table, err := Open(t.Context(), db, Counters, "")
	check.Must(t, err)
	check.Must(t, table.Ensure(t.Context()))
	return table
}

type coded string

func (coded) Error() string      { return "Fehler" }
func (c coded) SQLState() string { return string(c) }

func TestOnlyConflictsAreTriedAgain(t *testing.T) {
	table := inMemory(t)
	for failure, want := range map[error]int{
		ErrConflict: 2, fmt.Errorf("wrapped: %w", coded("40001")): 2, coded("23505"): 1,
		errors.New("Error 1213 (40001): Deadlock found when trying to get lock"):                           2,
		errors.New("Error 3101 (40000): Plugin instructed the server to rollback the current transaction"): 2,
		errors.New("Error 9007 (HY000): Write conflict, txnStartTS=1"):                                     2,
		errors.New("Error 1020 (HY000): Record has changed since last read in table 't'"):                  2,
		errors.New("Error 1062 (23000): Duplicate entry '40001' for key 'PRIMARY'"):                        1,
	} {
		var tries int
		_ = table.Write(t.Context(), func(Tx) error {
			if tries++; tries == 1 {
				return failure
			}
			return nil
		})
		if tries != want {
			t.Errorf("%v: %d tries, want %d", failure, tries, want)
		}
	}
}

func TestACommitCountsOnlyWhileItsContextIsLive(t *testing.T) {
	table := inMemory(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	check.ErrorIs(t, table.Write(ctx, func(Tx) error { cancel(); return nil }), context.Canceled)
	check.Must(t, table.probe(t.Context())) // the database in memory is still there
}

func TestNamesAreQuotedAndNeverExpanded(t *testing.T) {
	tx := Tx{table: &Table{Server: &server.Server{Family: server.Postgres}, format: Nodes, quoted: server.Postgres.Quote(`a"b`, "{key}?")}}
	check.Equal(t, tx.expand("SELECT ? FROM {table} WHERE {key} = ?"), `SELECT $1 FROM "a""b"."{key}?" WHERE node = $2`)
}
