package upsert

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/table"
)

// A clash is a generated value that a stored row has already, because auto-increment
// took it, or because a counter is behind its table. A plain INSERT fails then. An upsert
// would take the stored row for the caller's, and so it is made to fail too.

// isUnique reports whether a field's generated values are meant to tell rows apart.
// A user's Func may give many rows one value, such as a tenant's, in a key of several columns.
func (u *Upsert) isUnique(field *schema.Field) bool {
	c := u.model.ColumnOf(field)
	if c == nil || !c.IsDistinctive() {
		return false
	}
	identifies := func(key table.UniqueKey) bool {
		return key.Has(field.DBName) && (c.Tag != "" || len(key.Parts) == 1)
	}
	return identifies(u.primary) || slices.ContainsFunc(u.keys, identifies) || u.isPlain && field.Unique
}

// mayClash returns the unique fields that have a generated value in some row, and on
// which the statement would handle a conflict.
func (u *Upsert) mayClash() (fields []*schema.Field) {
	for _, field := range u.tagged {
		isHandled := !u.onlyTarget || u.onlyKey().Has(field.DBName)
		// A caller who asks for an upsert on what its own Func fills may well expect that value again.
		isMeant := u.model.ColumnOf(field).Tag == "" && !u.isSave && !u.IsImplicit
		if isHandled && !isMeant && u.isUnique(field) && slices.Contains(u.fresh[field.DBName], true) {
			fields = append(fields, field)
		}
	}
	return fields
}

// onlyKey is the key of a statement that has onlyTarget set.
func (u *Upsert) onlyKey() table.UniqueKey {
	if len(u.keys) > 0 {
		return u.keys[0]
	}
	return u.primary
}

// preventClash has the INSERT itself fail where it can, since another writer may take an
// id between a check and the INSERT. A skipped row harms no stored one, so the read-back finds those.
func (u *Upsert) preventClash() error {
	fields := u.mayClash()
	if len(fields) == 0 || u.db.DryRun || u.live.IsMock || u.isPlain && !Replaces(u.db.Statement) {
		return nil
	}
	_, hasClause := u.db.Statement.Clauses[conflictClause].Expression.(clause.OnConflict)
	isGenerated := func(row int) bool {
		return slices.ContainsFunc(fields, func(f *schema.Field) bool { return u.fresh[f.DBName][row] })
	}
	allGenerated := u.countRows(isGenerated) == len(u.order)
	// With no transaction, the read-back would be too late to keep the other rows out.
	_, canRollBack := u.pool.(gorm.TxCommitter)
	isTooLate := !u.updates() && len(u.order) > 1 && !canRollBack
	// The read-back does not know that GORM turns such an UpdateAll into DO NOTHING.
	mustLook := isTooLate || u.updatesNothing()
	switch {
	case u.onlyTarget && allGenerated && u.live.IsKnown(): // No row can rightly meet another.
		u.editConflict(func(c *clause.Clause, _ *clause.OnConflict) {
			c.Builder = func(clause.Clause, clause.Builder) {}
		})
	case hasClause && u.canGuard(fields[0]) && (u.Server.ConflictsOnAnyKey || !mustLook):
		u.guard(fields)
	case !u.isPlain && !u.updates() && allGenerated && !mustLook: // The count shows a skipped row.
	default:
		return u.lookForClash(fields)
	}
	return nil
}

// canGuard reports whether the guard's SQL may be added. Middleware or a proxy might refuse it, or
// send it to the wrong table.
func (u *Upsert) canGuard(field *schema.Field) bool {
	if !u.live.IsKnown() || u.conn.IsBehindMiddleware() {
		return false
	}
	if !u.Server.ConflictsOnAnyKey {
		return true
	}
	column := u.live.Columns.Find(field.DBName)
	return column != nil && !column.IsReadOnly && !u.askServer().CommitsByShard
}

