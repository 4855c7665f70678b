package types_test

import (
	"fmt"
	"strings"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// Post has children that refer to it with a string and with a *string, and that
// have no id type of their own.
type Post[K any] struct {
	ID       K
	Comments []Comment `gorm:"polymorphic:Owner"`
	Pictures []Picture `gorm:"polymorphic:Owner"`
}

type Comment struct {
	ID        int64
	OwnerID   string
	OwnerType string
}

type Picture struct {
	ID        int64
	OwnerID   *string
	OwnerType string
}

// Link belongs to a Route, which does not know about it.
type Link[K comparable] struct {
	ID      types.ID
	RouteID string
	Route   Route[K] `gorm:"foreignKey:RouteID"`
}

func (Post[K]) TableName() string { return "posts" }
func (Link[K]) TableName() string { return "links" }

func TestStringForeignKeys(t *testing.T) {
	t.Run("ID", func(t *testing.T) { testStringForeignKeys(t, types.ID(1<<62+1), "4611686018427387905") })
	t.Run("opaque", func(t *testing.T) { testStringForeignKeys(t, OrderID(1<<62+1), "4611686018427387905") })
	t.Run("UUID", func(t *testing.T) { testStringForeignKeys(t, types.UUID(example), canonical) })
	t.Run("SwappedUUID", func(t *testing.T) { testStringForeignKeys(t, types.SwappedUUID(example), canonical) })
}

func testStringForeignKeys[K comparable](t *testing.T, key K, text string) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d.Dialector(t), &Post[K]{}, &Route[K]{})
		column := "varchar(36)"
		if d.Kind == "postgres" && text != canonical {
			column = "bigint" // Postgres does not compare text with a number, whatever the key's type.
		}
		testdb.Exec(t, d.SQL(t), "CREATE TABLE links (id bigint, route_id "+column+")",
			"CREATE TABLE comments (id bigint PRIMARY KEY, owner_type text, owner_id "+column+")",
			"CREATE TABLE pictures (id bigint PRIMARY KEY, owner_type text, owner_id "+column+")")

		check.Must(t, db.Create(&Post[K]{ID: key, Comments: []Comment{{ID: 1}}, Pictures: []Picture{{ID: 1}}}).Error)
		var post Post[K]
		check.Must(t, db.Preload("Comments").Preload("Pictures").First(&post, key).Error)
		check.Equal(t, post, Post[K]{key, []Comment{{1, text, "posts"}}, []Picture{{1, &text, "posts"}}})
		check.Must(t, db.Model(&post).Association("Comments").Clear())
		check.Equal(t, db.Model(&post).Association("Comments").Count(), 0)
		check.Equal(t, db.Delete(&post).RowsAffected, 1)

		check.Must(t, db.Create(&Link[K]{ID: 1, Route: Route[K]{ID: key}}).Error)
		var link Link[K]
		check.Must(t, db.Preload("Route").First(&link).Error)
		check.Equal(t, link, Link[K]{1, text, Route[K]{ID: key}})

		err := db.InnerJoins("Route").First(&Link[K]{}).Error
		switch {
		case text != canonical:
			check.Must(t, err)
		case d.Kind == "postgres":
			check.ErrorHas(t, err, "operator does not exist")
		default:
			check.ErrorHas(t, err, ".RouteID: a string cannot be joined", "Preload")
		}
	})
}

func TestUUIDsAsText(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, statements := testdb.Record(d.Gorm(t, &Everything{}))
		u, swapped := types.UUID(example), types.SwappedUUID(example)
		check.Must(t, db.Create(&Everything{ID: 1}).Error)
		type request struct{ UUID, SwappedUUID string }
		for _, change := range []any{
			row{"uuid": strings.ToUpper(canonical), "SwappedUUID": ptr(canonical)},
			row{"uuid": example, "swapped_uuid": example},
			row{"uuid": swapped, "swapped_uuid": u},
			request{canonical, canonical},
		} {
			before := fmt.Sprintf("%#v", change)
			check.Must(t, db.Save(&Everything{ID: 1}).Error)
			statements.Take()
			check.Must(t, db.Model(&Everything{ID: 1}).Updates(change).Error)
			check.Equal(t, strings.Count(strings.ToLower(statements.Take()[0]), canonical), 2)
			check.Equal(t, fmt.Sprintf("%#v", change), before)
			check.Must(t, db.First(&Everything{}, "uuid = ? AND swapped_uuid = ?", u, swapped).Error)
		}
		check.Must(t, db.Where("uuid", []string{canonical}).First(&Everything{}).Error)
		check.Must(t, db.Where(clause.Gte{Column: "uuid", Value: canonical}, clause.Lte{Column: "uuid", Value: canonical}).First(&Everything{}).Error)

		for _, write := range []*gorm.DB{
			db.Model(&Everything{ID: 1}).Update("uuid", "nonsense"),
			db.Model(&Everything{}).Create(row{"id": 2, "uuid": "nonsense", "swapped_uuid": swapped}),
		} {
			check.ErrorHas(t, write.Error, `"nonsense"`)
		}
		check.ErrorIs(t, db.Model(&Everything{}).Update("uuid", canonical).Error, gorm.ErrMissingWhereClause)
	})
}
