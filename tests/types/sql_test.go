package types_test

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/oklog/ulid/v2"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
	"github.com/gormid/gormid/uuidbin"
)

func plugged(t *testing.T, db *gorm.DB) *gorm.DB {
	t.Helper()
	check.Must(t, db.Use(gormid.New(gormid.Config{DisableSnowflake: true})))
	return db
}

// names returns those of the routes that a query finds, or of all routes after a write.
func names(t *testing.T, db *gorm.DB) string {
	t.Helper()
	var list []string
	check.Must(t, db.Order("name").Pluck("name", &list).Error)
	return strings.Join(list, " ")
}

func twoRoutes[K comparable](t *testing.T, d testdb.DB, a, b K) (db, routes *gorm.DB) {
	db = plugged(t, d.Gorm(t, &Route[K]{}))
	check.Must(t, db.Create([]Route[K]{{a, "a"}, {b, "b"}}).Error)
	return db, db.Table("routes").Session(&gorm.Session{})
}

func TestTextIsWrittenInItsColumnsFormWithNoModel(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := plugged(t, d.Gorm(t, &Route[types.UUID]{}))
		next := func() types.UUID { return uuidbin.NewV7() }
		want := []Route[types.UUID]{{next(), "a"}, {next(), "b"}, {next(), "c"}, {next(), "d"}}
		setName := clause.OnConflict{Columns: []clause.Column{{Name: "id"}}, DoUpdates: clause.AssignmentColumns([]string{"name"})}
		first, last := next(), want[3].ID.String()
		for _, write := range []*gorm.DB{
			db.Exec("INSERT INTO routes VALUES (?, 'a')", first.String()),
			db.Exec("INSERT INTO routes (name, id) VALUES ('b', @id)", row{"id": strings.ToUpper(want[1].ID.String())}),
			db.Table("routes").Create(row{"id": sql.Null[types.UUID]{V: want[2].ID, Valid: true}, "name": "c"}),
			db.Table("routes").Clauses(setName).Create(row{"id": &last, "name": "d"}),
			db.Table("routes").Where(row{"id": first.String()}).Update("id", want[0].ID.String()),
		} {
			check.Must(t, write.Error)
		}
		for _, route := range want {
			check.Equal(t, names(t, db.Model(&route).Where("id = ?", route.ID)), route.Name)
		}
	})
}

func TestTextThatNoModelExplainsIsRefused(t *testing.T) {
	refused := func(t *testing.T, db, routes *gorm.DB, text string) {
		for _, err := range []error{
			db.Exec("DELETE FROM routes WHERE id <> ?", text).Error,
			db.Exec("INSERT INTO routes (id) VALUES (?)", text).Error,
			db.Raw("SELECT name FROM routes WHERE id = ?", text).Scan(new(string)).Error,
			routes.Select("name").Where("id = ?", text).Row().Scan(new(string)),
		} {
			check.ErrorIs(t, err, types.ErrInvalid)
			check.ErrorHas(t, err, "routes.id", "pass the parsed id")
		}
		check.Equal(t, names(t, routes), "a b")
	}
	t.Run("a token", func(t *testing.T) {
		testdb.Each(t, func(t *testing.T, d testdb.DB) {
			db, routes := twoRoutes[OrderID](t, d, 1, 2)
			refused(t, db, routes, OrderID(1).String())
			refused(t, db, routes, types.IDOf[customer](1).String())
			check.Equal(t, names(t, routes.Where("id = ?", "2")), "b")
		})
	})
	t.Run("a UUID that may be swapped", func(t *testing.T) {
		testdb.On(t, []string{"sqlite", "mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
			a := types.SwappedUUID(uuidbin.NewV1())
			db, routes := twoRoutes(t, d, a, uuidbin.NewV1())
			refused(t, db, routes, a.String())

			// The model says how to read it, also for a shard of its table.
			check.Must(t, db.Exec("CREATE VIEW routes_1 AS SELECT * FROM routes").Error)
			check.Equal(t, names(t, db.Model(&Route[types.SwappedUUID]{}).Table("routes_1").Where("id <> ?", a.String())), "b")
		})
	})
}

