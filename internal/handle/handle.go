// Package handle prepares a caller's *gorm.DB for the tools that send many
// statements through it.
package handle

import (
	"reflect"

	"gorm.io/gorm"
	"gorm.io/gorm/logger"
	"gorm.io/gorm/schema"
)

// maxNesting is far above the depth to which real scopes add other scopes.
const maxNesting = 100

// Primary returns a session whose reads dbresolver sends to the primary, because a
// replica may be behind. Its scopes have run, so its table and conditions are final.
func Primary(db *gorm.DB) *gorm.DB {
	// GORM runs scopes in rounds, and does not show whether another round is coming.
	// So this scope puts itself at the end of each.
	var (
		last   func(*gorm.DB) *gorm.DB
		rounds int
	)
	last = func(tx *gorm.DB) *gorm.DB {
		db, rounds = tx, rounds+1
		if rounds < maxNesting {
			return tx.Scopes(last)
		}
		return tx
	}
	db.Session(&gorm.Session{}).Scopes(last).Migrator() // which runs the scopes, and no callback
	return db.Set("gorm:db_resolver:write", struct{}{}).Session(&gorm.Session{})
}

// Routed returns a statement that has a model's table, and the pool that the table is in.
// db must be from [Primary]. A dry run has GORM name the table, and dbresolver choose the database.
func Routed(db *gorm.DB, s *schema.Schema) *gorm.DB {
	tx := db.Model(reflect.New(s.ModelType).Interface())
	dry := tx.Session(&gorm.Session{DryRun: true, Logger: logger.Discard}).
		Find(reflect.New(reflect.SliceOf(s.ModelType)).Interface()).Statement
	tx.Statement.Schema = s
	tx.Statement.Table = dry.Table
	tx.Statement.TableExpr = dry.TableExpr
	tx.Statement.ConnPool = dry.ConnPool
	return tx
}
