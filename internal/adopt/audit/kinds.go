package audit

import (
	"fmt"
	"reflect"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/types"
)

// checkPrefixes finds two kinds with one prefix, as when a model embeds another's IDPrefix.
func (a *Auditor) checkPrefixes() {
	first := map[idtext.Prefix]*schema.Field{}
	for _, s := range a.models {
		for _, field := range s.Fields {
			k := idtext.KindOfID(field.IndirectFieldType)
			if k == nil || k.Prefix == "" {
				continue
			}
			if other := first[k.Prefix]; other == nil {
				first[k.Prefix] = field
			} else if idtext.KindsDiffer(field.IndirectFieldType, other.IndirectFieldType) {
				a.fail(field, fmt.Errorf("its kind %v has the prefix %q, and so has the kind of %s; "+
					"give each kind its own IDPrefix", k.Type, k.Prefix, nameOf(other)))
			}
		}
	}
}

// uuidOrder is equal for two types that store a UUID in the same way. Other
// libraries' types have nil, and are left to the comparison of their columns.
func uuidOrder(t reflect.Type) reflect.Type {
	switch {
	case !model.IsUUIDType(t):
		return nil
	case t == reflect.TypeFor[types.SwappedUUID]():
		return t
	}
	return reflect.TypeFor[types.UUID]()
}
