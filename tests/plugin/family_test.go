package plugin_test

import (
	"cmp"
	"slices"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// One family of models, with every kind of association, over three kinds of
// key. A struct tag cannot be generic, so B is a struct that holds the tagged K.
type (
	IDKey struct {
		ID types.ID `gorm:"primaryKey;snowflake"`
	}
	IntKey struct {
		ID int64 `gorm:"primaryKey;snowflake"`
	}
	UUIDKey struct {
		ID types.UUID `gorm:"primaryKey;uuidbin"`
	}

	// GORM cannot name a many2many table's fields after a generic type.
	IDUser   struct{ Person[types.ID, IDKey] }
	IntUser  struct{ Person[int64, IntKey] }
	UUIDUser struct{ Person[types.UUID, UUIDKey] }
)

type Person[K, B comparable] struct {
	Key       B        `gorm:"embedded"`
	Ref       types.ID `gorm:"snowflake"`
	Email     string   `gorm:"size:50;uniqueIndex"`
	Age       int
	CompanyID *K
	Company   *Company[B]    `gorm:"foreignKey:CompanyID"`
	Profile   *Profile[K, B] `gorm:"foreignKey:UserID"`
	Posts     []Post[K, B]   `gorm:"foreignKey:UserID"`
	Notes     []Note[K, B]   `gorm:"polymorphic:Owner"`
	Tags      []*Tag[B]      `gorm:"many2many:user_tags;joinForeignKey:UserID;joinReferences:TagID"`
	Clubs     []*Tag[B]      `gorm:"many2many:members;joinForeignKey:UserID;joinReferences:TagID"`
}

type Company[B comparable] struct {
	Key  B      `gorm:"embedded"`
	Name string `gorm:"size:50;unique"`
}

type Tag[B comparable] Company[B]

type Profile[K, B comparable] struct {
	Key    B `gorm:"embedded"`
	UserID *K
	Text   string
}

type Post[K, B comparable] Profile[K, B]

type Note[K, B comparable] struct {
	Key       B `gorm:"embedded"`
	OwnerID   K
	OwnerType string
}

// Member is a join model with a key of its own.
type Member[K, B comparable] struct {
	Key    B `gorm:"embedded"`
	UserID K `gorm:"uniqueIndex:member_once"`
	TagID  K `gorm:"uniqueIndex:member_once"`
}

func (Person[K, B]) TableName() string  { return "users" }
func (Company[B]) TableName() string    { return "companies" }
func (Tag[B]) TableName() string        { return "tags" }
func (Profile[K, B]) TableName() string { return "profiles" }
func (Post[K, B]) TableName() string    { return "posts" }
func (Note[K, B]) TableName() string    { return "notes" }
func (Member[K, B]) TableName() string  { return "members" }

func (p *Person[K, B]) person() *Person[K, B] { return p }

// family is a database of users U.
type family[U any, K, B comparable] struct {
	*testing.T
	db *gorm.DB
	d  testdb.DB
}

// suite lets a test's body be written once for the three families.
type suite interface {
	paths()
	associations()
	upserts()
	checked()
}

func eachFamily(t *testing.T, test func(suite)) {
	t.Run("ID", onAll[IDUser, types.ID, IDKey](test))
	t.Run("int64", onAll[IntUser, int64, IntKey](test))
	t.Run("UUID", onAll[UUIDUser, types.UUID, UUIDKey](test))
}

func onAll[U any, K, B comparable](test func(suite)) func(*testing.T) {
	return func(t *testing.T) {
		testdb.Each(t, func(t *testing.T, d testdb.DB) {
			db := open(t, d)
			check.Must(t, db.SetupJoinTable(new(U), "Clubs", &Member[K, B]{}))
			check.Must(t, db.AutoMigrate(&Company[B]{}, new(U), &Profile[K, B]{}, &Post[K, B]{}, &Note[K, B]{}))
			test(family[U, K, B]{t, db, d})
		})
	}
}

// run gives a case empty tables.
func (f family[U, K, B]) run(name string, test func(family[U, K, B])) {
	f.Run(name, func(t *testing.T) {
		for _, table := range []string{"user_tags", "members", "tags", "notes", "posts", "profiles", "users", "companies"} {
			check.Must(t, f.db.Exec("DELETE FROM "+table).Error)
		}
		test(family[U, K, B]{t, f.db, f.d})
	})
}

func (family[U, K, B]) of(u *U) *Person[K, B] {
	return any(u).(interface{ person() *Person[K, B] }).person()
}

func (f family[U, K, B]) user(p Person[K, B]) *U {
	u := new(U)
	*f.of(u) = p
	return u
}

func (f family[U, K, B]) users(emails ...string) (users []U) {
	for _, email := range emails {
		users = append(users, *f.user(Person[K, B]{Email: email}))
	}
	return users
}

func (f family[U, K, B]) ok(result *gorm.DB) {
	f.Helper()
	check.Must(f, result.Error)
}

// agree checks that each user, with its associations, is as stored, and has its tagged fields set.
func (f family[U, K, B]) agree(users ...U) {
	f.Helper()
	if len(users) == 0 {
		f.Fatal("there are no users to check")
	}
	for _, u := range users {
		var stored U
		want, got := *f.of(&u), f.of(&stored)
		f.ok(f.db.Preload(clause.Associations).Take(&stored, "email = ?", want.Email))
		wantSet(f.T, want.Key)
		wantSet(f.T, want.Ref)
		check.Equal(f, got.sorted(), want.sorted())
	}
}

func (p Person[K, B]) sorted() Person[K, B] {
	byName := func(a, b *Tag[B]) int { return cmp.Compare(a.Name, b.Name) }
	p.Tags, p.Clubs = slices.SortedFunc(slices.Values(p.Tags), byName), slices.SortedFunc(slices.Values(p.Clubs), byName)
	p.Posts = slices.SortedFunc(slices.Values(p.Posts), func(a, b Post[K, B]) int { return cmp.Compare(a.Text, b.Text) })
	p.Notes = slices.Collect(slices.Values(p.Notes))
	return p
}

// agreeMaps is agree for rows that were created from maps.
func (f family[U, K, B]) agreeMaps(maps ...map[string]any) {
	f.Helper()
	for _, m := range maps {
		var (
			id  K
			ref types.ID
		)
		check.Must(f, f.db.Raw("SELECT id, ref FROM users WHERE email = ?", m["email"]).Row().Scan(&id, &ref))
		wantSet(f.T, id)
		check.Equal(f, m, map[string]any{"email": m["email"], "id": id, "ref": ref})
	}
}
