package numbers

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/table"
)

// change is what an update or an upsert does to the inputs of one stored row.
type change struct {
	before, after reflect.Value
	unknown       []*schema.Field // only the database can work out their new values
	isDetached    bool            // a per field becomes NULL
}

func newChange(stored reflect.Value) change { return change{before: stored, after: stored} }

// set applies one assignment. The value may have any form that an application can give to GORM.
func (c *change) set(ctx context.Context, f *model.Format, field *schema.Field, value any) {
	if slices.Contains(f.Per, field) && !rows.Unwrap(reflect.ValueOf(value)).IsValid() {
		c.isDetached = true
	}
	if text, ok := value.(string); ok && idfield.IsID(field) {
		if id, err := idfield.Parse(field, text); err == nil {
			value = id
		}
	}
	c.after = rows.With(c.after, field, func(reflect.Value) {})
	if isSQL(value) || value != nil && field.Set(ctx, c.after, value) != nil {
		c.unknown = append(c.unknown, field)
	}
}

func isSQL(value any) bool {
	switch value.(type) {
	case clause.Expression, clause.Column, *gorm.DB, []any:
		return true
	}
	return false
}

// moves reports whether the change takes a row out of the series that its number is from, or into one that
// has not given it. To detach a row counts as a delete, which is what Association.Replace means by it.
func (p *printer) moves(f *model.Format, c change, number string) bool {
	if c.isDetached {
		return false
	}
	if slices.ContainsFunc(c.unknown, func(field *schema.Field) bool { return f.Reads(c.before, field) }) {
		return true
	}
	associations := f.UnloadedAssociations(c.before)
	for _, r := range associations {
		if slices.ContainsFunc(r.References, c.changesReference) {
			return true
		}
		c.before, c.after = model.WithProbe(c.before, r.Field, 1), model.WithProbe(c.after, r.Field, 1)
	}
	before, beforeErr := p.seriesOf(f, c.before)
	after, afterErr := p.seriesOf(f, c.after)
	// With made-up associations, and for a draft, there is no number to go by.
	if beforeErr == nil && (before.Position(number) > 0 || associations != nil || number == "") {
		return afterErr != nil || !before.Equal(after)
	}
	// The number does not agree with its row, as after an import. The row may be put right.
	return afterErr == nil && after.Position(number) > 0 && !before.HasValuesOf(after)
}

func (c change) changesReference(ref *schema.Reference) bool {
	key := ref.ForeignKey
	if ref.OwnPrimaryKey || ref.PrimaryKey == nil {
		return false
	}
	return slices.Contains(c.unknown, key) ||
		model.PlainText(rows.FieldOf(c.before, key)) != model.PlainText(rows.FieldOf(c.after, key))
}

// ErrChanged is gormid.ErrNumberChanged.
var ErrChanged = errors.New("a change contradicts a number")

// changeError is an ErrChanged that has a text of its own.
type changeError struct{ error }

func (changeError) Is(target error) bool { return target == ErrChanged }

func errMoved(f *model.Format, number string) error {
	return changeError{fmt.Errorf("the change would move the row for %s to another series, "+
		"which leaves a gap and contradicts its number; "+
		`to make it a draft or to renumber it, clear or replace its number, `+
		`and save that row alone with Select("*", %q)`,
		idtext.Excerpt(number), f.Field.Name)}
}

func errRenumbered(f *model.Format, given, stored reflect.Value) error {
	has := "no number; to give it one use gormid.Issue, and"
	if !rows.IsZero(stored) {
		has = "the number " + idtext.Excerpt(textOf(rows.Unwrap(stored))) + ";"
	}
	return changeError{fmt.Errorf("the row for %s is stored with %s to write yours, name it, as in Update(%q, number)",
		idtext.Excerpt(textOf(rows.Unwrap(given))), has, f.Field.Name)}
}

func isSameNumber(a, b reflect.Value) bool {
	return model.Unpad(textOf(rows.Unwrap(a))) == model.Unpad(textOf(rows.Unwrap(b)))
}

// storedInputs returns the inputs that a table has and a query may read.
func (p *printer) storedInputs(f *model.Format) []*schema.Field {
	return slices.DeleteFunc(slices.Clone(f.Inputs), func(field *schema.Field) bool {
		isMissing := p.conn.live.IsKnown() && p.conn.live.Columns.Find(field.DBName) == nil
		return field == f.Field || field.Schema.FieldsByDBName[field.DBName] != field || !field.Readable || isMissing
	})
}

// columnsOf returns what a query selects for some fields, and what it scans them into.
func columnsOf(db *gorm.DB, fields []*schema.Field) (columns, targets []any) {
	for _, field := range fields {
		columns, targets = append(columns, table.ColumnOf(db, field.DBName)), append(targets, field.NewValuePool.Get())
	}
	return columns, targets
}

// rowOf makes a struct of scanned values. One that does not suit its field stays zero.
func (p *printer) rowOf(f *model.Format, fields []*schema.Field, targets []any) reflect.Value {
	row := reflect.New(f.Field.Schema.ModelType).Elem()
	for n, field := range fields {
		_ = field.Set(p.conn.Context, row, targets[n])
	}
	return row
}
