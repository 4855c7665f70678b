package model

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/rows"
)

// Nothing says which fields a method reads. So they are learned by printing copies of a row that differ in one field.

// Text returns what a format prints around the counter, or its error. It is only for comparing.
func (f *Format) Text(row reflect.Value) string {
	before, beforeErr := f.print(f.before, row, isNoDate)
	after, afterErr := f.print(f.after, row, isNoDate)
	if beforeErr != nil || afterErr != nil {
		return fmt.Sprint(beforeErr, afterErr)
	}
	return before + "#" + after
}

func isNoDate(*schema.Field) bool { return false }

// Reads reports whether the series of a row depends on a field.
func (f *Format) Reads(row reflect.Value, field *schema.Field) bool {
	if isNamed := f.Names(field); isNamed || !f.CallsMethod {
		return isNamed
	}
	text := f.Text(row)
	return slices.ContainsFunc([]int{1, 2}, func(variant int) bool {
		return f.Text(WithProbe(row, field, variant)) != text
	})
}

// MayRead is Reads for when no row is at hand. A method that cannot print a blank row may read any field.
func (f *Format) MayRead(field *schema.Field) bool {
	blank := reflect.New(f.Field.Schema.ModelType).Elem()
	_, beforeErr := f.print(f.before, blank, isNoDate)
	_, afterErr := f.print(f.after, blank, isNoDate)
	return f.Reads(blank, field) || f.CallsMethod && (beforeErr != nil || afterErr != nil)
}

// UnloadedAssociations returns those that a method reads, and of which the row has at most the key.
func (f *Format) UnloadedAssociations(row reflect.Value) (found []*schema.Relationship) {
	if !f.CallsMethod {
		return nil
	}
	all := &f.Field.Schema.Relationships
	for _, r := range slices.Concat(all.BelongsTo, all.HasOne, all.HasMany, all.Many2Many) {
		if isUnloaded(row, r) && f.readsMoreThanKey(row, r) {
			found = append(found, r)
		}
	}
	return found
}

func (f *Format) readsMoreThanKey(row reflect.Value, r *schema.Relationship) bool {
	text, given := f.Text(row), rows.Unwrap(rows.FieldOf(row, r.Field))
	return slices.ContainsFunc([]int{1, 2}, func(variant int) bool {
		probed := WithProbe(row, r.Field, variant)
		for _, field := range r.FieldSchema.PrimaryFields {
			if given.Kind() != reflect.Struct || rows.IsZero(rows.FieldOf(given, field)) {
				continue
			}
			if key := rows.FieldOf(rows.Unwrap(rows.FieldOf(probed, r.Field)), field); key.CanSet() {
				key.Set(rows.FieldOf(given, field))
			}
		}
		return f.Text(probed) != text
	})
}

func isUnloaded(row reflect.Value, r *schema.Relationship) bool {
	refersToNone := func(ref *schema.Reference) bool { return rows.IsZero(rows.FieldOf(row, ref.ForeignKey)) }
	if r.Type == schema.BelongsTo && slices.ContainsFunc(r.References, refersToNone) {
		return false
	}
	other := rows.Unwrap(rows.FieldOf(row, r.Field))
	if other.Kind() != reflect.Struct {
		return !other.IsValid() || other.IsZero()
	}
	// GORM fills the key, the defaults and the automatic times of a struct that only names a stored row.
	return !slices.ContainsFunc(r.FieldSchema.Fields, func(field *schema.Field) bool {
		value := rows.FieldOf(other, field)
		isDefault := field.HasDefaultValue &&
			(field.DefaultValueInterface == nil ||
				PlainText(value) == PlainText(reflect.ValueOf(field.DefaultValueInterface)))
		return !rows.IsZero(value) && !field.PrimaryKey && !isDefault && field.AutoCreateTime+field.AutoUpdateTime == 0
	})
}

// WithProbe returns a copy of a row that has made-up values in a field. The variants 1 and 2 differ from each other.
func WithProbe(row reflect.Value, field *schema.Field, variant int) reflect.Value {
	return rows.With(row, field, func(v reflect.Value) { fillProbe(v, variant, 0) })
}

func fillProbe(v reflect.Value, variant, depth int) {
	const deepest = 2 // Models may refer to each other.
	if depth > deepest || !v.CanSet() {
		return
	}
	v = rows.Settable(v)
	switch {
	case IsTime(v.Type()):
		t := time.Date(2001+11*variant, time.Month(5*variant), 9*variant, 7*variant, 0, 0, 0, time.UTC)
		v.Set(reflect.ValueOf(t).Convert(v.Type()))
	case v.CanInt():
		v.SetInt(int64(37 * variant))
	case v.CanUint():
		v.SetUint(uint64(37 * variant))
	case v.CanFloat():
		v.SetFloat(float64(37 * variant))
	case v.Kind() == reflect.Bool:
		v.SetBool(variant == 1)
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprint(variant, "probe", variant))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), variant, variant))
		fillProbe(v.Index(0), variant, depth)
	case v.Kind() == reflect.Array && v.Len() > 0:
		fillProbe(v.Index(0), variant, depth)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fillProbe(v.Field(i), variant, depth+1)
		}
	}
}
