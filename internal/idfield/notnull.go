package idfield

import (
	"cmp"
	"reflect"

	"gorm.io/gorm"
	"gorm.io/gorm/logger"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/server"
)

// WithNotNull returns columnType, where "" stands for GORM's own choice. It adds NOT NULL for
// the key of a new SQLite table, because there a primary key may otherwise be NULL.
//
// Setting the field's NotNull would reach existing tables too. AutoMigrate would then
// compare their keys with another type, and could not add a key to a table that has rows.
func WithNotNull(db *gorm.DB, field *schema.Field, columnType string) string {
	if field == nil || field.Schema == nil || !field.PrimaryKey || field.NotNull || !IsID(field) {
		return columnType
	}
	isOptional := !isSoleKey(field) && (field.FieldType.Kind() == reflect.Pointer || namedEmbeddingOf(field).mayBeNil)
	if isOptional || dialect.Of(db.Dialector).Family != server.SQLite || hasTable(db, field.Schema) {
		return columnType
	}
	return cmp.Or(columnType, db.DataTypeOf(field)) + " NOT NULL"
}

// hasTable asks as AutoMigrate does, which also reads in a DryRun.
func hasTable(db *gorm.DB, model *schema.Schema) bool {
	query := db.Session(&gorm.Session{NewDB: true, Logger: logger.Discard})
	query.DryRun = false
	return query.Migrator().HasTable(lastPart(model.Table))
}
