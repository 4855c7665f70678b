package server_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

func TestErrorsAreKnownByTheirCodes(t *testing.T) {
	type class struct{ refusal, duplicate, misnamed bool }
	classOf := func(err error) class {
		err = fmt.Errorf("wrapped: %w", err)
		return class{server.IsRefusal(err), server.IsDuplicate(err), server.IsMisnamed(err)}
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := d.SQL(t)
		testdb.Exec(t, db, "CREATE TABLE t (id int NOT NULL PRIMARY KEY)", "INSERT INTO t VALUES (1)")
		for statement, want := range map[string]class{
			"INSERT INTO t VALUES (1)":    {refusal: true, duplicate: true},
			"INSERT INTO t VALUES (NULL)": {refusal: true},
			"INSERT INTO u VALUES (1)":    {refusal: true, misnamed: true},
		} {
			_, err := db.Exec(statement)
			check.Equal(t, classOf(err), want)
		}
	})
	for _, unknown := range []error{io.EOF, context.DeadlineExceeded, errors.New("Error 1053 (08S01): Server shutdown in progress")} {
		check.Equal(t, classOf(unknown), class{})
	}
}

type coded string

func (c coded) Error() string    { return "Fehler" }
func (c coded) SQLState() string { return string(c) }

func TestACodeCountsBeforeAnyWords(t *testing.T) {
	type class struct{ readOnly, transient bool }
	for _, c := range []struct {
		err  error
		want class
	}{
		{fmt.Errorf("wrapped: %w", coded("25006")), class{readOnly: true}},
		{errors.New("Error 1792 (25006): Fehler"), class{readOnly: true}},
		{errors.New("Error 1836: Fehler"), class{readOnly: true}},
		{errors.New("Error 1105 (HY000): vttablet: Fehler (errno 1290) (sqlstate HY000)"), class{readOnly: true}},
		{errors.New("attempt to write a readonly database (8)"), class{readOnly: true}},
		{coded("57P03"), class{transient: true}},
		{errors.New("Error 1053 (08S01): Fehler"), class{transient: true}},
		{coded("25P04"), class{transient: true}},
		{errors.New("Error 4031 (HY000): Fehler"), class{transient: true}},
		{errors.New("Error 1105 (HY000): pessimistic lock retry limit reached"), class{transient: true}},
		{errors.New("Error 1180 (HY000): Got error 149 - 'Lock deadlock; Retry transaction' during COMMIT"), class{transient: true}},
		{errors.New("Error 1180 (HY000): Got error 28 - 'No space left on device' during COMMIT"), class{}},
		{fmt.Errorf("user=readonly: %w", coded("53300")), class{transient: true}},
		{io.ErrUnexpectedEOF, class{transient: true}},
		{errors.New("invalid connection"), class{transient: true}},
		{fmt.Errorf("permission denied for schema read_only: %w", coded("42501")), class{}},
		{errors.New("Error 1062 (23000): Duplicate entry '25006' for key 'PRIMARY'"), class{}},
		{errors.New("Error 1146 (42S02): Table 'connection.timeout' doesn't exist"), class{}},
		{errors.New("no such table: geofence"), class{}},
	} {
		if got := (class{server.IsReadOnly(c.err), server.IsTransient(c.err)}); got != c.want {
			t.Errorf("%v: got %+v", c.err, got)
		}
	}
}