func TestTextThatIsRightAsItIsStaysText(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		u := types.UUID(uuidbin.NewV7())
		db, _ := twoRoutes(t, d, u, uuidbin.NewV7())
		bytes := map[string]string{"postgres": "bytea", "sqlite": "varbinary(90)"}[d.Kind]
		check.Must(t, db.Exec("CREATE TABLE notes (id varchar(90), raw "+cmp.Or(bytes, "varbinary(90)")+", name text)").Error)
		for _, text := range []string{u.String(), OrderID(1).String(), types.UUIDOf[customer](u).String()} {
			check.Must(t, db.Exec("INSERT INTO notes VALUES (?, ?, ?)", text, text, text).Error)
			check.Equal(t, names(t, db.Table("notes").Where("id = ? AND raw = ? AND lower(id) = ?", text, text, text)), text)

			// The nested id is that of notes, whatever the model has.
			nested := db.Model(&Route[types.UUID]{}).Where("id = ? AND EXISTS (SELECT 1 FROM notes WHERE id = ?)", u.String(), text)
			check.Equal(t, names(t, nested), "a")
		}
		// An id finds its text too.
		check.Equal(t, names(t, db.Table("notes").Where("id = ?", u)), u.String())
		check.Equal(t, db.Exec("DELETE FROM notes WHERE id <> ?", u).RowsAffected, 2)
	})
}

func TestLargeIDsAreNotRoundedInRawSQL(t *testing.T) {
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		const id = 1<<62 + 1
		db, routes := twoRoutes[types.ID](t, d, id, id+1)
		check.Must(t, db.Exec("CREATE TABLE links AS SELECT CAST(id AS char(20)) AS route_id, name FROM routes").Error)
		check.Equal(t, names(t, db.Table("links").Where("route_id = ?", types.ID(id))), "a")
		if d.Kind == "mysql" { // With no plugin, it finds the neighbour too.
			check.Equal(t, names(t, d.Gorm(t).Table("links").Where("route_id = ?", types.ID(id))), "a b")
		}
		check.Equal(t, names(t, routes.Where("(id, 1) IN ((?, 1), (?, 1))", fmt.Sprint(id), "1")), "a")
	})
}

func TestBadTextIsErrInvalidOrMatchesNoRow(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, _ := twoRoutes[types.ID](t, d, 3, 4)
		routes := db.Model(&Route[types.ID]{}).Session(&gorm.Session{})
		check.ErrorIs(t, routes.Where("id = ?", OrderID(3).String()).Find(&row{}).Error, types.ErrInvalid)
		if d.Kind == "postgres" {
			check.ErrorIs(t, routes.Where("id = ?", "3bj").Find(&row{}).Error, types.ErrInvalid)
			return
		}
		check.Equal(t, names(t, routes.Where("id = ? OR name = ?", "3bj", "b")), "b")
		check.Equal(t, names(t, routes.Where("id <> ?", "3bj")), "a b")
	})
}

