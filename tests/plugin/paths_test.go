package plugin_test

import (
	"errors"
	"reflect"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/plugin/dbresolver"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

func TestCreatePaths(t *testing.T) { eachFamily(t, suite.paths) }

func (f family[U, K, B]) paths() {
	db, ctx := f.db, f.Context()
	each := func(create func(*U) *gorm.DB) func([]U) error {
		return func(users []U) error {
			return errors.Join(create(&users[0]).Error, create(&users[1]).Error, create(&users[2]).Error)
		}
	}
	session := func(s gorm.Session) func([]U) error {
		return func(users []U) error { return db.Session(&s).Create(&users).Error }
	}
	for name, create := range map[string]func(users []U) error{
		"struct":                 each(func(u *U) *gorm.DB { return db.Create(u) }),
		"pointer to pointer":     each(func(u *U) *gorm.DB { return db.Create(&u) }),
		"Save":                   each(func(u *U) *gorm.DB { return db.Save(u) }),
		"FirstOrCreate":          each(func(u *U) *gorm.DB { return db.FirstOrCreate(u, map[string]any{"email": f.of(u).Email}) }),
		"Select":                 each(func(u *U) *gorm.DB { return db.Select("Email").Create(u) }),
		"slice":                  func(u []U) error { return db.Create(u).Error },
		"slice of pointers":      func(u []U) error { return db.Create(&[]*U{&u[0], &u[1], &u[2]}).Error },
		"array":                  func(u []U) error { return db.Create((*[3]U)(u)).Error },
		"array of pointers":      func(u []U) error { return db.Create([3]*U{&u[0], &u[1], &u[2]}).Error },
		"CreateInBatches":        func(u []U) error { return db.CreateInBatches(u, 2).Error },
		"Select in batches":      func(u []U) error { return db.Select("email").CreateInBatches(u, 2).Error },
		"Save a slice":           func(u []U) error { return db.Save(&u).Error },
		"Omit another column":    func(u []U) error { return db.Omit("Age").Create(&u).Error },
		"Table":                  func(u []U) error { return db.Table("users").Create(&u).Error },
		"SkipHooks":              session(gorm.Session{SkipHooks: true}),
		"SkipDefaultTransaction": session(gorm.Session{SkipDefaultTransaction: true}),
		"PrepareStmt":            session(gorm.Session{PrepareStmt: true}),
		"generics": func(u []U) error {
			rest := u[1:]
			return errors.Join(gorm.G[U](db).Create(ctx, &u[0]), gorm.G[U](db).CreateInBatches(ctx, &rest, 1))
		},
		"nested transactions": func(u []U) error {
			return db.Transaction(func(tx *gorm.DB) error {
				_ = tx.Transaction(func(tx *gorm.DB) error { return errors.Join(tx.Create(u).Error, errors.New("undo")) })
				return tx.Transaction(func(tx *gorm.DB) error { return tx.Create(u).Error })
			})
		},
	} {
		f.run(name, func(f family[U, K, B]) {
			users := f.users("a", "b", "c")
			check.Must(f, create(users))
			f.agree(users...)
		})
	}

	for name, create := range map[string]func(m []map[string]any) error{
		"map": func(m []map[string]any) error {
			return errors.Join(db.Model(new(U)).Create(m[0]).Error, db.Model(new(U)).Select("email").Create(&m[1]).Error)
		},
		"maps":            func(m []map[string]any) error { return db.Model(new(U)).Create(m).Error },
		"maps in batches": func(m []map[string]any) error { return db.Model(new(U)).CreateInBatches(m, 1).Error },
		"pointer to maps": func(m []map[string]any) error {
			if err := db.Model(new(U)).Create(&m).Error; err != nil || len(m) == 2 {
				return err
			}
			return errors.New("maps were appended")
		},
	} {
		f.run(name, func(f family[U, K, B]) {
			maps := []map[string]any{{"email": "a"}, {"email": "b", "id": nil, "ref": 0}}
			check.Must(f, create(maps))
			f.agreeMaps(maps...)
		})
	}

	f.run("a map that names the field", func(f family[U, K, B]) {
		m := map[string]any{"email": "a", "ID": *new(K)}
		f.ok(db.Model(new(U)).Create(m))
		f.agreeMaps(map[string]any{"email": "a", "id": m["ID"], "ref": m["ref"]})
		check.Equal(f, len(m), 3)
	})
	f.run("generic Set", func(f family[U, K, B]) {
		check.Must(f, gorm.G[U](db).Set(clause.Assignments(map[string]any{"email": "a"})).Create(ctx))
		stored, err := gorm.G[U](db).Take(ctx)
		check.Must(f, err)
		f.agree(stored)
	})
	f.run("Omit", func(f family[U, K, B]) {
		users := f.users("a")
		f.ok(db.Omit("Ref").Create(users))
		check.Equal(f, f.of(&users[0]).Ref, 0)
		wantStored(f.T, db, "id", users...)
	})
	f.run("DryRun, and then the same ids for real", func(f family[U, K, B]) {
		users := f.users("a", "b")
		f.ok(db.Session(&gorm.Session{DryRun: true}).Create(&users[0]))
		first := users[0]
		wantSet(f.T, f.of(&first).Key)
		f.ok(db.Select("Email").Create(users))
		f.agree(first, users[1])
	})

	// The replica is an empty database, so any read that strays there fails.
	for name, order := range map[string][2]int{"dbresolver first": {0, 1}, "dbresolver last": {1, 0}} {
		f.run(name, func(f family[U, K, B]) {
			ids, split := gormid.New(gormid.Config{}), f.d.Gorm(f)
			plugins := []gorm.Plugin{dbresolver.Register(dbresolver.Config{Replicas: []gorm.Dialector{testdb.New(f, f.d.Kind).Dialector(f)}}), ids}
			check.Must(f, errors.Join(split.Use(plugins[order[0]]), split.Use(plugins[order[1]])))
			defer ids.Close()
			old, again := f.users("a"), f.users("b", "a")
			f.ok(split.Create(old))
			f.ok(split.Session(&gorm.Session{SkipDefaultTransaction: true}).Clauses(doNothing).Create(again))
			f.agree(old[0], again[0], again[1])
		})
	}
}

func TestAssociations(t *testing.T) { eachFamily(t, suite.associations) }

func (f family[U, K, B]) related(email string, company *Company[B], tag *Tag[B]) U {
	return *f.user(Person[K, B]{
		Email: email, Company: company, Profile: &Profile[K, B]{Text: email},
		Posts: []Post[K, B]{{Text: "one"}, {Text: "two"}}, Notes: []Note[K, B]{{}},
		Tags: []*Tag[B]{tag, {Name: "tag of " + email}}, Clubs: []*Tag[B]{{Name: "club of " + email}},
	})
}

func (f family[U, K, B]) associations() {
	db := f.db
	for name, s := range map[string]*gorm.Session{"default": {}, "FullSaveAssociations": {FullSaveAssociations: true}} {
		f.run(name+" with shared pointers", func(f family[U, K, B]) {
			company, tag := &Company[B]{Name: "acme"}, &Tag[B]{Name: "go"}
			users := []U{f.related("a", company, tag), f.related("b", company, tag)}
			f.ok(db.Session(s).Create(&users))
			f.agree(users...)
			f.of(&users[0]).Posts = append(f.of(&users[0]).Posts, Post[K, B]{Text: "new"})
			f.ok(db.Session(s).Save(&users[0]))
			f.agree(users...)
		})
	}
	f.run("associations that exist under another id", func(f family[U, K, B]) {
		var users []U
		for _, email := range []string{"a", "b", "c"} {
			users = append(users, f.related(email, &Company[B]{Name: "acme"}, &Tag[B]{Name: "go"}))
		}
		f.ok(db.Create(users[:2]))
		f.ok(db.Create(&users[2]))
		f.agree(users...)
	})
	f.run("Select an association's column", func(f family[U, K, B]) {
		u := f.user(Person[K, B]{Email: "a", Tags: []*Tag[B]{{Name: "go"}}})
		f.ok(db.Select("Email", "Tags", "Tags.Name").Create(u))
		f.agree(*u)
	})
	f.run("Append and Replace", func(f family[U, K, B]) {
		other, u := f.related("other", &Company[B]{Name: "acme"}, &Tag[B]{Name: "go"}), f.user(Person[K, B]{Email: "a"})
		f.ok(db.Create([]*U{&other, u}))
		for _, text := range []string{"first", "second"} {
			change := func(name string, value any) {
				if association := db.Model(u).Association(name); text == "first" {
					check.Must(f, association.Append(value))
				} else {
					check.Must(f, association.Replace(value))
				}
			}
			post := Post[K, B]{Text: text}
			change("Company", &Company[B]{Name: "acme"})
			change("Profile", &Profile[K, B]{Text: text})
			change("Posts", &post)
			change("Notes", &Note[K, B]{})
			change("Tags", []*Tag[B]{{Name: "go"}, {Name: text}})
			change("Clubs", []*Tag[B]{{Name: "go"}, {Name: text}})
			f.agree(other, *u)
			check.Equal(f, f.of(u).Posts, []Post[K, B]{post})
		}
	})
	f.run("an implicit join table is never filled", func(f family[U, K, B]) {
		row := reflect.New(db.Model(new(U)).Association("Tags").Relationship.JoinTable.ModelType)
		f.ok(db.Session(&gorm.Session{DryRun: true}).Create(row.Interface()))
		check.Equal(f, row.Interface(), reflect.New(row.Type().Elem()).Interface())
	})
}
