package idfield

import (
	"database/sql/driver"
	"reflect"
	"slices"
	"strconv"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/dialect"
)

// GORM gives a join table's columns the types of their keys, whatever the real table has. If that is
// text, MySQL compares it with an integer as doubles, for which neighbouring ids are equal. So
// these columns are compared in ways that are exact for both text and bigint.

// mayRound is false under the sharding plugin, which hands a value to the application's own algorithm.
func (b *binder) mayRound() bool {
	return dialect.Of(b.Dialector).ComparesAsDoubles && !IsSharded(b.DB) && !dialect.IsMock(b.DB)
}

// forJoinColumn returns the value or the list of a condition as digits, if its column is a join table's.
func (b *binder) forJoinColumn(field *schema.Field, value any) any {
	isKey := field != nil && isWideInteger(field.IndirectFieldType)
	if isKey && isJoinColumn(field) && b.mayRound() && hasLargeInteger(value) {
		return asDigits(value)
	}
	return value
}

// isJoinColumn also knows a model that was given to SetupJoinTable. GORM gives both
// sorts a belongs-to relation for each side, whose field is the many2many field.
func isJoinColumn(field *schema.Field) bool {
	relations := &field.Schema.Relationships
	relations.Mux.RLock()
	defer relations.Mux.RUnlock()
	for _, relation := range relations.Relations {
		if relation.Type != schema.BelongsTo || relation.Field == nil || relation.Field.Schema == field.Schema {
			continue
		}
		for _, reference := range relation.References {
			if reference.ForeignKey.DBName == field.DBName {
				return true
			}
		}
	}
	return false
}

// joinConditions mends the join that Association's Find and Count make. It has the owners'
// keys in an IN, and compares the join table's other column with the model's key.
func (b *binder) joinConditions(join clause.Join) []clause.Expression {
	if len(join.ON.Exprs) == 0 || join.Table.Alias != "" || b.model(join.Table.Name) != nil || !b.mayRound() {
		return nil
	}
	conditions, hasLargeOwner := slices.Clone(join.ON.Exprs), false
	for i, condition := range conditions {
		if in, ok := condition.(clause.IN); ok && isOfTable(in.Column, join.Table.Name) && hasLargeInteger(in.Values) {
			conditions[i], hasLargeOwner = clause.IN{Column: in.Column, Values: asDigits(in.Values).([]any)}, true
		}
	}
	for i, condition := range conditions {
		eq, _ := condition.(clause.Eq)
		other, isColumn := eq.Value.(clause.Column)
		if !isColumn || !isOfTable(eq.Column, join.Table.Name) {
			continue
		}
		key := b.field(other)
		if key == nil || !isWideInteger(key.IndirectFieldType) {
			continue
		}
		// Models that show no sign of large ids keep their SQL. The condition stays, so that an index is still used.
		if tag, _ := tagOf(key); tag != "" || IsID(key) || hasLargeOwner {
			conditions[i] = gorm.Expr("(? AND CAST(? AS DECIMAL(20)) = ?)", eq, eq.Column, other)
		}
	}
	return conditions
}

func isOfTable(column any, table string) bool {
	if columns, ok := column.([]clause.Column); ok && len(columns) > 0 {
		column = columns[0]
	}
	named, ok := column.(clause.Column)
	return ok && named.Table == table
}

func isWideInteger(t reflect.Type) bool {
	return reflect.Int <= t.Kind() && t.Kind() <= reflect.Uint64 && t.Bits() == 64
}

// storedInteger returns the integer that the driver would get for value, if it would get one.
func storedInteger(value any) (int64, bool) {
	stored, _ := driver.DefaultParameterConverter.ConvertValue(value)
	n, ok := stored.(int64)
	return n, ok
}

// hasLargeInteger reports whether a value, a list or a list of tuples has an integer that a double cannot hold.
func hasLargeInteger(value any) bool {
	if list, ok := value.([]any); ok {
		return slices.ContainsFunc(list, hasLargeInteger)
	}
	n, _ := storedInteger(value)
	return n >= 1<<53
}

// asDigits converts small integers too, because MySQL may compare a list of mixed types as doubles.
func asDigits(value any) any {
	if list, ok := value.([]any); ok {
		list = slices.Clone(list)
		for i := range list {
			list[i] = asDigits(list[i])
		}
		return list
	}
	if n, ok := storedInteger(value); ok {
		return Settled(strconv.FormatInt(n, 10))
	}
	return value
}
