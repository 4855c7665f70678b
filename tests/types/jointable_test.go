package types_test

import (
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

type Role[K ~int64] struct {
	ID K `gorm:"primaryKey;autoIncrement:false"`
}

type Holder[K ~int64] struct {
	ID    K         `gorm:"primaryKey;autoIncrement:false"`
	Roles []Role[K] `gorm:"many2many:grants;joinForeignKey:HolderID;joinReferences:RoleID"`
}

type Grant[K ~int64] struct {
	HolderID, RoleID K `gorm:"primaryKey"`
}

func (Role[K]) TableName() string   { return "roles" }
func (Holder[K]) TableName() string { return "holders" }
func (Grant[K]) TableName() string  { return "grants" }

// GORM cannot make a join table for a model whose name has type arguments.
type (
	IDHolder     struct{ Holder[types.ID] }
	OpaqueHolder struct{ Holder[OrderID] }
	PlainHolder  struct{ Holder[int64] }
)

func TestAJoinTableKeepsNeighboursApart(t *testing.T) {
	const large = 1<<62 + 1
	for _, column := range []string{"varchar(32)", "bigint"} {
		t.Run(column, func(t *testing.T) {
			t.Run("ID", func(t *testing.T) { testJoinTable[types.ID, IDHolder](t, column, large, false) })
			t.Run("opaque", func(t *testing.T) { testJoinTable[OrderID, OpaqueHolder](t, column, large, false) })
			t.Run("join model", func(t *testing.T) { testJoinTable[types.ID, IDHolder](t, column, large, true) })
			t.Run("int64", func(t *testing.T) { testJoinTable[int64, PlainHolder](t, column, large, false) })
			t.Run("small int64", func(t *testing.T) { testJoinTable[int64, PlainHolder](t, column, 10, false) })
		})
	}
}

// Postgres refuses to compare text with an integer.
func testJoinTable[K ~int64, H ~struct{ Holder[K] }](t *testing.T, column string, id K, hasModel bool) {
	holder := func(id K, roles ...Role[K]) *H { return &H{Holder[K]{id, roles}} }
	testdb.On(t, []string{"mysql", "mariadb", "sqlite"}, func(t *testing.T, d testdb.DB) {
		testdb.Exec(t, d.SQL(t), "CREATE TABLE holders (id bigint PRIMARY KEY)",
			"CREATE TABLE roles (id bigint PRIMARY KEY)",
			"CREATE TABLE grants (holder_id "+column+", role_id "+column+", PRIMARY KEY (holder_id, role_id))")
		db := d.Gorm(t)
		if _, isPlain := any(id).(int64); isPlain {
			db = withPlugin(t, d)
		}
		if hasModel {
			check.Must(t, db.SetupJoinTable(new(H), "Roles", &Grant[K]{}))
		}
		guest, editor, admin := Role[K]{id}, Role[K]{id + 1}, Role[K]{id + 2}
		check.Must(t, db.Create([]*H{holder(id, guest, editor), holder(id+1, admin)}).Error)
		roles := func() *gorm.Association { return db.Model(holder(id)).Association("Roles") }
		wantRoles := func(want ...Role[K]) {
			t.Helper()
			var found []Role[K]
			check.Must(t, db.Model([]*H{holder(id), holder(1)}).Order("id").Association("Roles").Find(&found))
			check.Equal(t, found, append([]Role[K]{}, want...))
			check.Equal(t, roles().Count(), int64(len(want)))
			var neighbour H
			check.Must(t, db.Preload("Roles").Last(&neighbour).Error)
			check.Equal(t, &neighbour, holder(id+1, admin))
		}
		wantRoles(guest, editor)
		check.Must(t, roles().Delete(&editor))
		wantRoles(guest)
		check.Must(t, roles().Replace(&editor, &admin))
		wantRoles(editor, admin)
		check.Must(t, roles().Clear())
		wantRoles()
		check.Must(t, db.Select("Roles").Delete(holder(id)).Error)
		wantRoles()
	})
}

func TestAJoinOfSmallPlainIntegersKeepsItsSQL(t *testing.T) {
	d := testdb.New(t, "mysql")
	var sent []string
	for _, db := range []*gorm.DB{d.Gorm(t, &PlainHolder{}), withPlugin(t, d)} {
		db, statements := testdb.Record(db)
		db.Model(&PlainHolder{Holder[int64]{ID: 1}}).Association("Roles").Count()
		sent = append(sent, strings.Join(statements.Take(), ";"))
	}
	check.Equal(t, sent[1], sent[0])
}
