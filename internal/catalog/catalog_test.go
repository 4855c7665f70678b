package catalog_test

import (
	"database/sql"
	"slices"
	"strings"
	"testing"

	"github.com/gormid/gormid/internal/catalog"
	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

func TestATableIsDescribedAlikeOnEveryDatabase(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := d.Gorm(t)
		testdb.Exec(t, d.SQL(t), "CREATE TABLE t (id bigint PRIMARY KEY, a date, b int, c int UNIQUE, UNIQUE (b, a))", "CREATE INDEX plain ON t (a)")
		reader := catalog.Reader{Family: dialect.Of(db.Dialector), Query: func(query string, args ...any) (*sql.Rows, error) { return db.Raw(query, args...).Rows() }}

		types, err := reader.ColumnTypes(db.Statement.Quote("t"))
		check.Must(t, err)
		check.Equal(t, []any{len(types), types["a"]}, []any{4, "date"})
		types, err = reader.ColumnTypes(db.Statement.Quote("missing"))
		check.Must(t, err)
		check.Equal(t, types, map[string]string{})

		keys, err := reader.UniqueKeys(db.Statement.Quote("t"), []string{"id", "A", "b"})
		check.Must(t, err)
		var columns []string
		for _, key := range keys {
			columns = append(columns, strings.Join(key.Columns(), " "))
		}
		slices.Sort(columns)
		check.Equal(t, columns, []string{"b A", "id"})
	})
}
