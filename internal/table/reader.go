package table

import (
	"database/sql"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/gormid/gormid/internal/server"
)

// ErrUnknownDialect means that the database's catalog is not known here.
var ErrUnknownDialect = errors.New("gormid can read the tables of MySQL, MariaDB, Postgres and SQLite only")

// Query runs a statement in which ? stands for an argument.
type Query func(sql string, args ...any) (*sql.Rows, error)

// Records returns the rows of any query.
func (q Query) Records(query string, args ...any) ([]server.Record, error) {
	return server.Records(q(query, args...)) //nolint:rowserrcheck // Records checks it
}

// Reader reads the catalog of one database.
type Reader struct {
	Family server.Family
	Query
	// Aside is for the questions that would start the snapshot of a MySQL transaction.
	// If it is nil, only those that must be asked go to Query.
	Aside Query
}

// Describe reads a table. The description has no columns if there is no such table.
func (r Reader) Describe(quotedTable string) *Description {
	d := &Description{MaySelect: true, ReadAt: time.Now()}
	var err error
	switch r.Family {
	case server.MySQL:
		err = r.describeMySQL(d, quotedTable)
	case server.Postgres:
		err = r.describePostgres(d, quotedTable)
	case server.SQLite:
		err = r.describeSQLite(d, quotedTable)
	default:
		err = ErrUnknownDialect
	}
	if err != nil {
		return &Description{Err: err}
	}
	return d
}

// Columns is the part of Describe that a migration starts from. On MySQL, it gives
// each type exactly as SHOW COLUMNS spells it.
func (r Reader) Columns(quotedTable string) (Columns, error) {
	if r.Family == server.MySQL {
		records, err := show(r.Query, "COLUMNS FROM", quotedTable)
		return r.columnsOf(records), err
	}
	d := r.Describe(quotedTable)
	return d.Columns, d.Err
}

// columnsOf reads an answer that has the names which SHOW COLUMNS uses.
func (r Reader) columnsOf(records []server.Record) (columns Columns) {
	for _, c := range records {
		columns = append(columns, &Column{
			Name: c["field"], Type: storedType(c["type"], r.Family), Filler: fillerOf(c),
			NotNull: c["null"] == "NO", HasDefault: isDefault(c["default"]),
			IsZonelessDomain: c["is_zoneless_domain"] == "true",
		})
	}
	return columns
}

var noDefault = regexp.MustCompile(`(?i)^(|NULL|0|'0')$`)

func isDefault(text string) bool { return !noDefault.MatchString(text) }

func fillerOf(column server.Record) Filler {
	switch extra := column["extra"]; {
	case strings.Contains(extra, "auto_increment"):
		return AutoIncrement
	case strings.Contains(extra, " GENERATED"), column["attgenerated"] == "s", column["attgenerated"] == "v":
		return Computed
	case column["attidentity"] == "a":
		return IdentityAlways
	case column["attidentity"] == "d":
		return Identity
	case strings.Contains(column["default"], "nextval("):
		return NextVal
	}
	return None
}

// BareName returns the name of a table with no schema and no quotes.
func BareName(quotedTable string) string {
	return strings.Trim(quotedTable[strings.LastIndex(quotedTable, ".")+1:], "`\"")
}
