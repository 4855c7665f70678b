package idfield

import (
	"database/sql/driver"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/dialect"
)

// convertText makes the model's statements bind text as a UUID wherever GORM
// knows that it is meant for this field. First(&map) returns a UUID as text,
// and in a binary column text is refused or matches nothing.
func convertText(field *schema.Field) {
	column, model := uuidColumn{field}, field.Schema
	// These go first, because soft delete builds the SQL in its own modifier.
	model.CreateClauses = slices.Insert(model.CreateClauses, 0, column.modifier(column.create))
	model.UpdateClauses = slices.Insert(model.UpdateClauses, 0, column.modifier(column.update))
	model.QueryClauses = slices.Insert(model.QueryClauses, 0, column.modifier(column.where))
	model.DeleteClauses = slices.Insert(model.DeleteClauses, 0, column.modifier(column.where))
}

// ConvertTextOnCreate does for an Unscoped Create what GORM does for any other.
func ConvertTextOnCreate(stmt *gorm.Statement) {
	for _, c := range stmt.Schema.CreateClauses {
		if modify, ours := c.(modifier); ours {
			modify(stmt)
		}
	}
}

// modifier is a clause that changes a statement and adds no SQL.
type modifier func(*gorm.Statement)

func (modifier) Name() string                           { return "" }
func (modifier) Build(clause.Builder)                   {}
func (modifier) MergeClause(*clause.Clause)             {}
func (m modifier) ModifyStatement(stmt *gorm.Statement) { m(stmt) }

// uuidColumn converts the values for one field. Maps and clauses belong to the
// caller, who may share them between goroutines, so it changes only copies.
type uuidColumn struct{ field *schema.Field }

// modifier runs modify only where the column holds bytes. SQLite keeps bytes in
// a column of any type.
func (c uuidColumn) modifier(modify modifier) clause.Interface {
	return modifier(func(stmt *gorm.Statement) {
		if stmt.Schema == c.field.Schema && stmt.Name() != "postgres" &&
			(!isTextColumn(c.field) || dialect.Of(stmt.Dialector) == dialect.SQLite) {
			modify(stmt)
		}
	})
}

func (c uuidColumn) create(stmt *gorm.Statement) {
	conflict := stmt.Clauses["ON CONFLICT"]
	if onConflict, ok := conflict.Expression.(clause.OnConflict); ok {
		onConflict.DoUpdates = c.assignments(stmt, onConflict.DoUpdates)
		conflict.Expression = onConflict
		stmt.Clauses["ON CONFLICT"] = conflict
	}
	switch stmt.Dest.(type) {
	case map[string]any, *map[string]any, []map[string]any, *[]map[string]any:
		beforeBuilding(stmt, "VALUES", func(stmt *gorm.Statement) {
			// GORM made these rows for this statement alone.
			values, _ := stmt.Clauses["VALUES"].Expression.(clause.Values)
			if i := slices.IndexFunc(values.Columns, func(column clause.Column) bool { return c.is(stmt, column) }); i >= 0 {
				for _, row := range values.Values {
					row[i] = c.written(stmt, row[i])
				}
			}
		})
	}
}

func (c uuidColumn) update(stmt *gorm.Statement) {
	c.where(stmt)
	// SET does not exist yet, and GORM would not fill it if it did.
	beforeBuilding(stmt, "UPDATE", func(stmt *gorm.Statement) {
		set := stmt.Clauses["SET"]
		if assignments, ok := set.Expression.(clause.Set); ok {
			set.Expression = c.assignments(stmt, assignments)
			stmt.Clauses["SET"] = set
		}
	})
}

// beforeBuilding runs prepare when GORM is about to write the named clause.
func beforeBuilding(stmt *gorm.Statement, name string, prepare func(*gorm.Statement)) {
	named := stmt.Clauses[name]
	next := named.Builder
	named.Builder = func(c clause.Clause, builder clause.Builder) {
		c.Builder = next
		if stmt, ok := builder.(*gorm.Statement); ok {
			stmt.Clauses[name] = c // A statement that is used again starts afresh.
			prepare(stmt)
		}
		c.Build(builder)
	}
	stmt.Clauses[name] = named
}

