package upsert

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/table"
)

// access is how much of a stored row the caller may learn.
type access int

const (
	nothing access = iota
	// keysOnly is the primary key, what a foreign key is about to copy, and what plain GORM would get from RETURNING.
	keysOnly
	everything
)

// accessTo decides how much the caller may learn of the stored row that one of its rows met, by any of
// the keys.
func (r *readBack) accessTo(row int, from *result, stored *storedRow, keys []table.UniqueKey) access {
	wasUpdated := r.updates() && (r.Server.ConflictsOnAnyKey || from == r.returned)
	namesID := func(key table.UniqueKey) bool { return r.givesID(key, row) }
	switch {
	case r.checksOwnRows:
		return everything
	case stored.isHidden && !wasUpdated && !r.seemsInserted(row):
		return nothing
	case stored.isHidden, r.KeysOnly, r.IsImplicit && slices.ContainsFunc(keys, namesID):
		return keysOnly
	}
	return everything
}

// seemsInserted guesses from the row count whether a row was inserted. It is for a row with no
// generated value, which would show that directly.
func (r *readBack) seemsInserted(row int) bool {
	isMarked := func(field *schema.Field) bool { return r.fresh[field.DBName][row] && !r.isReusable(field) }
	return r.returned == nil && int(r.db.RowsAffected) == len(r.order) && !slices.ContainsFunc(r.tagged, isMarked)
}

// givesID reports whether a key is on ids, and the caller set them in the row.
func (r *readBack) givesID(key table.UniqueKey, row int) bool {
	onIDs := key.SameColumns(r.primary) ||
		slices.ContainsFunc(r.tagged, func(f *schema.Field) bool { return key.Has(f.DBName) })
	return onIDs && !r.isFresh(key, row) && r.keyValues(key, row) != nil
}

// reveal copies what the caller may learn of a stored row into its own. In place of
// the rest, a generated value becomes zero, and one that the caller set stays.
func (r *readBack) reveal(row int, from *result, stored *storedRow, keys []table.UniqueKey) error {
	i, level := r.order[row], r.accessTo(row, from, stored, keys)
	allows := func(field *schema.Field) bool {
		_, isTagged := r.fresh[field.DBName]
		if r.checksOwnRows && from != r.returned {
			return isTagged // GORM has set the rest, in its own way.
		}
		isKey := field.PrimaryKey || !isTagged && from == r.returned
		return level == everything || level == keysOnly && (isKey || r.IsCopied(i, field))
	}
	if level == nothing {
		r.refuseCopies(row, func(field *schema.Field) reflect.Value { return from.valueOf(stored, field) })
	}
	// A generated value is read in any case, to see whether it was stored.
	isGenerated := func(field *schema.Field) bool { return r.fresh[field.DBName] != nil && r.fresh[field.DBName][row] }
	err := r.copyStoredRow(i, from, stored, func(field *schema.Field) bool {
		return allows(field) || isGenerated(field)
	})
	for _, c := range r.columns {
		if isGenerated(c.Field) && !allows(c.Field) && !c.IsGenerated(i) {
			c.Clear(i)
		}
	}
	return err
}

// withhold zeroes the generated values of rows that were not stored, where the row that they met
// cannot be read.
func (r *readBack) withhold(missing []int) {
	r.clearGenerated(missing)
	for _, row := range missing {
		r.refuseCopies(row, func(field *schema.Field) reflect.Value {
			if field.PrimaryKey && !r.isPlain && len(r.keys) == 0 { // It can have met a row by no other key.
				return r.rows.Get(r.order[row], field)
			}
			return reflect.Value{}
		})
	}
}

// refuseCopies fails the statement if a foreign key is about to get an id that is not the stored row's.
func (r *readBack) refuseCopies(row int, stored func(*schema.Field) reflect.Value) {
	i := r.order[row]
	for _, field := range r.idFields() {
		if r.keyless[row] && field.PrimaryKey && field.HasDefaultValue && !rows.IsZero(r.rows.Get(i, field)) {
			r.rows.Clear(i, field) // GORM counts on from the last inserted id, also for a skipped row
		}
		if r.IsCopied(i, field) && (rows.IsZero(r.rows.Get(i, field)) || !isSame(r.rows.Get(i, field), stored(field))) {
			r.refusal = cmp.Or(r.refusal, model.FieldError(field, r.errNotStored(i)))
		}
	}
}

func (r *readBack) errNotStored(i int) error {
	if r.checksOwnRows {
		return fmt.Errorf("a foreign key needs it, but the table dropped row %d, as a trigger can", i)
	}
	cause := "if it is deleted, restore it or use Unscoped, " +
		"and if it is another tenant's, put the tenant in the unique index"
	if r.queryErr != nil {
		cause = "such a query fails with " + strconv.Quote(r.queryErr.Error())
	}
	return fmt.Errorf("a foreign key needs it, "+
		"but row %d conflicts with a stored row that a query on this handle does not find; %s: %w",
		i, cause, gorm.ErrDuplicatedKey)
}
