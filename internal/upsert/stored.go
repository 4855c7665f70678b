package upsert

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// Question asks, before an upsert, which of its rows are stored. It is for a column whose
// value is costly, and that only new rows get. Its functions take the caller's index of a row.
type Question struct {
	Column *model.Cells
	Fields []*schema.Field // to read besides that column and the primary key
	// IsBlank reports whether a value that is filled just before the INSERT is yet to come.
	IsBlank func(c *model.Cells, i int) bool
	// CouldBeNew is false of a blank row that would be refused as a new one, and so is worth a locking read.
	CouldBeNew func(i int) bool
	// MustLock asks for a blank row to be read again with a lock, though its primary key has found it.
	MustLock   func(i int, stored StoredRow) bool
	IsInserted func(*schema.Field) bool
	// MayBringValue is set if a new row may have a value of its own in the column.
	MayBringValue bool
}

// Answer says which rows are stored. Its maps are keyed by the caller's index of a row.
type Answer struct {
	Stored map[int]StoredRow
	// Repeats has the rows that share a unique key with an earlier one, and so will most likely not be inserted.
	Repeats map[int]bool
}

// StoredRow is a row that an upsert is going to meet.
type StoredRow struct {
	// IsHidden is set if a query on the statement's handle would not find it.
	IsHidden bool

	search *readBack
	row    int
	from   *result
	stored *storedRow
	key    string
}

// Get returns the zero value for NULL, and for a field that was not read.
func (s StoredRow) Get(field *schema.Field) reflect.Value {
	if v := s.from.valueOf(s.stored, field); v.IsValid() {
		return v
	}
	return reflect.Zero(field.FieldType)
}

// HasSentValue reports whether the row of the INSERT is known to have the same in a field.
func (s StoredRow) HasSentValue(field *schema.Field) bool {
	r := s.search
	sent := r.keyValues(table.KeyOn(field.DBName), s.row)
	if r.dropsZone(field) && slices.ContainsFunc(sent, hasOffset) {
		return false
	}
	return textOf(sent, r.Server) == s.textOf(field)
}

func (s StoredRow) textOf(field *schema.Field) string {
	value := s.Get(field).Interface()
	if s.search.dropsZone(field) {
		value = readingOf(value)
	}
	return textOf([]any{value}, s.search.Server)
}

// FindStored looks up the rows of an upsert that are in the table already. It changes no row.
//
// A row that it misses costs its caller a lock and a correction. One that it wrongly finds would
// be stored with no value of its own, so it passes over any key that leaves doubt.
func FindStored(in Insert, q Question) (Answer, error) {
	u := newUpsert(in)
	u.hadMiss = true    // One here would cost more than all the means that prevent it.
	u.NoQueries = false // The caller needs this search, also where no id does.
	for _, c := range in.Columns {
		for row, i := range u.order {
			if c.When() == model.BeforeInsert { // A value that is yet to come is in no stored row either.
				u.fresh[c.Field.DBName][row] = q.IsBlank(c.Cells, i)
			}
		}
	}
	if err := u.chooseKeys(); err != nil {
		return Answer{}, err
	}
	keyFields, blank := in.Model.Schema.PrimaryFields, u.fresh[q.Column.Field.DBName]
	r := u.lookAhead(union(union(keyFields, []*schema.Field{q.Column.Field}), q.Fields), q.IsInserted)
	found := map[int]StoredRow{}
	r.foresee = func(row int, from *result, stored *storedRow) {
		s := StoredRow{IsHidden: stored.isHidden, search: r, row: row, from: from, stored: stored}
		for _, field := range keyFields {
			s.key += s.textOf(field)
		}
		found[u.order[row]] = s
	}
	err := r.findStored(q, nil)
	if err == nil && !u.Server.LocksFile {
		// Unless it is locked, a row may be gone or have lost the key by the INSERT, and another would get its value.
		seen := slices.Clone(r.found)
		for row, i := range u.order {
			key := textOf(r.keyValues(r.primary, row), r.Server)
			if blank[row] && (key == "" || key != found[i].key || q.MustLock(i, found[i])) {
				r.found[row] = false
				delete(found, i)
			}
		}
		err = r.findStored(q, seen)
	}
	// Of two rows that meet one stored row, the first may change the key that the second has.
	meetings := map[string]int{}
	for _, s := range found {
		meetings[s.key]++
	}
	for row, i := range u.order {
		if blank[row] && meetings[found[i].key] > 1 && (u.conflict.UpdateAll || len(u.conflict.DoUpdates) > 0) {
			delete(found, i)
		}
	}
	return Answer{found, r.repeats()}, err
}

// findStored searches by each unique key in turn. The first search has a nil seen, and takes no lock.
// The second locks: it looks again for the rows that the first saw, and for those that must be stored
// already but may be newer than the snapshot.
func (r *readBack) findStored(q Question, seen []bool) error {
	lock, column := seen != nil, q.Column.Field.DBName
	target, _ := r.target()
	isolated := sync.OnceValue(func() bool { return r.askServer().IsolatesSnapshots(r.db.Statement.Context, r.pool) })
	for _, key := range append([]table.UniqueKey{r.primary}, r.keys...) {
		isByValue := key.Has(column) && !key.SameColumns(target) && r.conflict.OnConstraint == ""
		for row, i := range r.order {
			blank := r.fresh[column][row]
			hasSecondaryKey := !key.SameColumns(r.primary) && r.keyValues(key, row) != nil && !r.isFresh(key, row)
			switch {
			case key.Where != nil && blank: // Only the database can tell whether the new row is in a partial index.
				r.needed[row] = false
			case isByValue && !q.MayBringValue && !r.keyless[row] && !r.isFresh(r.primary, row):
				r.needed[row] = false // It has a key of its own, and another row's value.
			case blank && q.CouldBeNew(i) && hasSecondaryKey && isolated():
				// A read would start a snapshot, after which this session could not write a row
				// that others have written.
				r.needed[row] = false
			case !lock:
				r.needed[row] = true
			case blank:
				r.needed[row] = seen[row] || !q.CouldBeNew(i)
			default:
				r.needed[row] = !q.MayBringValue
			}
		}
		if err := r.run(search{key, givenKeys, lock}); err != nil {
			return err
		}
	}
	return nil
}

func (r *readBack) repeats() map[int]bool {
	repeats := map[int]bool{}
	for _, key := range append([]table.UniqueKey{r.primary}, r.keys...) {
		seen := map[string]bool{}
		for row := 0; row < len(r.order) && key.IsPlain(); row++ {
			if r.isFresh(key, row) {
				continue
			}
			text := textOf(r.keyValues(key, row), r.Server)
			if r.Server.Family == server.MySQL && utf8.ValidString(text) { // whose usual collations ignore case
				text = strings.ToLower(text)
			}
			if text != "" && seen[text] {
				repeats[r.order[row]] = true
			}
			seen[text] = true
		}
	}
	return repeats
}
