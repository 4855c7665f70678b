package upsert

import (
	"database/sql/driver"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// A timestamp or a date of Postgres keeps a clock's reading, and no zone. The driver's settings decide
// which reading a time outside UTC gives, and in which zone that comes back. So equal instants
// prove nothing there. Readings are compared instead, each as a time in UTC.

func (u *Upsert) dropsZone(field *schema.Field) bool {
	if field == nil || u.Server.Family != server.Postgres {
		return false
	}
	return u.isZonelessDomain(field) || server.DropsZone(u.columnType(field))
}

func (u *Upsert) isZonelessDomain(field *schema.Field) bool {
	live := u.live.Columns.Find(field.DBName)
	return live != nil && live.IsZonelessDomain
}

// askReadings replaces the rows' times outside UTC with the readings that a key's columns have got.
func (r *readBack) askReadings(key table.UniqueKey, rows []int) error {
	for _, field := range r.fieldsOf(key.Columns()) {
		if !r.dropsZone(field) {
			continue
		}
		sent := r.sent[field.DBName]
		unknown := slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return !hasOffset(sent[row]) })
		if r.NoQueries {
			for _, row := range unknown {
				sent[row] = gorm.Expr("?", sent[row]) // which equals nothing in Go
			}
		} else if err := r.roundColumn(field, unknown); err != nil {
			return err
		}
	}
	return nil
}

// readingOf is for a value that the server has sent.
func readingOf(value any) any {
	t, isTime := timeOf(value)
	if !isTime {
		return value
	}
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

func hasOffset(value any) bool {
	t, _ := timeOf(value)
	_, offset := t.Zone()
	return offset != 0
}

func timeOf(value any) (_ time.Time, isTime bool) {
	bound, _ := driver.DefaultParameterConverter.ConvertValue(value)
	t, isTime := bound.(time.Time)
	return t, isTime
}
