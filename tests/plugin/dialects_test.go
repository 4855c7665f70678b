package plugin_test

import (
	"database/sql"
	"errors"
	"testing"

	"github.com/DATA-DOG/go-sqlmock"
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

type gaussdb struct{ gorm.Dialector }

func (gaussdb) Name() string { return "gaussdb" }

func TestPostgresUnderAnotherName(t *testing.T) {
	type Kept struct {
		ID    types.UUID `gorm:"primaryKey;uuidbin"`
		Bytes types.UUID `gorm:"uuidbin;type:bytea"`
		Ref   int64      `gorm:"snowflake"`
		Email string     `gorm:"unique"`
	}
	db, err := gorm.Open(gaussdb{testdb.New(t, "postgres").Dialector(t)}, &gorm.Config{Logger: logger.Discard})
	check.Must(t, err)
	check.Must(t, use(t, db, gormid.Config{}).AutoMigrate(&Kept{}))
	list := []Kept{{Email: "a"}, {Email: "a"}}
	check.Must(t, errors.Join(db.Create(&list[0]).Error, db.Clauses(doNothing).Create(&list[1]).Error, gormid.Check(db, &Kept{})))
	wantStored(t, db, "id", list[1])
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
