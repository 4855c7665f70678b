package create

import (
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/carry"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/upsert"
)

// SkipSetting is the key in a statement's settings that forbids an upsert's extra queries.
const SkipSetting = "gormid:skip_read_back"

// parent is what a statement tells the saves of its associations.
type parent struct {
	relations     []*schema.Relationship // whose far side the statement refers to
	list          reflect.Value          // its rows, if they may share an association
	skipsReadBack bool
	hasConditions bool // which GORM drops for its associations
	isUnscoped    bool // which it drops too
}

const parentState carry.Inherited[parent] = "gormid:parent"

// beforeAssociations tells the saves of associations what GORM does not pass on to them: the statement's
// conditions, Unscoped, SkipReadBack and its list of rows. If it has none of those, it hands down nothing.
func beforeAssociations(db *gorm.DB) {
	if db.Statement.Schema == nil {
		return
	}
	r := &db.Statement.Schema.Relationships
	if len(r.BelongsTo)+len(r.HasOne)+len(r.HasMany)+len(r.Many2Many) == 0 {
		return
	}
	var p parent
	if len(r.Many2Many) > 0 {
		_, p.skipsReadBack = db.Get(SkipSetting)
	}
	where, _ := db.Statement.Clauses["WHERE"].Expression.(clause.Where)
	outer, hasOuter := parentState.Of(db)
	p.hasConditions = len(where.Exprs) > 0 || outer.hasConditions && isAssociationSave(db)
	p.isUnscoped = db.Statement.Unscoped || outer.isUnscoped && isAssociationSave(db)
	refersToOthers := slices.ContainsFunc(r.BelongsTo, refersToOtherColumn) ||
		slices.ContainsFunc(r.Many2Many, refersToOtherColumn)
	if value := db.Statement.ReflectValue; len(r.BelongsTo)+len(r.Many2Many) > 0 && isList(value) && value.Len() > 1 {
		p.list = value
	}
	if p.list.IsValid() || p.skipsReadBack || p.hasConditions || p.isUnscoped || refersToOthers || hasOuter {
		p.relations = slices.Concat(r.BelongsTo, r.Many2Many)
		parentState.HandDown(db, p)
	}
}

func isList(v reflect.Value) bool { return v.Kind() == reflect.Slice || v.Kind() == reflect.Array }

func refersToOtherColumn(relation *schema.Relationship) bool {
	return slices.ContainsFunc(relation.References, func(ref *schema.Reference) bool {
		return ref.PrimaryKey != nil && !ref.OwnPrimaryKey && !ref.PrimaryKey.PrimaryKey
	})
}

// isAssociationSave reports whether GORM started this Create. Ask before the statement
// saves associations of its own, which leaves the same setting on it.
func isAssociationSave(db *gorm.DB) (is bool) {
	if db.DisableNestedTransaction {
		_, is = db.Get("gorm:saved_association_map")
	}
	return is
}

// isImplicitUpsert reports whether GORM, and not the caller, made this Create an upsert:
// to save an association, or because the UPDATE of a Save changed no row.
func (s *statement) isImplicitUpsert() bool {
	stmt := s.db.Statement
	return s.isAssociation || stmt.SkipHooks && stmt.ReflectValue.Kind() == reflect.Struct &&
		slices.Equal(stmt.Selects, []string{"*"}) && upsert.ConflictOf(stmt).UpdateAll
}

// upsertOptions says what a read-back may do. An association follows the statement that saves it.
func (s *statement) upsertOptions() upsert.Options {
	follows := s.isAssociation || s.isJoinOfParent()
	return upsert.Options{
		NoQueries:  s.skipsReadBack(),
		IsImplicit: s.isImplicitUpsert(),
		KeysOnly:   follows && s.parent.hasConditions,
		IsUnscoped: s.db.Statement.Unscoped || follows && s.parent.isUnscoped,
		IsCopied:   s.isCopied,
	}
}

func (s *statement) isJoinOfParent() bool {
	return slices.ContainsFunc(s.parent.relations, func(r *schema.Relationship) bool {
		return r.JoinTable == s.model.Schema
	})
}

// skipsReadBack reports whether the caller used SkipReadBack. The rows of a join table get that
// setting from their parent.
func (s *statement) skipsReadBack() bool {
	_, skips := s.db.Get(SkipSetting)
	return skips || s.parent.skipsReadBack && s.isJoinOfParent()
}

// isCopied reports whether GORM is about to copy a field of row i into a foreign key.
func (s *statement) isCopied(i int, field *schema.Field) bool {
	uses := func(r *schema.Relationship, own bool) bool {
		return slices.ContainsFunc(r.References, func(ref *schema.Reference) bool {
			return ref.PrimaryKey == field && ref.OwnPrimaryKey == own
		})
	}
	own := &s.model.Schema.Relationships
	for _, r := range slices.Concat(own.HasOne, own.HasMany, own.Many2Many) {
		if uses(r, true) && !rows.IsZero(s.rows.Get(i, r.Field)) && model.SelectionOf(s.db.Statement).Saves(r) {
			return true
		}
	}
	if !s.isAssociation {
		return false
	}
	// A parent that did not make itself known refers to the primary key.
	isOurs := func(r *schema.Relationship) bool { return r.FieldSchema == s.model.Schema }
	if !slices.ContainsFunc(s.parent.relations, isOurs) {
		return field.PrimaryKey
	}
	return slices.ContainsFunc(s.parent.relations, func(r *schema.Relationship) bool { return uses(r, false) })
}
