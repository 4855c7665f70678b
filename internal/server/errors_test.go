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
