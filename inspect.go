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
// The statements name each table with its schema. Run them one at a time, in order.
// SQLite needs none. Read the findings first: they say what each list blocks, and
// whether it is incomplete because something that depends on a column is not understood.
type Report struct {
	Findings []Finding
	// Before widens the keys and all that refers to them. Run it before the deploy.
	Before []string
	// After removes auto-increment, identities and sequence defaults from the tagged
	// columns. Run it after Before, once the last old writer is gone.
	After []string
}

// Finding is one thing that is wrong or risky.
type Finding struct {
	// Model and Field are Go names. For a column that no field has, they are
	// the table and the column. Field is empty if the whole model is meant.
	// What concerns a list of statements has the Model "Report".
	Model, Field string
	Problem      string // with its cure
	Warning      bool   // [Check] does not fail for it
}

// Inspect compares the models with the live tables, and writes nothing. Its error
// means that it could not ask the database.
//
// It reports all that [Check] does, and warns of risks, such as ids that JavaScript
// would round, a key that nothing fills, or a trigger that copies an id. For those and
// for the migration, it follows the models' associations and the database's foreign
// keys to other tables. On MySQL, it reads every row of the tables that it would alter.
func Inspect(db *gorm.DB, models ...any) (Report, error) {
	a, err := newAuditor(db, "Inspect", models)
	if err != nil {
		return Report{}, err
	}
	plan, err := a.Inspect()
	if err != nil {
		return Report{}, err
	}
	r := Report{Before: plan.Before.Statements, After: plan.After.Statements}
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

// String returns the findings and both lists, for people.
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
	writeList(&b, "Before the deploy", r.Before)
	writeList(&b, "After the last old writer is gone", r.After)
	return b.String()
}

func writeList(b *strings.Builder, title string, statements []string) {
	if len(statements) > 0 {
		fmt.Fprintf(b, "\n-- %s:\n%s;\n", title, strings.Join(statements, ";\n"))
	}
}
