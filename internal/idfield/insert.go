package idfield

import (
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/carry"
)

// insertModifier is the modifier of a model's INSERTs. It keeps the fields whose
// values must be checked, so that no statement has to look for them.
type insertModifier struct {
	modifier
	required  []*schema.Field // see requiredFields
	nullUUIDs []*schema.Field // see isNullUUID
}

func newInsertModifier(model *schema.Schema) *insertModifier {
	nullUUIDs := slices.DeleteFunc(slices.Clone(model.Fields), func(f *schema.Field) bool { return !isNullUUID(f) })
	return &insertModifier{required: requiredFields(model), nullUUIDs: nullUUIDs}
}

// checksOf returns nil if the statement has nothing to check. A DryRun has not, since it stores no row.
func checksOf(stmt *gorm.Statement) *insertModifier {
	for _, c := range stmt.Schema.CreateClauses {
		if m, ok := c.(*insertModifier); ok && !stmt.DryRun && len(m.required)+len(m.nullUUIDs) > 0 {
			return m
		}
	}
	return nil
}

// checkBeforeBuilding has an INSERT's values checked once GORM has chosen them.
func checkBeforeBuilding(stmt *gorm.Statement) {
	if checksOf(stmt) == nil {
		return
	}
	c := stmt.Clauses["VALUES"]
	if c.Builder != nil {
		beforeBuilding(stmt, "VALUES", checkValues)
		return
	}
	c.Builder = checkAndBuild
	stmt.Clauses["VALUES"] = c
}

// checkAndBuild does what beforeBuilding would, without the closure that every Create would have to allocate.
func checkAndBuild(c clause.Clause, builder clause.Builder) {
	c.Builder = nil
	if stmt, ok := builder.(*gorm.Statement); ok && stmt.Schema != nil {
		stmt.Clauses["VALUES"] = c
		checkValues(stmt, &c)
	}
	c.Build(builder)
}

// checkValues fails the statement. GORM looks for an error between writing the SQL and sending it.
func checkValues(stmt *gorm.Statement, c *clause.Clause) {
	values, ok := c.Expression.(clause.Values)
	checks := checksOf(stmt)
	if !ok || checks == nil {
		return
	}
	refuse := func(err error) {
		if err != nil && stmt.Error == nil {
			_ = stmt.AddError(Refusal{err})
		}
	}
	for _, field := range checks.required {
		refuse(checkZeros(stmt, field, values))
	}
	for _, field := range checks.nullUUIDs {
		refuse(checkNullUUIDs(stmt, field, values))
	}
}

// Refusal is an error that came up while GORM wrote a statement, which was therefore not sent.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

// checkedRow is the first row of the values that CheckUnscoped has seen.
const checkedRow carry.Slot[*[]any] = "gormid:checked"

// CheckUnscoped is for an id's GormValue to call. GORM skips a model's clauses in an
// Unscoped Create, so that is the only code of ours which runs where there is no plugin.
func CheckUnscoped(db *gorm.DB) {
	if db == nil || db.Statement == nil || !db.Statement.Unscoped {
		return
	}
	stmt := db.Statement
	if stmt.Schema == nil || len(stmt.BuildClauses) == 0 || stmt.BuildClauses[0] != "INSERT" || checksOf(stmt) == nil {
		return
	}
	// Every id of a batch calls this, and checking all rows for each would take quadratic time.
	c := stmt.Clauses["VALUES"]
	if row := firstRow(c); row != checkedRow.Get(stmt) {
		checkedRow.Put(stmt, row)
		checkValues(stmt, &c)
	}
}

// firstRow tells one Create from the next on a statement that is used again, since GORM makes the rows anew.
func firstRow(c clause.Clause) *[]any {
	if values, _ := c.Expression.(clause.Values); len(values.Values) > 0 {
		return &values.Values[0]
	}
	return nil
}
