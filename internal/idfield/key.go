package idfield

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"
)

// adaptValueOf returns a plain nil for a nil *T, on which GORM would call Value,
// and a key for an id that children refer to with a string.
func adaptValueOf[T ID](field *schema.Field) {
	valueOf := field.ValueOf
	field.ValueOf = func(ctx context.Context, row reflect.Value) (any, bool) {
		value, zero := valueOf(ctx, row)
		if pointer, ok := value.(*T); value == nil || ok && pointer == nil {
			return nil, true
		}
		// FindInBatches applies the field to another struct, in which it may find a string.
		if _, isID := value.(ID); isID && len(StringChildren(field)) > 0 {
			return key[T](asText(value).(string)), zero
		}
		return value, zero
	}
}

// StringChildren returns the string fields that refer to field. Another goroutine
// may still be parsing the relations, so the answer must not be kept.
func StringChildren(field *schema.Field) (children []*schema.Field) {
	field.Schema.Relationships.Mux.RLock()
	defer field.Schema.Relationships.Mux.RUnlock()
	for _, relation := range field.Schema.Relationships.Relations {
		for _, reference := range relation.References {
			if reference.PrimaryKey == field && IsString(reference.ForeignKey) {
				children = append(children, reference.ForeignKey)
			}
		}
	}
	return children
}

// key is an id's stored text. A child with no field of an id type is not adapted,
// so GORM's own setter must be able to convert its owner's key to a string.
// In all else a key behaves as the id.
type key[T ID] string

// keyOfID is any key.
type keyOfID interface{ id() ID }

func (k key[T]) id() ID {
	var id T
	_ = any(&id).(sql.Scanner).Scan(string(k)) // The text came from a T.
	return id
}

func (k key[T]) String() string { return k.id().String() }
func (k key[T]) Format(f fmt.State, verb rune) {
	_, _ = fmt.Fprintf(f, fmt.FormatString(f, verb), k.id())
}
func (k key[T]) MarshalText() ([]byte, error) { return k.id().MarshalText() }
func (k key[T]) Value() (driver.Value, error) { return k.id().Value() }

// GormValue stands in for [Bind] in such a child's statements, where there is no plugin.
func (k key[T]) GormValue(ctx context.Context, db *gorm.DB) clause.Expr {
	model := db.Statement.Schema
	if model != nil && !IsAdapted(model) && slices.ContainsFunc(model.Fields, IsStringForeignKey) {
		return gorm.Expr("?", string(k))
	}
	return k.id().GormValue(ctx, db)
}
