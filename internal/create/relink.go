package create

import (
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
)

// stringLinks returns the belongs-to relations that refer to an id type through a string.
func stringLinks(s *schema.Schema) (links []*schema.Relationship) {
	for _, relation := range s.Relationships.BelongsTo {
		if slices.ContainsFunc(relation.References, isStringLink) {
			links = append(links, relation)
		}
	}
	return links
}

func isStringLink(ref *schema.Reference) bool {
	return ref.PrimaryKey != nil && ref.ForeignKey.IndirectFieldType.Kind() == reflect.String &&
		ref.PrimaryKey.IndirectFieldType.Kind() == reflect.Int64 && model.IsIDType(ref.PrimaryKey.IndirectFieldType)
}

// relink puts an id's digits in a string foreign key where GORM has made one
// character of the id. The id types prevent that by themselves, except in a model
// that has no field of theirs.
func (c *Callbacks) relink(db *gorm.DB) {
	if db.Error != nil || db.Statement.Schema == nil {
		return
	}
	links := c.entry(db.Statement.Schema).stringLinks
	if len(links) == 0 {
		return
	}
	var list rows.Rows
	if list.Load(&gorm.Statement{Schema: db.Statement.Schema, ReflectValue: db.Statement.ReflectValue, Context: db.Statement.Context}) != nil {
		return // GORM has linked nothing in such a value
	}
	for _, relation := range links {
		for i := range list.Len() {
			parent := rows.Unwrap(list.Get(i, relation.Field))
			for _, ref := range relation.References {
				if !parent.IsValid() || !isStringLink(ref) {
					continue
				}
				id, link := rows.Unwrap(rows.FieldOf(parent, ref.PrimaryKey)), rows.Unwrap(list.Get(i, ref.ForeignKey))
				if id.IsValid() && link.IsValid() && link.String() == id.Convert(link.Type()).String() {
					list.Set(i, ref.ForeignKey, func(v reflect.Value) { rows.SetInteger(v, id.Int()) })
				}
			}
		}
	}
}