func TestDigitsFindNoRowByAnOpaqueID(t *testing.T) {
	type Stop struct {
		ID      int
		RouteID string
		Route   *Route[OrderID] `gorm:"constraint:-"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, _ := twoRoutes[OrderID](t, d, 1, 2)
		for _, conditions := range [][]any{
			{"2"}, {[]string{"2"}}, {"id = ?", "2"}, {"? IN (id)", "2"}, {row{"id": []string{"2"}}}, {"id = @id", row{"id": "2"}},
			{"name IN (SELECT name FROM routes WHERE id > ?)", "1"},
		} {
			check.ErrorIs(t, db.Take(&Route[OrderID]{}, conditions...).Error, types.ErrInvalid)
		}
		for _, key := range []any{2, OrderID(2), OrderID(2).String()} {
			var route Route[OrderID]
			check.Must(t, db.Take(&route, key).Error)
			check.Equal(t, route.Name, "b")
		}

		// GORM's own conditions have the digits of a string foreign key.
		testdb.Exec(t, d.SQL(t), "CREATE TABLE stops (id int, route_id varchar(20))", "INSERT INTO stops VALUES (1, '2')")
		var stop Stop
		var route Route[OrderID]
		check.Must(t, db.Preload("Route").Take(&stop).Error)
		check.Must(t, db.Model(&stop).Association("Route").Find(&route))
		check.Equal(t, []string{stop.Route.Name, route.Name}, []string{"b", "b"})
		check.ErrorIs(t, db.Preload("Route", "id = ?", "2").Take(&Stop{}).Error, types.ErrInvalid)
	})
}

func TestAnIDOfAnotherKindIsRefusedInACondition(t *testing.T) {
	type supplier struct{}
	type Profile struct {
		ID   types.IDOf[supplier]
		Name string
	}
	type Member struct {
		ID      types.IDOf[customer]
		Profile Profile `gorm:"foreignKey:ID;references:ID;constraint:-"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, other := d.Gorm(t, &Member{}, &Profile{}), types.IDOf[supplier](1)
		testdb.Exec(t, d.SQL(t), "INSERT INTO members VALUES (1)", "INSERT INTO profiles VALUES (1, 'a')")
		for _, conditions := range [][]any{{other}, {"id = ?", &other}, {row{"id": []any{other}}}, {"id IN @ids", row{"ids": []any{other}}}} {
			check.ErrorHas(t, db.Delete(&Member{}, conditions...).Error, "Member.ID", "another kind")
		}
		var member Member
		check.Must(t, db.Preload("Profile").Take(&member, types.ID(1)).Error) // Two models may share a key.
		check.Equal(t, member.Profile.Name, "a")
	})
}

func testResults[K interface {
	comparable
	fmt.Stringer
}](t *testing.T, a, b K) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, _ := twoRoutes(t, d, a, b)
		routes := db.Model(&Route[K]{}).Order("name").Session(&gorm.Session{})
		one, list := row{}, []row{{"id": "the caller's"}}
		check.Must(t, errors.Join(routes.Take(&one).Error, routes.Find(&list).Error))
		check.Equal(t, append(list, one), []row{{"id": "the caller's"}, {"id": a, "name": "a"}, {"id": b, "name": "b"}, {"id": a, "name": "a"}})
		text, err := json.Marshal(one["id"])
		check.Must(t, err)
		check.Equal(t, string(text), `"`+a.String()+`"`)

		var (
			texts    []string
			pointers []*string
			single   sql.NullString
			views    []struct{ ID, Name string }
		)
		check.Must(t, errors.Join(routes.Pluck("ID", &texts).Error, routes.Pluck("routes.id", &pointers).Error,
			routes.Limit(1).Pluck("id", &single).Error, routes.Find(&views).Error))
		check.Equal(t, append(texts, *pointers[1], single.String, views[1].ID), []string{a.String(), b.String(), b.String(), a.String(), b.String()})
		check.Equal(t, names(t, routes.Where("id IN ?", texts[:1])), "a")
		var values []any
		check.Must(t, routes.Pluck("id", &values).Error)
		check.Equal(t, values, []any{a, b})
	})
}

func TestResultsKeepTheTypeOrTheTextOfAnID(t *testing.T) {
	u, v := uuidbin.NewV1(), uuidbin.NewV1()
	t.Run("ID", func(t *testing.T) { testResults[types.ID](t, 1<<62, 1<<62+1) })
	t.Run("IDOf", func(t *testing.T) { testResults[types.IDOf[customer]](t, 1, 2) })
	t.Run("opaque", func(t *testing.T) { testResults[OrderID](t, 1, 2) })
	t.Run("UUID", func(t *testing.T) { testResults[types.UUID](t, u, v) })
	t.Run("SwappedUUID", func(t *testing.T) { testResults[types.SwappedUUID](t, u, v) })
	t.Run("UUIDOf", func(t *testing.T) { testResults[types.UUIDOf[customer]](t, u, v) })
}

func TestAULIDIsOneKey(t *testing.T) {
	type Event struct {
		ID   ulid.ULID `gorm:"primaryKey;type:bytes;size:16"`
		Name string
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, events := plugged(t, d.Gorm(t, &Event{})), []Event{{ulid.ULID{1, 0, 1}, "a"}, {ulid.ULID{1, 0, 2}, "b"}, {ulid.ULID{1, 0, 3}, "c"}}
		check.Must(t, db.Create(events).Error)
		check.Must(t, db.Delete(&Event{}, events[1].ID).Error)
		check.Equal(t, names(t, db.Model(&Event{}).Where("id <> ?", events[2].ID.String())), "a")
	})
}

