package types_test

import (
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// Every operation must give the same result, and leave the same rows, as it does
// with int64 keys on the same database. No plugin is installed.
func TestOperationsMatchInt64Keys(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		want := outcomes(t, newWorld(t, d.Dialector(t), integers[int64](), nil))
		fresh := func(t *testing.T) gorm.Dialector { return testdb.New(t, d.Kind).Dialector(t) }
		t.Run("ID", func(t *testing.T) { compare(t, want, newWorld(t, fresh(t), integers[types.ID](), nil)) })
		t.Run("opaque", func(t *testing.T) { compare(t, want, newWorld(t, fresh(t), integers[OrderID](), nil)) })
		bothUUIDs := func(name string, dialector func(*testing.T) gorm.Dialector) {
			t.Run("UUID"+name, func(t *testing.T) { compare(t, want, newWorld(t, dialector(t), uuids[types.UUID](), nil)) })
			t.Run("SwappedUUID"+name, func(t *testing.T) { compare(t, want, newWorld(t, dialector(t), uuids[types.SwappedUUID](), nil)) })
		}
		bothUUIDs("", fresh)
		if d.Kind == "sqlite" {
			return
		}
		bothUUIDs(" unprepared", func(t *testing.T) gorm.Dialector {
			param := map[bool]string{true: "interpolateParams=true", false: "default_query_exec_mode=simple_protocol"}[d.IsMySQL()]
			return testdb.New(t, d.Kind).With(param).Dialector(t)
		})
		switch d.Kind {
		case "postgres":
			bothUUIDs(" under another name", func(t *testing.T) gorm.Dialector { return renamedPostgres(fresh(t)) })
		case "mariadb":
			t.Run("uuid column", func(t *testing.T) {
				compare(t, want, newWorld(t, fresh(t), uuids[types.UUID](), func(db *gorm.DB) { useNativeColumns(t, db) }))
			})
		}
	})
}

func outcomes[K comparable](t *testing.T, w world[K]) map[string]string {
	got := map[string]string{}
	for name, run := range w.operations(t.Context()) {
		outcome, err := w.try(t, name, run)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		got[name] = outcome
	}
	return got
}

func compare[K comparable](t *testing.T, want map[string]string, w world[K]) {
	for name, got := range outcomes(t, w) {
		if got != want[name] {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want[name])
		}
	}
}

// renamedPostgres keeps the savepoints that the plain wrapper would hide.
func renamedPostgres(d gorm.Dialector) gorm.Dialector {
	return struct {
		renamed
		gorm.SavePointerDialectorInterface
	}{renamed{d}, d.(gorm.SavePointerDialectorInterface)}
}

// useNativeColumns does what type:uuid on every key would do. A struct tag
// cannot depend on a type parameter.
func useNativeColumns(t *testing.T, db *gorm.DB) {
	type K = types.UUID
	var models []*schema.Schema
	for _, model := range []any{&Hub[K]{}, &Stop[K]{}, &Depot[K]{}, &Van[K]{}, &Gate[K]{}, &Route[K]{}, &Shift[K]{}, &Note[K]{}} {
		stmt := gorm.Statement{DB: db}
		check.Must(t, stmt.Parse(model))
		models = append(models, stmt.Schema)
	}
	for _, model := range append(models, models[0].Relationships.Relations["Routes"].JoinTable) {
		for _, field := range model.Fields {
			if field.IndirectFieldType.Name() == "UUID" {
				field.TagSettings["TYPE"] = "uuid"
				check.Must(t, db.Exec("ALTER TABLE "+model.Table+" MODIFY "+field.DBName+" uuid").Error)
			}
		}
	}
}
