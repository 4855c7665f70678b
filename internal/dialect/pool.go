package dialect

import (
	"database/sql"
	"reflect"
	"strings"

	"gorm.io/gorm"
)

// poolField is where a transaction keeps its pool. GORM looks it up in each call of DB, which allocates.
var poolField, _ = reflect.TypeFor[sql.Tx]().FieldByName("db")

// PoolOf returns the pool that a statement's connection is from, or else the handle's.
// It returns nil if middleware hides both.
func PoolOf(db *gorm.DB) *sql.DB {
	if tx, ok := db.Statement.ConnPool.(*sql.Tx); ok && tx != nil && poolField.Type == reflect.TypeFor[*sql.DB]() {
		return (*sql.DB)(reflect.ValueOf(tx).Elem().Field(poolField.Index[0]).UnsafePointer())
	}
	if pool, err := db.DB(); err == nil {
		return pool
	}
	pool, _ := (&gorm.DB{Config: db.Config}).DB()
	return pool
}

// IsMock reports whether go-sqlmock or its like stands in for the database. A test has then
// listed the statements that it expects, so gormid adds none that only guard against real tables.
// It goes by the driver's package, since none is imported here.
func IsMock(db *gorm.DB) bool {
	pool := PoolOf(db)
	if pool == nil {
		return false
	}
	driver := reflect.TypeOf(pool.Driver())
	if driver != nil && driver.Kind() == reflect.Pointer {
		driver = driver.Elem()
	}
	return driver != nil && strings.Contains(driver.PkgPath(), "mock")
}
