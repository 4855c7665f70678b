package audit

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/adopt/catalog"
	"github.com/gormid/gormid/internal/adopt/migration"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/numbers"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

func (s *survey) warn(field *schema.Field, format string, args ...any) {
	s.add(Finding{Model: field.Schema.Name, Field: field.Name, Problem: fmt.Errorf(format, args...), Warning: true})
}

// warnColumn names the table and the column if no model has a field for it.
func (s *survey) warnColumn(c migration.Column, format string, args ...any) {
	if fields := s.fields[c]; fields != nil {
		s.warn(fields[0], format, args...)
		return
	}
	s.add(Finding{Model: c.Table.BareName, Field: c.Name, Problem: fmt.Errorf(format, args...), Warning: true})
}

func (s *survey) warnAll() {
	rounded := false
	for _, c := range s.holders {
		s.warnOfWidth(c)
		s.warnOfUses(c)
		rounded = s.warnOfRounding(c) || rounded
	}
	for _, m := range s.schemas {
		for _, field := range m.Fields {
			if c, exists := s.live[field]; exists {
				s.warnOfFillers(field, c)
			}
			s.warnOfSettings(field)
		}
	}
	for _, t := range s.tables {
		for _, column := range t.Columns {
			s.warnOfName(migration.Column{Table: t, Column: column}, rounded)
		}
	}
	for _, m := range s.models {
		s.warnOfNoTag(m)
	}
}

// warnOfWidth covers what Check does not: ids that reach a column by another way than
// an association of the caller's models, and tags that would undo the migration.
func (s *survey) warnOfWidth(c migration.Column) {
	who := "it holds the ids of " + nameOf(s.sources[c][0]) + ", so it"
	digits := s.resolve(s.sources[c][0].Schema).IDDigits
	hasRoom := s.server.IntegersAreWide || model.HoldsDigits(table.ParseType(c.Type, s.server.Family), digits)
	if s.fields[c] == nil && !hasRoom && !s.needsWider(c) {
		s.warnColumn(c, "%s needs %d digits, and the migration cannot widen %s; "+
			"change that type by hand", who, digits, c.Type)
	}
	if s.fields[c] == nil && s.needsWider(c) {
		s.warnColumn(c, "%s needs a wider type than %s; "+
			"see Report.Before, and make sure that the code which uses it has room too", who, c.Type)
	}
	for _, field := range s.fields[c] {
		err := s.resolve(field.Schema).HoldsInteger(who, field, c.Type, s.server)
		if err != nil && !s.hasFailed(field) {
			s.warn(field, "column %s of %s: %w", c.Name, c.Table.Name, err)
		}
		declared := s.db.DataTypeOf(field)
		isAutoMigrated := !field.PrimaryKey && !field.IgnoreMigration && !s.server.IntegersAreWide
		if !isNarrow(field) && isAutoMigrated && s.isTooNarrow(strings.ToLower(declared), field) {
			s.warn(field, "its type or size tag declares %s, so AutoMigrate would make the "+
				"column too narrow for its ids; remove that tag, here and on its key", declared)
		}
	}
}

// warnOfUses finds what takes a holder's ids further, in ways that the migration cannot follow.
func (s *survey) warnOfUses(c migration.Column) {
	for _, trigger := range c.Table.Triggers {
		if trigger.MayUse(c.Column) {
			s.warnColumn(c, "the trigger %s uses column %s of %s, and the migration does not follow it; "+
				"give 64 bits to each column and variable that it copies the id to", trigger.Name, c.Name, c.Table.Name)
		}
	}
	if !s.needsWider(c) { // or else the plan names them
		for _, object := range c.Doubts {
			s.warnColumn(c, "%s computes with column %s of %s; "+
				"make sure that it takes 64-bit ids", object, c.Name, c.Table.Name)
		}
	}
	isSnowflake := func(source *schema.Field) bool {
		return s.tagOf(source) != nil && s.tagOf(source).Tag == model.SnowflakeTag
	}
	if c.Ranged && (c.Filler.Counts() || s.needsWider(c)) && slices.ContainsFunc(s.sources[c], isSnowflake) {
		s.warnColumn(c, "%s is partitioned by ranges of it, and snowflakes are far above today's values; "+
			"add partitions for them", c.Table.Name)
	}
}

