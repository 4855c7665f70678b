package types_test

import (
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// withPlugin opens a second handle on d.
func withPlugin(t *testing.T, d testdb.DB, models ...any) *gorm.DB {
	t.Helper()
	db, plugin := open(t, d.Dialector(t), models...), gormid.New(gormid.Config{})
	check.Must(t, db.Use(plugin))
	t.Cleanup(func() { check.Must(t, plugin.Close()) })
	return db
}

func countRows(t *testing.T, query *gorm.DB) (n int64) {
	t.Helper()
	check.Must(t, query.Count(&n).Error)
	return n
}

// Crate's tag is mistyped, so nothing fills its key.
type Crate[K any] struct {
	ID       K `gorm:"primaryKey;snowflak"`
	Name     string
	PalletID int64
}

type Pallet[K any] struct {
	ID     int64
	Crates []Crate[K] `gorm:"foreignKey:PalletID"`
}

func (Crate[K]) TableName() string  { return "crates" }
func (Pallet[K]) TableName() string { return "pallets" }

func TestAZeroKeyIsRefused(t *testing.T) {
	t.Run("ID", func(t *testing.T) { testZeroKey(t, types.ID(7), "0") })
	t.Run("opaque", func(t *testing.T) { testZeroKey(t, OrderID(7), 0) })
	t.Run("UUID", func(t *testing.T) { testZeroKey(t, types.UUID(example), types.UUID{}.String()) })
	t.Run("SwappedUUID", func(t *testing.T) { testZeroKey(t, types.SwappedUUID(example), nil) })
	t.Run("pointer", func(t *testing.T) { testZeroKey(t, ptr(types.ID(7)), new(types.ID)) })
}

func testZeroKey[K any](t *testing.T, key K, otherZero any) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		bare := open(t, d.Dialector(t), &Pallet[K]{}, &Crate[K]{})
		for _, db := range []*gorm.DB{bare, withPlugin(t, d)} {
			crates := func() []Crate[K] { return []Crate[K]{{ID: key}, {Name: "zero"}} }
			for name, result := range map[string]*gorm.DB{
				"Create":      db.Create(&Crate[K]{}),
				"Save":        db.Save(&Crate[K]{}),
				"Save(slice)": db.Save(crates()),
				"batches":     db.CreateInBatches(crates(), 1),
				"Unscoped":    db.Unscoped().Create(crates()),
				"DoNothing":   db.Clauses(clause.OnConflict{DoNothing: true}).Create(crates()),
				"Select":      db.Select("ID").Create(&Crate[K]{}),
				"association": db.Create(&Pallet[K]{Crates: crates()}),
				"map":         db.Model(&Crate[K]{}).Create(row{"ID": otherZero}),
				"maps":        db.Model(&Crate[K]{}).Create([]row{{"id": key}, {"name": "none"}}),
				"generics":    {Error: gorm.G[Crate[K]](db).Create(t.Context(), &Crate[K]{})},
			} {
				t.Run(name, func(t *testing.T) {
					check.ErrorHas(t, result.Error, ".ID: the key is zero", "check the spelling", ":false")
				})
			}
			check.Equal(t, countRows(t, db.Table("crates"))+countRows(t, db.Table("pallets")), 0)
			check.Must(t, db.Session(&gorm.Session{DryRun: true}).Create(crates()).Error)
		}
		check.Must(t, bare.Create(&Crate[K]{ID: key}).Error)
	})
}

func TestAPlainIntegerKeyMayBeZero(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		check.Must(t, withPlugin(t, d, &Route[int64]{}).Create(&Route[int64]{}).Error)
	})
}

func TestAZeroKeyIsRefusedWhenItHasStringChildren(t *testing.T) {
	db := testdb.New(t, "sqlite").Gorm(t, &Post[types.UUID]{})
	check.ErrorHas(t, db.Create(&Post[types.UUID]{}).Error, "the key is zero")
	check.ErrorHas(t, db.Unscoped().Create(&Post[types.ID]{}).Error, "the key is zero")
}

func TestAStatementThatIsUsedAgainIsCheckedAgain(t *testing.T) {
	db := testdb.New(t, "sqlite").Gorm(t, &Crate[types.ID]{})
	for i, db := range []*gorm.DB{db, db.Unscoped()} {
		used := db.Create(&Crate[types.ID]{ID: types.ID(i + 1)})
		check.Must(t, used.Error)
		check.ErrorHas(t, used.Session(&gorm.Session{}).Create(&Crate[types.ID]{}).Error, "the key is zero")
	}
}

