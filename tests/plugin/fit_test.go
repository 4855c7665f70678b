package plugin_test

import (
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// lax returns d as seen by sessions in which MySQL cuts a value with only a warning.
func lax(d testdb.DB) testdb.DB {
	if d.IsMySQL() {
		return d.With("sql_mode=''")
	}
	return d
}

type Crate struct {
	ID      types.ID `gorm:"primaryKey;snowflake"`
	OwnerID *types.ID
}

func TestAnIDThatItsColumnWouldChangeIsRefused(t *testing.T) {
	for _, column := range []string{"int", "double precision", "decimal(12)", "varchar(10)"} {
		t.Run(column, func(t *testing.T) {
			testdb.Servers(t, func(t *testing.T, d testdb.DB) {
				db, control := faked(t, lax(d).Gorm(t)), lax(d).Gorm(t)
				mustExec(t, db, "CREATE TABLE crates (id "+column+" PRIMARY KEY, owner_id "+column+")")
				large := types.ID(firstFake)
				for name, result := range map[string]*gorm.DB{
					"a key":             db.Create(&Crate{}),
					"an upsert":         db.Clauses(clause.OnConflict{DoNothing: true}).Create([]Crate{{ID: 1}, {}}),
					"a map":             db.Model(&Crate{}).Create(map[string]any{}),
					"a foreign key":     db.Create(&Crate{ID: 1, OwnerID: &large}),
					"an update":         db.Model(&Crate{ID: 1}).Update("owner_id", large),
					"an update, struct": db.Updates(&Crate{ID: 1, OwnerID: &large}),
				} {
					t.Run(name, func(t *testing.T) { check.ErrorHas(t, result.Error, "Crate.", "cannot hold an integer of 19 digits") })
				}
				wantCount(t, db, "crates", 0)

				if d.IsMySQL() { // The server itself says nothing.
					mustExec(t, control, "INSERT INTO crates (id) VALUES ("+large.String()+")")
					var stored string
					check.Must(t, control.Raw("SELECT id FROM crates").Scan(&stored).Error)
					check.Equal(t, stored == large.String(), false)
				}
			})
		})
	}
}

func TestSmallIDsFitANarrowColumnAndLargeOnesOnceItIsWidened(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		if d.Kind == "postgres" {
			d = d.With("default_query_exec_mode=describe_exec") // or pgx keeps the old type
		}
		db, small, large := faked(t, d.Gorm(t)), types.ID(7), types.ID(firstFake)
		mustExec(t, db, "CREATE TABLE crates (id bigint PRIMARY KEY, owner_id int)")
		check.Must(t, db.Create(&Crate{OwnerID: &small}).Error)
		check.Must(t, db.Omit("OwnerID").Create(&Crate{OwnerID: &large}).Error)
		refused := Crate{OwnerID: &large}
		check.ErrorHas(t, db.Create(&refused).Error, "Crate.OwnerID")
		check.Equal(t, refused.ID, 0)

		check.Must(t, d.Gorm(t).Migrator().AlterColumn(&Crate{}, "OwnerID"))
		check.Must(t, db.Create(&refused).Error)
		wantStored(t, db.Where("id = ?", refused.ID), "id", refused)
	})
}

func TestANarrowJoinTableIsRefused(t *testing.T) {
	type Pallet struct {
		ID     types.ID `gorm:"primaryKey;snowflake"`
		Crates []Crate  `gorm:"many2many:loads"`
	}
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		db := faked(t, lax(d).Gorm(t, &Crate{}))
		mustExec(t, db, "CREATE TABLE pallets (id bigint PRIMARY KEY)",
			"CREATE TABLE loads (pallet_id bigint, crate_id int, PRIMARY KEY (pallet_id, crate_id))")
		check.ErrorHas(t, db.Create(&Pallet{Crates: []Crate{{}}}).Error, "CrateID", "cannot hold")
		wantCount(t, db, "pallets", 0)
		wantCount(t, db, "loads", 0)
	})
}

func TestAUUIDThatItsColumnWouldCutIsRefused(t *testing.T) {
	type Stub struct {
		ID string `gorm:"primaryKey;uuidbin"`
	}
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		db := faked(t, lax(d).Gorm(t))
		mustExec(t, db, "CREATE TABLE stubs (id varchar(32) PRIMARY KEY)")
		check.ErrorHas(t, db.Create(&Stub{}).Error, "cannot hold this text of 36 characters")
		wantCount(t, db, "stubs", 0)
	})
}

func TestOmittingAKeyNeedsATableThatMakesOne(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := faked(t, lax(d).Gorm(t))
		mustExec(t, db, "CREATE TABLE crates (id bigint PRIMARY KEY, owner_id bigint)",
			"CREATE TABLE defaulted (id bigint DEFAULT 5 PRIMARY KEY, owner_id bigint)")
		check.ErrorHas(t, db.Omit("ID").Create(&Crate{}).Error, "Crate.ID", "the table makes none")
		wantCount(t, db, "crates", 0)
		check.Must(t, db.Table("defaulted").Omit("ID").Create(&Crate{}).Error)
		wantStored(t, db.Table("defaulted"), "id", Crate{ID: 5})
	})
}
