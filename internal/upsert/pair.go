package upsert

import (
	"slices"

	"github.com/gormid/gormid/internal/model"
)

// pair gives a row the values of the stored row that it turned out to be.
func (r *readBack) pair(row int, from *result, stored *storedRow) error {
	if r.found[row] = true; stored.takenBy == nobody {
		stored.takenBy = row
	}
	return r.copyStoredRow(r.order[row], from, stored)
}

// pairGenerated pairs the rows whose generated values are in a result. Those were written.
func (r *readBack) pairGenerated(from *result) error {
	for _, field := range union(r.model.Schema.PrimaryFields, r.tagged) {
		key := model.KeyOn(field.DBName)
		generated := r.pending(func(row int) bool { return r.isFresh(key, row) })
		if len(generated) == 0 {
			continue
		}
		index := from.index(key.Columns(), r.Family)
		for _, row := range generated {
			if matches := index[textOf(r.keyValues(key, row), r.Family)]; len(matches) == 1 && matches[0].takenBy == nobody {
				if err := r.pair(row, from, matches[0]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// pairEqual pairs the rows whose key is equal to a stored row's in Go.
func (r *readBack) pairEqual(from *result, key model.UniqueKey, rows []int) error {
	if from == nil || len(rows) == 0 || !key.IsPlain() {
		return nil
	}
	index := from.index(key.Columns(), r.Family)
	for _, row := range rows {
		matches := index[textOf(r.keyValues(key, row), r.Family)]
		// MariaDB returns a stored row once for each row that hit it. In a SELECT,
		// several matches mean that the key is not unique after all.
		if r.found[row] || len(matches) == 0 || len(matches) > 1 && from != r.returned {
			continue
		}
		stored := matches[max(0, slices.IndexFunc(matches, func(s *storedRow) bool { return s.takenBy == nobody }))]
		if r.cameLater(row, from, stored) {
			continue
		}
		if err := r.pair(row, from, stored); err != nil {
			return err
		}
	}
	return nil
}

// cameLater reports whether a stored row was inserted by a later row of the
// statement. The row cannot have hit that one, so it hit another key.
func (r *readBack) cameLater(row int, from *result, stored *storedRow) bool {
	n := slices.IndexFunc(from.columns, func(c resultColumn) bool { return r.fresh[c.name] != nil && c.field.Serializer == nil })
	if len(r.keys) < 2 || n < 0 {
		return false
	}
	column := from.columns[n].name
	if r.generatedFor[column] == nil {
		r.generatedFor[column] = map[string]int{}
		for row, value := range slices.Backward(r.sent[column]) {
			if r.fresh[column][row] {
				r.generatedFor[column][textOf([]any{value}, r.Family)] = row
			}
		}
	}
	return r.generatedFor[column][textOf([]any{stored.value(n)}, r.Family)] > row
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
		if err := r.pair(row, r.returned, &r.returned.rows[row]); err != nil {
			return err
		}
	}
	return nil
}