func TestPrefixedTextInAStringForeignKeyFindsItsOwner(t *testing.T) {
	type Remark struct {
		ID                 int
		OwnerID, OwnerType string
		Name               string
	}
	type Client struct {
		ID      types.IDOf[customer]
		Remarks []Remark `gorm:"polymorphic:Owner"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, client := plugged(t, d.Gorm(t, &Client{})), Client{ID: 7}
		testdb.Exec(t, d.SQL(t), "CREATE TABLE remarks (id int, owner_id varchar(40), owner_type text, name text)")
		text := client.ID.String()
		check.Must(t, errors.Join(db.Create(&client).Error, db.Create(&Remark{1, text, "clients", text}).Error, db.Preload("Remarks").Take(&client).Error))
		check.Equal(t, client.Remarks, []Remark{{1, "7", "clients", text}})
		check.Equal(t, names(t, db.Model(&Remark{}).Where("owner_id = ?", text)), text)
	})
}

func TestAnArgumentThatWouldNeedTwoFormsIsRefused(t *testing.T) {
	u := types.UUID(uuidbin.NewV7())
	db, routes := twoRoutes(t, testdb.New(t, "sqlite"), u, uuidbin.NewV7())
	check.ErrorHas(t, routes.Where("? IN (id, name)", u.String()).Find(&row{}).Error, "two forms")
	check.Equal(t, db.Exec("DELETE FROM routes WHERE id < $1 OR id > $1", u.String()).RowsAffected, 1)
}

func TestATableIsDescribedAgainAfterItsDDL(t *testing.T) {
	testdb.On(t, []string{"mysql", "sqlite"}, func(t *testing.T, d testdb.DB) {
		u := types.UUID(uuidbin.NewV7())
		db, routes := twoRoutes(t, d, u, uuidbin.NewV7())
		check.Equal(t, names(t, routes.Where("id = ?", u.String())), "a")
		check.Must(t, errors.Join(db.Migrator().DropTable("routes"), db.AutoMigrate(&Route[string]{}), db.Create(&Route[string]{u.String(), "text"}).Error))
		check.Equal(t, names(t, routes.Where("id = ?", u.String())), "text")
	})
}

func TestReadingWithTextTakesNoLockOnAFile(t *testing.T) {
	d, u := testdb.New(t, "sqlite"), types.UUID(uuidbin.NewV7())
	d.DSN = strings.TrimSuffix(d.DSN, "&_txlock=immediate") + "&_pragma=journal_mode(wal)"
	db, _ := twoRoutes(t, d, u, uuidbin.NewV7())
	reader := db.Begin()
	defer reader.Rollback()
	check.Equal(t, names(t, reader.Table("routes").Where("id = ?", u.String())), "a")
	check.Must(t, db.Exec("DELETE FROM routes").Error)
}

func TestAStatementWithNoIDAllocatesNothingExtra(t *testing.T) {
	if check.UnderRace {
		t.Skip("a sync.Pool then drops a quarter of what it is given")
	}
	type Plain struct {
		ID        uint
		Name      string
		DeletedAt gorm.DeletedAt
	}
	allocations := func(db *gorm.DB, model any) float64 {
		db = db.Session(&gorm.Session{DryRun: true, SkipDefaultTransaction: true})
		return testing.AllocsPerRun(100, func() {
			db.Where("name = ? AND id > ?", "a", 1).Where(row{"name": []string{"a", "b"}}).Order("name").Find(model)
			db.Model(model).Where("name <> ?", "a").Update("name", "b")
			db.Exec("DELETE FROM plains WHERE name = ?", "a")
		})
	}
	d := testdb.New(t, "sqlite")
	if with, without := allocations(plugged(t, d.Gorm(t)), &Plain{}), allocations(d.Gorm(t), &Plain{}); with > without {
		t.Errorf("%v allocations with the plugin, %v without", with, without)
	}
}
