package audit

import (
	"fmt"
	"slices"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/adopt/catalog"
	"github.com/gormid/gormid/internal/adopt/migration"
	"github.com/gormid/gormid/internal/list"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/table"
)

// survey follows ids from the fields that get them to every column that they reach,
// through the models' associations and the database's foreign keys.
type survey struct {
	*Auditor
	graph   migration.Graph
	schemas []*schema.Schema // the models, and all that their associations lead to
	tables  []*catalog.Table // of those, and of the holders

	live      map[*schema.Field]migration.Column
	fields    map[migration.Column][]*schema.Field
	referrers map[*schema.Field][]migration.Column // of a key, by the associations
	declared  map[migration.Column]bool            // all of those referrers

	holders []migration.Column                   // the columns that hold integer ids
	sources map[migration.Column][]*schema.Field // where each holder's ids come from
}

// Inspect adds the warnings to Check's findings, and plans the migration.
func (a *Auditor) Inspect() (migration.Plan, error) {
	if err := a.Check(); err != nil {
		return migration.Plan{}, err
	}
	s := &survey{
		Auditor: a, schemas: slices.Clone(a.models),
		live: map[*schema.Field]migration.Column{}, fields: map[migration.Column][]*schema.Field{},
		sources:   map[migration.Column][]*schema.Field{},
		referrers: map[*schema.Field][]migration.Column{}, declared: map[migration.Column]bool{},
	}
	plan, err := s.run()
	if err != nil {
		return plan, fmt.Errorf("gormid: inspecting the tables: %w", err)
	}
	return plan, nil
}

func (s *survey) run() (plan migration.Plan, err error) {
	if err := s.read(); err != nil {
		return plan, err
	}
	var filled []migration.Column
	for _, m := range s.schemas {
		for _, field := range m.Fields {
			c, exists := s.live[field]
			if exists && s.tagOf(field) != nil {
				filled = list.Add(filled, c)
			}
			if exists && s.kindOf(field) == integer {
				if err := s.follow(field, c); err != nil {
					return plan, err
				}
			}
		}
	}
	s.warnAll()
	if err := s.warnOfShards(); err != nil {
		return plan, err
	}
	if err := s.warnOfHigherIDs(); err != nil {
		return plan, err
	}
	narrow := slices.DeleteFunc(slices.Clone(s.holders), func(c migration.Column) bool { return !s.needsWider(c) })
	plan, err = s.graph.Plan(s.server, narrow, filled)
	s.warnOfPlan(plan)
	return plan, err
}

func (s *survey) needsWider(holder migration.Column) bool {
	return s.isTooNarrow(holder.Type, s.sources[holder][0])
}

// isTooNarrow is true only of a type that can be widened.
func (s *survey) isTooNarrow(columnType string, source *schema.Field) bool {
	return migration.Wider(columnType) != "" &&
		!model.HoldsDigits(table.ParseType(columnType, s.server.Family), s.resolve(source.Schema).IDDigits)
}

// read finds each field's live column, and what the associations declare.
func (s *survey) read() error {
	var references []*schema.Reference
	for i := 0; i < len(s.schemas); i++ {
		m := s.schemas[i]
		for _, relation := range relationsOf(m) {
			for _, ref := range relation.References {
				if ref.PrimaryKey != nil { // or it is the type of a polymorphic association
					references = append(references, ref)
					s.schemas = list.Add(s.schemas, ref.PrimaryKey.Schema, ref.ForeignKey.Schema)
				}
			}
		}
		name, reader := s.locate(m)
		t, err := s.graph.Table(reader, name)
		if err != nil {
			return err
		}
		if t == nil {
			continue
		}
		s.tables = list.Add(s.tables, t)
		for _, name := range m.DBNames {
			if c := (migration.Column{Table: t, Column: t.Column(name)}); c.Column != nil {
				field := m.FieldsByDBName[name]
				s.live[field], s.fields[c] = c, append(s.fields[c], field)
			}
		}
	}
	for _, ref := range references {
		key, referrer := ref.PrimaryKey, ref.ForeignKey
		// GORM takes a belongs-to for a has-one if both of its fields have the same name.
		if !key.PrimaryKey && s.tagOf(key) == nil && s.tagOf(referrer) != nil {
			key, referrer = referrer, key
		}
		if c, exists := s.live[referrer]; exists {
			s.declared[c], s.referrers[key] = true, list.Add(s.referrers[key], c)
		}
	}
	return nil
}

// follow notes that c holds the ids of source, and so does all that refers to c.
func (s *survey) follow(source *schema.Field, c migration.Column) error {
	if slices.Contains(s.sources[c], source) {
		return nil
	}
	s.sources[c] = append(s.sources[c], source)
	s.holders, s.tables = list.Add(s.holders, c), list.Add(s.tables, c.Table)
	next, err := s.graph.Referrers(c)
	if err != nil {
		return err
	}
	for _, field := range s.fields[c] {
		next = append(next, s.referrers[field]...)
	}
	for _, c := range next {
		if err := s.follow(source, c); err != nil {
			return err
		}
	}
	return nil
}