// warnOfPlan says all that an operator must know of the lists, under the names of the report's own fields.
func (s *survey) warnOfPlan(plan migration.Plan) {
	tell := func(list string, notes ...string) {
		for _, note := range notes {
			s.add(Finding{Model: "Report", Field: list, Problem: errors.New(note), Warning: true})
		}
	}
	for _, skip := range plan.Skipped {
		s.warnColumn(skip.Column, "the migration leaves column %s of %s as it is, because %s",
			skip.Column.Name, skip.Column.Table.Name, skip.Reason)
	}
	if plan.Skipped != nil {
		tell("", "its lists are incomplete, since they leave out the columns named above; "+
			"clear those obstacles, and make a new report")
	}
	tell("Before", plan.Before.Notes...)
	tell("After", plan.After.Notes...)
}

// warnOfNoTag keeps "No findings" from being said of a model that gormid does nothing for.
func (s *survey) warnOfNoTag(m *schema.Schema) {
	isTagged := func(field *schema.Field) bool { return s.tagOf(field) != nil || isTurnedOff(field) }
	isAboutIt := func(f Finding) bool { return f.Model == m.Name }
	if m.Table == numbers.Table || slices.ContainsFunc(m.Fields, isTagged) ||
		slices.ContainsFunc(s.Findings, isAboutIt) {
		return
	}
	s.add(Finding{Model: m.Name, Warning: true, Problem: errors.New("no field is tagged, so gormid fills nothing; " +
		"tag its key, give this handle your Config.Tag, or say that you mean it with snowflake:false")})
}

// warnOfRounding reports whether it had cause to.
func (s *survey) warnOfRounding(c migration.Column) (warned bool) {
	i := slices.IndexFunc(s.sources[c], func(source *schema.Field) bool {
		return s.tagOf(source) != nil && s.tagOf(source).Passes53Bits()
	})
	for _, field := range s.fields[c] {
		if i < 0 || model.IsJoinTable(field.Schema) || !model.IsJSONNumber(field) {
			continue
		}
		warned = true
		refusal := Finding{Model: field.Schema.Name, Field: field.Name, Problem: model.ErrRounded}
		if slices.Contains(s.Findings, refusal) {
			continue // Check has listed it, as an error
		}
		ids, hint := "its ids", ""
		if source := s.sources[c][i]; source != field {
			ids = "the ids of " + nameOf(source)
		}
		if t := field.IndirectFieldType; t.PkgPath() != "" && rows.IsInteger(t) {
			hint = fmt.Sprintf("; if %v is defined from types.ID, "+
				"it has lost that type's methods, so make it an alias", t)
		}
		s.warn(field, "JSON has it as a number, so JavaScript rounds %s, which pass 2^53; %s%s",
			ids, model.RoundingCure, hint)
	}
	return warned
}

// warnOfFillers finds a column that both gormid and the database fill, and a key that neither does.
func (s *survey) warnOfFillers(field *schema.Field, c migration.Column) {
	if s.tagOf(field) == nil {
		// The column's own default does not count. GORM sends the zero, unless the model declares one.
		if field == field.Schema.PrioritizedPrimaryField && s.kindOf(field) != other && !field.HasDefaultValue &&
			!s.refers(c) && !s.hasFailed(field) && !isTurnedOff(field) {
			s.warn(field, "no tag fills this key, so a Create that leaves it zero fails; check the spelling "+
				"of its tag, or if your own code sets it, say so with snowflake:false or uuidbin:false")
		}
		return
	}
	if field.PrimaryKey && s.server.MatchesKeyTypes && strings.Contains(c.Type, "unsigned") &&
		!strings.Contains(strings.ToLower(s.db.DataTypeOf(field)), "unsigned") {
		s.warn(field, "its column is unsigned, so AutoMigrate cannot add a foreign key to it; "+
			"tag it type:bigint unsigned, and if it is gormid.Model's, write that struct's four fields out")
	}
	if c.Filler.Counts() {
		s.warn(field, "column %s of %s still %s", c.Name, c.Table.Name, counterRisk(c.Filler, s.server))
	}
	for _, trigger := range c.Table.Triggers {
		if field.PrimaryKey && trigger.IsBeforeInsert {
			s.warn(field, "the trigger %s runs before each INSERT; if it replaces this key, "+
				"gormid's id is not stored, and on MySQL Create fails; "+
				"let it set only a key that is NULL", trigger.Name)
		}
	}
}

