package create

import (
	"errors"
	"reflect"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/table"
)

// describe returns the statement's table once check has accepted it. It reads the
// table again before a refusal, since a column may have been widened meanwhile.
func (e *entry) describe(db *gorm.DB, check func(*table.Description) error) (*table.Description, error) {
	live := e.tables.Of(db)
	if check(live) == nil {
		return live, nil
	}
	live = e.tables.Again(db)
	return live, check(live)
}

// checkFit refuses an id that its column would not keep exactly, if the statement writes that column.
func (e *entry) checkFit(live *table.Description, list *rows.Rows, isWritten func(*schema.Field) bool) error {
	for _, h := range e.holders {
		column := live.Columns.Find(h.Field.DBName)
		for i := 0; column != nil && i < list.Len(); i++ {
			if err := h.Check(list.Get(i, h.Field), column, e.tables.Server); err != nil && isWritten(h.Field) {
				return err
			}
		}
	}
	return nil
}

// checkTable learns what the table is like, and refuses what it would not store as it is sent.
func (s *statement) checkTable() (err error) {
	s.table, err = s.model.describe(s.db, func(live *table.Description) error {
		if err := s.checkOmittedKey(live); err != nil {
			return err
		}
		return s.model.checkFit(live, &s.rows, func(f *schema.Field) bool { return f.Creatable && s.isInserted(f) })
	})
	return err
}

// checkOmittedKey refuses to leave a tagged key to a table that has no way to make one.
// SQLite would store NULL, and MySQL without strict mode zero.
func (s *statement) checkOmittedKey(live *table.Description) error {
	if len(s.db.Statement.Omits) == 0 {
		return nil
	}
	for _, c := range s.model.Columns {
		column := live.Columns.Find(c.Field.DBName)
		if column == nil || !c.Field.PrimaryKey || s.isInserted(c.Field) {
			continue
		}
		if column.Filler == table.None && !column.HasDefault && !column.HasTrigger && !live.IsView {
			//nolint:staticcheck // Omit is a name
			return model.FieldError(c.Field, errors.New("Omit leaves out this key, and the table makes none; "+
				"to get a new id, set the field to zero"))
		}
	}
	return nil
}

// checkWritten is checkTable for an UPDATE, and for the foreign keys of a model with no tag, such
// as a join table. It asks for the table only if there is an id to compare with it.
func (e *entry) checkWritten(db *gorm.DB, value reflect.Value, isCreate bool) error {
	var list rows.Rows
	if len(e.holders) == 0 || db.DryRun || list.Read(db.Statement, value) != nil {
		return nil //nolint:nilerr // GORM says what is wrong with a value that cannot be read.
	}
	hasID := false
	for _, h := range e.holders {
		for i := 0; i < list.Len() && !hasID; i++ {
			hasID = (isCreate || !h.Field.PrimaryKey || list.Maps() != nil) && !rows.IsZero(list.Get(i, h.Field))
		}
	}
	if !hasID {
		return nil
	}
	isWritten := func(field *schema.Field) bool {
		selection := model.SelectionOf(db.Statement)
		if !isCreate {
			selection = model.UpdateSelectionOf(db.Statement)
		}
		return (field.Creatable || !isCreate) && !selection.Omits(field) && !selection.NotSelected(field)
	}
	_, err := e.describe(db, func(live *table.Description) error { return e.checkFit(live, &list, isWritten) })
	return err
}

// destOf returns the value that an UPDATE takes its columns from.
func destOf(stmt *gorm.Statement) reflect.Value {
	value := reflect.ValueOf(stmt.Dest)
	for value.Kind() == reflect.Pointer {
		value = value.Elem()
	}
	return value
}
