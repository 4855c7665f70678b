package numbers_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

type (
	Client struct {
		ID   uint
		Code string `gorm:"size:10"`
	}
	Quote struct {
		ID       uint
		ClientID *uint
		Client   Client
		Note     string  `gorm:"size:10"`
		Number   *string `gorm:"gapless;format:{ClientCode}-{###};size:20;unique"`
	}
)

func (q Quote) ClientCode() string { return q.Client.Code }

func TestAMethodThatReadsAnAssociationNeedsItLoaded(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, clients := open(t, d, &Client{}, &Quote{}), []Client{{Code: "NW"}, {Code: "SE"}}
		check.Must(t, db.Create(clients).Error)
		first, draft, none := Quote{Client: clients[0]}, Quote{ClientID: &clients[0].ID}, Quote{}
		check.Must(t, errors.Join(db.Create(&first).Error, db.Omit("Number").Create(&draft).Error, db.Create(&none).Error))
		for _, err := range []error{
			db.Create(&Quote{ClientID: &clients[0].ID}).Error, db.Create(&Quote{Client: Client{ID: clients[0].ID}}).Error, gormid.Issue(db, &draft),
		} {
			check.ErrorHas(t, err, "Quote.Number", "reads Client, which is not loaded")
		}
		check.Must(t, gormid.Issue(db.Preload("Client"), &draft))
		check.Equal(t, []string{*first.Number, *draft.Number, *none.Number}, []string{"NW-001", "NW-002", "-001"})

		check.Must(t, errors.Join(db.Model(&draft).Update("note", "x").Error, db.Save(&first).Error, db.Save([]Quote{first}).Error))
		check.ErrorHas(t, db.Model(&draft).Update("client_id", clients[1].ID).Error, "another series")
	})
}

type (
	ByKey struct {
		ID     uint
		Number string `gorm:"gapless;format:T{ID}-{###};size:20;unique"`
	}
	ByDefault struct {
		ID     uint
		Kind   string  `gorm:"size:10;default:(lower('INV'))"`
		Number *string `gorm:"gapless;format:{Kind}-{###};size:20;unique"`
	}
	ByClock struct {
		ID     uint
		At     time.Time `gorm:"type:timestamp;default:CURRENT_TIMESTAMP"`
		Number string    `gorm:"gapless;format:{Year}-{###};size:20;unique"`
	}
)

func (b ByClock) Year() int { return b.At.Year() }

func TestANumberCannotPrintWhatOnlyTheDatabaseWillSupply(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		d.Needs(t, "mysql", 8)
		db, draft := open(t, d, &ByKey{}, &ByDefault{}, &ByClock{}), ByDefault{}
		for field, err := range map[string]error{
			"ID": db.Create(&ByKey{}).Error, "Kind": db.Model(&ByDefault{}).Create(map[string]any{"id": 5}).Error, "At": db.Create(&ByClock{}).Error,
		} {
			check.ErrorHas(t, err, "depends on "+field+", which only the database will supply")
		}
		check.Must(t, errors.Join(db.Create(&ByKey{ID: 1}).Error, db.Create(&ByClock{At: now}).Error))
		check.Must(t, errors.Join(db.Omit("Number").Create(&draft).Error, gormid.Issue(db, &draft)))
		check.Equal(t, *draft.Number, "inv-001")
	})
}

func TestADateIsPrintedAsItIsStored(t *testing.T) {
	type Dated struct {
		ID     uint
		Day    time.Time `gorm:"type:date"`
		Number string    `gorm:"gapless;format:{Day:2006}-{###};zone:America/Chicago;size:20;unique"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Dated{})
		for _, zone := range []*time.Location{time.UTC, time.FixedZone("Berlin", 3600)} {
			row, stored := Dated{Day: time.Date(2027, 1, 1, 0, 0, 0, 0, zone)}, Dated{}
			check.Must(t, errors.Join(db.Create(&row).Error, db.Take(&stored, row.ID).Error))
			check.Equal(t, row.Number[:4], stored.Day.Format("2006"))
		}
	})
}

func TestATextThatItsColumnWouldCutIsRefused(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Coded{})
		check.ErrorHas(t, db.Create(&Coded{Tenant: string(make([]rune, 300))}).Error, "is too long for Tenant")
	})
}

func TestAnIntegerInATextColumnStartsAboveTheHighest(t *testing.T) {
	testdb.On(t, []string{"mysql", "sqlite"}, func(t *testing.T, d testdb.DB) {
		db, ticket := open(t, d), Ticket{ID: 3}
		testdb.Exec(t, d.SQL(t), "CREATE TABLE tickets (id bigint PRIMARY KEY, number varchar(20) UNIQUE, ref text, note text)",
			"INSERT INTO tickets (id, number) VALUES (1, '999'), (2, '1000')")
		check.Must(t, db.Create(&ticket).Error)
		check.Equal(t, ticket.Number, 1001)
	})
}

func TestFormatsAndKeysThatCouldMisleadAreRefused(t *testing.T) {
	var row struct {
		At time.Time
		A  int    `gorm:"primaryKey;gapless"`
		B  string `gorm:"gapless;format:{At:20061}{###};zone:UTC;unique"`
		C  string `gorm:"gapless;format:{###}{At:2}/{At:06};zone:UTC;unique"`
		D  string `gorm:"gapless;start:0;unique"`
		E  string `gorm:"gapless;format:{At:1-06}{###}{At:Jan};zone:UTC;unique"`
	}
	err := open(t, testdb.New(t, "sqlite")).Table("rows").Session(&gorm.Session{DryRun: true}).Create(&row).Error
	check.ErrorHas(t, err, ".A: a gapless number cannot be in the primary key", ".B: format:{At:20061}{###}: a time of varying width", ".C: format", ".D: start:0")
	check.Equal(t, strings.Contains(err.Error(), ".E:"), false)
}

// The column drops the zone, so it stores another time.
func TestAnUpsertCannotMoveARowWithTheSameInstantInAnotherZone(t *testing.T) {
	type bill struct {
		Ref    string    `gorm:"primaryKey"`
		At     time.Time `gorm:"type:timestamp"`
		Number string    `gorm:"gapless;format:{At:2006}-{##};zone:UTC;unique"`
	}
	db, at := open(t, testdb.New(t, "postgres"), &bill{}), time.Date(2026, 12, 31, 23, 30, 0, 0, time.UTC)
	upsert := db.Clauses(clause.OnConflict{UpdateAll: true}).Session(&gorm.Session{})
	check.Must(t, upsert.Create(&bill{Ref: "a", At: at}).Error)
	check.ErrorIs(t, upsert.Create(&bill{Ref: "a", At: at.In(time.FixedZone("", 3600))}).Error, gormid.ErrNumberChanged)
	check.Must(t, upsert.Create(&bill{Ref: "a", At: at}).Error)
}
