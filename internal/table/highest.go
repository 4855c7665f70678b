package table

import (
	"database/sql"
	"errors"
	"strconv"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/server"
)

// Highest returns the highest integer in a column of the statement's table. It returns 0
// if there is none, and if the table or the column is not there or may not be read.
//
// It may be called before GORM has chosen the statement's connection.
func (t *Tables) Highest(db *gorm.DB, column string) (highest int64, err error) {
	db = db.Session(&gorm.Session{Initialized: true})
	db.DryRun = false // A dry run takes real ids too.
	if route := db.Callback().Create().Get("gorm:db_resolver"); route != nil {
		route(db)
	}
	if dialect.PoolOf(db) == nil {
		return 0, nil // The handle has no database behind it.
	}
	d, conn := t.Again(db), NewConn(db, t.Server)
	if d.Err != nil && !errors.Is(d.Err, ErrUnknownDialect) && !server.IsMisnamed(d.Err) && !conn.IsBehindMiddleware() {
		return 0, d.Err // A counter that starts too low stays so.
	}
	live := d.Columns.Find(column)
	if live == nil || !d.MaySelect {
		return 0, nil
	}
	// The highest text need not be the highest number, so text is read whole.
	selected := db.Statement.Quote(column)
	if ParseType(live.Type.Name, t.Server.Family).IsNumber() {
		selected = "max(" + selected + ")"
	}
	var text sql.NullString
	err = conn.Scan("SELECT "+selected+" FROM "+conn.Table, nil, []any{&text}, func() {
		if n, err := strconv.ParseInt(text.String, 10, 64); err == nil {
			highest = max(highest, n)
		}
	})
	if conn.IsBehindMiddleware() && conn.Context.Err() == nil {
		return highest, nil // It may be unable to route a query for all rows.
	}
	return highest, err
}
