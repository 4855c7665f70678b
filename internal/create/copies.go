package create

import (
	"database/sql"
	"reflect"
	"slices"
	"sync"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/table"
)

// A Before hook may create a copy of its struct. With auto-increment such a copy has no
// key yet, but here it has the one that the outer Create is about to insert.
//
// A hook's handle keeps no settings, so it cannot say which Create runs the hook. The key
// does: a generated value that is not stored yet is known only to that Create's hooks.

// hooking has a model's Creates that are in their Before hooks.
type hooking struct {
	mu         sync.Mutex
	statements []*statement
}

// inHooks is what other goroutines may read of a statement, under the lock of its hooking.
type inHooks struct {
	table table.Name
	tx    *sql.Tx        // nil if it has none
	rows  map[string]int // by generated key; nil until a Create asks
}

func (s *statement) runsHooks() bool {
	return s.model.hasHooks && !s.db.Statement.SkipHooks
}

// watchHooks wraps GORM's callback for the Before hooks. It leaves out the set-ups
// in which two rows may rightly share an id.
func watchHooks(runHooks func(*gorm.DB)) func(*gorm.DB) {
	return func(db *gorm.DB) {
		if s := stateOf(db); s != nil && s.runsHooks() && s.model.key >= 0 && !idfield.IsSharded(db) {
			s.inHooks = inHooks{table: table.NameOf(db), tx: table.Transaction(db)}
			s.model.hooking.enter(s)
			defer s.model.hooking.leave(s)
		}
		runHooks(db)
	}
}

func (h *hooking) enter(s *statement) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.statements = append(h.statements, s)
}

func (h *hooking) leave(s *statement) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i := slices.Index(h.statements, s)
	h.statements = slices.Delete(h.statements, i, i+1)
}

// clearCopies takes an outer Create's generated values out of each row that has its key.
func (s *statement) clearCopies() {
	if s.model.key < 0 {
		return
	}
	for i := range s.rows.Len() {
		if key := s.columns[s.model.key].Get(i); !rows.IsZero(key) {
			s.clearCopy(i, key)
		}
	}
}

func (s *statement) clearCopy(i int, key reflect.Value) {
	h := &s.model.hooking
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, outer := range h.statements {
		if tx := outer.inHooks.tx; tx != nil && tx != table.Transaction(s.db) {
			continue
		}
		original, isCopy := outer.rowOfKey(key)
		if !isCopy || !outer.inHooks.table.Is(table.NameOf(s.db)) {
			continue
		}
		for k := range s.columns {
			if c := &s.columns[k]; outer.columns[k].Made(original, c.Get(i)) {
				c.Clear(i)
			}
		}
		return
	}
}

// rowOfKey returns the row for which s has generated that key.
func (s *statement) rowOfKey(key reflect.Value) (row int, ok bool) {
	keys := &s.columns[s.model.key]
	if keys.Len() == 1 {
		return 0, keys.Made(0, key)
	}
	if s.inHooks.rows == nil {
		s.inHooks.rows = keys.RowsByValue()
	}
	row, ok = s.inHooks.rows[model.PlainText(key)]
	return row, ok
}
