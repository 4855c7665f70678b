package numbers

import (
	"context"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/sqltable"
)

// CloseToPublic takes the table away from Supabase's anonymous role: now, and after AutoMigrate has made it.
func CloseToPublic(db *gorm.DB, s *server.Server) error {
	if s.Family != server.Postgres || db.DryRun || dialect.PoolOf(db) == nil || dialect.IsMock(db) {
		return nil
	}
	closing := func(db *gorm.DB) {
		ctx, cancel := context.WithTimeout(db.Statement.Context, 2*time.Second)
		defer cancel()
		// A database that is down must not stop Use.
		_, _ = db.Statement.ConnPool.ExecContext(ctx, sqltable.Series.Closing(Table))
	}
	closing(db)
	return db.Callback().Raw().After("gorm:raw").Register("gormid:close", func(db *gorm.DB) {
		if db.Error == nil && !db.DryRun && strings.HasPrefix(db.Statement.SQL.String(), `CREATE TABLE "`+Table+`"`) {
			closing(db)
		}
	})
}
