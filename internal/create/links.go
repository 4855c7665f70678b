package create

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
)

// link is a foreign key to a 64-bit integer that GORM may set wrongly, because the
// foreign key is a string or a narrower integer.
type link struct {
	*schema.Reference
	relation *schema.Relationship
}

func riskyLinks(s *schema.Schema) (links []link) {
	r := &s.Relationships
	for _, relation := range slices.Concat(r.BelongsTo, r.HasOne, r.HasMany, r.Many2Many) {
		for _, ref := range relation.References {
			if ref.PrimaryKey == nil {
				continue
			}
			key, foreign := ref.PrimaryKey.IndirectFieldType, ref.ForeignKey.IndirectFieldType
			// The far side of a many2many gets its ids only after this statement's INSERT.
			isKnown := ref.OwnPrimaryKey || relation.Type == schema.BelongsTo
			isNarrow := isKnown && rows.IsInteger(key) && rows.IsInteger(foreign) && foreign.Bits() < key.Bits()
			if isNarrow || getsOneCharacter(ref) {
				links = append(links, link{ref, relation})
			}
		}
	}
	return links
}

// getsOneCharacter reports whether GORM copies an integer key to a string as Go converts it, so that 65
// becomes "A". It tries that, because the answer depends on both types and on what idfield has adapted.
func getsOneCharacter(ref *schema.Reference) bool {
	key, foreign, ctx := ref.PrimaryKey, ref.ForeignKey, context.Background()
	if !rows.IsInteger(rows.UnwrapType(key.FieldType)) || foreign.IndirectFieldType.Kind() != reflect.String {
		return false
	}
	owner, child := reflect.New(key.Schema.ModelType).Elem(), reflect.New(foreign.Schema.ModelType).Elem()
	rows.SetInteger(key.ReflectValueOf(ctx, owner), 'A')
	value, _ := key.ValueOf(ctx, owner)
	return foreign.Set(ctx, child, value) == nil && rows.Unwrap(foreign.ReflectValueOf(ctx, child)).String() == "A"
}

// checkLinks runs when belongs-to associations are saved, and the others are not yet.
func (c *Callbacks) checkLinks(db *gorm.DB) {
	stmt := db.Statement
	if db.Error != nil || stmt.Schema == nil || len(c.entry(stmt.Schema).links) == 0 {
		return
	}
	var list rows.Rows
	if list.Load(&gorm.Statement{Schema: stmt.Schema, ReflectValue: stmt.ReflectValue, Context: stmt.Context}) != nil {
		return // GORM links nothing in such a value
	}
	selected, restricted := stmt.SelectAndOmitColumns(true, false)
	for _, l := range c.entry(stmt.Schema).links {
		if saved, named := selected[l.relation.Name]; !saved && (named || restricted) {
			continue
		}
		for i := 0; i < list.Len() && db.Error == nil; i++ {
			_ = db.AddError(c.checkLink(l, &list, i))
		}
	}
}

func (c *Callbacks) checkLink(l link, list *rows.Rows, i int) error {
	related, owner := rows.Unwrap(list.Get(i, l.relation.Field)), list.Struct(i)
	if rows.IsZero(related) {
		return nil
	}
	key, foreign := l.PrimaryKey, l.ForeignKey.IndirectFieldType
	isString, isTagged := foreign.Kind() == reflect.String, c.entry(key.Schema).ColumnOf(key) != nil
	switch {
	case l.relation.Type == schema.BelongsTo:
		owner = related
	// GORM sets this foreign key and inserts its row in one step, so it cannot be mended. The trial is
	// repeated, because a key gives its digits once any of its own relations has a string.
	case isString && (isTagged || model.IsIDType(key.FieldType)) && getsOneCharacter(l.Reference):
		return model.FieldError(l.ForeignKey, fmt.Errorf("GORM would store one character of %s.%s; "+
			"give it that field's type", key.Schema.Name, key.Name))
	case isString:
		return nil
	}
	id := rows.Unwrap(rows.FieldOf(owner, key))
	switch {
	case !id.IsValid():
	case isString: // GORM has made one character of the id.
		if got := rows.Unwrap(list.Get(i, l.ForeignKey)); got.IsValid() && got.Equal(id.Convert(foreign)) {
			list.Set(i, l.ForeignKey, func(v reflect.Value) { rows.Settable(v).SetString(digits(id)) })
		}
	case isTagged && !id.Convert(foreign).Convert(id.Type()).Equal(id):
		return model.FieldError(l.ForeignKey, fmt.Errorf("a %v cannot hold %s.%s, which is %s; "+
			"give it that field's type", foreign, key.Schema.Name, key.Name, digits(id)))
	}
	return nil
}

func digits(id reflect.Value) string {
	if id.CanUint() {
		return strconv.FormatUint(id.Uint(), 10)
	}
	return strconv.FormatInt(id.Int(), 10)
}
