package create

import (
	"fmt"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// checkRevoked refuses a Save that has nil for a tagged column in which a row has a value.
// The nil may mean "not loaded" or "clear it", and either guess could be a silent fault.
func (e *entry) checkRevoked(db *gorm.DB, column *model.Column) error {
	selection := model.SelectionOf(db.Statement)
	if db.DryRun || !column.IsRevocable(nil) || selection.Omits(column.Field) {
		return nil
	}
	live, update := e.tables.Of(db), table.UpdateOf(db)
	if live.IsMock || !column.IsRevocable(live) || update.IsRefused {
		return nil
	}
	conn := table.NewConn(db, e.tables.Server)
	if err := conn.LockFile(); server.IsBusy(err) {
		return err
	}
	isSet := gorm.Expr("? IS NOT NULL", table.ColumnOf(db, column.Field.DBName))
	query, args := update.Select(conn, []any{gorm.Expr("1")}, isSet)
	hasValue := false
	if err := conn.Scan(query, args, []any{new(int)}, func() { hasValue = true }); err != nil {
		return model.FieldError(column.Field, fmt.Errorf("checking that its nil clears no stored value: %w", err))
	}
	if hasValue {
		return column.ErrRevoked()
	}
	return nil
}
