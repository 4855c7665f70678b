package model

import (
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"
)

// Selection is what a statement's Select and Omit say of each column.
type Selection struct {
	named      map[string]bool
	restricted bool
}

// SelectionOf reads the Select and Omit of an INSERT.
func SelectionOf(stmt *gorm.Statement) (s Selection) {
	if len(stmt.Selects)+len(stmt.Omits) > 0 {
		s.named, s.restricted = stmt.SelectAndOmitColumns(true, false)
	}
	return s
}

// UpdateSelectionOf reads the Select and Omit of an UPDATE.
func UpdateSelectionOf(stmt *gorm.Statement) (s Selection) {
	s.named, s.restricted = stmt.SelectAndOmitColumns(false, true)
	return s
}

// SelectsByName reports whether Select has the field itself, and not only a star.
func SelectsByName(stmt *gorm.Statement, field *schema.Field) bool {
	selects := slices.DeleteFunc(slices.Clone(stmt.Selects), func(name string) bool {
		return strings.HasSuffix(name, "*")
	})
	if len(selects) == 0 {
		return false
	}
	byName := gorm.Statement{Schema: stmt.Schema, Table: stmt.Table, Selects: selects}
	named, _ := byName.SelectAndOmitColumns(false, false)
	return named[field.DBName]
}

// IsEmpty reports whether the statement has neither Select nor Omit.
func (s Selection) IsEmpty() bool { return s.named == nil }

// Omits reports whether Omit lists the field.
func (s Selection) Omits(field *schema.Field) bool {
	selected, named := s.named[field.DBName]
	return named && !selected
}

// NotSelected reports whether Select lists other columns and not this one.
func (s Selection) NotSelected(field *schema.Field) bool {
	_, named := s.named[field.DBName]
	return s.restricted && !named
}

// Inserts reports whether the INSERT will have a column. A tagged column that Select leaves out is
// inserted all the same.
func (s Selection) Inserts(field *schema.Field, m *Model) bool {
	return !s.Omits(field) && (!s.NotSelected(field) || m.ColumnOf(field) != nil)
}

// Saves reports whether the statement saves an association.
func (s Selection) Saves(r *schema.Relationship) bool {
	selected, named := s.named[r.Name]
	return selected || !named && !s.restricted
}
