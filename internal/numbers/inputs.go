package numbers

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/table"
)

func (n *Insert) isInserted(field *schema.Field) bool {
	return field.Creatable && n.selection.Inserts(field, n.Model)
}

// structOf returns row i as a struct. It first sets the fields that the series may
// depend on, and that GORM would set only while it builds the INSERT.
func (n *Insert) structOf(c *model.Cells, i int) (row reflect.Value, _ error) {
	ctx, maps := n.DB.Statement.Context, n.Rows.Maps()
	if maps == nil {
		row = n.Rows.Struct(i)
	} else {
		row = reflect.New(n.Model.Schema.ModelType).Elem()
	}
	for _, field := range c.Gapless.Inputs {
		var err error
		switch given := n.Rows.Get(i, field); {
		case maps != nil && given.IsValid() && isSQL(given.Interface()):
			err = errors.New("it is SQL, which only the database can work out; give its value")
		case maps != nil && given.IsValid():
			err = field.Set(ctx, row, given.Interface())
		case given.IsValid() && !given.IsZero():
		case field.DefaultValueInterface != nil:
			err = field.Set(ctx, row, field.DefaultValueInterface)
		case isAutomatic(field):
			err = field.Set(ctx, row, n.now)
			if maps != nil {
				maps[i][n.Rows.Key(i, field)] = rows.FieldOf(row, field).Interface()
			}
		}
		if err != nil && (field == c.Field || c.Gapless.Reads(row, field)) {
			return row, fmt.Errorf("reading %s: %w", field.Name, err)
		}
	}
	return row, nil
}

func isAutomatic(field *schema.Field) bool {
	return field.AutoCreateTime > 0 || field.AutoUpdateTime > 0
}

// isLeftOut reports whether Select or Omit keeps a stored field out of the INSERT.
// GORM adds a struct's automatic times to a Select.
func (n *Insert) isLeftOut(field *schema.Field) bool {
	isAdded := isAutomatic(field) && n.Rows.Maps() == nil && !n.selection.Omits(field)
	return field.DBName != "" && field.Creatable && !isAdded && !n.selection.Inserts(field, n.Model)
}

// checkLeftOut fails if the row, as Select and Omit let it be stored, would be in another series.
func (n *Insert) checkLeftOut(f *model.Format, row reflect.Value) error {
	if n.selection.IsEmpty() {
		return nil
	}
	for _, field := range f.Per {
		if n.isLeftOut(field) {
			//nolint:staticcheck // Select is a name
			return fmt.Errorf("Select or Omit leaves out its per field %s, so the row would be in no series; "+
				"store that field too", field.Name)
		}
	}
	want := f.Text(row)
	for _, field := range f.Inputs {
		if !n.isLeftOut(field) || rows.IsZero(rows.FieldOf(row, field)) {
			continue
		}
		row = rows.With(row, field, func(reflect.Value) {})
		if field.DefaultValueInterface != nil {
			_ = field.Set(n.DB.Statement.Context, row, field.DefaultValueInterface) // or it stays zero
		}
		if f.Text(row) != want {
			//nolint:staticcheck // Select is a name
			return fmt.Errorf("Select or Omit leaves out %s, so the row would contradict its number; "+
				"store that field too", field.Name)
		}
	}
	return nil
}

// checkKnown fails if the number would print something that the row does not have yet.
func (n *Insert) checkKnown(f *model.Format, i int, row reflect.Value) error {
	for _, field := range f.Inputs {
		if field != f.Field && n.isSupplied(i, row, field) && f.Reads(row, field) {
			return fmt.Errorf("it depends on %s, which only the database will supply; "+
				"set that field, or create a draft and Issue it", field.Name)
		}
	}
	for _, r := range f.UnloadedAssociations(row) {
		if r.Type == schema.BelongsTo { // A new row has no other associations than those that it is given.
			return fmt.Errorf("its format reads %s, which is not loaded; "+
				"set that field too, or print a column of this model", r.Name)
		}
	}
	return nil
}

// isSupplied reports whether the database gives a field of row i a value that the model does not know.
func (n *Insert) isSupplied(i int, row reflect.Value, field *schema.Field) bool {
	if field.DBName == "" || field.DefaultValueInterface != nil || strings.EqualFold(field.DefaultValue, "NULL") {
		return false
	}
	isBlank := rows.IsZero(rows.FieldOf(row, field))
	if field.HasDefaultValue && isBlank && n.Rows.Maps() == nil {
		return true
	}
	isSent := field.Creatable && !n.isLeftOut(field) && (n.Rows.Maps() == nil || n.Rows.Get(i, field).IsValid())
	if isSent || !isBlank {
		return false
	}
	column := n.Table.Columns.Find(field.DBName)
	return field.HasDefaultValue || column != nil && (column.HasDefault || column.Filler != table.None)
}
