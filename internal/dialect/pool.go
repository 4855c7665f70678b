package dialect

import (
	"database/sql"
	"reflect"
	"strings"

	"gorm.io/gorm"
)

// PoolOf returns the pool that a statement's connection is from, or else the handle's.
// It returns nil if middleware hides both.
func PoolOf(db *gorm.DB) *sql.DB {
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
