package plugin_test

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/DATA-DOG/go-sqlmock"
	"gorm.io/driver/mysql"
	"gorm.io/driver/sqlserver"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

func TestSQLServerIsNeverWrongInSilence(t *testing.T) {
	conn, mock, err := sqlmock.New()
	check.Must(t, err)
	db, err := gorm.Open(sqlserver.New(sqlserver.Config{Conn: conn}), &gorm.Config{SkipDefaultTransaction: true, Logger: logger.Discard})
	check.Must(t, err)
	ids, err := snowflake.New(snowflake.Layout{}, 1)
	check.Must(t, err)
	use(t, db, gormid.Config{Snowflake: ids})

	check.ErrorHas(t, db.Clauses(doNothing).Create(&Bare{}).Error, "Bare.ID", "sqlserver", "autoIncrement:false")

	mock.ExpectQuery(`INSERT INTO "bares" \("email","age","id"\)`).WillReturnRows(sqlmock.NewRows([]string{"id"}))
	check.Must(t, db.Create(&Bare{}).Error)

	mock.ExpectExec(`MERGE INTO "bases" .* INSERT \("id","ref"\)`).WillReturnResult(sqlmock.NewResult(0, 1))
	check.Must(t, db.Clauses(doNothing).Create(&Base{}).Error)

	stored := Base{ID: 7}
	mock.ExpectExec(`MERGE INTO "bases"`).WillReturnResult(sqlmock.NewResult(0, 0))
	mock.ExpectQuery(`SELECT "id", "ref" FROM "bases" WHERE "id" IN \(@p1\)`).WithArgs(7).WillReturnRows(sqlmock.NewRows([]string{"id", "ref"}).AddRow(7, 8))
	check.Must(t, db.Clauses(clause.OnConflict{UpdateAll: true}).Create(&stored).Error)
	check.Equal(t, stored, Base{ID: 7, Ref: 8})
	check.ErrorHas(t, gormid.Check(db, &Base{}), "MySQL, MariaDB, Postgres and SQLite only")
	check.Must(t, mock.ExpectationsWereMet())
}

type renamed struct{ gorm.Dialector }

func (renamed) Name() string { return "other" }

func TestPostgresUnderAnotherName(t *testing.T) {
	type Kept struct {
		ID    types.UUID `gorm:"primaryKey;uuidbin"`
		Bytes types.UUID `gorm:"uuidbin;type:bytea"`
		Ref   int64      `gorm:"snowflake"`
		Email string     `gorm:"unique"`
	}
	for _, driver := range []string{"pgx", "postgres"} { // the second is lib/pq
		d := testdb.New(t, "postgres")
		d.Driver = driver
		db, err := gorm.Open(renamed{d.Dialector(t)}, &gorm.Config{Logger: logger.Discard})
		check.Must(t, err)
		check.Must(t, use(t, db, gormid.Config{}).AutoMigrate(&Kept{}))
		list := []Kept{{Email: "a"}, {Email: "a"}}
		check.Must(t, errors.Join(db.Create(&list[0]).Error, db.Clauses(doNothing).Create(&list[1]).Error, gormid.Check(db, &Kept{})))
		byKey := Kept{ID: list[0].ID, Email: "a"}
		check.Must(t, db.Clauses(doNothing).Create(&byKey).Error)
		wantStored(t, db.Where("id = ? AND bytes = ?", byKey.ID, byKey.Bytes), "id", list[1])
	}
}

func TestOurUUIDInsideASQLNull(t *testing.T) {
	type Optional struct {
		ID     int
		Ticket sql.Null[types.UUID] `gorm:"uuidbin"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, row := open(t, d), Optional{}
		check.ErrorHas(t, db.Table("t").Create(withTag(row.Ticket, "uuidbin;type:binary(16)")).Error, "bound as text")
		if d.Kind == "mysql" {
			check.ErrorHas(t, db.Create(&row).Error, "Optional.Ticket", "use a pointer")
			return
		}
		check.Must(t, errors.Join(db.AutoMigrate(&row), db.Create(&row).Error))
		wantSet(t, row.Ticket.V)
		wantStored(t, db.Where("ticket = ?", row.Ticket), "id", row)
	})
}

// The mock refuses any statement that is not listed, and the driver is told no version.
func TestTheSQLOfAReadBackOnEachServer(t *testing.T) {
	const (
		version = "SELECT VERSION(), @@version_comment"
		setting = "SHOW VARIABLES LIKE 'innodb_snapshot_isolation'"
		session = "SELECT @@innodb_snapshot_isolation"
		byID    = "SELECT `id` FROM `accounts` WHERE `id` IN (?)"
		plain   = "SELECT `id`, `email` FROM `accounts` WHERE `email` IN (?)"
		locking = "SELECT 0, `id` FROM `accounts` WHERE `email` = ? FOR UPDATE"
	)
	for name, c := range map[string]struct {
		version      string
		shared       bool // the caller has a transaction
		once, always []string
	}{
		"MySQL":                    {"8.4.6", false, []string{version}, []string{plain}},
		"MySQL in a transaction":   {"5.7.24", true, []string{version}, []string{byID, locking}},
		"MariaDB in a transaction": {"11.8.2-MariaDB", true, []string{version, setting}, []string{session, locking}},
		"TiDB":                     {"8.0.11-TiDB-v8.5.0", false, []string{version}, []string{locking}},
	} {
		t.Run(name, func(t *testing.T) {
			conn, mock, err := sqlmock.New(sqlmock.QueryMatcherOption(sqlmock.QueryMatcherEqual))
			check.Must(t, err)
			db, err := gorm.Open(mysql.New(mysql.Config{Conn: conn, SkipInitializeWithVersion: true}), &gorm.Config{Logger: logger.Discard})
			check.Must(t, err)
			ids, err := snowflake.Fake(snowflake.Layout{})
			check.Must(t, err)
			use(t, db, gormid.Config{Snowflake: ids})
			answers := map[string]map[string]driver.Value{
				version: {"a": c.version, "b": ""}, setting: {"a": "innodb_snapshot_isolation", "b": "ON"}, session: {"a": 1},
				plain: {"id": 7, "email": "a"}, locking: {"0": 0, "id": 7},
			}
			for _, queries := range [][]string{append(c.once, c.always...), c.always} {
				mock.ExpectBegin()
				mock.ExpectExec("INSERT INTO `accounts` (`id`,`email`,`age`) VALUES (?,?,?) ON DUPLICATE KEY UPDATE `id`=`id`").WillReturnResult(sqlmock.NewResult(0, 0))
				for _, query := range queries {
					names := slices.Sorted(maps.Keys(answers[query]))
					rows, values := sqlmock.NewRows(names), []driver.Value(nil)
					for _, name := range names {
						values = append(values, answers[query][name])
					}
					if values != nil {
						rows.AddRow(values...)
					}
					mock.ExpectQuery(query).WillReturnRows(rows)
				}
				mock.ExpectCommit()

				account := Account{Email: "a"}
				upsert := func(tx *gorm.DB) error { return tx.Clauses(doNothing).Create(&account).Error }
				if c.shared {
					check.Must(t, db.Transaction(upsert))
				} else {
					check.Must(t, upsert(db))
				}
				check.Equal(t, account.ID, 7)
				check.Must(t, mock.ExpectationsWereMet())
			}
		})
	}
}
