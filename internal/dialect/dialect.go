// Package dialect tells which family of SQL a GORM dialector writes, also when
// the dialector has a name of its own, as GaussDB's and TiDB's may.
package dialect

import (
	"reflect"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"
)

// Family is a group of databases that gormid treats alike.
type Family int

// MariaDB counts as MySQL.
const (
	Unknown Family = iota
	MySQL
	Postgres
	SQLite
)

// Of returns the family of d. It sends no SQL.
func Of(d gorm.Dialector) Family {
	switch d.Name() {
	case "mysql":
		return MySQL
	case "postgres":
		return Postgres
	case "sqlite", "sqlite3":
		return SQLite
	}
	// These two names for a column of bytes are used by no other family.
	switch d.DataTypeOf(&schema.Field{DataType: schema.Bytes}) {
	case "longblob":
		return MySQL
	case "bytea":
		return Postgres
	}
	return Unknown
}

// IsMariaDB reads the version that GORM's MySQL dialector got from the server.
// It uses reflection, because the library imports no driver.
func IsMariaDB(d gorm.Dialector) bool {
	v := reflect.Indirect(reflect.ValueOf(d))
	if v.Kind() != reflect.Struct {
		return false
	}
	field, ok := v.Type().FieldByName("ServerVersion")
	if !ok {
		return false
	}
	version, err := v.FieldByIndexErr(field.Index)
	return err == nil && strings.Contains(version.String(), "MariaDB")
}
