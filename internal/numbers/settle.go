package numbers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/rows"
)

// Settle follows a statement that failed with cause, or that may have left rows out, and
// returns the error for the caller. It moves rows down into the numbers that were not
// used, and lowers the counters to match.
func (b *Batch) Settle(cause error) error {
	if isDuplicate(b.db, cause) {
		b.conn.Conn = b.conn.Uncancelled()
		return b.giveBack(join(b.translate(cause), b.explainDuplicate(cause)))
	}
	return b.settleStored(cause, false)
}

// settleStored is Settle for a statement that may have stored rows, whatever error came after it.
// Set miscounted if the row count shows that some row with a number was not inserted.
func (b *Batch) settleStored(cause error, miscounted bool) error {
	b.conn.Conn = b.conn.Uncancelled()
	// An error may have come after the write: from a cancelled context, or from
	// reading what the statement returned. So the table is asked, as after a success.
	cause = b.translate(cause)
	if cause != nil && len(b.counters) > 0 {
		if alive, doubt := b.conn.Survives(cause); !alive {
			return b.abandon(cause, doubt)
		}
	}
	final := map[identity]any{}
	err := b.each(func(c *counter) error {
		skipped, err := b.settle(c, final, cause != nil)
		miscounted = miscounted && !skipped
		return err
	})
	if err == nil && miscounted { // and yet each number is in a row
		err = b.each(func(c *counter) error { return b.conflict(c, true) })
	}
	if err == nil {
		b.hand(final)
		return cause
	}
	alive, doubt := b.conn.Survives(err)
	if alive {
		doubt = errors.New("the statement may have changed another row")
	}
	return b.abandon(join(cause, err), doubt)
}

// giveBack lowers the counters again, after a failure that stored no number.
func (b *Batch) giveBack(cause error) error {
	if len(b.counters) == 0 || b.outer != nil { // End rolls that one back
		return cause
	}
	// After the transaction has ended, the counter is another writer's.
	alive, doubt := b.conn.Survives(cause)
	if alive && errors.Is(cause, errUnsure) {
		doubt = errors.New("the context ended during the statement")
	} else if alive {
		doubt = b.each(func(c *counter) error { return b.move(c, c.before) })
	}
	return b.abandon(cause, doubt)
}

// abandon clears the numbers. If there is doubt that the counters agree with the
// table, it rolls back the caller's transaction, so that no commit can leave a gap.
func (b *Batch) abandon(cause, doubt error) error {
	b.clear()
	// GORM would answer a second rollback with an error that hides the cause from errors.Is.
	if doubt == nil || b.ownsTx || b.tx.Rollback() != nil {
		return cause
	}
	//nolint:errorlint // the cause is what callers test for
	return join(cause, fmt.Errorf("gormid rolled back the transaction to leave no gap: %v", doubt))
}

// join leaves an error as it is if it is the only one, as callers may compare it.
func join(a, b error) error {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return errors.Join(a, b)
}

// identity is a stored row's primary key, and the number that it was inserted with.
type identity struct {
	field       *schema.Field
	key, number string
}

// identify tells which stored row the read-back has made of row i.
func (c *counter) identify(i int) identity {
	id := identity{field: c.Field, number: textOf(rows.Unwrap(c.cells.Get(i)))}
	for _, field := range c.Field.Schema.PrimaryFields {
		id.key += fmt.Sprintln(rows.Unwrap(c.cells.Rows().Get(i, field)))
	}
	return id
}

// settle closes the gaps in one series, and adds the final number of each inserted row to the map.
func (b *Batch) settle(c *counter, final map[identity]any, failed bool) (skipped bool, err error) {
	kept, err := b.conn.Find(c.Series, c.kept, nil, false)
	if err != nil {
		return false, err
	}
	inserted, err := b.conn.Find(c.Series, c.numbers(), c.keys(), false)
	if err != nil {
		return false, err
	}
	unused := slices.DeleteFunc(c.numbers(), inserted.has)
	if b.mayBeSkipped { // Take saw none of them, but a writer without gormid may have been out of its sight.
		if err := b.findConflict(c, unused, true); err != nil {
			return false, err
		}
	}
	last := c.above(kept.has)
	for k, claim := range c.claims {
		c.claims[k].met = c.identify(claim.row)
		if !inserted.has(claim.number) {
			continue
		}
		last++
		number := c.Number(last)
		final[c.claims[k].met] = number
		if number != claim.number {
			if failed && !b.mayBeSkipped { // Such a statement leaves no row out, so this is another writer's.
				return false, b.conflict(c, true)
			}
			if err := b.conn.Renumber(c.Series, claim.number, number); err != nil {
				return false, err
			}
		}
	}
	return len(unused) > 0, b.move(c, last)
}

// hand puts the final numbers into the caller's rows. A row that was not inserted may have met another
// row of the same statement, and then gets that row's number.
func (b *Batch) hand(final map[identity]any) {
	for _, c := range b.counters {
		for _, claim := range c.claims {
			if number, ok := final[claim.met]; ok || c.cells.IsGenerated(claim.row) {
				c.cells.SetNumber(claim.row, number)
			}
		}
	}
}

// keys returns the primary keys of the rows that got numbers, or nil if any of them is not known.
func (c *counter) keys() (keys []any) {
	for _, claim := range c.claims {
		if claim.key == nil {
			return nil
		}
		keys = append(keys, claim.key)
	}
	return keys
}