// warnOfSettings finds those of gapless on a field without it. They are no error,
// as a Func or another plugin may read them.
func (s *survey) warnOfSettings(field *schema.Field) {
	_, mentioned := field.TagSettings["GAPLESS"]
	c := s.tagOf(field)
	mayReadThem := c != nil && (c.Gapless != nil || c.Tag == "")
	if mentioned || mayReadThem || s.hasFailed(field) || model.IsJoinTable(field.Schema) {
		return
	}
	for _, name := range []string{"per", "format", "zone", "start"} {
		if _, ok := field.TagSettings[strings.ToUpper(name)]; ok {
			s.warn(field, "gormid reads %s only with the gapless tag; "+
				"add that, or if the setting is another plugin's, say so with gapless:false", name)
			return
		}
	}
}

func counterRisk(filler table.Filler, s *server.Server) string {
	const follows = "has auto-increment, which continues from the highest id, " +
		"so a writer without gormid can take an id that gormid is about to give; switch all writers at once"
	switch {
	case s.Family == server.SQLite:
		return follows + "; only a new table with a bigint key is free of it"
	case filler == table.AutoIncrement:
		return follows + ", and then run Report.After"
	}
	return "has a sequence, so a writer without gormid goes unnoticed, and its ids sort before gormid's; " +
		"switch all writers at once unless nothing relies on the order of ids, and then run Report.After"
}

func isTurnedOff(field *schema.Field) bool {
	return slices.ContainsFunc([]string{model.SnowflakeTag, model.UUIDTag, model.SegmentTag}, func(tag string) bool {
		return strings.EqualFold(strings.TrimSpace(field.TagSettings[strings.ToUpper(tag)]), "false")
	})
}

var idName = regexp.MustCompile(`(?i:_id|_by|^[pu]id)$|[a-z](ID|Id|By)$`)

// warnOfName finds a column that may hold ids, though nothing says whose. A wide one is
// suspected only if the application writes other ids as numbers that are rounded.
func (s *survey) warnOfName(c migration.Column, rounded bool) {
	if !idName.MatchString(c.Name) || s.sources[c] != nil || s.refers(c) || c.Filler.Counts() {
		return
	}
	const suspicion = "its name says that it holds an id, but no association says whose; if it holds gormid's, "
	narrow := !s.server.IntegersAreWide && migration.IsNarrowInteger(c.Type)
	if narrow && !slices.ContainsFunc(s.fields[c], isNarrow) {
		s.warnColumn(c, suspicion+"change column %s of %s from %s to bigint", c.Name, c.Table.Name, c.Type)
	}
	for _, field := range s.fields[c] {
		switch {
		case isNarrow(field):
			s.warn(field, suspicion+"it is too narrow; "+
				"give the field and its column 64 bits, or use types.ID, whose column the next report widens")
		case rounded && !model.IsJoinTable(field.Schema) && model.IsJSONNumber(field):
			s.warn(field, suspicion+"JavaScript rounds them; %s", model.RoundingCure)
		}
	}
}

// refers reports whether an association or a foreign key says what c refers to.
func (s *survey) refers(c migration.Column) bool {
	return s.declared[c] || slices.ContainsFunc(c.Table.ForeignKeys, func(key *catalog.ForeignKey) bool {
		return slices.Contains(key.Columns, c.Name)
	})
}

func isNarrow(field *schema.Field) bool {
	t := rows.UnwrapType(field.FieldType)
	return rows.IsInteger(t) && t.Bits() < 64
}
