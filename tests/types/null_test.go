package types_test

import (
	"database/sql"
	"testing"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

type Haul[K any] struct {
	ID      types.ID `gorm:"snowflake"`
	RouteID sql.Null[K]
}

func (Haul[K]) TableName() string { return "hauls" }

func valid[K any](id K) sql.Null[K] { return sql.Null[K]{V: id, Valid: true} }

func TestAnIDFindsItsSQLNull(t *testing.T) {
	all, native := []string{"sqlite", "mysql", "mariadb", "postgres"}, []string{"mariadb", "postgres"}
	t.Run("int64", func(t *testing.T) { testNull(t, all, int64(1<<62+1), "4611686018427387905") })
	t.Run("ID", func(t *testing.T) { testNull(t, all, types.ID(1<<62+1), "4611686018427387905") })
	t.Run("opaque", func(t *testing.T) { testNull(t, all, OrderID(1<<62+1), OrderID(1<<62+1).String()) })
	t.Run("UUID", func(t *testing.T) { testNull(t, native, types.UUID(example), canonical) })
	t.Run("SwappedUUID", func(t *testing.T) { testNull(t, native, types.SwappedUUID(example), canonical) })
}

func testNull[K any](t *testing.T, kinds []string, id K, text string) {
	testdb.On(t, kinds, func(t *testing.T, d testdb.DB) {
		db, want := d.Gorm(t, &Haul[K]{}), Haul[K]{1, valid(id)}
		check.Must(t, db.Create([]Haul[K]{want, {ID: 2}}).Error)
		for _, value := range []any{id, valid(id), text} {
			var got []Haul[K]
			check.Must(t, db.Find(&got, "route_id = ?", value).Error)
			check.Equal(t, got, []Haul[K]{want})
		}
	})
}

func TestASQLNullOfAUUIDIsRefusedWhereUUIDsAreBytes(t *testing.T) {
	const cure = "use *types.UUID"
	d, id := testdb.New(t, "sqlite"), valid(types.UUID(example))
	db := d.Gorm(t, &Haul[types.UUID]{})
	check.ErrorHas(t, db.Create(&Haul[types.UUID]{1, id}).Error, ".RouteID: a sql.Null is stored as text", cure)
	check.Must(t, db.Create(&Haul[types.UUID]{ID: 1}).Error)
	check.ErrorHas(t, db.Save(&Haul[types.UUID]{1, id}).Error, cure)
	check.Equal(t, countRows(t, db.Table("hauls").Where("route_id IS NOT NULL")), 0)

	type Plain struct {
		ID      int64
		RouteID sql.Null[types.UUID] `gorm:"type:binary(16)"`
	}
	testdb.On(t, []string{"sqlite", "mysql"}, func(t *testing.T, d testdb.DB) {
		db := withPlugin(t, d, &Plain{})
		check.ErrorHas(t, db.Create(&Plain{RouteID: id}).Error, cure)
		check.ErrorHas(t, gormid.Check(db, &Plain{}), cure)
	})
}

func TestASQLNullOfAUUIDMayBeDeclaredAsText(t *testing.T) {
	type Leg struct {
		ID      int64
		RouteID sql.Null[types.UUID] `gorm:"type:char(36)"`
		Route   *Route[types.UUID]   `gorm:"foreignKey:RouteID;-:migration"`
	}
	testdb.On(t, []string{"sqlite", "mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		db, route := withPlugin(t, d, &Route[types.UUID]{}), Route[types.UUID]{ID: types.UUID(example)}
		testdb.Exec(t, d.SQL(t), "CREATE TABLE legs (id bigint PRIMARY KEY, route_id char(36))")
		want := Leg{ID: 1, Route: &route}
		check.Must(t, db.Create(&want).Error)
		var got Leg
		check.Must(t, db.Preload("Route").First(&got, "route_id = ?", route.ID).Error)
		check.Equal(t, got, want)
		check.ErrorHas(t, db.Joins("Route").First(&Leg{}).Error, "cannot be compared")
	})
}
