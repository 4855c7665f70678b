// Package carry takes state from one of GORM's callbacks to another.
//
// A callback gets only a *gorm.DB, and GORM has no place in it that suits a plugin:
//
//   - Statement.Settings allocates for each value. It is also copied into the saves of
//     associations, but not into those of a join table's rows.
//   - A context with one more value is another context, and a hook may need the very one that the caller gave.
//   - Config.Plugins finds the plugin, but one plugin may serve many databases. If it kept
//     a map of them, closed ones would stay in memory.
//
// So this file borrows three of GORM's structures for jobs that they were not made for.
// No other file does. tests/assumptions pins the behaviour that they rely on.
package carry

import (
	"maps"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// Slot names a place for a T on one statement. Slots that have the same name share that place.
//
// The value is kept as a clause. GORM builds only the clauses that it knows, so it never
// reaches the SQL. A pointer is kept with no allocation. A clone of the statement has the value too.
type Slot[T any] string

type asClause[T any] struct{ value T }

func (asClause[T]) Build(clause.Builder) {}

// Put replaces what the place holds.
func (s Slot[T]) Put(stmt *gorm.Statement, value T) {
	stmt.Clauses[string(s)] = clause.Clause{Expression: asClause[T]{value}}
}

// Get returns the zero value if the place is empty, or holds another type.
func (s Slot[T]) Get(stmt *gorm.Statement) T {
	kept, _ := stmt.Clauses[string(s)].Expression.(asClause[T])
	return kept.value
}

// Clear empties the place, whatever type it holds.
func (s Slot[T]) Clear(stmt *gorm.Statement) { delete(stmt.Clauses, string(s)) }

// Inherited names a T that a statement hands down to all the statements that it starts, and to no others.
//
// The value is kept as a plugin, in a copy of the statement's Config. That is the only thing
// which GORM passes on to the rows of a join table.
type Inherited[T any] string

type asPlugin[T any] struct {
	name  string
	value T
}

func (p asPlugin[T]) Name() string            { return p.name }
func (asPlugin[T]) Initialize(*gorm.DB) error { return nil }

// HandDown gives db a Config of its own, with the value in it.
func (h Inherited[T]) HandDown(db *gorm.DB, value T) {
	config := *db.Config
	config.Plugins = maps.Clone(config.Plugins)
	config.Plugins[string(h)] = asPlugin[T]{string(h), value}
	db.Config = &config
}

// Of returns what the statement that started db's has handed down.
func (h Inherited[T]) Of(db *gorm.DB) (value T, ok bool) {
	kept, ok := db.Plugins[string(h)].(asPlugin[T])
	return kept.value, ok
}

// question is the Dest of a statement that exists only for Ask.
type question[T any] struct{ answer T }

// Ask gets a T from one of our callbacks, which must begin with [Answer].
//
// A database's callbacks are all that belongs to it alone and that every handle on it can
// reach. GORM returns them as bare functions, so the only way in is to call one.
func Ask[T any](callback func(*gorm.DB)) T {
	var q question[T]
	callback(&gorm.DB{Statement: &gorm.Statement{Dest: &q}})
	return q.answer
}

// Answer reports whether db came from [Ask]. If so, the callback must do nothing else with it.
func Answer[T any](db *gorm.DB, answer T) bool {
	q, isAsked := db.Statement.Dest.(*question[T])
	if isAsked {
		q.answer = answer
	}
	return isAsked
}