func (c uuidColumn) assignments(stmt *gorm.Statement, set clause.Set) clause.Set {
	set = slices.Clone(set)
	for i := range set {
		if c.is(stmt, set[i].Column) {
			set[i].Value = c.written(stmt, set[i].Value)
		}
	}
	return set
}

func (c uuidColumn) where(stmt *gorm.Statement) {
	// With another table the struct only receives rows, and the column may be text.
	where := stmt.Clauses["WHERE"]
	if conditions, ok := where.Expression.(clause.Where); ok && stmt.Table == stmt.Schema.Table {
		where.Expression = clause.Where{Exprs: c.conditions(stmt, conditions.Exprs)}
		stmt.Clauses["WHERE"] = where
	}
}

func (c uuidColumn) conditions(stmt *gorm.Statement, conditions []clause.Expression) []clause.Expression {
	conditions = slices.Clone(conditions)
	for i, condition := range conditions {
		switch v := condition.(type) {
		case clause.AndConditions:
			conditions[i] = clause.AndConditions{Exprs: c.conditions(stmt, v.Exprs)}
		case clause.OrConditions:
			conditions[i] = clause.OrConditions{Exprs: c.conditions(stmt, v.Exprs)}
		case clause.NotConditions:
			conditions[i] = clause.NotConditions{Exprs: c.conditions(stmt, v.Exprs)}
		case clause.Eq, clause.Neq, clause.Gt, clause.Gte, clause.Lt, clause.Lte: // all are declared as an Eq
			if eq := reflect.ValueOf(v).Convert(reflect.TypeFor[clause.Eq]()).Interface().(clause.Eq); c.is(stmt, eq.Column) {
				eq.Value = c.compared(eq.Value)
				conditions[i] = reflect.ValueOf(eq).Convert(reflect.TypeOf(v)).Interface().(clause.Expression)
			}
		case clause.IN:
			if c.is(stmt, v.Column) {
				conditions[i] = clause.IN{Column: v.Column, Values: convertEach(c, v.Values)}
			}
		}
	}
	return conditions
}

// is reports whether column, a name or a clause.Column, is this field's.
func (c uuidColumn) is(stmt *gorm.Statement, column any) bool {
	named, _ := column.(clause.Column)
	if text, ok := column.(string); ok {
		named.Name = text
	}
	if named.Table != "" && named.Table != clause.CurrentTable && named.Table != stmt.Table {
		return false
	}
	return strings.TrimPrefix(named.Name, stmt.Table+".") == c.field.DBName ||
		named.Name == clause.PrimaryKey && c.field == c.field.Schema.PrioritizedPrimaryField
}

// written fails the statement on text that is no UUID, which SQLite would store.
func (c uuidColumn) written(stmt *gorm.Statement, value any) any {
	converted, err := c.convert(value)
	if err != nil {
		_ = stmt.AddError(fmt.Errorf("%s: %w", name(c.field), err))
	}
	return converted
}

// compared keeps text that is no UUID, since it rightly matches no row.
func (c uuidColumn) compared(value any) any {
	switch list := value.(type) {
	case []string:
		return convertEach(c, list)
	case []any:
		return convertEach(c, list)
	}
	converted, _ := c.convert(value)
	return converted
}

func convertEach[T any](c uuidColumn, values []T) []any {
	converted := make([]any, len(values))
	for i, value := range values {
		converted[i], _ = c.convert(value)
	}
	return converted
}

// convert returns the field's type for a value that a driver would get as text,
// such as a string or another library's UUID. It returns other values as they are.
func (c uuidColumn) convert(value any) (any, error) {
	if _, own := value.(ownerKey); own || reflect.TypeOf(value) == c.field.IndirectFieldType {
		return value, nil
	}
	if _, bindsItself := value.(gorm.Valuer); bindsItself {
		if _, ours := value.(key); !ours {
			return value, nil
		}
	}
	bound, _ := driver.DefaultParameterConverter.ConvertValue(value)
	text, ok := bound.(string)
	if !ok || len(text) == c.field.IndirectFieldType.Len() { // A string of 16 bytes is the stored form.
		return value, nil
	}
	converted := reflect.New(c.field.IndirectFieldType)
	if err := converted.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text)); err != nil {
		return value, err
	}
	return converted.Elem().Interface(), nil
}