func TestATaggedFieldNeedsThePluginOrAValue(t *testing.T) {
	type Secrets struct {
		Reset *types.UUID `gorm:"uuidbin"`
	}
	type Invite struct {
		ID      int64
		Token   types.UUID `gorm:"uuidbin"`
		Serial  types.ID   `gorm:"snowflake;default:0"`
		Secrets Secrets    `gorm:"embedded"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, u := d.Gorm(t, &Invite{}), types.UUID(example)
		for field, invite := range map[string]Invite{
			"Token":  {Serial: 1, Secrets: Secrets{&u}},
			"Serial": {Token: u, Secrets: Secrets{&u}},
			"Reset":  {Token: u, Serial: 1},
		} {
			check.ErrorHas(t, db.Create([]Invite{invite}).Error, "Invite."+field+": it is zero", "db.Use")
			check.ErrorHas(t, db.Unscoped().Create([]Invite{invite}).Error, "Invite."+field+": it is zero")
			check.Must(t, db.Omit(field).Create([]Invite{invite}).Error)
			check.Must(t, withPlugin(t, d).Create([]Invite{invite}).Error)
		}
		check.Equal(t, countRows(t, db.Model(&Invite{})), 6)
	})
}

func TestZerosThatAreMeantAreStored(t *testing.T) {
	type Item struct {
		ID    types.ID   `gorm:"snowflake"`
		Token types.UUID `gorm:"uuidbin"`
	}
	type Seal struct {
		Token types.UUID `gorm:"uuidbin"`
	}
	type Sale struct {
		Serial int64 `gorm:"primaryKey"`
		Item   Item  `gorm:"embedded;embeddedPrefix:item_"`
		Seal   *Seal `gorm:"embedded;embeddedPrefix:seal_"`
	}
	type Pair struct {
		Left, Right types.ID `gorm:"primaryKey"`
	}
	type Group struct {
		ID types.ID `gorm:"snowflake:false"`
	}
	type Profile struct {
		MemberID types.ID `gorm:"primaryKey"`
	}
	type Member struct {
		ID      types.ID `gorm:"snowflake"`
		Profile *Profile
		Groups  []Group `gorm:"many2many:memberships"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d.Dialector(t), &Sale{}, &Pair{}, &Member{}, &Profile{})
		check.Must(t, db.Create(&Sale{}).Error)
		check.ErrorHas(t, db.Create(&Sale{Seal: &Seal{}}).Error, "Sale.Token: it is zero")
		check.Must(t, db.Create(&Pair{}).Error)
		check.Must(t, db.Create(&Member{ID: 1, Profile: &Profile{}, Groups: []Group{{}}}).Error)
		check.Equal(t, countRows(t, db.Table("memberships").Where("group_id = 0")), 1)
		check.Must(t, withPlugin(t, d).Create(&Member{Profile: &Profile{}}).Error)
	})
}

func TestAKeyMayBeLeftToTheDatabase(t *testing.T) {
	type Counted struct {
		ID   types.ID `gorm:"autoIncrement"`
		Name string
	}
	type Defaulted struct {
		ID   types.ID `gorm:"default:(-)"`
		Name string
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		key := map[string]string{"sqlite": "integer", "postgres": "bigserial"}[d.Kind]
		if d.IsMySQL() {
			key = "bigint AUTO_INCREMENT"
		}
		testdb.Exec(t, d.SQL(t), "CREATE TABLE routes (id "+key+" PRIMARY KEY, name text)")
		db := d.Gorm(t).Table("routes").Session(&gorm.Session{})
		check.Must(t, db.Omit("ID").Create(&Route[types.ID]{}).Error)
		check.Must(t, db.Select("Name").Create(&Route[types.ID]{}).Error)
		check.Must(t, db.Model(&Route[types.ID]{}).Create(row{"name": "a"}).Error)
		check.Must(t, db.Create(&Defaulted{}).Error)
		check.Must(t, db.Create([]Counted{{}, {ID: 100}}).Error)
		check.Must(t, db.Model(&Route[types.ID]{}).Create(row{"id": gorm.Expr("200 + ?", 0)}).Error)
		check.Equal(t, countRows(t, db.Where("id > 0")), 7)
		if d.IsMySQL() {
			check.Must(t, db.Model(&Counted{}).Create(row{"id": 0}).Error)
		}
	})
}

func TestTheCheckForZerosAllocatesNothing(t *testing.T) {
	type Checked struct{ ID types.ID }
	type Unchecked struct {
		ID types.ID `gorm:"snowflake:false"`
	}
	db := testdb.New(t, "sqlite").Gorm(t)
	build := func(model any) float64 {
		stmt := db.Model(model).Statement
		check.Must(t, stmt.Parse(model))
		stmt.BuildClauses = []string{"INSERT", "VALUES"}
		values := clause.Values{Columns: []clause.Column{{Name: "id"}}, Values: [][]any{{types.ID(1)}}}
		return testing.AllocsPerRun(100, func() {
			stmt.SQL.Reset()
			stmt.Vars = nil
			stmt.AddClause(stmt.Schema.CreateClauses[0])
			stmt.AddClause(values)
			stmt.Build("VALUES")
		})
	}
	check.Equal(t, build(&Checked{}), build(&Unchecked{}))
}
