package idfield

import (
	"context"
	"database/sql/driver"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/dialect"
)

// adaptStringForeignKeys lets a string field refer to an id, as a polymorphic
// OwnerID often does. GORM would convert an integer id to a string as Go does,
// which gives one character, and would look for a UUID's text by its bytes.
//
// Another model's fields may be in use already and must not be changed. So the
// work is done from both ends, each within the model that is being parsed.
func adaptStringForeignKeys(field *schema.Field) {
	if firstID(field.Schema) == field {
		for _, other := range field.Schema.Fields {
			if isString(other) {
				acceptIDs(other)
			}
		}
	}

	// Relations are parsed after fields, so they are looked up on first use.
	children := sync.OnceValue(func() []*schema.Field { return stringForeignKeys(field) })
	valueOf := field.ValueOf
	field.ValueOf = func(ctx context.Context, row reflect.Value) (any, bool) {
		value, zero := valueOf(ctx, row)
		if key, ok := value.(key); ok && len(children()) > 0 {
			return ownerKey{key, children()}, zero
		}
		return value, zero
	}
}

// refuseStringJoins fails a join of a binary UUID to a string foreign key, which
// would match no row. GORM runs the query clauses of both models of a join.
func refuseStringJoins(field *schema.Field) {
	field.Schema.QueryClauses = append(field.Schema.QueryClauses, modifier(func(stmt *gorm.Statement) {
		query := stmt.Statement // For a joined model, stmt is only the ON condition.
		if len(query.Joins) == 0 || query.Schema == nil {
			return
		}
		if family := dialect.Of(stmt.Dialector); family != dialect.SQLite && (family != dialect.MySQL || isNative(field)) {
			return
		}
		for _, join := range query.Joins {
			for _, reference := range references(query.Schema, join.Name) {
				if reference.PrimaryKey == field && isString(reference.ForeignKey) && query.Error == nil {
					_ = query.AddError(fmt.Errorf("%s: a string cannot be joined to the binary UUID %s; give both fields the same type, or use Preload",
						name(reference.ForeignKey), name(field)))
				}
			}
		}
	}))
}

// references returns the references along a path of relations, such as "Depot.Gate".
func references(model *schema.Schema, path string) (all []*schema.Reference) {
	for step := range strings.SplitSeq(path, ".") {
		model.Relationships.Mux.RLock()
		relation := model.Relationships.Relations[step]
		model.Relationships.Mux.RUnlock()
		if relation == nil {
			return nil
		}
		all, model = append(all, relation.References...), relation.FieldSchema
	}
	return all
}

// key is a value of an id type.
type key interface {
	driver.Valuer
	gorm.Valuer
	schema.QueryClausesInterface
}

func firstID(model *schema.Schema) *schema.Field {
	for _, field := range model.Fields {
		if field.Serializer == nil && field.IndirectFieldType.Kind() != reflect.Struct && field.IndirectFieldType.Implements(reflect.TypeFor[key]()) {
			return field
		}
	}
	return nil
}

func isString(field *schema.Field) bool {
	return field.IndirectFieldType.Kind() == reflect.String && field.Serializer == nil
}

// acceptIDs makes a string field take an integer id as its digits.
func acceptIDs(field *schema.Field) {
	set := field.Set
	field.Set = func(ctx context.Context, row reflect.Value, value any) error {
		if _, ok := value.(key); ok {
			stored, err := driver.DefaultParameterConverter.ConvertValue(value)
			if err != nil {
				return fmt.Errorf("%s: %w", name(field), err)
			}
			if value = stored; stored != nil {
				value = fmt.Sprint(stored)
			}
		}
		return set(ctx, row, value)
	}
}

// stringForeignKeys returns the string fields by which children refer to field.
func stringForeignKeys(field *schema.Field) (children []*schema.Field) {
	relations := &field.Schema.Relationships
	for _, relation := range slices.Concat(relations.HasOne, relations.HasMany, relations.Many2Many) {
		for _, reference := range relation.References {
			if reference.PrimaryKey == field && isString(reference.ForeignKey) {
				children = append(children, reference.ForeignKey)
			}
		}
	}
	return children
}

// ownerKey is the key of a model that has children with a string foreign key.
// Go cannot convert a struct to a string, so GORM's setters use its Value.
type ownerKey struct {
	key
	children []*schema.Field
}

// Value gives digits if a child has a *string, for which GORM makes a character
// even of a plain int64.
func (k ownerKey) Value() (driver.Value, error) {
	value, err := k.key.Value()
	if slices.ContainsFunc(k.children, func(f *schema.Field) bool { return f.FieldType.Kind() == reflect.Pointer }) {
		return fmt.Sprint(value), err
	}
	return value, err
}

// GormValue binds a UUID as text in a statement about one of the children.
func (k ownerKey) GormValue(ctx context.Context, db *gorm.DB) clause.Expr {
	value, _ := k.key.Value()
	text, ok := value.(string)
	if ok && slices.ContainsFunc(k.children, func(f *schema.Field) bool { return f.Schema == db.Statement.Schema }) {
		return clause.Expr{SQL: "?", Vars: []any{text}}
	}
	return k.key.GormValue(ctx, db)
}
