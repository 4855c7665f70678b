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
	pool, mine := d.SQL(t), false
	for line := range strings.Lines(check.Block(t, "../../docs/migrating.md", heading, "sql")) {
		if comment, ok := strings.CutPrefix(line, "-- "); ok {
			mine = strings.HasPrefix(comment, name)
		} else if mine {
			testdb.Exec(t, pool, line)
		}
	}
}

func TestGoingBack(t *testing.T) {
	type User struct{ ID int64 }
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		old, added := d.Gorm(t, &User{}), User{}
		oldWriter := func() int64 {
			var user User
			check.Must(t, old.Create(&user).Error)
			return user.ID
		}
		oldWriter()
		db := use(t, d.Gorm(t), tagsKeys)
		check.Must(t, db.Create(&added).Error)
		if d.Kind == "postgres" {
			check.Equal(t, oldWriter(), 2)
		} else {
			check.Equal(t, oldWriter(), added.ID+1)
			check.Must(t, db.Delete(&User{}, "id > 1").Error)
			check.Equal(t, oldWriter(), added.ID+2) // deleting the rows is not enough
			check.Must(t, db.Delete(&User{}, "id > 1").Error)
		}
		testdb.Exec(t, d.SQL(t), inspect(t, db, &User{}).After...)
		migrate(t, d, "## Going back")
		check.Equal(t, oldWriter(), 5001)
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

func TestTheManualsLayoutsKeepClearOfOlderIDs(t *testing.T) {
	day := func(year int, month time.Month) time.Time { return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC) }
	now := day(2026, time.December)
	sonyflake := snowflake.Layout{Epoch: day(2013, time.September), Tick: 10 * time.Millisecond, TimeBits: 39, NodeBits: 10, SequenceBits: 14}
	theirsInAYear := now.AddDate(1, 0, 0).Sub(day(2014, time.September)).Milliseconds() / 10 << 24
	check.Equal(t, sonyflake.MinID(now), theirsInAYear)

	sharding := snowflake.Layout{Epoch: day(1990, time.January), Tick: time.Millisecond, TimeBits: 41, NodeBits: 6, SequenceBits: 10, ShardBits: 6}
	years := []int{sharding.Decode(1 << 62).Time.Year(), snowflake.Twitter().Decode(1 << 62).Time.Year(), sharding.Decode(1<<63 - 1).Time.Year()}
	check.Equal(t, years, []int{2024, 2045, 2059})
}
