package plugin_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

// These models are as an application had them before gormid.
type (
	Author struct {
		gorm.Model
		Email  string `gorm:"size:9;unique"`
		Books  []Book
		Topics []Topic `gorm:"many2many:interests"`
	}
	Book struct {
		gorm.Model
		AuthorID uint
	}
	Topic struct {
		gorm.Model
		Name string `gorm:"size:9;unique"`
	}
	Setting struct {
		ID uint `gorm:"snowflake:false"`
	}
)

// autoIncrementKeys is the function in docs/migrating.md.
func autoIncrementKeys(f *schema.Field) string {
	if f.PrimaryKey && f.AutoIncrement {
		return "snowflake"
	}
	return ""
}

func TestOneFunctionTagsEveryModel(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := use(t, d.Gorm(t, &Author{}, &Book{}, &Setting{}), tagsKeys)
		related := func(email string) *Author {
			return &Author{Email: email, Books: make([]Book, 2), Topics: []Topic{{Name: "go"}}}
		}
		authors, row, setting := []*Author{related("a"), related("b"), related("c"), related("d"), related("a")}, map[string]any{"email": "m"}, Setting{}
		check.Must(t, errors.Join(
			db.Create(authors[0]).Error, db.Save(authors[1]).Error, db.CreateInBatches(authors[2:3], 1).Error,
			gorm.G[Author](db).Create(t.Context(), authors[3]), db.Clauses(doNothing).Create(authors[4:]).Error,
			db.Model(&Author{}).Create(row).Error, db.Create(&setting).Error,
		))
		check.Equal(t, []uint{authors[4].ID, setting.ID}, []uint{authors[0].ID, 1})
		check.Must(t, db.First(&Author{}, row["id"]).Error)
		for _, author := range authors[1:4] {
			stored := Author{Model: gorm.Model{ID: author.ID}}
			check.Must(t, db.Preload(clause.Associations).First(&stored).Error)
			check.Equal(t, []any{stored.Email, len(stored.Books), stored.Topics[0].ID}, []any{author.Email, 2, authors[0].Topics[0].ID})
		}
		for _, table := range []string{"authors", "books", "topics"} {
			var small int64
			check.Must(t, db.Table(table).Where("id < ?", int64(1<<53)).Count(&small).Error)
			check.Equal(t, small, 0)
		}
		check.ErrorIs(t, db.First(&Author{Model: gorm.Model{ID: 999}}).Error, gorm.ErrRecordNotFound)
		check.Must(t, gormid.Check(db, &Author{}, &Book{}, &Topic{}))
	})
}

func TestConfigTag(t *testing.T) {
	always := func(tag string) gormid.Config {
		config := sharded()
		config.Tag = func(f *schema.Field) string { return map[bool]string{true: tag}[f.PrimaryKey] }
		config.Generators = map[string]gormid.Func{"mine": func(_ context.Context, f *schema.Field) (any, error) { return len(f.TagSettings["MINE"]), nil }}
		return config
	}
	book := Book{AuthorID: 13}
	check.Must(t, gormid.Assign(dry(t, always("snowflake;shardBy:AuthorID;shards:10")), &book))
	check.Equal(t, book.ID%10, 3)

	book = Book{}
	check.Must(t, gormid.Assign(dry(t, always("mine:four")), &book))
	check.Equal(t, book.ID, 4)

	check.ErrorHas(t, dry(t, always("snowflak")).Create(&Book{}).Error, "Book.ID", "Config.Tag", "snowflak is not")

	db := dry(t, always("snowflake"))
	join := reflect.New(db.Model(&Author{}).Association("Topics").Relationship.JoinTable.ModelType)
	check.Must(t, db.Create(join.Interface()).Error)
	check.Equal(t, join.Interface(), reflect.New(join.Type().Elem()).Interface())
}

func TestTheEmbeddedModels(t *testing.T) {
	type Plain struct{ gormid.Model }
	type Keyed struct{ gormid.UUIDModel }
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, plain, keyed := open(t, d, &Plain{}, &Keyed{}), Plain{}, Keyed{}
		check.Must(t, errors.Join(db.Create(&plain).Error, db.Create(&keyed).Error, gormid.Check(db, &plain, &keyed)))
		wantSet(t, plain.ID)
		wantSet(t, keyed.ID)
		check.ErrorIs(t, db.First(&Plain{gormid.Model{ID: 999}}).Error, gorm.ErrRecordNotFound)
		check.ErrorIs(t, db.First(&Keyed{gormid.UUIDModel{ID: types.UUID{1}}}).Error, gorm.ErrRecordNotFound)
		check.Must(t, errors.Join(db.Delete(&plain).Error, db.Delete(&keyed).Error, db.Unscoped().First(&plain).Error, db.Unscoped().First(&keyed).Error))
		check.ErrorIs(t, db.First(&plain).Error, gorm.ErrRecordNotFound)
	})
}

