package server_test

import (
	"testing"

	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

func TestWhatAServerIsSaidToHaveIsThere(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := d.SQL(t)
		s, err := server.Detect(t.Context(), db)
		check.Must(t, err)
		works := func(statement string) bool {
			_, err := db.Exec(statement)
			return err == nil
		}
		check.Equal(t, works("CREATE TABLE t (u uuid)"), s.HasUUIDType || s.KeepsAnyValue)
		check.Equal(t, works("SELECT @@innodb_snapshot_isolation"), s.MayIsolateSnapshots)
		check.Equal(t, works("CREATE TABLE "+s.Family.Quote("a.`\"b")+" (u "+s.UUIDColumn+")"), true)
		check.Equal(t, works("SELECT 1 FROM "+s.Family.Quote("", "a.`\"b")+" FOR UPDATE"), !s.LocksFile)
	})
}

func TestVitessIsKnownUnderAnyVersion(t *testing.T) {
	for version, want := range map[string]bool{
		"8.4.6-Vitess": true, "8.0.30 Version: 24.0.4 (Git revision 1f2e branch 'main')": true, "8.0.30 MySQL Community Server - GPL": false,
	} {
		check.Equal(t, server.OfMySQLVersion(version).UnionDropsLocks, want)
	}
}

func TestCasts(t *testing.T) {
	for family, casts := range map[server.Family]map[string]string{
		server.MySQL:    {"TIMESTAMP(3) NULL": "datetime(3)", "decimal(8,2) unsigned": "decimal(8,2)", "date": "date", "binary(16)": "", "varchar(9)": "", "float": ""},
		server.Postgres: {"timestamp(3) with time zone": "timestamp(3) with time zone", "timestamptz": "timestamptz", "date[]": "", "daterange": ""},
		server.SQLite:   {"date": ""},
	} {
		for columnType, want := range casts {
			check.Equal(t, family.RoundingOf(columnType).Cast, want)
		}
	}
}

func TestAFloatIsRoundedWithoutTheServer(t *testing.T) {
	round, number := server.MySQL.RoundingOf("float unsigned").Apply, 1.1
	for _, value := range []any{number, &number, "1.1", float32(number)} {
		check.Equal[any](t, round(value), float64(float32(number)))
	}
	check.Equal(t, round(nil), nil)
}
