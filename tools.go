package gormid

import (
	"fmt"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/adopt/backfill"
	"github.com/gormid/gormid/internal/create"
)

// Assign fills the zero tagged fields of a struct or a list, as Create would.
// It sends no INSERT, runs no hook and leaves associations alone. Use it when you
// need an id before Create, such as to choose a shard. A map needs db.Model.
// It takes no gapless number, since only the INSERT's transaction can.
//
// A later UpdateAll still knows the values for generated ones, and keeps the stored values.
func Assign(db *gorm.DB, value any) error {
	callbacks, err := create.Find(db)
	if err != nil {
		return err
	}
	return callbacks.Assign(db, value)
}

// Backfill fills the model's tagged columns, other than its primary key, in the
// stored rows where they are NULL or zero. It returns how many rows it changed,
// also with an error.
//
// It works in small batches, and keeps to db's context, table and conditions. It
// includes soft-deleted rows, runs no hook, and leaves updated_at as it is. It never
// overwrites a value, so you can stop it, repeat it, and run it beside writers.
// Under dbresolver, it reads the primary. It logs its progress to [log/slog.Default].
//
// A blank gapless field may be a draft's, so it is filled only if db.Select names it.
// The rows then get their numbers in the order of their keys.
func Backfill(db *gorm.DB, model any) (int64, error) {
	callbacks, err := create.Find(db)
	if err != nil {
		return 0, err
	}
	stmt := gorm.Statement{DB: db}
	if err := stmt.Parse(model); err != nil {
		return 0, fmt.Errorf("gormid: cannot backfill %T: %w", model, err)
	}
	m := callbacks.Model(stmt.Schema)
	if m.Err != nil {
		return 0, m.Err
	}
	changed, err := backfill.Run(db, m, callbacks.Numbers)
	if err != nil {
		err = fmt.Errorf("gormid: backfilling %s: %w", stmt.Schema.Name, err)
	}
	return changed, err
}
