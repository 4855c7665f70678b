package upsert

import (
	"cmp"
	"slices"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/table"
)

// chooseKeys works out which keys a row may hit, from the statement, the model,
// and what the database has said of the table.
func (u *Upsert) chooseKeys() error {
	declared, err := u.model.UniqueKeys()
	if err != nil || u.isPlain {
		return err
	}
	u.keys, u.onlyTarget = slices.Clone(declared), false
	live := u.live.UniqueKeys(u.model.Schema.DBNames)
	// Each further key may cost a read, so a role that may not read goes without until a row is missed.
	for _, key := range live {
		isKnown := func(k table.UniqueKey) bool { return k.SameColumns(key) && k.IsPlain() == key.IsPlain() }
		if !isKnown(u.primary) && !slices.ContainsFunc(declared, isKnown) && (u.live.IsReadable() || u.hadMiss) {
			u.keys = append(u.keys, key)
		}
	}
	target, named := u.target()
	switch name := u.conflict.OnConstraint; {
	case u.Server.ConflictsOnAnyKey:
		if named && !target.SameColumns(u.primary) {
			if i := slices.IndexFunc(u.keys, target.SameColumns); i >= 0 {
				u.keys = slices.Delete(u.keys, i, i+1)
			}
			u.keys = slices.Insert(u.keys, 0, target)
		}
		for i := range u.keys {
			u.keys[i].Where = nil // such a server has no partial indexes
		}
		// A row that hits several keys updates the row of the table's first.
		rank := func(k table.UniqueKey) uint { return uint(slices.IndexFunc(live, k.SameColumns)) }
		slices.SortStableFunc(u.keys, func(a, b table.UniqueKey) int { return cmp.Compare(rank(a), rank(b)) })
	case name != "" && !u.live.IsKnown(): // only the database knows which key has that name
		u.keys = nil
	case name != "":
		if i := slices.IndexFunc(live, func(k table.UniqueKey) bool { return k.Name == name }); i >= 0 {
			u.setOnlyTarget(live[i])
		}
	case named:
		u.setOnlyTarget(target)
	}
	return nil
}

// target returns the key that the statement names by its columns, if it does.
func (u *Upsert) target() (key table.UniqueKey, named bool) {
	key.Where = u.conflict.TargetWhere.Exprs
	for _, column := range u.conflict.Columns {
		if column.Raw && u.model.Schema.FieldsByDBName[column.Name] == nil {
			return key, false // an expression, which only a known index can match
		}
		key.Parts = append(key.Parts, table.KeyPart{Column: column.Name})
	}
	if u.conflict.UpdateAll && len(key.Parts) == 0 {
		key = u.primary // GORM's default
	}
	if i := slices.IndexFunc(u.keys, key.SameColumns); i >= 0 {
		key.Parts = u.keys[i].Parts
	}
	key.NullsEqual = slices.ContainsFunc(u.keys, func(k table.UniqueKey) bool {
		return k.NullsEqual && k.SameColumns(key)
	})
	return key, len(key.Parts) > 0
}

func (u *Upsert) setOnlyTarget(key table.UniqueKey) {
	u.keys, u.onlyTarget = nil, true
	if !key.SameColumns(u.primary) {
		u.keys = []table.UniqueKey{key}
	}
}

// isFresh reports whether a row's key has a value that no stored row can have.
func (u *Upsert) isFresh(key table.UniqueKey, row int) bool {
	return slices.ContainsFunc(key.Parts, func(p table.KeyPart) bool {
		fresh := u.fresh[p.Column]
		return fresh != nil && fresh[row]
	})
}

// outlook is what the keys say of a row, before the INSERT has run.
type outlook int

const (
	knownInserted outlook = iota // it can hit no key
	sameEitherWay                // it may hit the primary key, but all its ids are the caller's own
	toVerify                     // the table may have other ids for it
)

func (u *Upsert) outlookOf(row int) outlook {
	unnamedTarget := u.conflict.OnConstraint != "" && !u.Server.ConflictsOnAnyKey && !u.onlyTarget
	switch {
	case unnamedTarget || slices.ContainsFunc(u.keys, func(k table.UniqueKey) bool { return !u.isFresh(k, row) }):
		return toVerify
	case u.isFresh(u.primary, row) || u.keyless[row]:
		return knownInserted
	case slices.ContainsFunc(u.tagged, func(f *schema.Field) bool {
		return u.fresh[f.DBName][row] || u.recalled[f.DBName][row]
	}):
		return toVerify
	}
	return sameEitherWay
}

// lacksPrimaryKey reports whether the model has none, or the database will assign the row's.
func (u *Upsert) lacksPrimaryKey(row int) bool {
	fields := u.model.Schema.PrimaryFields
	return len(fields) == 0 || slices.ContainsFunc(fields, func(f *schema.Field) bool {
		return f.HasDefaultValue && f.DefaultValueInterface == nil && rows.IsZero(u.rows.Get(u.order[row], f))
	})
}

// idFields returns the fields that must agree with the table.
func (u *Upsert) idFields() []*schema.Field { return union(u.tagged, u.model.Schema.PrimaryFields) }

// fieldsOf returns the model's fields among the columns.
func (u *Upsert) fieldsOf(columns []string) (fields []*schema.Field) {
	for _, name := range columns {
		if field := u.model.Schema.FieldsByDBName[name]; field != nil {
			fields = append(fields, field)
		}
	}
	return fields
}

func union(a, b []*schema.Field) []*schema.Field {
	return slices.Concat(a, slices.DeleteFunc(slices.Clone(b),
		func(f *schema.Field) bool { return slices.Contains(a, f) }))
}
