package plugin_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/sqltable"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
)

// The roles and their default rights are those of a Supabase project.
func TestThePublicRolesOfSupabaseCannotReachOurTables(t *testing.T) {
	formats := []sqltable.Format{sqltable.Nodes, sqltable.Counters, sqltable.Series}
	ddl := func(t *testing.T, d testdb.DB, statements int) {
		for _, format := range formats {
			script, err := format.DDL(server.Postgres, "")
			check.Must(t, err)
			testdb.Exec(t, d.SQL(t), strings.Split(script, ";")[:statements]...)
		}
	}
	start := func(t *testing.T, d testdb.DB) {
		_, err := segment.SQL(t.Context(), d.SQL(t), segment.SQLConfig{})
		check.Must(t, errors.Join(err, open(t, d).AutoMigrate(&gormid.Series{})))
	}
	for name, makeTables := range map[string]func(*testing.T, testdb.DB){
		"by the library":      start,
		"by gormid ddl":       func(t *testing.T, d testdb.DB) { ddl(t, d, 2) },
		"by the last release": func(t *testing.T, d testdb.DB) { ddl(t, d, 1); start(t, d) },
	} {
		t.Run(name, func(t *testing.T) {
			d := testdb.New(t, "postgres")
			db := d.SQL(t)
			for _, role := range []string{"anon", "authenticated"} {
				_, _ = db.Exec("CREATE ROLE " + role) // It may be there.
				testdb.Exec(t, db, "ALTER DEFAULT PRIVILEGES IN SCHEMA "+d.Schema+" GRANT ALL ON TABLES TO "+role)
			}
			makeTables(t, d)
			var open string
			check.Must(t, db.QueryRow(`SELECT string_agg(DISTINCT grantee || ' ' || table_name, ', ') FROM information_schema.table_privileges
				WHERE table_schema = $1 AND grantee IN ('anon', 'authenticated')`, d.Schema).Scan(&open))
			check.Equal(t, open, "authenticated gormid_series")
		})
	}
}
