package idfield

import (
	"context"
	"reflect"
	"slices"

	"gorm.io/gorm/schema"
)

// pointerPath returns the path to the first embedded pointer that field is behind, if any.
// GORM marks such a step by making it negative.
func pointerPath(field *schema.Field) []int {
	path := field.StructField.Index
	return path[:slices.IndexFunc(path, func(step int) bool { return step < 0 })+1]
}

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

// keepNilStruct keeps an UPDATE from making the nil embedded struct that an id is in.
//
// GORM sets each field to the value that it sends, and makes the struct in order to set nil
// in it. The next statement would then send zeros in place of NULLs. On MySQL, that is part
// of the same Save, because an UPDATE that changes nothing is followed by an upsert.
func keepNilStruct(id *schema.Field) {
	path := pointerPath(id)
	if len(path) == 0 {
		return
	}
	for _, field := range id.Schema.Fields {
		// Each id of the struct comes here, and its own setter is ready only then.
		if field == id || !IsID(field) && slices.Equal(pointerPath(field), path) {
			skipNeedlessNil(field)
		}
	}
}

func skipNeedlessNil(field *schema.Field) {
	set, valueOf := field.Set, field.ValueOf
	field.Set = func(ctx context.Context, row reflect.Value, value any) error {
		if value != nil {
			return set(ctx, row, value)
		}
		if current, _ := valueOf(ctx, row); current == nil {
			return nil
		}
		return set(ctx, row, nil)
	}
}
