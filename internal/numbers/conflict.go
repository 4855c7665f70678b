package numbers

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/server"
)

// conflictError says that a number which a counter gave is in the table already.
type conflictError struct {
	cure     string
	mayRetry bool
}

func (e conflictError) Error() string { return "the next number is in the table already; " + e.cure }

func (conflictError) Unwrap() error { return gorm.ErrDuplicatedKey }

// ShouldRetry reports whether running the whole transaction again may succeed.
func ShouldRetry(err error) bool {
	var conflict conflictError
	return errors.As(err, &conflict) && conflict.mayRetry || server.IsConflict(err)
}

// conflict returns the error for a number that is in the table already. exact is false if the two
// numbers differ, and only the collation takes them as equal. A new counter starts above its own
// series' numbers, so it can only have met those of another.
func (b *Batch) conflict(c *counter, exact bool) error {
	if exact && c.before > 0 {
		b.suspect(c)
		return conflictError{fmt.Sprintf("an import, an update or another writer has passed the counter of %.200s; "+
			"try again, and the series goes on above its highest number", c.name), true}
	}
	return conflictError{cure: fmt.Sprintf("the unique key takes it for a number of another series than %.200s; "+
		"give the key's text columns "+
		`a binary collation, such as utf8mb4_bin or "C", and keep printed values apart from the counter`, c.name)}
}

func errOtherSpelling(c *counter) error {
	return fmt.Errorf("the database takes the per values of %.200s as equal to those of stored rows, "+
		"which differ in case, accents or spaces; spell them as those rows do: %w", c.name, gorm.ErrDuplicatedKey)
}

// findConflict fails if the table has any of the numbers.
func (b *Batch) findConflict(c *counter, numbers []any, lock bool) error {
	found, err := b.conn.Find(c.Series, numbers, nil, lock)
	if err != nil || len(found) == 0 {
		return err
	}
	return b.conflict(c, slices.ContainsFunc(numbers, found.hasText))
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
				return b.conflict(c, true)
			}
			if b.Server.FailureAborts && detailOf(cause) == "" { // Row security hides which key it was.
				b.suspect(c)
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
	return !lacks(c.Field.DBName) &&
		!slices.ContainsFunc(keyed(c.Series), func(v model.Value) bool { return lacks(v.Text) }) &&
		slices.ContainsFunc(c.numbers(), func(number any) bool { return !lacks(fmt.Sprint(number)) })
}
