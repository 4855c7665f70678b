package gormid_test

import (
	"context"
	"database/sql"
	"testing"

	"github.com/DATA-DOG/go-sqlmock"
	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

// Order is the model in the README.
type Order struct {
	ID     types.ID   `gorm:"primaryKey;snowflake"`
	Ticket types.UUID `gorm:"uuidbin"`
	Note   string     `gorm:"size:50"`
}

const ticketText = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f"

var ticket, _ = types.ParseUUID(ticketText)

// first is the first id of a fake generator in the default layout. The next are first+1 and so on.
const first = 1<<62 + 1

// fixedIDs is how to get ids that a test can predict: a fake generator, and one
// UUID. Use then sends no SQL, so it suits a mock.
func fixedIDs(t *testing.T) gormid.Config {
	ids, err := snowflake.Fake(snowflake.Twitter())
	check.Must(t, err)
	return gormid.Config{Snowflake: ids, Generators: map[string]gormid.Func{
		"uuidbin": func(context.Context, *schema.Field) (any, error) { return ticket, nil },
	}}
}

func mocked(t *testing.T, dialector func(*sql.DB) gorm.Dialector) (*gorm.DB, sqlmock.Sqlmock) {
	conn, mock, err := sqlmock.New(sqlmock.QueryMatcherOption(sqlmock.QueryMatcherEqual))
	check.Must(t, err)
	db, err := gorm.Open(dialector(conn), &gorm.Config{SkipDefaultTransaction: true})
	check.Must(t, err)
	check.Must(t, db.Use(gormid.New(fixedIDs(t))))
	t.Cleanup(func() {
		mock.ExpectClose()
		check.Must(t, conn.Close())
		check.Must(t, mock.ExpectationsWereMet())
	})
	return db, mock
}

func TestExactSQLOnMySQL(t *testing.T) {
	db, mock := mocked(t, func(conn *sql.DB) gorm.Dialector {
		return mysql.New(mysql.Config{Conn: conn, SkipInitializeWithVersion: true})
	})
	mock.ExpectExec("INSERT INTO `orders` (`id`,`ticket`,`note`) VALUES (?,?,?)").
		WithArgs(int64(first), ticket.Bytes(), "a").WillReturnResult(sqlmock.NewResult(0, 1))
	mock.ExpectExec("INSERT INTO `orders` (`id`,`ticket`,`note`) VALUES (?,?,?),(?,?,?)").
		WithArgs(7, ticket.Bytes(), "b", int64(first+1), ticket.Bytes(), "c").WillReturnResult(sqlmock.NewResult(0, 2))
	mock.ExpectExec("INSERT INTO `orders` (`id`,`ticket`,`note`) VALUES (?,?,?) ON DUPLICATE KEY UPDATE `note`=VALUES(`note`)").
		WithArgs(int64(first+2), ticket.Bytes(), "d").WillReturnResult(sqlmock.NewResult(0, 1))
	createThreeWays(t, db)
}

func TestExactSQLOnPostgres(t *testing.T) {
	db, mock := mocked(t, func(conn *sql.DB) gorm.Dialector { return postgres.New(postgres.Config{Conn: conn}) })
	mock.ExpectExec(`INSERT INTO "orders" ("id","ticket","note") VALUES ($1,$2,$3)`).
		WithArgs(int64(first), ticketText, "a").WillReturnResult(sqlmock.NewResult(0, 1))
	mock.ExpectExec(`INSERT INTO "orders" ("id","ticket","note") VALUES ($1,$2,$3),($4,$5,$6)`).
		WithArgs(7, ticketText, "b", int64(first+1), ticketText, "c").WillReturnResult(sqlmock.NewResult(0, 2))
	mock.ExpectExec(`INSERT INTO "orders" ("id","ticket","note") VALUES ($1,$2,$3) ON CONFLICT ("id") DO UPDATE SET "note"="excluded"."note"`).
		WithArgs(int64(first+2), ticketText, "d").WillReturnResult(sqlmock.NewResult(0, 1))
	createThreeWays(t, db)
}

func createThreeWays(t *testing.T, db *gorm.DB) {
	order := Order{Note: "a"}
	check.Must(t, db.Create(&order).Error)
	check.Equal(t, order, Order{ID: first, Ticket: ticket, Note: "a"})
	check.Must(t, db.Create([]Order{{ID: 7, Note: "b"}, {Note: "c"}}).Error)
	check.Must(t, db.Clauses(clause.OnConflict{UpdateAll: true}).Create(&Order{Note: "d"}).Error)
}

type hooked struct {
	ID   types.ID `gorm:"primaryKey;snowflake"`
	Ref  types.ID `gorm:"snowflake"`
	Saw  types.ID
	Hook func(*hooked, *gorm.DB) `gorm:"-"`
}

func (h *hooked) BeforeCreate(tx *gorm.DB) error {
	h.Saw = h.ID
	h.Hook(h, tx)
	return nil
}

func TestAModelsOwnHookSeesTheIDAndHasTheLastWord(t *testing.T) {
	for name, c := range map[string]struct {
		hook    func(*hooked, *gorm.DB)
		id, ref types.ID
	}{
		"looks":    {func(*hooked, *gorm.DB) {}, first, first + 1},
		"replaces": {func(h *hooked, _ *gorm.DB) { h.ID = 7 }, 7, first + 1},
		"clears":   {func(h *hooked, _ *gorm.DB) { h.ID = 0 }, first + 2, first + 1},
		"omits":    {func(_ *hooked, tx *gorm.DB) { tx.Statement.Omits = []string{"Ref"} }, first, 0},
		"selects":  {func(_ *hooked, tx *gorm.DB) { tx.Statement.Selects = []string{"Saw"} }, first, first + 1},
	} {
		t.Run(name, func(t *testing.T) {
			db, h := testdb.New(t, "sqlite").Gorm(t, &hooked{}), hooked{Hook: c.hook}
			check.Must(t, db.Use(gormid.New(fixedIDs(t))))
			check.Must(t, db.Create(&h).Error)
			h.Hook = nil
			check.Equal(t, h, hooked{ID: c.id, Ref: c.ref, Saw: first})
			var stored []hooked
			check.Must(t, db.Find(&stored).Error)
			check.Equal(t, stored, []hooked{h})
		})
	}
}

func TestAMocksWrongAnswerToAReadBackIsAnError(t *testing.T) {
	type User struct {
		ID    types.ID `gorm:"primaryKey;snowflake"`
		Email string   `gorm:"unique"`
	}
	db, mock := mocked(t, func(conn *sql.DB) gorm.Dialector {
		return mysql.New(mysql.Config{Conn: conn, SkipInitializeWithVersion: true})
	})
	mock.ExpectExec("INSERT INTO `users` (`id`,`email`) VALUES (?,?) ON DUPLICATE KEY UPDATE `id`=`id`").WillReturnResult(sqlmock.NewResult(0, 0))
	mock.ExpectQuery("SELECT `id`, `email` FROM `users` WHERE `email` IN (?)").WillReturnRows(mock.NewRows([]string{"id"}).AddRow(7))
	mock.ExpectQuery("SELECT 0, `id` FROM `users` WHERE `email` = ?").WillReturnRows(mock.NewRows([]string{"id"}).AddRow(7))
	check.ErrorHas(t, db.Clauses(clause.OnConflict{DoNothing: true}).Create(&User{Email: "a"}).Error, "not to the query that was sent")
}
