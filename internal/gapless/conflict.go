package gapless

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/series"
	"github.com/gormid/gormid/internal/server"
)

// conflictError says that a number which a counter gave is in the table already.
type conflictError struct{ cure string }

func (e conflictError) Error() string { return "the next number is in the table already; " + e.cure }

func (conflictError) Unwrap() error { return gorm.ErrDuplicatedKey }

// conflict gives the cure. A new counter has just been set above the series' own
// numbers, so it can only have met those of another.
func (c *counter) conflict(exact bool) error {
	if exact && c.before > 0 {
		return conflictError{fmt.Sprintf("an update, raw SQL, an old writer or one that spells the table another way has passed the counter of %s; stop that writer, and run: %s", c.name, series.Reset(c.name))}
	}
	return conflictError{fmt.Sprintf("the unique key takes it for a number of another series than %s; give the key's text columns "+
		`a binary collation, such as utf8mb4_bin or "C", and keep printed values apart from the counter`, c.name)}
}

// findConflict fails if the table has any of the numbers.
func (b *Batch) findConflict(c *counter, numbers []any, lock bool) error {
	held, err := b.conn.Find(c.Series, numbers, nil, lock)
	if err != nil || !held.Any {
		return err
	}
	return c.conflict(slices.ContainsFunc(numbers, held.Has))
}

// lookAhead finds a conflict before a statement that would skip or update the other row.
func (b *Batch) lookAhead(c *counter) error {
	// Without keys, Settle cannot tell a row that is newer than the snapshot from one of ours.
	// A writer who passes the counter takes its next number, so one lock is enough to see that row.
	// New series take no lock, as they would deadlock on the gap that they share.
	if len(c.claims) > 0 && c.keys() == nil && c.before > 0 && b.Server.ReadsSnapshot {
		if err := b.findConflict(c, c.numbers()[:1], true); err != nil || len(c.claims) == 1 {
			return err
		}
	}
	return b.findConflict(c, c.numbers(), false)
}

// isDuplicate reports whether a unique key refused a row.
func isDuplicate(db *gorm.DB, err error) bool {
	if err == nil || server.IsDuplicate(err) {
		return err != nil
	}
	if translator, ok := db.Dialector.(gorm.ErrorTranslator); ok {
		err = translator.Translate(err)
	}
	return errors.Is(err, gorm.ErrDuplicatedKey)
}

// explainDuplicate returns the cure if the duplicate was a number, and else nil.
func (b *Batch) explainDuplicate(cause error) error {
	var conflict error
	if !b.Server.FailureAborts {
		conflict = b.each(func(c *counter) error { return b.findConflict(c, c.numbers(), false) })
	}
	if !errors.As(conflict, new(conflictError)) { // The row may be out of sight, or in this very statement.
		text := cause.Error() + " " + detailOf(cause)
		conflict = b.each(func(c *counter) error {
			if c.isNamedIn(text) {
				return c.conflict(true)
			}
			return nil
		})
	}
	return conflict
}

// detailOf returns "Key (number)=(7) already exists", which Postgres's drivers keep out of an error's text.
func detailOf(err error) string {
	if v := reflect.Indirect(reflect.ValueOf(err)); v.Kind() == reflect.Struct {
		if detail := v.FieldByName("Detail"); detail.Kind() == reflect.String {
			return detail.String()
		}
	}
	return ""
}

// isNamedIn reports whether the text of an error has the column, the per values and one of the numbers.
func (c *counter) isNamedIn(text string) bool {
	lacks := func(word string) bool {
		if !strings.Contains(text, word) {
			return true
		}
		found, _ := regexp.MatchString(`(^|[^[:alnum:]])`+regexp.QuoteMeta(word)+`($|[^[:alnum:]])`, text)
		return !found
	}
	return !slices.ContainsFunc(append(c.PerTexts(), c.Field.DBName), lacks) &&
		slices.ContainsFunc(c.numbers(), func(number any) bool { return !lacks(fmt.Sprint(number)) })
}
