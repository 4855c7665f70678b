package types_test

import (
	"encoding/hex"
	"regexp"
	"strings"
	"testing"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// The example in MySQL's manual.
const (
	canonical  = "6ccd780c-baba-1026-9564-5b8c656024db"
	plainHex   = "6ccd780cbaba102695645b8c656024db"
	swappedHex = "1026baba6ccd780c95645b8c656024db"
)

var example = uuid.MustParse(canonical)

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
		key := map[bool]string{true: "bigint not null", false: "bigint"}[d.Kind == "sqlite"]
		uuids := `.uuid. ` + column + `,.optional. ` + column + `,.swapped_uuid. ` + column
		if !regexp.MustCompile(`.id. ` + key + `,.optional_id. bigint,` + uuids).MatchString(ddl) {
			t.Fatal(ddl)
		}

		wantNoMigration(t, db, &Everything{})
		statements.Take()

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

func TestASizeTagOnAUUIDAltersNothing(t *testing.T) {
	type Sized struct {
		ID     types.UUID  `gorm:"size:36"`
		Parent *types.UUID `gorm:"size:36;index"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) { wantNoMigration(t, d.Gorm(t, &Sized{}), &Sized{}) })
}

func wantNoMigration(t *testing.T, db *gorm.DB, models ...any) {
	t.Helper()
	db, statements := testdb.Record(db)
	check.Must(t, db.AutoMigrate(models...))
	for _, statement := range statements.Take() {
		if regexp.MustCompile(`^\s*(ALTER|CREATE|DROP)`).MatchString(statement) {
			t.Errorf("a second AutoMigrate ran %s", statement)
		}
	}
}

func columnType(t *testing.T, db *gorm.DB, model any, name string) string {
	t.Helper()
	columns, err := db.Migrator().ColumnTypes(model)
	check.Must(t, err)
	for _, column := range columns {
		if column.Name() == name {
			return strings.ToLower(column.DatabaseTypeName())
		}
	}
	return "no such column"
}

type TextKey[K any] struct {
	ID   K            `gorm:"type:char(36)"`
	Refs []TextRef[K] `gorm:"foreignKey:KeyID"`
}

type TextRef[K any] struct {
	ID    int64
	KeyID *K
}

func (TextKey[K]) TableName() string { return "text_keys" }
func (TextRef[K]) TableName() string { return "text_refs" }

func TestAForeignKeyInheritsTheTypeOfItsKey(t *testing.T) {
	t.Run("UUID", func(t *testing.T) { testInheritance(t, types.UUID(example)) })
	t.Run("SwappedUUID", func(t *testing.T) { testInheritance(t, types.SwappedUUID(example)) })
}

func testInheritance[K any](t *testing.T, key K) {
	testdb.On(t, []string{"postgres", "sqlite"}, func(t *testing.T, d testdb.DB) {
		db := d.Gorm(t, &TextKey[K]{}, &TextRef[K]{})
		check.Equal(t, columnType(t, db, &TextRef[K]{}, "key_id"), map[string]string{"postgres": "bpchar", "sqlite": "blob"}[d.Kind])
		check.Must(t, db.Create(&TextKey[K]{ID: key, Refs: []TextRef[K]{{ID: 1}}}).Error)
		var got TextKey[K]
		check.Must(t, db.Preload("Refs").First(&got, key).Error)
		check.Equal(t, got, TextKey[K]{ID: key, Refs: []TextRef[K]{{ID: 1, KeyID: &key}}})
	})
}

// Mixed has a column of MariaDB's uuid type beside a binary one.
type Mixed struct {
	ID     types.UUID `gorm:"type:uuid"`
	Binary types.UUID
	Refs   []MixedRef
}

type MixedRef struct {
	ID      int64
	MixedID types.UUID
}

func TestMariaDBsUUIDColumn(t *testing.T) {
	db := testdb.New(t, "mariadb").Gorm(t, &Mixed{}, &MixedRef{}, &Everything{})
	wantNoMigration(t, db, &Mixed{}, &MixedRef{})
	check.Equal(t, columnType(t, db, &MixedRef{}, "mixed_id"), "uuid")

	// MariaDB reorders the bytes of some versions inside, which must not show.
	for i, u := range []types.UUID{{0, 1, 15: 1}, {0x01, 0xa2, 0xac, 6: 0x74, 8: 0x81}, {'\'', '\\', '?', 0xff, 6: 0x45, 8: 0x80}, types.UUID(example)} {
		want := Mixed{ID: u, Binary: u, Refs: []MixedRef{{ID: int64(i + 1), MixedID: u}}}
		check.Must(t, db.Create(&want).Error)
		var got Mixed
		check.Must(t, db.Preload("Refs").First(&got, "id = ? AND `binary` = ?", u, u).Error)
		check.Equal(t, got, want)
		var text string
		check.Must(t, db.Raw("SELECT CONCAT(id) FROM mixeds WHERE id = ?", u).Scan(&text).Error)
		check.Equal(t, text, u.String())
	}

	var plan struct{ Key string }
	check.Must(t, db.Raw("EXPLAIN SELECT * FROM mixeds WHERE id = ?", types.UUID(example)).Scan(&plan).Error)
	check.Equal(t, plan.Key, "PRIMARY")

	// A model with no such column keeps the SQL that sharding middleware routes on.
	check.Equal(t, db.Session(&gorm.Session{DryRun: true}).Find(&Everything{}, "uuid = ?", types.UUID(example)).Statement.SQL.String(),
		"SELECT * FROM `everythings` WHERE uuid = ?")
}

// renamed is a dialector with a name of its own, as GaussDB's has.
type renamed struct{ gorm.Dialector }

func (renamed) Name() string { return "gaussdb" }

type Bytea struct {
	ID      types.UUID        `gorm:"type:bytea"`
	Swapped types.SwappedUUID `gorm:"type:bytea"`
}

func TestPostgresUnderAnotherName(t *testing.T) {
	u, swapped := types.UUID(example), types.SwappedUUID(example)
	for mode, rawSwapped := range map[string]any{"cache_statement": swapped, "exec": swapped.Bytes(), "simple_protocol": swapped.Bytes()} {
		t.Run(mode, func(t *testing.T) {
			d := testdb.New(t, "postgres").With("default_query_exec_mode=" + mode)
			db := open(t, renamed{d.Dialector(t)}, &Everything{}, &Bytea{})
			var stored string

			check.Equal(t, columnType(t, db, &Everything{}, "uuid"), "uuid")
			err := db.Create(&Everything{ID: 1, UUID: u, SwappedUUID: swapped}).Error
			if mode != "cache_statement" { // pgx does not know the column's type there.
				check.ErrorHas(t, err, "invalid input syntax for type uuid")
			} else {
				check.Must(t, err)
				check.Must(t, db.Raw("SELECT uuid || ' ' || swapped_uuid FROM everythings WHERE uuid = ? AND swapped_uuid = ?", u, swapped).Scan(&stored).Error)
				check.Equal(t, stored, canonical+" "+canonical)
			}

			check.Must(t, db.Create(&Bytea{u, swapped}).Error)
			var got Bytea
			check.Must(t, db.First(&got, "id = ? AND swapped = ?", u, swapped).Error)
			check.Equal(t, got, Bytea{u, swapped})
			check.Must(t, db.Raw("SELECT encode(id || swapped, 'hex') FROM byteas WHERE id = ? AND swapped = ?", u, rawSwapped).Scan(&stored).Error)
			check.Equal(t, stored, plainHex+swappedHex)
		})
	}
}
