package upsert

import (
	"database/sql"
	"errors"
	"slices"
	"strconv"

	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// lookUp sends one point lookup for each row, joined by UNION ALL. That way the
// database's collation pairs the rows, and a locking read never turns into a scan.
func (r *readBack) lookUp(s search, rows []int) error {
	limit := maxRows
	// Middleware routes only the first SELECT of a UNION.
	if r.lastTry || r.conn.IsBehindMiddleware() || s.lock && r.askServer().UnionDropsLocks {
		limit = 1
	}
	// Each SELECT has the values of the handle's conditions again.
	head := r.newQuery()
	r.writeSelect(head, "", nil)
	for limit > 1 && limit*(len(head.Vars)+2*len(s.key.Parts)) > maxParameters {
		limit = sizes[slices.Index(sizes, limit)-1]
	}
	lock := " FOR UPDATE"
	if r.checksOwnRows {
		lock = " LOCK IN SHARE MODE" // which needs no right to update
	}
	return inChunks(rows, limit, func(padded []int) error {
		q := r.newQuery()
		before, after := "", ""
		switch {
		case !s.lock:
		case len(padded) == 1:
			after = lock
		case r.Server.Family == server.Postgres:
			before, after = "SELECT * FROM (", lock+") AS locked"
		default:
			before, after = "(", lock+")"
		}
		for position, row := range padded {
			if position > 0 {
				q.SQL.WriteString(" UNION ALL ")
			}
			q.SQL.WriteString(before)
			r.writeSelect(q, strconv.Itoa(position)+", ", r.fields)
			writeMatch(q, s.key, r.keyValues(s.key, row))
			q.SQL.WriteString(after)
		}
		stored, err := r.query(q)
		if err != nil {
			return err
		}
		return r.pairByPosition(stored, s, padded)
	})
}

// pairByPosition pairs the result of a lookUp, whose first column says which row each answers.
func (r *readBack) pairByPosition(stored *result, s search, rows []int) error {
	matches := make([][]*storedRow, len(rows))
	for i := range stored.rows {
		var position sql.NullInt64
		if err := position.Scan(stored.rows[i].value(0)); err != nil {
			return err
		}
		if !position.Valid || position.Int64 < 0 || position.Int64 >= int64(len(rows)) { // as a mock may answer
			return errors.New("the answer is not to the query that was sent")
		}
		matches[position.Int64] = append(matches[position.Int64], &stored.rows[i])
	}
	if err := r.pairGenerated(stored); err != nil {
		return err
	}
	for position, row := range rows {
		if r.found[row] || len(matches[position]) != 1 || r.cameLater(row, stored, matches[position][0]) {
			continue
		}
		if !s.key.IsPlain() && r.conn.IsBehindMiddleware() {
			if err := r.confirmRouted(stored, matches[position][0], s, row); err != nil {
				return err
			}
		}
		if err := r.pair(row, stored, matches[position][0], s.key); err != nil {
			return err
		}
	}
	return nil
}

// confirmRouted reads a row again with the simplest SQL. Middleware sends a statement
// that it cannot parse on as it is, perhaps to an old table that has other ids.
func (r *readBack) confirmRouted(from *result, stored *storedRow, s search, row int) error {
	var (
		key    table.UniqueKey
		values []any
	)
	for n, c := range from.columns {
		if c.field != nil && c.field.Serializer == nil &&
			slices.Contains(r.idFields(), c.field) && stored.value(n) != nil {
			key.Parts, values = append(key.Parts, table.KeyPart{Column: c.name}), append(values, stored.value(n))
		}
	}
	for _, part := range s.key.Parts {
		if part == (table.KeyPart{Column: part.Column}) {
			key.Parts, values = append(key.Parts, part), append(values, r.sent[part.Column][row])
		}
	}
	q := r.newQuery()
	r.writeSelect(q, "", r.fields)
	writeMatch(q, key, values)
	if s.lock {
		q.SQL.WriteString(" FOR UPDATE")
	}
	again, err := r.query(q)
	if err == nil && len(again.rows) == 0 {
		err = errors.New("a read by an expression or a partial index went to another table than the INSERT")
	}
	return err
}
