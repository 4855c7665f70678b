package plugin_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

// migrate runs the SQL that docs/migrating.md gives for d.
func migrate(t *testing.T, d testdb.DB, heading string) {
	name := map[string]string{"mysql": "MySQL", "mariadb": "MySQL", "postgres": "Postgres", "sqlite": "SQLite"}[d.Kind]
	pool := d.SQL(t)
	for statement := range strings.Lines(check.Block(t, "../../docs/migrating.md", heading, "sql\n-- "+name)) {
		testdb.Exec(t, pool, statement)
	}
}

func TestMigratingFromAutoIncrement(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		{
			type Order struct{ ID, UserID int32 }
			type User struct {
				ID     int32
				Name   string
				Orders []Order
			}
			check.Must(t, d.Gorm(t, &User{}, &Order{}).Create(&User{Name: "old", Orders: []Order{{}}}).Error)
		}
		migrate(t, d, "## From auto-increment")

		type Order struct {
			ID     int32
			UserID types.ID
		}
		type User struct {
			ID     types.ID `gorm:"primaryKey;snowflake"`
			Name   string
			Orders []Order
		}
		db, user := open(t, d, &User{}, &Order{}), User{Name: "new", Orders: []Order{{}}}
		check.Must(t, db.Create(&user).Error)
		wantStored(t, db.Preload("Orders"), "id", User{1, "old", []Order{{1, 1}}}, user)
		if d.Kind != "sqlite" { // auto-increment is gone
			check.ErrorHas(t, db.Exec("INSERT INTO users (name) VALUES ('stray')").Error)
		}
	})
}

func TestMigratingFromTextUUIDs(t *testing.T) {
	type Ticket struct {
		ID types.UUID `gorm:"primaryKey;uuidbin"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		old := uuid.New()
		testdb.Exec(t, d.SQL(t), "CREATE TABLE tickets (id char(36) PRIMARY KEY)", "INSERT INTO tickets VALUES ('"+old.String()+"')")
		migrate(t, d, "## From text UUIDs")
		db, added := open(t, d, &Ticket{}), Ticket{}
		check.Must(t, db.Create(&added).Error)
		for _, want := range []Ticket{{types.UUID(old)}, added} {
			wantStored(t, db.Where(want.ID), "id", want)
		}
	})
}

func TestBaidusDefaultLayoutHasRunOut(t *testing.T) {
	epoch := time.Date(2016, time.May, 20, 0, 0, 0, 0, time.FixedZone("", 8*3600))
	_, err := snowflake.New(snowflake.Layout{Epoch: epoch, Tick: time.Second, TimeBits: 28, NodeBits: 22, SequenceBits: 13}, 1)
	check.ErrorIs(t, err, snowflake.ErrExhausted)
	check.ErrorHas(t, err, "2024-11-20")
}