// guard adds SQL that fails if the stored row has a value that was generated for the incoming one.
func (u *Upsert) guard(fields []*schema.Field) {
	var clashes []any
	for _, field := range fields {
		fresh, incoming := u.fresh[field.DBName], Incoming(field, u.Server)
		clash := gorm.Expr("? = ?", u.storedColumn(field), incoming)
		if slices.Contains(fresh, false) {
			clash = gorm.Expr("(? AND ?)", clash, u.isAmong(incoming, field, func(row int) bool { return fresh[row] }))
		}
		clashes = append(clashes, clash)
	}
	anyClash := gorm.Expr("?"+strings.Repeat(" OR ?", len(clashes)-1), clashes...)
	holds := gorm.Expr(u.Server.Family.FailIf(), anyClash)
	u.isGuarded = true
	u.editConflict(func(c *clause.Clause, conflict *clause.OnConflict) {
		if u.Server.ConflictsOnAnyKey { // Its clause has no WHERE, so a column is set to itself.
			column := clause.Column{Name: fields[0].DBName}
			same := clause.Assignment{Column: column, Value: gorm.Expr("IF(?, ?, NULL)", holds, column)}
			conflict.DoUpdates = append(clause.Set{same}, conflict.DoUpdates...)
			return
		}
		// Only as GORM writes the clause is it known whether UpdateAll has any column to set.
		c.Builder = func(c clause.Clause, b clause.Builder) {
			if conflict, _ := c.Expression.(clause.OnConflict); !conflict.DoNothing {
				conflict.Where.Exprs = append([]clause.Expression{holds}, grouped(conflict.Where)...)
				c.Expression = conflict
			}
			c.Builder = nil
			c.Build(b)
		}
	})
}

// grouped returns the conditions as one, so that an OR among them stays inside.
func grouped(where clause.Where) []clause.Expression {
	if len(where.Exprs) == 0 {
		return nil
	}
	return []clause.Expression{gorm.Expr("(?)", conditions(where))}
}

// conditions is a WHERE clause without its keyword.
type conditions clause.Where

func (c conditions) Build(b clause.Builder) { clause.Where{Exprs: slices.Clone(c.Exprs)}.Build(b) }

// lookForClash asks before the INSERT. That costs a query, so it passes over
// snowflakes and UUIDs in a column for which the database makes no values.
func (u *Upsert) lookForClash(fields []*schema.Field) error {
	for _, field := range fields {
		tag, column := u.model.ColumnOf(field).Tag, u.live.Columns.Find(field.DBName)
		isCounted := column != nil && column.Filler.Counts()
		if !isCounted && (tag == model.SnowflakeTag || tag == model.UUIDTag) {
			continue
		}
		isTaken := false
		isGenerated := func(row int) bool { return u.fresh[field.DBName][row] }
		for _, key := range u.keysWith(field) {
			if err := u.readAhead(key, field, isGenerated, func(reflect.Value) { isTaken = true }); err != nil {
				return model.FieldError(field, fmt.Errorf("checking that its new values are in no row: %w", err))
			}
			if isTaken {
				return errClash(field)
			}
		}
	}
	return nil
}

// keysWith returns the keys in which a field's value can clash. If one of them cannot
// be searched by its columns, or has no other column, the field alone stands for all.
func (u *Upsert) keysWith(field *schema.Field) []table.UniqueKey {
	keys := slices.DeleteFunc(append([]table.UniqueKey{u.primary}, u.keys...), func(key table.UniqueKey) bool {
		return !key.Has(field.DBName)
	})
	needsFieldAlone := func(key table.UniqueKey) bool { return !key.IsPlain() || len(key.Parts) == 1 }
	if len(keys) == 0 || slices.ContainsFunc(keys, needsFieldAlone) {
		return []table.UniqueKey{table.KeyOn(field.DBName)}
	}
	return keys
}

// Explain returns the error of an INSERT, or a duplicate key error if the guard caused it.
func (u *Upsert) Explain(err error) error {
	if u.isGuarded && u.Server.Family.FailedOnPurpose(err) {
		return errClash(u.mayClash()[0])
	}
	return err
}

// clashed reports whether more rows are in the table under generated values than the INSERT has stored.
func (r *readBack) clashed() bool {
	if len(r.mayClash()) == 0 {
		return false
	}
	if r.returned != nil {
		return len(r.foundByID) > 0 && !r.hasTrigger() // which may store a row in a child table
	}
	return !r.updates() && len(r.foundByID) > int(r.db.RowsAffected) && r.live.KeepsRows() && !r.hasTrigger()
}

// clearClash zeroes the values in the caller's rows that may belong to a stored row.
func (r *readBack) clearClash() error {
	r.clearGenerated(r.foundByID)
	return errClash(r.mayClash()[0])
}

func errClash(field *schema.Field) error {
	return model.FieldError(field,
		fmt.Errorf("a value that was generated for it is in the table already; "+
			"if the column still has auto-increment, stop the writers that use that, "+
			"and if its counter is behind, call Advance: %w", gorm.ErrDuplicatedKey))
}
