package numbers

import (
	"fmt"
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/table"
)

// doubt is a numbered row that an upsert may move. Only the database can work out the
// statement's SQL, so it runs behind a savepoint, and the row is read again afterwards.
type doubt struct {
	format *model.Format
	number string
	before reflect.Value // a struct with the row's inputs
	inputs []*schema.Field
	key    []clause.Expression
}

func (n *Insert) savepoint(command string) error {
	return n.batch.conn.Uncancelled().Exec(command+" gormid_upsert", nil)
}

// recheck undoes the statement if it has moved one of the rows in doubt.
func (n *Insert) recheck() error {
	if n.doubts == nil {
		return nil
	}
	for _, d := range n.doubts {
		if err := d.check(n.DB, &n.batch.printer); err != nil {
			undoErr := n.savepoint("ROLLBACK TO SAVEPOINT")
			n.DB.RowsAffected, n.batch.rolledBack = 0, undoErr == nil
			return join(model.FieldError(d.format.Field, err), undoErr)
		}
	}
	return n.savepoint("RELEASE SAVEPOINT")
}

func (d doubt) check(db *gorm.DB, p *printer) error {
	columns, targets := columnsOf(db, d.inputs)
	c, isFound := newChange(d.before), false
	query, args := p.conn.Build(table.SelectOf(columns, clause.Table{Name: clause.CurrentTable}), d.key)
	err := p.conn.Scan(query, args, targets, func() {
		c.after, isFound = p.rowOf(d.format, d.inputs, targets), true
		c.isDetached = slices.ContainsFunc(d.format.Per, func(field *schema.Field) bool {
			return !rows.Unwrap(rows.FieldOf(c.after, field)).IsValid()
		})
	})
	if err != nil {
		return fmt.Errorf("reading a row after the upsert: %w", err)
	}
	if !isFound || p.moves(d.format, c, d.number) {
		return errMoved(d.format, d.number)
	}
	return nil
}
