package rows_test

import (
	"database/sql"
	"reflect"
	"sync"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/testkit/check"
)

type Inner struct{ Ref *int64 }

type row struct {
	*Inner
	Null sql.NullInt64
}

func load(t *testing.T, value any) (*rows.Rows, *schema.Schema, error) {
	s, err := schema.Parse(&row{}, &sync.Map{}, schema.NamingStrategy{})
	check.Must(t, err)
	r := new(rows.Rows)
	return r, s, r.Load(&gorm.Statement{Schema: s, Dest: value, ReflectValue: reflect.Indirect(reflect.ValueOf(value))})
}

func TestEveryShapeIsReadAndWrittenAlike(t *testing.T) {
	for _, value := range []any{&row{}, []row{{}}, &[1]*row{{}}, map[string]any{}, []map[string]any{{"Ref": 0, "null": nil}}} {
		r, s, err := load(t, value)
		check.Must(t, err)
		for _, field := range []*schema.Field{s.LookUpField("Ref"), s.LookUpField("Null")} {
			if before := r.Get(0, field); !rows.IsZero(before) {
				t.Fatalf("%T: %s starts as %v", value, field.Name, before)
			}
			r.Set(0, field, func(v reflect.Value) { rows.SetInteger(v, 7) })
			check.Equal(t, rows.Unwrap(r.Get(0, field)).Int(), 7)
		}
		for _, m := range r.Maps() {
			check.Equal(t, len(m), 2)
		}
	}
}

func TestWhatCannotBeWrittenIsRefused(t *testing.T) {
	for want, value := range map[string]any{"copy": row{}, "element 0": []*row{nil}, "map 0": map[string]any(nil), "model itself": &Inner{}} {
		_, _, err := load(t, value)
		check.ErrorHas(t, err, want)
	}
}
