package plugin_test

import (
	"strconv"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

type (
	// Keeper has a key of type K, and Pet refers to it with an F. Pet's own key is a P.
	Keeper[K, F, P any] struct {
		ID   K           `gorm:"primaryKey;snowflake"`
		Pets []Pet[F, P] `gorm:"foreignKey:KeeperID"`
	}
	Pet[F, P any] struct {
		ID       P `gorm:"primaryKey;snowflake"`
		KeeperID F
	}
	// ownID is an application's own integer type.
	ownID int64
)

func (Keeper[K, F, P]) TableName() string { return "keepers" }
func (Pet[F, P]) TableName() string       { return "pets" }

var keepersAndPets = []string{
	"CREATE TABLE keepers (id bigint PRIMARY KEY)", "CREATE TABLE pets (id bigint PRIMARY KEY, keeper_id varchar(32))",
}

func TestAStringForeignKeyNeverGetsOneCharacter(t *testing.T) {
	t.Run("control", testKeeper[int64, string, int64](""))
	t.Run("a child with an id type", testKeeper[int64, *string, types.ID](""))
	t.Run("a defined key and such a child", testKeeper[ownID, string, types.ID](""))
	t.Run("a key of an id type", testKeeper[types.ID, *string, int64](""))
	t.Run("a pointer", testKeeper[int64, *string, int64]("one character"))
	t.Run("an unsigned key", testKeeper[uint64, *string, int64]("one character"))
	t.Run("a defined key", testKeeper[ownID, string, int64]("one character"))
}

func testKeeper[K, F, P any](refusal string) func(*testing.T) {
	return func(t *testing.T) {
		testdb.Each(t, func(t *testing.T, d testdb.DB) {
			testdb.Exec(t, d.SQL(t), keepersAndPets...)
			db := open(t, d)
			err := db.Create(&Keeper[K, F, P]{Pets: make([]Pet[F, P], 1)}).Error
			var keys, references []string
			check.Must(t, db.Table("keepers").Pluck("id", &keys).Error)
			check.Must(t, db.Table("pets").Pluck("keeper_id", &references).Error)
			if refusal == "" {
				check.Must(t, err)
			} else {
				check.ErrorHas(t, err, ".KeeperID", refusal)
				check.Equal(t, len(keys), 0)
			}
			check.Equal(t, references, keys)
		})
	}
}

func TestAStringPointerThatBelongsToAPlainIntegerGetsItsDigits(t *testing.T) {
	type Keeper struct {
		ID uint64 `gorm:"primaryKey;snowflake"`
	}
	type Pet struct {
		ID       int64 `gorm:"primaryKey;snowflake"`
		KeeperID *string
		Keeper   *Keeper
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		testdb.Exec(t, d.SQL(t), keepersAndPets...)
		db, pet := open(t, d), Pet{Keeper: &Keeper{}}
		for range 2 { // The second Save is an update.
			pet.Keeper = &Keeper{}
			check.Must(t, db.Save(&pet).Error)
			check.Equal(t, *pet.KeeperID, strconv.FormatUint(pet.Keeper.ID, 10))
			wantStored(t, db.Preload("Keeper"), "id", pet)
		}
	})
}
