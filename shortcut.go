package gormid

import (
	"reflect"
	"slices"

	"gorm.io/gorm"
)

// Most Creates have no options, and tagged fields that lie right in the struct.
// The general way would add over 5% to the time that GORM takes to build them.

func (c *column) isDirect(kind reflect.Kind) bool {
	return len(c.field.StructField.Index) == 1 && c.field.FieldType.Kind() == kind
}

func (c *column) isDirectSnowflake() bool {
	return c.snowflake != nil && c.shardBy == nil && !c.dryRunOnly && c.isDirect(reflect.Int64)
}

// isSimple reports whether the model has no hooks, and only direct snowflakes and UUIDs.
func (m *model) isSimple() bool {
	return !m.schema.BeforeCreate && !m.schema.BeforeSave && !slices.ContainsFunc(m.columns, func(c *column) bool {
		return !c.isDirectSnowflake() && (c.uuid == nil || !c.isDirect(reflect.Array))
	})
}

// isOneSimple reports whether fillOne is all that the statement needs.
func (m *model) isOneSimple(stmt *gorm.Statement) bool {
	return m.simple && len(stmt.Clauses)+len(stmt.Selects)+len(stmt.Omits) == 0 &&
		stmt.ReflectValue.CanAddr() && stmt.ReflectValue.Type() == m.schema.ModelType
}

func (m *model) fillOne(stmt *gorm.Statement) error {
	for _, c := range m.columns {
		switch v := stmt.ReflectValue.Field(c.field.StructField.Index[0]); {
		case c.uuid != nil:
			if v.IsZero() {
				setUUID(v, c.uuid())
			}
		case v.Int() == 0:
			id, err := c.snowflake.Next(stmt.Context)
			if err != nil {
				return fieldError(c.field, err)
			}
			v.SetInt(id)
		}
	}
	return nil
}

// fillDirect visits each row of a list once. Not knowing how many are zero, it
// takes ids a few at a time, and may leave the last few unused.
func (cr *create) fillDirect(c *column) error {
	var buffer [64]int64
	ids, index := buffer[:0], c.field.StructField.Index[0]
	for i := range cr.rows.len {
		v := cr.rows.at(i).Field(index)
		if v.Int() != 0 {
			continue
		}
		if len(ids) == 0 {
			ids = buffer[:min(len(buffer), cr.rows.len-i)]
			if err := c.snowflake.Fill(cr.db.Statement.Context, ids); err != nil {
				return err
			}
		}
		v.SetInt(ids[0])
		ids = ids[1:]
	}
	return nil
}
