package upsert

import (
	"slices"

	"github.com/gormid/gormid/internal/table"
)

// search is one way to look for rows.
type search struct {
	key  table.UniqueKey
	rows scope
	lock bool
}

// scope says which rows a search is for.
type scope int

const (
	givenKeys     scope = 1 << iota // rows whose key may have been stored before
	generatedKeys                   // rows whose key has a new value, so that a match means inserted
)

// searches returns the ways to find a row, in the order to try them.
func (r *readBack) searches() (list []search) {
	add := func(rows scope, lock bool, keys ...table.UniqueKey) {
		for _, key := range keys {
			list = append(list, search{key, rows, lock})
		}
	}
	// These are the keys that tell whether a row was inserted.
	own := append([]table.UniqueKey{r.primary}, r.keys...)
	if !slices.Contains(r.keyless, true) {
		own = own[:1]
	}
	lock := r.Server.ReadsSnapshot && !r.NoQueries && (r.lastTry || r.hasOlderSnapshot())
	// Inserted rows may need a search of their own, before the search by the given keys.
	switch {
	case r.returned != nil || r.lastTry:
		// They need none: RETURNING or an earlier try has already found them.
	case !lock && slices.ContainsFunc(r.keys, func(k table.UniqueKey) bool { return k.Where != nil }):
		// An inserted row may lie outside a partial index, and share its key with one inside.
		add(generatedKeys, false, own...)
	case !lock || r.conn.IsBehindMiddleware():
		// They need none: the search by the given keys finds them too, and middleware can route it.
	case r.askServer().LocksGaps && !r.askServer().IsolatesSnapshots(r.db.Statement.Context, r.pool):
		// A lock on an id that is in no row, and on MariaDB any lock on a secondary
		// key, covers a gap that other writers insert into. So inserted rows are read without one.
		add(givenKeys|generatedKeys, false, r.primary)
		add(generatedKeys, false, own[1:]...)
	case int(r.db.RowsAffected) == len(r.order):
		// Every read must lock. All rows seem to be new, so a lock on their ids covers no gap.
		add(generatedKeys, true, own...)
	}
	if r.onlyTarget && len(r.keys) == 1 && r.keys[0].Where == nil {
		add(givenKeys, lock, r.keys[0], r.primary)
	} else {
		add(givenKeys, lock, r.primary)
		add(givenKeys, lock, r.keys...)
	}
	if r.returned == nil && (!lock || r.hadMiss) || r.lastTry {
		add(generatedKeys, lock, own...)
	}
	return list
}

func (r *readBack) runSearches() error {
	if r.returned == nil && (r.NoQueries || !slices.Contains(r.needed, true)) {
		return nil
	}
	for _, s := range r.searches() {
		if err := r.run(s); err != nil {
			return err
		}
	}
	return nil
}

// run tries the cheapest means first: RETURNING, then a read of all the rows at
// once, and for the leftovers a lookup in which the database compares the values.
func (r *readBack) run(s search) error {
	rows := r.pending(func(row int) bool {
		kind := givenKeys
		if r.isFresh(s.key, row) {
			kind = generatedKeys
		}
		return s.rows&kind != 0 && r.keyValues(s.key, row) != nil
	})
	anyLeft := func() bool {
		rows = slices.DeleteFunc(rows, func(row int) bool { return r.found[row] || !r.needed[row] })
		return len(rows) > 0
	}
	if err := r.askReadings(s.key, rows); err != nil {
		return err
	}
	if err := r.pairEqual(r.returned, s.key, rows); err != nil || r.NoQueries || !anyLeft() {
		return err
	}
	if len(r.order) == 1 {
		if err := r.pairLeftovers(); err != nil || !anyLeft() {
			return err
		}
	}
	if err := r.round(s.key, rows); err != nil {
		return err
	}
	if err := r.pairEqual(r.returned, s.key, rows); err != nil || !anyLeft() {
		return err
	}
	// With a lock, a read of many rows could turn into a scan that locks the table.
	if !s.lock && s.key.IsPlain() {
		matched, err := r.readMany(s.key, rows)
		// A generated value compares in Go as it does in the database.
		if err != nil || !anyLeft() || !matched || s.rows&generatedKeys != 0 {
			return err
		}
	}
	return r.lookUp(s, rows)
}
