package assumptions_test

import (
	"context"
	"database/sql"
	"reflect"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

// refuser fails the INSERT that binds it, if it can see that statement's values.
type refuser int64

func (refuser) GormValue(_ context.Context, db *gorm.DB) clause.Expr {
	if values, _ := db.Statement.Clauses["VALUES"].Expression.(clause.Values); len(values.Values) == 2 {
		_ = db.Statement.AddError(gorm.ErrInvalidData)
	}
	return gorm.Expr("1")
}

// idfield.checkValues and CheckUnscoped
func TestAnErrorFromWritingTheValuesStopsTheInsert(t *testing.T) {
	type Refused struct{ Value refuser }
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := d.Gorm(t, &Refused{}).Session(&gorm.Session{SkipDefaultTransaction: true})
		check.ErrorIs(t, db.Unscoped().Create(make([]Refused, 2)).Error, gorm.ErrInvalidData)
		check.ErrorIs(t, db.Take(&Refused{}).Error, gorm.ErrRecordNotFound)
	})
}

// idfield.pointerPath and keepNilStruct
func TestAnUpdateMakesANilEmbeddedStructInOrderToSetNil(t *testing.T) {
	type Extra struct{ Name string }
	type Item struct {
		ID    int64
		Extra *Extra `gorm:"embedded"`
	}
	db, item := open(t), Item{ID: 1}
	name := schemaOf(t, db, &item).LookUpField("Name")
	check.Equal(t, name.StructField.Index, []int{-2, 0})
	value, _ := name.ValueOf(t.Context(), reflect.ValueOf(item))
	check.Equal(t, value, nil)
	check.Must(t, db.Select("*").Updates(&item).Error)
	check.Equal(t, item.Extra, &Extra{})
}

// idfield.idInNull
func TestASQLNullHidesItsValuesMethods(t *testing.T) {
	type Wrapped struct{ Value sql.Null[spy] }
	field := parse(t, &Wrapped{}).LookUpField("Value")
	check.Equal(t, []string{string(field.DataType), field.TagSettings["SPY"]}, []string{"spy", ""})
}

// tableName has the name of its table in its column's type.
type tableName int64

func (tableName) GormDBDataType(_ *gorm.DB, field *schema.Field) string {
	return "of_" + field.Schema.Table
}

// idfield.hasTable
func TestAMigratorsFieldKnowsTheTableThatWasNamed(t *testing.T) {
	type Named struct{ Value tableName }
	db := open(t).Table("others").Session(&gorm.Session{})
	check.Must(t, db.AutoMigrate(&Named{}))
	columns, err := db.Migrator().ColumnTypes(&Named{})
	check.Must(t, err)
	check.Equal(t, columns[0].DatabaseTypeName(), "of_others")
}

// idfield.isJoinColumn and binder.joinConditions
func TestHowAJoinTableLooks(t *testing.T) {
	type Box struct {
		ID    int64
		Items []Item `gorm:"many2many:contents"`
	}
	type Content struct{ BoxID, ItemID int64 }
	db := open(t)
	box := schemaOf(t, db, &Box{})
	items := box.Relationships.Relations["Items"]
	for range 2 { // first the implicit table, and then the model
		for _, side := range []string{"Box", "Item"} {
			relation := items.JoinTable.Relationships.Relations[side]
			check.Equal(t, relation.Type == schema.BelongsTo && relation.Field.Schema == box, true)
			check.Equal(t, relation.References[0].ForeignKey.Name, side+"ID")
		}
		check.Must(t, db.SetupJoinTable(&Box{}, "Items", &Content{}))
	}
	joinColumn := func(name string) clause.Column { return clause.Column{Table: "contents", Name: name} }
	check.Equal(t, items.ToQueryConditions(t.Context(), reflect.ValueOf(Box{ID: 7})), []clause.Expression{
		clause.Eq{Column: joinColumn("item_id"), Value: clause.Column{Table: "items", Name: "id"}},
		clause.IN{Column: joinColumn("box_id"), Values: []any{int64(7)}},
	})
}
