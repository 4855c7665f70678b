package types_test

import (
	"encoding/hex"
	"regexp"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
	"github.com/gormid/gormid/uuidbin"
)

type Owner[K comparable] struct {
	ID       K `gorm:"primaryKey"`
	Name     string
	Optional *K
	Pets     []Pet[K] `gorm:"foreignKey:OwnerID"`
}

type Pet[K comparable] struct {
	ID      K `gorm:"primaryKey"`
	OwnerID K
	Owner   *Owner[K] `gorm:"foreignKey:OwnerID"`
}

func (Owner[K]) TableName() string { return "owners" }
func (Pet[K]) TableName() string   { return "pets" }

func TestGormQueries(t *testing.T) {
	next := types.ID(1<<62 + 1)
	t.Run("ID", func(t *testing.T) {
		testQueries(t, []types.ID{next, next + 1, next + 2, next + 3})
	})
	// Bytes that read as small numbers matched other rows when GORM took them for a list.
	t.Run("UUID", func(t *testing.T) {
		testQueries(t, []types.UUID{{0, 1}, uuidbin.NewV7(), {'\'', '\\', '?', 0xff}, uuidbin.NewV7()})
	})
	t.Run("SwappedUUID", func(t *testing.T) {
		testQueries(t, []types.SwappedUUID{{0, 1}, uuidbin.NewV1(), {'\'', '\\', '?', 0xff}, uuidbin.NewV1()})
	})
}

func testQueries[K comparable](t *testing.T, keys []K) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) { queries(t, d, keys) })
	t.Run("unprepared", func(t *testing.T) {
		testdb.Servers(t, func(t *testing.T, d testdb.DB) {
			if d.IsMySQL() {
				queries(t, d.With("interpolateParams=true"), keys)
			} else {
				queries(t, d.With("default_query_exec_mode=simple_protocol"), keys)
			}
		})
	})
}

func queries[K comparable](t *testing.T, d testdb.DB, keys []K) {
	db := d.Gorm(t, &Owner[K]{}, &Pet[K]{})
	a, b, c, petID := keys[0], keys[1], keys[2], keys[3]
	check.Must(t, db.Create([]Owner[K]{
		{ID: a, Name: "a"}, {ID: b, Name: "b", Optional: &c, Pets: []Pet[K]{{ID: petID}}}, {ID: c, Name: "c"},
	}).Error)

	for want, scopes := range map[string][]*gorm.DB{
		"b": {
			db.Where(b), db.Where(&b), db.Where("id = ?", b), db.Where("id", b), db.Where("id = @id", map[string]any{"id": b}),
			db.Where(map[string]any{"id": b}), db.Where(&Owner[K]{ID: b}), db.Where("optional = ?", &c), db.Where("id IN (?)", b),
			db.Raw("SELECT * FROM owners WHERE id = ?", b), db.Not([]K{a, c}),
		},
		"ac": {
			db.Where([]K{a, c}), db.Where("id IN ?", []K{a, c}), db.Where("id IN (?)", []K{a, c}),
			db.Where(map[string]any{"id": []K{a, c}}), db.Where(map[string]any{"optional": (*K)(nil)}),
		},
		"": {db.Where(map[string]any{"optional": *new(K)})},
	} {
		for i, scope := range scopes {
			var (
				owners []Owner[K]
				names  string
			)
			check.Must(t, scope.Order("name").Find(&owners).Error)
			for _, owner := range owners {
				names += owner.Name
			}
			if names != want {
				t.Errorf("condition %d for %q found %q", i, want, names)
			}
		}
	}

	var owner Owner[K]
	check.Must(t, db.Preload("Pets").First(&owner, b).Error)
	check.Equal(t, owner, Owner[K]{ID: b, Name: "b", Optional: &c, Pets: []Pet[K]{{ID: petID, OwnerID: b}}})

	var pet Pet[K]
	check.Must(t, db.Joins("Owner").First(&pet, petID).Error)
	check.Equal(t, *pet.Owner, Owner[K]{ID: b, Name: "b", Optional: &c})

	var owners []Owner[K]
	check.Must(t, db.Order("name").Find(&owners, []K{a, c}).Error)
	check.Equal(t, owners, []Owner[K]{{ID: a, Name: "a"}, {ID: c, Name: "c"}})

	var one K
	check.Must(t, db.Raw("SELECT id FROM owners WHERE name = 'b'").Row().Scan(&one))
	check.Equal(t, one, b)

	check.Equal(t, db.Delete(&Owner[K]{}, a).RowsAffected, 1)
	var left []K
	check.Must(t, db.Model(&Owner[K]{}).Order("name").Pluck("id", &left).Error)
	check.Equal(t, left, []K{b, c})
}

type Everything struct {
	ID          types.ID `gorm:"primaryKey"`
	OptionalID  *types.ID
	UUID        types.UUID `gorm:"uniqueIndex"`
	Optional    *types.UUID
	SwappedUUID types.SwappedUUID `gorm:"not null"`
}

func TestColumns(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, statements := testdb.Record(d.Gorm(t))
		check.Must(t, db.AutoMigrate(&Everything{}))
		ddl := strings.ToLower(strings.Join(statements.Take(), "\n"))
		column := map[string]string{"sqlite": "blob", "postgres": "uuid", "mysql": `binary\(16\)`, "mariadb": `binary\(16\)`}[d.Kind]
		if !regexp.MustCompile(`.id. bigint,.optional_id. bigint,.uuid. ` + column + `,.optional. ` + column + `,.swapped_uuid. ` + column).MatchString(ddl) {
			t.Fatal(ddl)
		}

		check.Must(t, db.AutoMigrate(&Everything{}))
		for _, statement := range statements.Take() {
			if regexp.MustCompile(`^\s*(ALTER|CREATE|DROP)`).MatchString(statement) {
				t.Errorf("a second AutoMigrate ran %s", statement)
			}
		}

		row := Everything{ID: 1, UUID: types.UUID(example), SwappedUUID: types.SwappedUUID(example)}
		check.Must(t, db.Create(&row).Error)
		check.Equal(t, strings.Count(statements.Take()[0], canonical), 2)
		if d.Kind == "postgres" {
			return
		}
		var plain, swapped []byte
		query := "SELECT uuid, swapped_uuid FROM everythings WHERE uuid = ? AND swapped_uuid = ?"
		check.Must(t, d.SQL(t).QueryRow(query, row.UUID.Bytes(), row.SwappedUUID.Bytes()).Scan(&plain, &swapped))
		check.Equal(t, hex.EncodeToString(plain)+hex.EncodeToString(swapped), plainHex+swappedHex)
	})
}

func TestAnIDReachesThePoolAsInt64(t *testing.T) {
	db := testdb.New(t, "sqlite").Gorm(t).Session(&gorm.Session{DryRun: true})
	check.Equal(t, db.Find(&Everything{}, types.ID(5)).Statement.Vars, []any{int64(5)})
}
