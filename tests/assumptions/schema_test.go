package assumptions_test

import (
	"reflect"
	"sync"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/testkit/check"
)

// spy is a key that records, in its field's tag settings, how GORM parses it.
type spy int64

func (spy) GormDataType() string { return "spy" }

func (spy) QueryClauses(field *schema.Field) []clause.Interface {
	ready := field.Set != nil && field.ValueOf != nil && len(field.Schema.Relationships.Relations) == 0
	field.TagSettings["SPY"] += map[bool]string{true: "ready", false: "early or late"}[ready]
	return nil
}

type Base struct{ ID spy }

type Owner struct {
	Base
	Child Child
}

type Child struct {
	ID      int64
	OwnerID string `gorm:"type:text"`
}

func parse(t *testing.T, model any) *schema.Schema {
	s, err := schema.Parse(model, &sync.Map{}, schema.NamingStrategy{})
	check.Must(t, err)
	return s
}

// idfield.Adapt
func TestQueryClausesIsCalledOnceBetweenFieldsAndRelations(t *testing.T) {
	check.Equal(t, parse(t, &Owner{}).LookUpField("ID").TagSettings["SPY"], "ready")
}

// idfield.ColumnType, HoldsText and IsStringForeignKey
func TestAForeignKeyTakesItsKeysTypeOverItsOwnTag(t *testing.T) {
	foreign := parse(t, &Owner{}).Relationships.Relations["Child"].References[0].ForeignKey
	check.Equal(t, []schema.DataType{foreign.DataType, foreign.GORMDataType}, []schema.DataType{"spy", "spy"})
}

// idfield.key and create.checkLinks
func TestAStringsSetterConvertsAsGoDoes(t *testing.T) {
	type text string
	var child Child
	for value, want := range map[any]string{spy(1 << 62): "\uFFFD", text("12"): "12"} {
		check.Must(t, parse(t, &child).LookUpField("OwnerID").Set(t.Context(), reflect.ValueOf(&child), value))
		check.Equal(t, child.OwnerID, want)
	}
}

// create.Callbacks.models
func TestAModelHasOneSchemaWhateverItsTable(t *testing.T) {
	db := open(t).Session(&gorm.Session{DryRun: true})
	check.Equal(t, db.Table("a").Create(&Item{}).Statement.Schema == db.Create([]Item{{}}).Statement.Schema, true)
}
