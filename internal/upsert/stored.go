package upsert

import (
	"reflect"
	"slices"
	"sync"

	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/table"
)

// StoredNumber is the gapless number of a row that an upsert is going to meet.
type StoredNumber struct {
	Value reflect.Value // of the field's type; zero for a draft
	// SameKey is false if the caller's row has other per values, with which the number may be another row's.
	SameKey bool
	// IsHidden is set if a query on the statement's handle would not find the row.
	IsHidden bool
	owner    string // the text of the stored primary key
}

// Stored looks, before an upsert, for the rows that it will not insert, so that they
// use no number of the gapless column c. It changes no row, and answers by their indexes.
// The numbers of the stale rows count as blank.
//
// A row that it misses costs a lock and a correction. One that it wrongly finds would
// be stored with no number of its own, so it passes over any key that leaves doubt.
func Stored(in Insert, c *model.Cells, keep bool, stale map[int]bool, isInserted func(*schema.Field) bool) (map[int]StoredNumber, error) {
	u, m := newUpsert(in), in.Model
	u.hadMiss = true    // One here would cost more than all the means that prevent it.
	u.NoQueries = false // The numbers need this search, also where no id does.
	for _, column := range in.Columns {
		for row, i := range u.order {
			if column.Series != nil { // A number that is yet to come is in no stored row either.
				u.fresh[column.Field.DBName][row] = rows.IsZero(column.Get(i)) || column.Cells == c && stale[i]
			}
		}
	}
	err := u.chooseKeys()
	if err != nil {
		return nil, err
	}
	r := u.lookAhead(union(m.Schema.PrimaryFields, append([]*schema.Field{c.Field}, c.Series.Keyed...)), isInserted)
	numbers, blank := map[int]StoredNumber{}, u.fresh[c.Field.DBName]
	r.foresee = func(row int, from *result, stored *storedRow) {
		numbers[u.order[row]] = r.numberOf(c, row, from, stored)
	}
	err = r.findStored(c, keep, nil)
	if err == nil && !u.Server.LocksFile {
		// Unless it is locked, a row may be gone or have lost the key by the INSERT, and another would get its number.
		seen := slices.Clone(r.found)
		for row, i := range u.order {
			if key := textOf(r.keyValues(r.primary, row), r.Server); blank[row] && (key == "" || key != numbers[i].owner) {
				r.found[row] = false
				delete(numbers, i)
			}
		}
		err = r.findStored(c, keep, seen)
	}
	// Of two rows that meet one stored row, the first may change the key that the second has.
	meetings := map[string]int{}
	for _, number := range numbers {
		meetings[number.owner]++
	}
	for row, i := range u.order {
		if blank[row] && meetings[numbers[i].owner] > 1 && (u.conflict.UpdateAll || len(u.conflict.DoUpdates) > 0) {
			delete(numbers, i)
		}
	}
	return numbers, err
}

// findStored reads with a lock if it is told which rows were seen without one. It then looks
// for those, and for rows that would be refused as new and may be newer than the snapshot.
func (r *readBack) findStored(c *model.Cells, keep bool, seen []bool) error {
	lock := seen != nil
	target, _ := r.target()
	isolated := sync.OnceValue(func() bool { return r.askServer().IsolatesSnapshots(r.db.Statement.Context, r.pool) })
	for _, key := range append([]table.UniqueKey{r.primary}, r.keys...) {
		isByNumber := key.Has(c.Field.DBName) && !key.SameColumns(r.primary) && !key.SameColumns(target) && r.conflict.OnConstraint == ""
		for row, i := range r.order {
			blank := r.fresh[c.Field.DBName][row]
			lacksPer := slices.ContainsFunc(c.Series.Per, func(f *schema.Field) bool { return rows.IsZero(r.rows.Get(i, f)) })
			switch {
			case key.Where != nil && blank: // Only the database can tell whether the new row is in a partial index.
				r.needed[row] = false
			case isByNumber && !keep && !r.keyless[row] && !r.isFresh(r.primary, row): // It has a key of its own, and another row's number.
				r.needed[row] = false
			case blank && !lacksPer && !key.SameColumns(r.primary) && r.keyValues(key, row) != nil && !r.isFresh(key, row) && isolated():
				// A read would start a snapshot, after which this session could not raise a counter that others raise.
				r.needed[row] = false
			default:
				r.needed[row] = !lock || !blank && !keep || blank && (lacksPer || seen[row])
			}
		}
		if err := r.run(search{key, givenKeys, lock}); err != nil {
			return err
		}
	}
	return nil
}

func (r *readBack) numberOf(c *model.Cells, row int, from *result, stored *storedRow) StoredNumber {
	number := StoredNumber{Value: reflect.Zero(c.Field.FieldType), SameKey: true, IsHidden: stored.isHidden}
	for n, column := range from.columns {
		if column.field != nil && column.field.PrimaryKey {
			number.owner += textOf([]any{stored.value(n)}, r.Server)
		}
		if column.field == c.Field && stored.value(n) != nil {
			number.Value = reflect.ValueOf(stored.value(n))
		} else if slices.Contains(c.Series.Keyed, column.field) {
			sent := r.keyValues(table.KeyOn(column.field.DBName), row)
			number.SameKey = number.SameKey && textOf(sent, r.Server) == textOf([]any{stored.value(n)}, r.Server)
		}
	}
	return number
}

// keepNumbers returns the assignments, with each that would change a gapless number made harmless.
func (u *Upsert) keepNumbers(set clause.Set) clause.Set {
	set = slices.Clone(set)
	for i, assignment := range set {
		if field := u.model.Schema.LookUpField(assignment.Column.Name); u.isNumber(field) {
			set[i].Value = u.storedColumn(field)
		}
	}
	return set
}

// isNumber reports whether a field is gapless. Unlike other generated values, such a
// number does not identify a row by itself.
func (u *Upsert) isNumber(field *schema.Field) bool {
	c := u.model.ColumnOf(field)
	return c != nil && c.Series != nil
}
