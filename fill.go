package gormid

import (
	"errors"
	"fmt"
	"reflect"

	"gorm.io/gorm"
)

// create is one Create statement on a model with tags.
type create struct {
	db    *gorm.DB
	model *model
	rows  rows

	// These are used only if the statement is not plain.
	made   madeValues
	upsert *upsert
	undo   []func() // of changes to the statement, which its owner may run again
}

// madeValues holds, for each column, a slice of what was generated for each row.
// It tells those values from the caller's and from a hook's.
type madeValues []reflect.Value

// isPlain reports whether filling is all that the statement needs.
func (cr *create) isPlain() bool {
	return !isUpsert(cr.db.Statement) && !cr.hasHooks() && !cr.model.sharded && cr.rows.maps == nil && len(cr.db.Statement.Selects) == 0
}

func (cr *create) hasHooks() bool {
	return !cr.db.Statement.SkipHooks && (cr.model.schema.BeforeCreate || cr.model.schema.BeforeSave)
}

// selection is what Select and Omit say of each column.
type selection struct {
	named      map[string]bool
	restricted bool
}

func (cr *create) selection() (s selection) {
	if stmt := cr.db.Statement; len(stmt.Selects)+len(stmt.Omits) > 0 {
		s.named, s.restricted = stmt.SelectAndOmitColumns(true, false)
	}
	return s
}

func (s selection) omits(c *column) bool {
	if s.named == nil {
		return false
	}
	selected, named := s.named[c.field.DBName]
	return named && !selected
}

// passesOver reports whether Select lists other columns and not this one.
func (s selection) passesOver(c *column) bool {
	_, named := s.named[c.field.DBName]
	return s.restricted && !named
}

// fill gives each zero field a value. It works down each column, because columns
// that took turns at a generator would each get only some remainders of id % N.
// A row whose shard key is zero waits, unless this is the last chance.
func (cr *create) fill(last bool) error {
	selection := cr.selection()
	for k, c := range cr.model.columns {
		var err error
		switch {
		case selection.omits(c): // perhaps only since a hook ran
			cr.takeBack(k)
		case c.dryRunOnly && !cr.db.DryRun:
			err = errors.New("the plugin was installed on a DryRun handle and holds no lease; use another for live statements")
		case c.shardBy != nil:
			err = cr.fillSharded(k, last)
		case cr.made == nil && c.isDirectSnowflake():
			err = cr.fillDirect(c)
		case c.snowflake != nil || c.segments != nil:
			err = cr.fillIntegers(k)
		default:
			err = cr.fillEach(k)
		}
		if err != nil {
			return fieldError(c.field, err)
		}
	}
	return nil
}

func (cr *create) isZero(i int, c *column) bool { return isZero(cr.rows.get(i, c.field)) }

// fillIntegers makes one call to the generator for the whole batch.
func (cr *create) fillIntegers(k int) (err error) {
	c, ctx := cr.model.columns[k], cr.db.Statement.Context
	wanted := 0
	for i := range cr.rows.len {
		if cr.isZero(i, c) {
			wanted++
		}
	}
	if wanted == 0 {
		return nil
	}
	ids := make([]int64, wanted)
	if c.snowflake != nil {
		err = c.snowflake.Fill(ctx, ids)
	} else {
		err = c.segments.Fill(ctx, c.counter, ids)
	}
	for i := 0; err == nil && i < cr.rows.len; i++ {
		if cr.isZero(i, c) {
			cr.set(i, k, func(v reflect.Value) { setInteger(v, ids[0]) })
			ids = ids[1:]
		}
	}
	return err
}

func (cr *create) fillEach(k int) error {
	c := cr.model.columns[k]
	for i := range cr.rows.len {
		if !cr.isZero(i, c) {
			continue
		}
		if c.uuid != nil {
			cr.set(i, k, func(v reflect.Value) { setUUID(v, c.uuid()) })
			continue
		}
		result, err := c.custom(cr.db.Statement.Context, c.field)
		if err != nil {
			return err
		}
		value, err := c.convert(result)
		if err != nil {
			return err
		}
		cr.set(i, k, func(v reflect.Value) { v.Set(value) })
	}
	return nil
}

// fillSharded also replaces an id of ours whose key a hook or an association has since changed.
func (cr *create) fillSharded(k int, last bool) error {
	c := cr.model.columns[k]
	for i := range cr.rows.len {
		blank := cr.isZero(i, c)
		if !blank && !cr.generated(i, k) {
			continue
		}
		key, ok := integerOf(cr.rows.get(i, c.shardBy))
		id, _ := integerOf(cr.rows.get(i, c.field))
		switch {
		case !ok:
			return fmt.Errorf("its shardBy key %s is not an integer", c.shardBy.Name)
		case key == 0 && last:
			return fmt.Errorf("its shardBy key %s is zero", c.shardBy.Name)
		case key != 0 && (blank || (id^key)&c.shardMask != 0):
			id, err := c.snowflake.NextFor(cr.db.Statement.Context, key)
			if err != nil {
				return err
			}
			cr.set(i, k, func(v reflect.Value) { setInteger(v, id) })
		}
	}
	return nil
}

// takeBack clears what was generated for a column and will not be stored.
func (cr *create) takeBack(k int) {
	for i := 0; cr.made != nil && i < cr.rows.len; i++ {
		if cr.generated(i, k) {
			cr.rows.set(i, cr.model.columns[k].field, reflect.Value.SetZero)
		}
	}
}

func (cr *create) set(i, k int, write func(reflect.Value)) {
	field := cr.model.columns[k].field
	cr.rows.set(i, field, write)
	if cr.made == nil {
		return
	}
	value := plain(cr.rows.get(i, field))
	if !cr.made[k].IsValid() {
		cr.made[k] = reflect.MakeSlice(reflect.SliceOf(plainType(field.FieldType)), cr.rows.len, cr.rows.len)
	}
	cr.made[k].Index(i).Set(value)
}

// generated reports whether row i still has the value that this statement made for column k.
func (cr *create) generated(i, k int) bool {
	if !cr.made[k].IsValid() {
		return false
	}
	made, now := cr.made[k].Index(i), plain(cr.rows.get(i, cr.model.columns[k].field))
	return !isZero(now) && reflect.DeepEqual(made.Interface(), now.Interface())
}
