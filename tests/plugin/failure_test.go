package plugin_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

func TestACreateThatStoredNothingLeavesNoID(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, old := open(t, d, &Badge{}), Badge{Email: "a"}
		check.Must(t, db.Create(&old).Error)
		for _, db := range []*gorm.DB{db, db.Session(&gorm.Session{SkipDefaultTransaction: true})} {
			badges := []Badge{{Email: "b"}, {ID: 7, Email: "c"}, {Email: "a", Age: old.Age + 1}}
			check.ErrorHas(t, db.Create(badges).Error)
			check.Equal(t, badges, []Badge{{Email: "b"}, {ID: 7, Email: "c"}, {Email: "a", Age: old.Age + 1}})

			// This is how applications write an upsert by hand.
			old.Age++
			check.Must(t, db.Model(&Badge{}).Where("email = ?", "a").Updates(badges[2]).Error)
			wantStored(t, db, "id", old)
		}
	})
}

func TestAKeyStaysIfItsRowMayBeStored(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		if d.IsMySQL() {
			d = d.With("interpolateParams=true") // so that the wire sees the reply
		}
		db, wire := d.Wired(t, &Badge{})
		db = faked(t, db).Session(&gorm.Session{SkipDefaultTransaction: true})
		wire.Fault = func(query string) error {
			if strings.HasPrefix(query, "INSERT") {
				return io.ErrUnexpectedEOF
			}
			return nil
		}
		badge := Badge{Email: "a"}
		check.ErrorIs(t, db.Create(&badge).Error, io.ErrUnexpectedEOF)
		wantStored(t, db, "id", badge)
	})
}

func TestATableWithNoTransactionsKeepsTheIDsOfAFailedBatch(t *testing.T) {
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		db, badges := faked(t, d.Gorm(t)), []Badge{{Email: "a"}, {Email: "a"}}
		check.Must(t, db.Set("gorm:table_options", "ENGINE=MyISAM").AutoMigrate(&Badge{}))
		check.ErrorHas(t, db.Create(badges).Error, "Duplicate")
		wantStored(t, db, "id", badges[0])
	})
}

func TestARollbackClearsNothing(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, badge := open(t, d, &Badge{}), Badge{Email: "a"}
		tx := db.Begin()
		check.Must(t, errors.Join(tx.Create(&badge).Error, tx.Rollback().Error))
		first := badge
		check.Must(t, db.Create(&badge).Error)
		wantStored(t, db, "id", first)
	})
}

type Thread struct {
	ID     types.ID   `gorm:"primaryKey;snowflake"`
	Token  types.UUID `gorm:"uuidbin"`
	Email  string     `gorm:"size:9;unique"`
	RootID types.ID
	Link   string
}

func (t *Thread) BeforeCreate(*gorm.DB) error {
	if t.RootID == 0 {
		t.RootID, t.Link = t.ID, "/threads/"+t.Token.String()
	}
	return nil
}

func TestAValueThatAHookHasCopiedStaysForTheRetry(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Thread{})
		check.Must(t, db.Create(&Thread{Email: "a"}).Error)
		root, reply := Thread{Email: "a"}, Thread{Email: "a", RootID: 7}
		check.ErrorHas(t, db.Create([]*Thread{&root, &reply}).Error)
		check.Equal(t, reply, Thread{Email: "a", RootID: 7})

		root.Email = "b"
		check.Must(t, db.Create(&root).Error)
		check.Equal(t, root, Thread{root.ID, root.Token, "b", root.ID, "/threads/" + root.Token.String()})
	})
}
