package table

import (
	"context"
	"database/sql"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/server"
)

// Conn sends SQL on the connection of one statement, and past GORM's callbacks, so
// that no replica, scope or soft delete hides a row.
type Conn struct {
	Context context.Context
	Server  *server.Server
	Table   string // the statement's, as it is written in SQL

	// OnlyReads is set for a statement that must not become the writer of a SQLite file.
	OnlyReads bool

	db   *gorm.DB
	pool gorm.ConnPool
}

// NewConn serves db's statement, which must be parsed.
func NewConn(db *gorm.DB, s *server.Server) Conn {
	return ConnFor(db, s, quotedName(db))
}

// ConnFor is NewConn for any table, as it is written in SQL.
func ConnFor(db *gorm.DB, s *server.Server, table string) Conn {
	// A transaction prepares each statement anew, and GORM's cache would keep every length of IN.
	return Conn{Context: db.Statement.Context, Server: s, Table: table, db: db, pool: basePool(db.Statement.ConnPool)}
}

// TableName returns the table with its schema, if the statement names one, and with no quotes.
func (c Conn) TableName() string { return unquote.Replace(c.Table) }

// Pool returns nil if middleware hides which database the statement is on.
func (c Conn) Pool() *sql.DB { return dialect.PoolOf(c.db) }

// Uncancelled returns a Conn for work that must be finished, and that waits for no lock.
func (c Conn) Uncancelled() Conn {
	c.Context = context.WithoutCancel(c.Context)
	return c
}

// QueryContext is for questions about the server and its catalog, which are not logged.
func (c Conn) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if len(args) > 0 {
		query = c.Server.Family.Bind(query)
	}
	return c.pool.QueryContext(ctx, query, args...)
}

// Reader returns a reader of the catalog.
func (c Conn) Reader() Reader {
	return Reader{Family: c.Server.Family, Query: func(query string, args ...any) (*sql.Rows, error) {
		return c.QueryContext(c.Context, query, args...)
	}}
}

// run sends a statement that changes no row, and does not log it.
func (c Conn) run(query string) error {
	_, err := c.pool.ExecContext(context.WithoutCancel(c.Context), query)
	return err
}

// NewQuery returns an empty statement on the same table, to write SQL with.
func (c Conn) NewQuery() *gorm.Statement {
	stmt := c.db.Statement
	return &gorm.Statement{
		DB:        c.db,
		Context:   c.Context,
		Schema:    stmt.Schema,
		Table:     stmt.Table,
		TableExpr: stmt.TableExpr,
	}
}

// Build writes head, the conditions and tail. It binds each value in the form of its column.
func (c Conn) Build(head clause.Expr, conditions []clause.Expression, tail ...clause.Expression) (string, []any) {
	q := c.NewQuery()
	q.BuildClauses = []string{"HEAD", "WHERE"}
	q.Clauses = map[string]clause.Clause{"HEAD": {Expression: head}}
	if len(conditions) > 0 {
		q.AddClause(clause.Where{Exprs: conditions})
	}
	idfield.Bind(q)
	q.Build(q.BuildClauses...)
	for _, part := range tail {
		q.SQL.WriteByte(' ')
		part.Build(q)
	}
	return q.SQL.String(), q.Vars
}

// Exec runs a statement and logs it.
func (c Conn) Exec(query string, args []any) (err error) {
	affected := int64(-1)
	defer Trace(c.Context, c.db, time.Now(), query, args, &affected, &err)
	result, err := c.pool.ExecContext(c.Context, query, args...)
	if err == nil {
		affected, _ = result.RowsAffected()
	}
	return err
}

// Scan runs a query and logs it. It calls each after it has read a row into the targets.
func (c Conn) Scan(query string, args, targets []any, each func()) (err error) {
	var count int64
	defer Trace(c.Context, c.db, time.Now(), query, args, &count, &err)
	result, err := c.pool.QueryContext(c.Context, query, args...)
	if err != nil {
		return err
	}
	defer result.Close()
	for ; result.Next(); count++ {
		if err := result.Scan(targets...); err != nil {
			return err
		}
		each()
	}
	return result.Err()
}

// Trace logs a statement that went past GORM's callbacks. It takes pointers so that it can be deferred.
func Trace(ctx context.Context, db *gorm.DB, start time.Time, query string, args []any, count *int64, err *error) {
	db.Logger.Trace(ctx, start, func() (string, int64) {
		if filter, ok := db.Logger.(gorm.ParamsFilter); ok {
			query, args = filter.ParamsFilter(ctx, query, args...)
		}
		return db.Explain(query, args...), *count
	}, *err)
}
