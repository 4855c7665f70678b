package binding

import (
	"database/sql"
	"reflect"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/sqlscan"
	"github.com/gormid/gormid/internal/table"
)

// retypeResult follows a query on a model that was read into something else. A map
// gets each id in its own type, and a string gets an id's text in place of its stored form.
func retypeResult(db *gorm.DB, tables *table.Tables) {
	stmt := db.Statement
	if db.RowsAffected <= 0 || db.Error != nil || stmt.Schema == nil || !idfield.IsAdapted(stmt.Schema) {
		return
	}
	s := statement{Statement: stmt, filter: filter{server: tables.Server}, tables: tables}
	switch dest := stmt.Dest.(type) {
	case map[string]any:
		s.retypeMaps(dest)
	case *map[string]any:
		s.retypeMaps(*dest)
	case *[]map[string]any: // GORM appends to it
		s.retypeMaps((*dest)[max(0, len(*dest)-int(db.RowsAffected)):]...)
	default:
		s.retypeStrings()
	}
	if s.scanned != nil {
		s.scanned.Close()
	}
}

// sourceOf returns the field of an id type that a column of the result comes from, or nil.
// Its name does not tell, since a join or an alias can put any column under it.
func (s *statement) sourceOf(column string) *schema.Field {
	if s.scanned == nil {
		s.scanned = sqlscan.Scan(s.SQL.String(), sqlscan.Syntax{Family: s.server.Family})
	}
	p := place{statement: s}
	look := func(t sqlscan.Table, column string) sqlscan.Answer { return p.look(t, column, true) }
	if !s.scanned.FindResult(column, look) {
		return nil
	}
	if p.field == nil || !idfield.IsID(p.field) {
		return nil
	}
	return p.field
}

func (s *statement) retypeMaps(rows ...map[string]any) {
	if len(rows) == 0 {
		return
	}
	for column := range rows[0] {
		field := s.sourceOf(column)
		for i := 0; field != nil && i < len(rows); i++ {
			if id, err := idfield.Parse(field, rows[i][column]); err == nil {
				rows[i][column] = id
			}
		}
	}
}

func (s *statement) retypeStrings() {
	dest := s.ReflectValue
	if dest.Kind() == reflect.Interface {
		dest = reflect.Indirect(dest.Elem())
	}
	if !dest.IsValid() {
		return
	}
	rows, t := 1, dest.Type()
	row := func(int) reflect.Value { return dest }
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Array {
		rows, t, row = min(dest.Len(), int(s.RowsAffected)), t.Elem(), dest.Index
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.String || t == reflect.TypeFor[sql.NullString]() {
		for i, field := 0, s.sourceOf(""); field != nil && i < rows; i++ {
			setText(field, row(i))
		}
		return
	}
	if t == reflect.TypeFor[any]() {
		for i, field := 0, s.sourceOf(""); field != nil && i < rows; i++ {
			if id, _ := idfield.Parse(field, row(i).Interface()); id != nil && row(i).CanSet() {
				row(i).Set(reflect.ValueOf(id))
			}
		}
	}
	if t == s.Schema.ModelType || t.Kind() != reflect.Struct {
		return
	}
	other := gorm.Statement{DB: s.DB}
	if other.Parse(s.Dest) != nil {
		return
	}
	for _, target := range other.Schema.Fields {
		if target.DBName == "" || !idfield.IsString(target) {
			continue
		}
		for i, field := 0, s.sourceOf(target.DBName); field != nil && i < rows; i++ {
			if _, isZero := target.ValueOf(s.Context, row(i)); !isZero {
				setText(field, target.ReflectValueOf(s.Context, row(i)))
			}
		}
	}
}

// setText leaves a string that is no stored form of the field as it is.
func setText(field *schema.Field, v reflect.Value) {
	v = reflect.Indirect(v)
	if v.Kind() == reflect.Struct { // a sql.Null
		v = v.Field(0)
	}
	if !v.CanSet() || v.Len() == 0 {
		return
	}
	id := reflect.New(field.IndirectFieldType).Interface()
	if id.(sql.Scanner).Scan([]byte(v.String())) == nil {
		v.SetString(id.(idfield.ID).String())
	}
}
