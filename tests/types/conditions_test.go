package types_test

import (
	"database/sql"
	"database/sql/driver"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// found returns the number of rows that a query finds.
func found[T any](t *testing.T, query *gorm.DB) int {
	t.Helper()
	var rows []T
	if err := query.Find(&rows).Error; err != nil {
		t.Error(err)
	}
	return len(rows)
}

// The struct only receives rows, and its type says nothing of the column.
func TestAUUIDFindsTextAndBytesInAnotherTable(t *testing.T) {
	type text struct {
		ID    string
		Other types.ID
	}
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		u := types.UUID(example)
		for table, column := range map[string]string{"utf8": "char(36)", "latin": "char(36) CHARSET latin1", "ascii": "char(36) CHARSET ascii", "bytes": "binary(16)"} {
			testdb.Exec(t, d.SQL(t), "CREATE TABLE old_"+table+" (id "+column+" PRIMARY KEY, name text)")
			stored := map[bool]any{true: u, false: canonical}[table == "bytes"]
			check.Must(t, d.Gorm(t).Exec("INSERT INTO old_"+table+" VALUES (?, 'old')", stored).Error)
			for _, params := range []string{"interpolateParams=false", "interpolateParams=true"} {
				old := d.With(params).Gorm(t).Table("old_" + table).Session(&gorm.Session{})
				check.Equal(t, found[Route[types.UUID]](t, old.Where(row{"id": canonical})), 1)
				check.Equal(t, found[text](t, old.Where("id IN ?", []*types.UUID{&u})), 1)
				check.Must(t, old.Not(row{"id": canonical}).Delete(&Route[types.UUID]{}).Error)
				check.Equal(t, found[text](t, old), 1)
			}
		}
	})
}

func TestAnAliasOfTheModelsTableIsItsOwn(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		type route = Route[types.UUID]
		db := d.Gorm(t, &route{})
		check.Must(t, db.Create(&route{ID: types.UUID(example)}).Error)
		testdb.Exec(t, d.SQL(t), "CREATE TABLE legacy (id char(36), name text)", "INSERT INTO legacy VALUES ('"+canonical+"', 'old')")
		for _, table := range []string{
			"routes AS r", "routes r", db.Statement.Quote("routes") + " AS r", "(SELECT * FROM routes) AS routes",
			"legacy l", db.Statement.Quote("legacy") + " l", "legacy l JOIN (SELECT 1) one ON 1 = 1",
		} {
			if n := found[route](t, db.Table(table).Select("*").Where("id = ?", canonical)); n != 1 {
				t.Errorf("%s: %d rows", table, n)
			}
		}
	})
}

func TestAnotherTableTakesANilUUIDAndAnOwnersKey(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		type counted struct{ N types.ID }
		db, u := d.Gorm(t, &Post[types.UUID]{}), types.UUID(example)
		check.Must(t, db.Create(&Post[types.UUID]{ID: u}).Error)
		testdb.Exec(t, d.SQL(t), "CREATE TABLE legacy (id bigint, route_id char(36))", "INSERT INTO legacy VALUES (1, NULL)")
		check.Equal(t, found[counted](t, db.Table("posts").Select("1 AS n").Where(&Post[types.UUID]{ID: u})), 1)
		check.Equal(t, found[Link[types.UUID]](t, db.Table("legacy").Where(row{"route_id": (*types.UUID)(nil)})), 1)
	})
}

type idList []types.ID

func (l idList) Len() int { return len(l) }

type ownID int64

func (id *ownID) Value() (driver.Value, error) { return int64(*id), nil }

// MySQL compares text with an integer as doubles.
func TestNoFormOfAnIDFindsItsNeighbourInATextColumn(t *testing.T) {
	type link = Link[types.ID]
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		const id = 1<<62 + 1
		db := d.Gorm(t)
		testdb.Exec(t, d.SQL(t), "CREATE TABLE links (id bigint, route_id varchar(20))",
			"INSERT INTO links VALUES (4611686018427387905, '4611686018427387905'), (4611686018427387905, '4611686018427387906'), (1, NULL)")
		for _, value := range []any{idList{id}, sql.NullInt64{Int64: id, Valid: true}, sql.Null[types.ID]{V: id, Valid: true}, ptr(ownID(id))} {
			if n := found[link](t, db.Where("route_id IN (?)", value)); n != 1 {
				t.Errorf("%T: %d rows", value, n)
			}
		}
		check.Equal(t, found[link](t, db.Where(row{"route_id": (*ownID)(nil)})), 1)
		if d.Kind != "postgres" {
			check.Equal(t, found[link](t, db.Where(clause.Eq{Column: "id", Value: clause.Column{Name: "route_id"}})), 1)
		}
	})
}

func TestTheEndOfAJSONPathOrOfANameIsNoColumn(t *testing.T) {
	testdb.On(t, []string{"mysql", "sqlite"}, func(t *testing.T, d testdb.DB) {
		type route = Route[types.UUID]
		db := d.Gorm(t, &route{})
		check.Must(t, db.Create(&route{ID: types.UUID{1}, Name: `{"id": "` + canonical + `"}`}).Error)
		testdb.Exec(t, d.SQL(t), "ALTER TABLE routes ADD 旧id char(36)", "UPDATE routes SET 旧id = '"+canonical+"'")
		check.Equal(t, found[route](t, db.Where("旧id = ?", canonical)), 1)
		if d.IsMySQL() {
			check.Equal(t, found[route](t, db.Where(`name->>"$.id" = ?`, canonical)), 1)
		}
	})
}

// GORM sets the new row's fields from the conditions, after it has sent them.
func TestFirstOrInitInAnotherTable(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		testdb.Exec(t, d.SQL(t), "CREATE TABLE legacy (id char(36), route_id char(36))")
		legacy, u := d.Gorm(t).Table("legacy").Session(&gorm.Session{}), types.UUID(example)
		var route Route[types.UUID]
		check.Must(t, legacy.FirstOrInit(&route, row{"id": canonical}).Error)
		check.Equal(t, route.ID, u)
		var link Link[types.UUID]
		check.Must(t, legacy.FirstOrInit(&link, row{"route_id": u}).Error)
		check.Equal(t, link.RouteID, canonical)
	})
}

func TestAJoinStillMatchesDigitsWithLeadingZeros(t *testing.T) {
	type Plate struct{ ID, TruckID string }
	type Truck struct {
		ID    types.ID
		Plate Plate
	}
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		testdb.Exec(t, d.SQL(t), "CREATE TABLE trucks (id bigint)", "CREATE TABLE plates (id text, truck_id text)",
			"INSERT INTO trucks VALUES (7)", "INSERT INTO plates VALUES ('a', '007')")
		check.Equal(t, found[Truck](t, d.Gorm(t).InnerJoins("Plate")), 1)
	})
}
