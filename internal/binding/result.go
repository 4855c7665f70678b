package binding

import (
	"database/sql"
	"reflect"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/idfield"
)

// retypeResult follows a query on a model that was read into something else. A map
// gets each id in its own type, and a string gets an id's text in place of its stored form.
func retypeResult(db *gorm.DB) {
	stmt := db.Statement
	if db.RowsAffected <= 0 || db.Error != nil || stmt.Schema == nil || !idfield.IsAdapted(stmt.Schema) {
		return
	}
	switch dest := stmt.Dest.(type) {
	case map[string]any:
		retypeMap(stmt.Schema, dest)
	case *map[string]any:
		retypeMap(stmt.Schema, *dest)
	case *[]map[string]any: // GORM appends to it
		for _, row := range (*dest)[max(0, len(*dest)-int(db.RowsAffected)):] {
			retypeMap(stmt.Schema, row)
		}
	default:
		retypeStrings(stmt)
	}
}

func retypeMap(model *schema.Schema, row map[string]any) {
	for column, value := range row {
		if field := model.LookUpField(column); field != nil && value != nil && idfield.IsID(field) {
			if id, err := idfield.Parse(field, value); err == nil {
				row[column] = id
			}
		}
	}
}

func retypeStrings(stmt *gorm.Statement) {
	dest := stmt.ReflectValue
	if dest.Kind() == reflect.Interface {
		dest = reflect.Indirect(dest.Elem())
	}
	if !dest.IsValid() {
		return
	}
	rows, t := 1, dest.Type()
	row := func(int) reflect.Value { return dest }
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Array {
		rows, t, row = min(dest.Len(), int(stmt.RowsAffected)), t.Elem(), dest.Index
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.String || t == reflect.TypeFor[sql.NullString]() {
		for i, field := 0, pluckedField(stmt); field != nil && i < rows; i++ {
			setText(field, row(i))
		}
		return
	}
	other := gorm.Statement{DB: stmt.DB}
	if t == stmt.Schema.ModelType || t.Kind() != reflect.Struct || other.Parse(stmt.Dest) != nil {
		return
	}
	for _, target := range other.Schema.Fields {
		field := stmt.Schema.FieldsByDBName[target.DBName]
		for i := 0; field != nil && idfield.IsID(field) && idfield.IsString(target) && i < rows; i++ {
			if _, isZero := target.ValueOf(stmt.Context, row(i)); !isZero {
				setText(field, target.ReflectValueOf(stmt.Context, row(i)))
			}
		}
	}
}

// pluckedField returns the field of an id type that is the query's only column, or nil.
func pluckedField(stmt *gorm.Statement) *schema.Field {
	selected, _ := stmt.Clauses["SELECT"].Expression.(clause.Select)
	if len(selected.Columns) != 1 {
		return nil
	}
	name := strings.TrimPrefix(strings.TrimPrefix(selected.Columns[0].Name, "DISTINCT "), "distinct ")
	table, column, isQualified := strings.Cut(name, ".")
	if isQualified && strings.Trim(table, "`\"") == stmt.Table {
		name = column
	}
	if field := stmt.Schema.LookUpField(strings.Trim(name, "`\"")); field != nil && idfield.IsID(field) {
		return field
	}
	return nil
}

// setText leaves a string that is no stored form of the field as it is.
func setText(field *schema.Field, v reflect.Value) {
	if v = reflect.Indirect(v); v.Kind() == reflect.Struct { // a sql.Null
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
