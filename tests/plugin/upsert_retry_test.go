package plugin_test

import (
	"context"
	"errors"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

type Badge struct {
	ID     types.ID   `gorm:"primaryKey;snowflake"`
	Ticket types.UUID `gorm:"uuidbin"`
	Email  string     `gorm:"size:9;unique"`
	Age    int
}

func TestUpdateAllKeepsStoredValuesHoweverItIsAskedForOrRetried(t *testing.T) {
	updateAll := clause.OnConflict{Columns: email, UpdateAll: true}
	add := func(tx *gorm.DB) {
		if tx.Error == nil {
			tx.Statement.AddClause(updateAll)
		}
	}
	for _, before := range []string{"", "gorm:before_create", "gorm:create"} {
		t.Run("added before "+before, func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, d testdb.DB) {
				db, old := open(t, d, &Badge{}), Badge{Email: "a"}
				check.Must(t, db.Create(&old).Error)
				if before == "" {
					db = db.Clauses(updateAll).Session(&gorm.Session{})
				} else {
					check.Must(t, db.Callback().Create().Before(before).Register("upsert", add))
				}
				cancelled, cancel := context.WithCancel(t.Context())
				cancel()
				direct, retried := Badge{Email: "a"}, Badge{Email: "a"}
				check.Must(t, db.Create(&direct).Error)
				check.ErrorIs(t, db.WithContext(cancelled).Create(&retried).Error, context.Canceled)
				check.Equal(t, retried, Badge{Email: "a"})
				check.Must(t, db.Create(&retried).Error)
				check.Equal(t, []Badge{direct, retried}, []Badge{old, old})
				wantStored(t, db, "id", old)
			})
		})
	}
}

func TestSaveKeepsAStoredValueUnlessTheColumnIsNamed(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, want := open(t, d, &Badge{}), Badge{Email: "a"}
		check.Must(t, db.Create(&want).Error)
		for _, save := range []func(Badge) *gorm.DB{
			func(b Badge) *gorm.DB { return db.Save(&b) },
			func(b Badge) *gorm.DB { db.Save(&b); b.Ticket = types.UUID{}; return db.Save(&b) }, // changes nothing
			func(b Badge) *gorm.DB { return db.Model(&b).Select("*").Updates(b) },
			func(b Badge) *gorm.DB {
				return db.Model(&b).Select("*").Updates(struct {
					Ticket *types.UUID
					Age    int
				}{Age: b.Age})
			},
		} {
			want.Age++
			check.Must(t, save(Badge{ID: want.ID, Email: "a", Age: want.Age}).Error)
			wantStored(t, db, "id", want)
		}

		for _, clear := range []func(Badge) *gorm.DB{
			func(b Badge) *gorm.DB { return db.Select("Ticket").Save(&b) },
			func(b Badge) *gorm.DB { return db.Select("*", "ticket").Save(&b) },
			func(b Badge) *gorm.DB { return db.Model(&b).Update("ticket", types.UUID{}) },
		} {
			want.Ticket = ticket
			check.Must(t, db.Save(&want).Error)
			wantStored(t, db, "id", want)
			want.Ticket = types.UUID{}
			check.Must(t, clear(want).Error)
			wantStored(t, db, "id", want)
		}
	})
}

func TestWhatStoredNothingLeavesNoValueForUpdateAll(t *testing.T) {
	updateAll := clause.OnConflict{Columns: email, UpdateAll: true}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, old := open(t, d, &Badge{}), Badge{Email: "a"}
		check.Must(t, db.Create(&old).Error)
		refused, logged := Badge{Email: "a"}, Badge{Email: "a"}
		check.ErrorHas(t, db.Create(&refused).Error)
		db.ToSQL(func(tx *gorm.DB) *gorm.DB { return tx.Clauses(updateAll).Create(&logged) })
		for _, again := range []Badge{refused, logged} {
			check.Must(t, db.Clauses(updateAll).Create(&again).Error)
			check.Equal(t, again, old)
		}
	})
}

// The manual offers this for transactions that are retried.
func TestACreateOnlyFieldSurvivesARetryAfterARollback(t *testing.T) {
	type Pass struct {
		ID     types.ID   `gorm:"primaryKey;snowflake"`
		Ticket types.UUID `gorm:"uuidbin;<-:create"`
		Email  string     `gorm:"size:9;unique"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Pass{}).Clauses(clause.OnConflict{Columns: email, UpdateAll: true}).Session(&gorm.Session{})
		ours, theirs, tx := Pass{Email: "a"}, Pass{Email: "a"}, db.Begin()
		check.Must(t, errors.Join(tx.Create(&ours).Error, tx.Rollback().Error, db.Create(&theirs).Error, db.Create(&ours).Error))
		check.Equal(t, ours, theirs)
	})
}

func TestADuplicateClearsValuesUnderADialectorThatCannotTranslate(t *testing.T) {
	type Member struct {
		ID     uint
		Email  string     `gorm:"size:40;unique"`
		Public types.UUID `gorm:"uuidbin"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, first, second := open(t, d, &Member{}), Member{Email: "a"}, Member{Email: "a"}
		db.Dialector = struct{ gorm.Dialector }{db.Dialector}
		check.Must(t, db.Create(&first).Error)
		if db.Create(&second).Error == nil {
			t.Fatal("a duplicate was stored")
		}
		check.Must(t, db.Clauses(clause.OnConflict{Columns: []clause.Column{{Name: "email"}}, UpdateAll: true}).Create(&second).Error)
		wantStored(t, db, "id", first)
	})
}

func TestUpdateAllWritesNoValueThatAnEarlierCallGenerated(t *testing.T) {
	updateAll := clause.OnConflict{Columns: email, UpdateAll: true}
	for name, earlier := range map[string]func(*gorm.DB, *Badge) error{
		"Assign": func(db *gorm.DB, b *Badge) error { return gormid.Assign(db, b) },
		"a rollback, and the key was reset": func(db *gorm.DB, b *Badge) error {
			tx := db.Begin()
			defer func() { b.ID = 0 }()
			return errors.Join(tx.Clauses(updateAll).Create(b).Error, tx.Rollback().Error)
		},
		"a rollback": func(db *gorm.DB, b *Badge) error {
			tx := db.Begin()
			return errors.Join(tx.Clauses(updateAll).Create(b).Error, tx.Rollback().Error)
		},
	} {
		t.Run(name, func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, d testdb.DB) {
				db, ours, theirs := open(t, d, &Badge{}), Badge{Email: "a"}, Badge{Email: "a"}
				check.Must(t, errors.Join(earlier(db, &ours), db.Create(&theirs).Error))
				copied := ours // It is the value that is remembered, not the struct.
				check.Must(t, db.Clauses(updateAll).Create(&copied).Error)
				check.Equal(t, copied, theirs)
				wantStored(t, db, "id", theirs)

				theirs.Ticket = ticket
				check.Must(t, db.Clauses(updateAll).Create(&Badge{Email: "a", Ticket: ticket}).Error)
				wantStored(t, db, "id", theirs)
			})
		})
	}
}

func TestUpdateAllWritesAGeneratedValueThatTheCallerCopiedToAnotherRow(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, old, added := open(t, d, &Order{}), make([]Order, 1), make([]Order, 1)
		check.Must(t, db.Create(old).Error)
		check.Must(t, db.Transaction(func(tx *gorm.DB) error { return tx.Save(added).Error }))
		old[0].Ticket = added[0].Ticket
		check.Must(t, db.Save(old).Error)
		wantStored(t, db, "id", Order{ID: old[0].ID, Ticket: added[0].Ticket}, added[0])
	})
}
