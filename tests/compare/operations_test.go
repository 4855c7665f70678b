//go:build !race

package compare_test

import (
	"maps"
	"regexp"

	"gorm.io/gorm"
)

// operation is one use of GORM.
type operation struct {
	writes string // the tables that it may change
	fails  bool   // with any type of key
	run    action
}

// action returns what its caller would see.
type action = func(db *gorm.DB) (any, error)

type row = map[string]any

// catalogue collects operations by name.
type catalogue map[string]operation

func (c catalogue) add(writes string, actions map[string]action) {
	for name, run := range actions {
		c[name] = operation{writes: writes, run: run}
	}
}

func (w world[K, F]) operations(generics func(world[K, F], catalogue)) map[string]operation {
	all := catalogue{}
	for _, add := range []func(catalogue){w.conditions, w.texts, w.reads, w.creates, w.upserts, w.updates, w.deletes, w.relations} {
		add(all)
	}
	if w.on("generics") {
		generics(w, all)
	}
	// Without the plugin, gormid has no part in the statements of a model that has no field of an id type.
	if !w.on("plugin") && isString[F]() {
		maps.DeleteFunc(all, func(name string, _ operation) bool { return needsPlugin.MatchString(name) })
	}
	return all
}

var needsPlugin = regexp.MustCompile(`^Badge\.Route (Append|Replace|Delete|Unscoped|Create)|^Depot\.Toys Append a map|^Toy `)

func find[T any](db *gorm.DB, conditions ...any) (any, error) {
	var rows []T
	err := db.Find(&rows, conditions...).Error
	return rows, err
}

func affected(db *gorm.DB) (any, error) { return db.RowsAffected, db.Error }

// into returns the value that a call filled or changed.
func into[T any](value T, call func(*T) *gorm.DB) (any, error) {
	err := call(&value).Error
	return value, err
}

// changed runs Create, Save or the like on a value, and returns it.
func changed(call func(any) *gorm.DB, value any) (any, error) { return value, call(value).Error }
