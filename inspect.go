package gormid

import (
	"errors"
	"fmt"
	"strings"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/adopt/audit"
	"github.com/gormid/gormid/internal/create"
)

// Report is what [Inspect] found, and the migration for the live database.
//
// The statements name each table with its schema, and rely on no session state.
// Run them one at a time, in order. SQLite needs none.
type Report struct {
	Findings []Finding
	// Before widens the keys and all that refers to them. Run it before the deploy.
	// The old code works after it.
	Before []string
	// After removes auto-increment and sequences from the tagged columns. Run it
	// after Before, once the last old writer is gone.
	After []string

	beforeNotes, afterNotes []string
}

// Finding is one thing that is wrong or risky.
type Finding struct {
	// Model and Field are Go names. For a column that no field has, they are
	// the table and the column. Field is empty if the whole model is meant.
	Model, Field string
	Problem      string // with its cure
	Warning      bool   // [Check] does not fail for it
}

// Inspect compares the models with the live tables, and writes nothing. Its error
// means that it could not ask the database.
//
// It reports all that [Check] does. It also warns of ids that JavaScript would
// round, a tagged key that still has auto-increment or a trigger, a key that nothing
// fills, ids from before a shardBy tag, a narrow column that may hold ids, and a change that it cannot write safely.
// For those and for the migration, it follows the models' associations and the
// database's foreign keys to other tables.
func Inspect(db *gorm.DB, models ...any) (Report, error) {
	a, err := newAuditor(db, "Inspect", models)
	if err != nil {
		return Report{}, err
	}
	plan, err := a.Inspect()
	if err != nil {
		return Report{}, err
	}
	r := Report{Before: plan.Before.Statements, After: plan.After.Statements, beforeNotes: plan.Before.Notes, afterNotes: plan.After.Notes}
	for _, f := range a.Findings {
		r.Findings = append(r.Findings, Finding{f.Model, f.Field, f.Problem.Error(), f.Warning})
	}
	return r, nil
}

// Check returns the findings of [Inspect] that are not warnings, joined, each with its
// Model.Field and its cure: a bad tag, a column that is missing or cannot take its
// ids, a foreign key that is too narrow or of another type, and the option
// json:",string" on one of gormid's types. It is cheap enough for start-up code.
//
// It knows a foreign key by the models' associations. With db.Table, it reads that
// table in place of a model's own. Under dbresolver, it reads each model's primary.
func Check(db *gorm.DB, models ...any) error {
	a, err := newAuditor(db, "Check", models)
	if err != nil {
		return err
	}
	err = a.Check()
	var all []error
	for _, f := range a.Findings {
		all = append(all, f)
	}
	return errors.Join(append(all, err)...)
}

func newAuditor(db *gorm.DB, caller string, models []any) (*audit.Auditor, error) {
	callbacks, err := create.Find(db)
	switch {
	case err != nil:
		return nil, err
	case len(models) == 0:
		return nil, fmt.Errorf("gormid: %s got no model; pass the ones that you give to AutoMigrate", caller)
	}
	return audit.New(db, callbacks.Model, models), nil
}

// String returns the report for people. It also says what each list of statements
// blocks, and where writes must pause.
func (r Report) String() string {
	var b strings.Builder
	if len(r.Findings) == 0 {
		b.WriteString("No findings.\n")
	}
	for _, f := range r.Findings {
		level := "error"
		if f.Warning {
			level = "warning"
		}
		fmt.Fprintf(&b, "%s: %s\n", level, audit.Describe(f.Model, f.Field, f.Problem))
	}
	writeList(&b, "Before the deploy", r.beforeNotes, r.Before)
	writeList(&b, "After the last old writer is gone", r.afterNotes, r.After)
	return b.String()
}

func writeList(b *strings.Builder, title string, notes, statements []string) {
	if len(statements) > 0 {
		fmt.Fprintf(b, "\n-- %s\n%s;\n", strings.Join(append([]string{title + ":"}, notes...), "\n-- "), strings.Join(statements, ";\n"))
	}
}
