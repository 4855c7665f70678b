package create

import (
	"fmt"
	"reflect"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// checkRevoked refuses a Save that has nil for a tagged column in which a row has a value.
// The nil may mean "not loaded" or "clear it", and either guess could be a silent fault.
func (e *entry) checkRevoked(db *gorm.DB, column *model.Column) error {
	selection := selectionOf(db.Statement)
	if db.DryRun || !column.IsRevocable(nil) || selection.omits(column.Field) {
		return nil
	}
	where, _ := db.Statement.Clauses["WHERE"].Expression.(clause.Where)
	conditions := keyConditions(db)
	if len(where.Exprs) > 0 {
		conditions = append(conditions, clause.And(where.Exprs...))
	}
	live := e.tables.Of(db)
	if live.IsMock || !column.IsRevocable(live) || len(conditions) == 0 && !db.AllowGlobalUpdate {
		return nil
	}

	// The UPDATE locks these rows next, and a plain read could start a snapshot or use an old one.
	conn, tail := table.NewConn(db, e.tables.Server), " LIMIT 1"
	if e.tables.Server.ReadsSnapshot {
		tail += " FOR UPDATE"
	} else if e.tables.Server.Family == server.Unknown {
		tail = ""
	}
	if err := conn.LockFile(); server.IsBusy(err) {
		return err
	}
	conditions = append(conditions, gorm.Expr("? IS NOT NULL", table.ColumnOf(db, column.Field.DBName)))
	head := gorm.Expr("SELECT 1 FROM ?", clause.Table{Name: clause.CurrentTable})
	if from, _ := db.Statement.Clauses["FROM"].Expression.(clause.From); len(from.Tables) > 0 {
		head = gorm.Expr("?, ?", head, struct{ clause.Expression }{from}) // which hides its keyword
	}
	query, args := conn.Build(head, conditions, tail)
	hasValue := false
	if err := conn.Scan(query, args, []any{new(int)}, func() { hasValue = true }); err != nil {
		return model.FieldError(column.Field, fmt.Errorf("checking that its nil clears no stored value: %w", err))
	}
	if hasValue {
		return column.ErrRevoked()
	}
	return nil
}

// keyConditions returns what GORM adds to an UPDATE for the keys in its model.
func keyConditions(db *gorm.DB) (conditions []clause.Expression) {
	stmt, keys := db.Statement, db.Statement.Schema.PrimaryFields
	switch row := stmt.ReflectValue; {
	case row.Kind() == reflect.Struct && row.Type() == stmt.Schema.ModelType:
		for _, key := range keys {
			if value, isZero := key.ValueOf(stmt.Context, row); !isZero {
				conditions = append(conditions, clause.Eq{Column: table.ColumnOf(db, key.DBName), Value: value})
			}
		}
	case row.Kind() == reflect.Slice, row.Kind() == reflect.Array:
		// If a row lacks its key, GORM may use none of them.
		if _, values := schema.GetIdentityFieldValuesMap(stmt.Context, row, keys); len(values) > 0 && len(values) == row.Len() {
			column, list := schema.ToQueryValues(table.ColumnOf(db, "").Table, stmt.Schema.PrimaryFieldDBNames, values)
			conditions = append(conditions, clause.IN{Column: column, Values: list})
		}
	}
	return conditions
}
