package create

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
	"github.com/gormid/gormid/internal/upsert"
)

// finish ends a Create: it reads back stored rows, settles the numbers, and puts the statement back as
// it was. Every Create gets here, because GORM runs all callbacks even after an error.
func (s *statement) finish() {
	if s == nil {
		return
	}
	db := s.db
	createState.Clear(db.Statement)
	defer s.close()
	// For RETURNING *, GORM empties the caller's slice before it knows whether the INSERT works.
	if s.list.IsValid() && s.rows.Structs().Len() != s.list.Len() && (db.Error != nil || s.numbers != nil) {
		s.rows.Structs().Set(s.list)
	}
	if db.Error != nil && s.upsert != nil {
		db.Error = s.upsert.Explain(db.Error)
	}
	insertErr := db.Error
	if s.numbers != nil {
		if remember := s.numbers.After(s.readBack); remember != nil {
			s.notes = append(s.notes, remember)
		}
	} else if insertErr == nil && !db.DryRun {
		_ = db.AddError(s.readBack())
	}

	if db.Error == nil {
		s.updateTwins()
	}

	switch {
	case db.Error != nil && s.storedNothing(insertErr):
		s.clearGenerated()
		s.noteGenerated() // those that stay
	case db.Error != nil, s.upsert != nil && s.isUpsertToCaller():
		s.noteGenerated()
	}
	s.rememberUnlessCommitted()
	s.reviseTable(insertErr)
	s.retypeMapKeys()
}

// isUpsertToCaller reports whether the caller asked for an upsert. GORM also saves associations with
// upserts, but those update no tagged column unless FullSaveAssociations is set.
func (s *statement) isUpsertToCaller() bool {
	return upsert.Is(s.db.Statement) && (!s.isAssociation || s.db.FullSaveAssociations)
}

// readBack gives the caller's rows what the table has for them, where that may differ from what was sent.
func (s *statement) readBack() error {
	switch {
	case s.upsert != nil:
		return s.upsert.ReadBack()
	case int(s.db.RowsAffected) < s.rows.Len() && s.table.IsKnown() && s.table.KeepsRows() && s.table.IsReadable():
		return upsert.Recount(s.insert(s.insertedColumns()))
	}
	return nil
}

// storedNothing reports whether it is certain that a statement which failed leaves no row.
// insertErr is nil if it failed only after its INSERT.
func (s *statement) storedNothing(insertErr error) bool {
	if !s.reachedInsert {
		return true
	}
	gormWillRollBack := table.GORMCommits(s.db) && table.Transaction(s.db) != nil
	numbersHaveRolledBack := s.numbers != nil && s.numbers.RolledBack()
	switch canRollBack := s.table.CanRollBack(); {
	case canRollBack && (gormWillRollBack || numbersHaveRolledBack):
		return true // Whatever the INSERT did, nothing will commit it.
	case insertErr == nil:
		return false
	case s.rows.Len() > 1 && (!canRollBack || upsert.IsPartial(s.db.Statement)):
		return false // The rows before the bad one stay.
	}
	return isRefusal(insertErr)
}

// refusals are GORM's errors for a statement that was not sent, and what TranslateError makes of a server's.
var refusals = []error{
	gorm.ErrDuplicatedKey, gorm.ErrForeignKeyViolated, gorm.ErrCheckConstraintViolated,
	gorm.ErrInvalidField, gorm.ErrInvalidData, gorm.ErrInvalidValue,
}

func isRefusal(err error) bool {
	return server.IsRefusal(err) || server.IsDuplicate(err) || errors.As(err, new(idfield.Refusal)) ||
		slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

// clearGenerated zeroes the ids of rows that were not stored. Otherwise a later Updates could write
// such an id over a stored key, or First could look for it.
func (s *statement) clearGenerated() {
	for k := range s.columns {
		c := &s.columns[k]
		for i := 0; i < s.rows.Len(); i++ {
			if c.IsGenerated(i) && (c.Gapless != nil || !s.isCopiedByHook(c, i)) {
				c.Clear(i)
			}
		}
	}
}

// isCopiedByHook reports whether another column of row i has a generated value in it, as a root id
// or a path may. A retry must then store the same value, since the hook may not set that column again.
func (s *statement) isCopiedByHook(c *model.Cells, i int) bool {
	if !s.runsHooks() {
		return false
	}
	plain, shown := model.PlainText(c.Get(i)), fmt.Sprint(rows.Unwrap(c.Get(i)))
	return slices.ContainsFunc(s.model.Schema.Fields, func(field *schema.Field) bool {
		if field.DBName == "" || s.model.ColumnOf(field) != nil {
			return false
		}
		other := rows.Unwrap(s.rows.Get(i, field))
		if other.Kind() == reflect.String {
			return strings.Contains(other.String(), plain) || shown != "" && strings.Contains(other.String(), shown)
		}
		return other.IsValid() && model.PlainText(other) == plain
	})
}

// noteGenerated makes a note of the values that this call generated. If the caller retries with the
// same struct, UpdateAll must not take them for values that the caller chose.
func (s *statement) noteGenerated() {
	for k := range s.columns {
		c := &s.columns[k]
		if c.Gapless != nil || !upsert.InUpdateAll(c.Field) {
			continue
		}
		if remember := c.Memo(); remember != nil {
			s.notes = append(s.notes, remember)
		}
	}
}

// rememberUnlessCommitted remembers the noted values if their rows may not be stored. Where GORM is
// yet to commit, it leaves that decision to afterCommit.
func (s *statement) rememberUnlessCommitted() {
	db := s.db
	switch {
	case len(s.notes) == 0:
	case table.GORMCommits(db):
		commitState.Put(db.Statement, s.notes)
	case db.Error != nil || db.DryRun || table.NewConn(db, s.model.tables.Server).InTransaction():
		s.notes.remember()
	}
}

// notes remember values that a retry may bring again.
type notes []func()

func (n notes) remember() {
	for _, remember := range n {
		remember()
	}
}

// afterCommit remembers the values that GORM has rolled back.
func afterCommit(db *gorm.DB) {
	n := commitState.Get(db.Statement)
	if n == nil {
		return
	}
	commitState.Clear(db.Statement)
	if db.Error != nil {
		n.remember()
	}
}

// reviseTable forgets the table's description if the INSERT failed on a name, since the table may have
// changed. It does so after any failure if the table could not be described.
func (s *statement) reviseTable(insertErr error) {
	if insertErr != nil && s.reachedInsert && (!s.table.IsKnown() || server.IsMisnamed(insertErr)) {
		s.model.tables.Forget(s.db)
	}
}

// retypeMapKeys gives a map's key the type that it had with auto-increment. With no
// RETURNING, that is the int64 of LastInsertId, whatever the field's type.
func (s *statement) retypeMapKeys() {
	maps := s.rows.Maps()
	if maps == nil || slices.Contains(s.db.Statement.BuildClauses, "RETURNING") {
		return
	}
	for k := range s.columns {
		c := &s.columns[k]
		for i := 0; c.ReplacesAutoIncrement && i < len(maps); i++ {
			if key := c.Get(i); c.WasFilled(i) && key.IsValid() && rows.IsInteger(key.Type()) {
				maps[i][s.rows.Key(i, c.Field)] = key.Convert(reflect.TypeFor[int64]()).Interface()
			}
		}
	}
}
