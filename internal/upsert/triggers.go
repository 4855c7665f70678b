package upsert

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// IsDoubted reports whether a trigger may change a column's generated values or
// drop their rows, and whether a read could tell. It allocates nothing.
func IsDoubted(d *table.Description, c *model.Column) bool {
	if !c.IsDistinctive() || !d.IsReadable() {
		return false
	}
	column := d.Columns.Find(c.Field.DBName)
	return column != nil && (column.HasTrigger || d.MayHideTrigger.Load()) && d.KeepsRows()
}

// hasTrigger is false if the statement is doubted only because the server may hide one.
func (u *Upsert) hasTrigger() bool {
	return u.isDoubted && slices.ContainsFunc(u.columns, func(c Column) bool {
		column := u.live.Columns.Find(c.Field.DBName)
		return column != nil && column.HasTrigger
	})
}

// insertedAll reports whether no row of an upsert can have met another, and the count agrees.
func (r *readBack) insertedAll() bool {
	inserted := r.countRows(func(row int) bool { return r.outlookOf(row) == knownInserted })
	return inserted == len(r.order) && inserted == int(r.db.RowsAffected)
}

// isProbe reports whether a read only asks if the table has a hidden trigger. Like
// the other questions about a table, it is asked once, and is not logged.
func (r *readBack) isProbe() bool {
	return r.checksOwnRows && r.isDoubted && !r.hasTrigger() && int(r.db.RowsAffected) == len(r.order)
}

// Recount follows a plain INSERT that has stored fewer rows than it sent,
// though the table was not known to have a trigger.
func Recount(in Insert) error {
	in.Table = in.Tables.Again(in.DB)
	u := newUpsert(in)
	if _, returns := u.db.Statement.Clauses[returningClause]; returns && u.db.RowsAffected > 0 {
		return fmt.Errorf("gormid: %s: the table dropped some rows of the INSERT, "+
			"so GORM gave the others' values to the wrong rows; roll back, and try again", u.model.Schema.Name)
	}
	if !u.live.IsReadable() {
		return nil
	}
	return u.ReadBack()
}

// checkInserted follows a statement that met no stored row. Each row gets the values
// that a trigger gave it, and one that was dropped loses its generated values.
func (r *readBack) checkInserted() error {
	dropped := len(r.order) - int(r.db.RowsAffected)
	if !r.isDoubted && dropped <= 0 {
		return nil
	}
	r.checksOwnRows, r.isUnfiltered, r.needed = true, true, make([]bool, len(r.order))
	generated := r.pending(func(row int) bool {
		return slices.ContainsFunc(r.columns, func(c Column) bool {
			return c.IsDistinctive() && r.fresh[c.Field.DBName][row]
		})
	})
	if r.isProbe() && r.returned == nil { // One row tells, unless it has changed.
		if err := r.findInserted(generated[:1]); err != nil || r.isUnchanged(generated[0]) {
			r.live.MayHideTrigger.Store(err != nil && !r.cannotAsk(err))
			return r.explainCheck(err)
		}
	}
	if err := r.findInserted(generated); err != nil {
		return r.explainCheck(err)
	}
	if !slices.ContainsFunc(generated, func(row int) bool { return !r.isUnchanged(row) }) {
		r.live.MayHideTrigger.Store(false)
	}
	missing := slices.DeleteFunc(generated, func(row int) bool {
		return r.found[row] || !r.needed[row] && !r.knowsSkipped()
	})
	if len(missing) <= dropped {
		r.withhold(missing)
		return nil
	}
	r.clearGenerated(missing)
	return model.FieldError(r.tagged[0],
		errors.New("no row has the key that was inserted, so a trigger has replaced it; "+
			"let the trigger set only a key that is NULL or zero, or remove the tag"))
}

// findInserted looks for rows by their primary keys, and marks those that it could look for as needed.
func (r *readBack) findInserted(rows []int) error {
	key := r.model.Schema.PrioritizedPrimaryField
	hasInsertIDs := key != nil && !slices.Contains(r.keyless, false) && int(r.db.RowsAffected) == len(r.order)
	if r.returned != nil {
		if err := errors.Join(r.pairGenerated(r.returned), r.pairLeftovers()); err != nil {
			return err
		}
	} else if hasInsertIDs {
		r.sent[key.DBName] = r.intendedValues(isAnyField)[key.DBName] // GORM has filled in what auto-increment gave
	}
	for _, row := range rows {
		r.needed[row] = !r.NoQueries && len(r.keyValues(r.primary, row)) > 0
	}
	// A column or a trigger may have changed the key's other parts, as when it rounds a time.
	// An index finds rows by its first parts, so those after a generated one are left out.
	leading, generated := r.primary, slices.IndexFunc(r.primary.Parts, r.isGeneratedPart)
	if generated >= 0 {
		leading.Parts = leading.Parts[:generated+1]
	}
	// A plain read would start a snapshot, or use one that is older than the INSERT.
	find := func(key table.UniqueKey) error {
		if len(key.Parts) == 0 {
			return nil
		}
		return r.run(search{key, givenKeys | generatedKeys, r.Server.ReadsSnapshot})
	}
	if err := find(leading); err != nil || generated == 0 {
		return err
	}
	if !r.hadMiss && slices.ContainsFunc(rows, func(row int) bool { return r.needed[row] && !r.found[row] }) {
		r.hadMiss = true
		if err := find(leading); err != nil {
			return err
		}
	}
	if generated > 0 {
		return find(table.KeyOn(leading.Parts[generated].Column))
	}
	if int(r.db.RowsAffected) == len(r.order) {
		clear(r.needed) // Each row is stored, and its key is not gormid's to vouch for.
	}
	return nil
}

func (r *readBack) isGeneratedPart(part table.KeyPart) bool {
	c := r.model.ColumnOf(r.model.Schema.FieldsByDBName[part.Column])
	return c != nil && c.Tag != "" && c.IsDistinctive() && slices.Contains(r.fresh[part.Column], true)
}

// isUnchanged reports whether a row has all its generated values, as far as is known.
func (r *readBack) isUnchanged(row int) bool {
	return (r.found[row] || !r.needed[row]) && !slices.ContainsFunc(r.columns, func(c Column) bool {
		return r.fresh[c.Field.DBName][row] && !c.IsGenerated(r.order[row])
	})
}

// cannotAsk reports whether a read failed for want of a right or a route, which is no reason to fail a Create.
func (r *readBack) cannotAsk(err error) bool {
	if r.Server.FailureAborts && r.conn.InTransaction() && server.IsRefusal(err) {
		return false
	}
	return server.IsMisnamed(err) || r.conn.IsBehindMiddleware() && r.conn.Context.Err() == nil
}

func (r *readBack) explainCheck(err error) error {
	if err == nil || r.cannotAsk(err) {
		return nil
	}
	return fmt.Errorf("gormid: %s: checking that no trigger has changed the new ids: %w", r.model.Schema.Name, err)
}
