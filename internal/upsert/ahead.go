package upsert

import (
	"fmt"
	"reflect"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// lookAhead returns a search for those fields of the rows that the INSERT is going to meet. Set its foresee.
func (u *Upsert) lookAhead(fields []*schema.Field, isInserted func(*schema.Field) bool) *readBack {
	n := len(u.order)
	return &readBack{
		Upsert: u,
		sent:   u.intendedValues(isInserted),
		fields: fields,
		found:  make([]bool, n),
		needed: make([]bool, n),
	}
}

// readAhead calls each for every stored row that has the key of a chosen row. It reveals
// nothing to the caller, so it finds also the rows that the handle would not.
func (u *Upsert) readAhead(
	key table.UniqueKey, field *schema.Field, isChosen func(row int) bool, each func(stored reflect.Value),
) error {
	r := u.lookAhead([]*schema.Field{field}, isAnyField)
	r.isUnfiltered = true
	r.foresee = func(_ int, from *result, stored *storedRow) { each(from.valueOf(stored, field)) }
	chosen := r.pending(func(row int) bool { return isChosen(row) && len(r.keyValues(key, row)) > 0 })
	if len(chosen) == 0 || u.NoQueries || u.db.DryRun || u.live.IsMock || u.live.IsKnown() && !u.live.MaySelect {
		return nil
	}
	if err := u.conn.LockFile(); server.IsBusy(err) {
		return err
	}
	u.hasRead = true
	if err := r.askReadings(key, chosen); err != nil {
		return err
	}
	_, err := r.readMany(key, chosen)
	if u.conn.IsBehindMiddleware() && u.conn.Context.Err() == nil && !server.IsRefusal(err) {
		return nil // It may be unable to route the read.
	}
	return err
}

// refuseRevoked fails a Save of a list in which a row has nil for a tagged value that is stored.
// That nil was filled like any other, and UpdateAll would keep the stored value in silence.
func (u *Upsert) refuseRevoked() error {
	if !u.isSave || !u.conflict.UpdateAll || u.rows.Maps() != nil {
		return nil
	}
	for _, c := range u.columns {
		if !c.IsRevocable(u.live) || !InUpdateAll(c.Field) || c.NotSelected {
			continue
		}
		hasValue := false
		wasNil := func(row int) bool {
			return u.fresh[c.Field.DBName][row] && !u.keyless[row] && !u.isFresh(u.primary, row)
		}
		err := u.readAhead(u.primary, c.Field, wasNil, func(stored reflect.Value) {
			hasValue = hasValue || !rows.IsZero(stored)
		})
		if err != nil {
			return model.FieldError(c.Field, fmt.Errorf("checking that its nil clears no stored value: %w", err))
		}
		if hasValue {
			return c.ErrRevoked()
		}
	}
	return nil
}

func isAnyField(*schema.Field) bool { return true }

// intendedValues returns what the INSERT is going to hold, by column and row.
func (u *Upsert) intendedValues(isInserted func(*schema.Field) bool) map[string][]any {
	intended := map[string][]any{}
	for _, field := range u.fieldsOf(u.model.Schema.DBNames) {
		list, inserted := make([]any, len(u.order)), isInserted(field)
		for row, i := range u.order {
			switch value := u.rows.Get(i, field); {
			case !inserted || !value.IsValid() || field.HasDefaultValue && value.IsZero() && u.rows.Maps() == nil:
				list[row] = field.DefaultValueInterface
			case field.Serializer != nil && u.rows.Maps() == nil:
				list[row], _ = field.ValueOf(u.db.Statement.Context, u.rows.Struct(i))
			default:
				list[row] = value.Interface()
			}
		}
		intended[field.DBName] = list
	}
	return intended
}