func TestAFakeServesTestsThatRollBack(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		var runs [2][]types.ID
		for i := range runs {
			fake, err := snowflake.Fake(sharded().Lease.Layout)
			check.Must(t, err)
			db, ids := d.Gorm(t, &Buyer{}, &Purchase{}), gormid.New(gormid.Config{Snowflake: fake})
			tx := db.Begin()
			check.Must(t, tx.Use(ids))
			buyer := Buyer{Purchases: make([]Purchase, 1)}
			check.Must(t, tx.Create(&buyer).Error)
			check.Equal(t, buyer.Purchases[0].ID%65536, buyer.ID%65536)
			more, err := ids.Snowflake().Next(t.Context())
			check.Must(t, errors.Join(err, tx.Rollback().Error))

			runs[i] = []types.ID{buyer.ID, buyer.Purchases[0].ID, types.ID(more)}
			wantSet(t, runs[i]...)
			wantNoLease(t, db)
			check.ErrorIs(t, db.First(&Buyer{}).Error, gorm.ErrRecordNotFound)
		}
		check.Equal(t, runs[1], runs[0])
	})
}

func TestLeavingOutTheKeyStillAsksForANewOne(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, book := use(t, d.Gorm(t, &Author{}, &Book{}), tagsKeys), Book{}
		check.Must(t, db.Omit("AuthorID").Create(&book).Error)
		ids := []uint{book.ID}
		for _, tx := range []*gorm.DB{db.Omit("ID", "AuthorID"), db.Omit("books.id", "AuthorID"), db.Select("CreatedAt")} {
			check.Must(t, tx.Create(&book).Error)
			next := Book{} // auto-increment would have taken this one's id
			check.Must(t, db.Omit("AuthorID").Create(&next).Error)
			ids = append(ids, book.ID, next.ID)
			if tx := db.Session(&gorm.Session{DryRun: true}).Omit("ID").Create(&next); !strings.Contains(tx.Statement.SQL.String(), db.Statement.Quote("id")+") VALUES") {
				t.Fatal(tx.Statement.SQL.String())
			}
		}
		var stored []uint
		check.Must(t, db.Model(&Book{}).Order("id").Pluck("id", &stored).Error)
		check.Equal(t, stored, ids)
	})
}

func TestAForeignKeyThatIsTooNarrowIsAnError(t *testing.T) {
	type Picture struct {
		ID      int
		AlbumID int32
		CoverID *uint32
		Cover   *Topic `gorm:"constraint:-"`
	}
	type Album struct {
		ID       int64
		Pictures []Picture `gorm:"constraint:-"`
	}
	d := testdb.New(t, "sqlite")
	db := use(t, d.Gorm(t, &Topic{}, &Album{}, &Picture{}), tagsKeys)
	album := Album{Pictures: make([]Picture, 1)}
	check.ErrorHas(t, db.Create(&album).Error, "Picture.AlbumID", "int32 cannot hold Album.ID")
	check.ErrorHas(t, db.Create(&Picture{Cover: &Topic{}}).Error, "Picture.CoverID", "uint32 cannot hold Topic.ID")
	check.Must(t, db.Omit("Pictures").Create(&album).Error)
	check.ErrorHas(t, db.Model(&album).Association("Pictures").Append(&Picture{}), "Picture.AlbumID")
	check.Must(t, db.Create(&Album{ID: 7, Pictures: make([]Picture, 1)}).Error)
	var links []int32
	check.Must(t, db.Model(&Picture{}).Pluck("album_id", &links).Error)
	check.Equal(t, links, []int32{7})
}

func TestAMapsKeyHasTheTypeThatAutoIncrementGaveIt(t *testing.T) {
	type Legacy struct {
		ID   uint
		Name string
	}
	config := gormid.Config{Lease: snowflake.LeaseConfig{Layout: snowflake.JSSafe()}, Tag: func(f *schema.Field) string {
		return map[bool]string{true: "snowflake"}[f.AutoIncrement]
	}}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		plain, filled := map[string]any{"name": "a"}, map[string]any{"name": "b"}
		check.Must(t, d.Gorm(t, &Legacy{}).Model(&Legacy{}).Create(plain).Error)
		check.Must(t, use(t, d.Gorm(t), config).Model(&Legacy{}).Create(filled).Error)
		check.Equal(t, reflect.TypeOf(filled["id"]), reflect.TypeOf(plain["id"]))
	})
}
