package upsert

import (
	"slices"

	"github.com/gormid/gormid/internal/table"
)

// pair gives a row the values of the stored row that it turned out to be. The keys
// are those by which it may have met that row.
func (r *readBack) pair(row int, from *result, stored *storedRow, keys ...table.UniqueKey) error {
	r.found[row] = true
	if stored.takenBy == nobody {
		stored.takenBy = row
	}
	if r.foresee != nil {
		r.foresee(row, from, stored)
		return nil
	}
	return r.reveal(row, from, stored, keys)
}

// pairGenerated pairs the rows whose generated values are in a result. Those were written.
func (r *readBack) pairGenerated(from *result) error {
	for _, field := range union(r.model.Schema.PrimaryFields, r.tagged) {
		key := table.KeyOn(field.DBName)
		generated := r.pending(func(row int) bool { return r.isFresh(key, row) })
		if len(generated) == 0 || r.isReusable(field) {
			continue
		}
		index := from.index(key.Columns(), r.Server)
		for _, row := range generated {
			matches := index[textOf(r.keyValues(key, row), r.Server)]
			if len(matches) == 1 && matches[0].takenBy == nobody {
				matches[0].isHidden = false // it is the caller's own
				if from != r.returned && r.isUnique(field) {
					r.foundByID = append(r.foundByID, row)
				}
				if err := r.pair(row, from, matches[0]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// pairEqual pairs the rows whose key is equal to a stored row's in Go.
func (r *readBack) pairEqual(from *result, key table.UniqueKey, rows []int) error {
	if from == nil || len(rows) == 0 || !key.IsPlain() {
		return nil
	}
	index := from.index(key.Columns(), r.Server)
	for _, row := range rows {
		matches := index[textOf(r.keyValues(key, row), r.Server)]
		// MariaDB returns a stored row once for each row that hit it. In a SELECT,
		// several matches mean that the key is not unique after all.
		if r.found[row] || len(matches) == 0 || len(matches) > 1 && from != r.returned {
			continue
		}
		stored := matches[max(0, slices.IndexFunc(matches, func(s *storedRow) bool { return s.takenBy == nobody }))]
		if r.cameLater(row, from, stored) {
			continue
		}
		if err := r.pair(row, from, stored, key); err != nil {
			return err
		}
	}
	return nil
}

// cameLater reports whether a stored row was inserted by a later row of the
// statement. The row cannot have hit that one, so it hit another key.
func (r *readBack) cameLater(row int, from *result, stored *storedRow) bool {
	n := slices.IndexFunc(from.columns, func(c resultColumn) bool {
		return r.fresh[c.name] != nil && c.field.Serializer == nil && !r.isReusable(c.field)
	})
	if len(r.keys) < 2 || n < 0 || r.foresee != nil {
		return false
	}
	column := from.columns[n].name
	if r.generatedFor[column] == nil {
		r.generatedFor[column] = map[string]int{}
		for row, value := range slices.Backward(r.sent[column]) {
			if r.fresh[column][row] {
				r.generatedFor[column][textOf([]any{value}, r.Server)] = row
			}
		}
	}
	return r.generatedFor[column][textOf([]any{stored.value(n)}, r.Server)] > row
}

// pairLeftovers pairs the last rows with the last of RETURNING's, in order, if no
// row was skipped and every other has been accounted for by value. That is the only
// way to know a row that has no key yet, or whose key the update changed.
func (r *readBack) pairLeftovers() error {
	left := r.pending(func(int) bool { return true })
	if r.returned == nil || len(left) == 0 || len(r.returned.rows) != len(r.order) {
		return nil
	}
	for row := range r.order {
		if takenBy := r.returned.rows[row].takenBy; takenBy != nobody && takenBy != row {
			return nil // the database returns rows in an order of its own
		}
	}
	for _, row := range left {
		err := r.pair(row, r.returned, &r.returned.rows[row], append(slices.Clip(r.keys), r.primary)...)
		if err != nil {
			return err
		}
	}
	return nil
}
