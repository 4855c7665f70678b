package idfield

import (
	"reflect"
	"slices"

	"gorm.io/gorm/schema"
)

// namedEmbedding is the outermost embedded struct around a field that has a field name of its own.
type namedEmbedding struct {
	path     []int // empty if there is none
	mayBeNil bool  // it is a pointer, or so is a named struct within it that holds the field
}

func namedEmbeddingOf(field *schema.Field) (e namedEmbedding) {
	t, path := field.Schema.ModelType, field.StructField.Index
	for i, step := range path[:len(path)-1] {
		embedded := t.Field(max(step, -step-1))
		if !embedded.Anonymous && e.path == nil {
			e.path = path[:i+1]
		}
		e.mayBeNil = e.mayBeNil || !embedded.Anonymous && step < 0
		t = embedded.Type
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
	}
	return e
}

func (e namedEmbedding) holds(field *schema.Field) bool {
	path := field.StructField.Index
	return len(e.path) > 0 && len(path) > len(e.path) && slices.Equal(path[:len(e.path)], e.path)
}

// isCopy reports whether the struct is a copy of another model, such as the item in a
// record of a sale. It then has a key of its own, and the row has another.
func (e namedEmbedding) isCopy(model *schema.Schema) bool {
	hasOwnKey := slices.ContainsFunc(model.Fields, func(field *schema.Field) bool {
		return e.holds(field) && (field.PrimaryKey || field.Name == "ID")
	})
	return hasOwnKey && slices.ContainsFunc(model.PrimaryFields, func(key *schema.Field) bool { return !e.holds(key) })
}
