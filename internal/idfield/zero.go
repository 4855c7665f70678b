package idfield

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/server"
)

// requiredFields returns the fields for which an INSERT may not send zero: a sole key,
// and those that the plugin would have filled.
func requiredFields(model *schema.Schema) (required []*schema.Field) {
	for _, name := range model.DBNames {
		field := model.FieldsByDBName[name]
		if !IsID(field) {
			continue
		}
		tag, turnedOff := tagOf(field)
		isFilled := tag != "" && !namedEmbeddingOf(field).isCopy(model)
		if isFilled || isSoleKey(field) && !turnedOff {
			required = append(required, field)
		}
	}
	return required
}

// tagOf returns the built-in tag that fills a field, and whether it has one that is set to false.
func tagOf(field *schema.Field) (tag string, turnedOff bool) {
	for _, name := range [...]string{"SNOWFLAKE", "UUIDBIN", "SEGMENT", "GAPLESS"} {
		value, ok := field.TagSettings[name]
		if strings.EqualFold(strings.TrimSpace(value), "false") {
			turnedOff = true
		} else if ok {
			tag = strings.ToLower(name)
		}
	}
	return tag, turnedOff
}

func isSoleKey(field *schema.Field) bool {
	keys := field.Schema.PrimaryFields
	return len(keys) == 1 && keys[0] == field
}

// checkZeros looks at the values that are about to be sent. A column that is left
// to the database is not among them, or has an expression such as DEFAULT.
func checkZeros(stmt *gorm.Statement, field *schema.Field, values clause.Values) error {
	i := columnIndex(values, field)
	if i < 0 {
		return nil
	}
	for _, row := range values.Values {
		if i < len(row) && isZero(field, row[i]) && !allowsZero(stmt, field, row[i]) {
			return fmt.Errorf("gormid: %s: %w", name(field), zeroError(stmt, field))
		}
	}
	return nil
}

func columnIndex(values clause.Values, field *schema.Field) int {
	return slices.IndexFunc(values.Columns, func(column clause.Column) bool { return column.Name == field.DBName })
}

// isZero is also true of NULL. It allocates only for a value of another type than the field's, as a map may have.
func isZero(field *schema.Field, value any) bool {
	v := reflect.Indirect(reflect.ValueOf(value))
	if !v.IsValid() || v.Type() == field.IndirectFieldType {
		return !v.IsValid() || v.IsZero()
	}
	switch value := value.(type) {
	case keyOfID:
		return strings.Trim(v.String(), "0-") == ""
	case ID:
	case gorm.Valuer, clause.Expression, *gorm.DB:
		return false // Only the database knows the result.
	default:
		id, err := Parse(field, value)
		return err == nil && (id == nil || reflect.ValueOf(id).IsZero())
	}
	return v.IsZero()
}

func allowsZero(stmt *gorm.Statement, field *schema.Field, value any) bool {
	model := field.Schema
	switch {
	case model.Name != model.ModelType.Name(): // An implicit join table inherits the tags of the keys that it copies.
		return true
	case field.AutoIncrement && (value == nil || dialect.Of(stmt.Dialector).Family == server.MySQL):
		return true // That is a way to ask the database for the next number.
	case isSoleKey(field):
		return false
	}
	// For a field of a nil struct, GORM sends NULL or the default.
	return hasPlugin(stmt) || (value == nil || field.HasDefaultValue) && namedEmbeddingOf(field).mayBeNil
}

// PluginName is the name by which GORM knows the plugin.
const PluginName = "gormid"

// hasPlugin asks each plugin, because in gorm.Config they may be listed under any key.
func hasPlugin(stmt *gorm.Statement) bool {
	for _, plugin := range stmt.Plugins {
		if plugin.Name() == PluginName {
			return true
		}
	}
	return false
}

func zeroError(stmt *gorm.Statement, field *schema.Field) error {
	tag, _ := tagOf(field)
	switch {
	case tag != "" && !hasPlugin(stmt):
		return fmt.Errorf("it is zero, and its %s tag needs the plugin, which this handle lacks; "+
			"call db.Use(gormid.New(...)), or set the field", tag)
	case tag != "":
		return errors.New("the key was cleared after gormid had filled it; look at the other Create callbacks")
	case FormOf(field.FieldType) == UUID:
		tag = "uuidbin"
	default:
		tag = "snowflake"
	}
	return fmt.Errorf("the key is zero, and no tag fills it; set it, or give it the tag %s and check the spelling. "+
		"If the database makes the key, use Omit or a default tag. If zero is a real key, say so with %[1]s:false", tag)
}
