package types_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// Each statement has something like an id in it, and must do what it does with no plugin.
func TestStatementsThatOnlyLookAsIfTheyNeededBinding(t *testing.T) {
	const v4, v7 = "f47ac10b-58cc-4372-a567-0e02b2c3d479", "01890a5d-ac96-774b-bcce-b302099a8057"
	for name, c := range map[string]struct {
		kinds, before, statement string
		argument                 any
		query                    string // for the result, if the statement is a write
	}{
		"a range of numbers in text": {
			"mysql mariadb", "CREATE TABLE a (v varchar(30)); INSERT INTO a VALUES ('999'), ('1800000000000000000')",
			"SELECT v FROM a WHERE v > ?", int64(17e17), "",
		},
		"a star before a placeholder": {
			"sqlite mysql", "CREATE TABLE a (x int, u binary(16)); CREATE TABLE b (x int, u binary(16), v text); INSERT INTO a (x) VALUES (1)",
			"INSERT INTO b SELECT a.*, ? FROM a", v7, "SELECT v FROM b",
		},
		"a column that takes no value": {
			"sqlite", "CREATE TABLE a (x bigint, y bigint AS (x + 1), v text)", "INSERT INTO a VALUES (1, ?)", v4, "SELECT v FROM a",
		},
		"a union of two types": {
			"sqlite mysql", "CREATE TABLE a (v bigint); CREATE TABLE b (v text); INSERT INTO b VALUES ('" + v4 + "')",
			"SELECT v FROM (SELECT v FROM a UNION ALL SELECT v FROM b) u WHERE v = ?", v4, "",
		},
		"an empty blob of no model": {"sqlite", "CREATE TABLE a (v blob)", "INSERT INTO a VALUES (?)", v7, "SELECT v FROM a"},
		"a column of no type":       {"sqlite", "CREATE TABLE a (v); INSERT INTO a VALUES (1)", "INSERT INTO a VALUES (?)", v4, "SELECT v FROM a"},
		"a conversion to bytes": {
			"sqlite", "CREATE TABLE a (v blob); INSERT INTO a VALUES ('" + v7 + "')", "UPDATE a SET v = ?", types.UUID(example), "SELECT typeof(v) FROM a",
		},
		"the application's own UNHEX": {
			"mysql mariadb", "CREATE TABLE a (v char(16) CHARSET latin1)",
			"INSERT INTO a VALUES (UNHEX(REPLACE(?,'-','')))", v4, "SELECT hex(v) FROM a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			testdb.On(t, strings.Fields(c.kinds), func(t *testing.T, d testdb.DB) {
				run := func(db *gorm.DB) (result []string) {
					for statement := range strings.SplitSeq(c.before, "; ") {
						check.Must(t, db.Exec(statement).Error)
					}
					if c.query == "" {
						check.Must(t, db.Raw(c.statement, c.argument).Scan(&result).Error)
					} else {
						check.Must(t, errors.Join(db.Exec(c.statement, c.argument).Error, db.Raw(c.query).Scan(&result).Error))
					}
					check.Equal(t, len(result) > 0, true)
					return result
				}
				check.Equal(t, run(plugged(t, d.Gorm(t))), run(testdb.New(t, d.Kind).Gorm(t)))
			})
		})
	}
}

func TestAnOperatorWithAnAtSignIsNoName(t *testing.T) {
	db, routes := twoRoutes[types.ID](t, testdb.New(t, "postgres"), 1, 2)
	check.Must(t, db.Exec(`ALTER TABLE routes ADD tags jsonb DEFAULT '["a"]'`).Error)
	check.Equal(t, names(t, routes.Model(&Route[types.ID]{}).Where("tags <@ ?", `["a"]`)), "a b")
}

type subject string

func (subject) GormDataType() string { return "text" }

func TestPrefixedTextStaysInAStringThatIsNoForeignKey(t *testing.T) {
	type Log struct{ Name subject }
	db, _ := twoRoutes[types.IDOf[customer]](t, testdb.New(t, "sqlite"), 1, 2)
	text := types.IDOf[customer](1).String()
	check.Must(t, errors.Join(db.AutoMigrate(&Log{}), db.Create(&Log{subject(text)}).Error))
	check.Equal(t, names(t, db.Table("logs")), text)
}

func TestAResultHasTheTypeOfTheColumnThatItComesFrom(t *testing.T) {
	db, _ := twoRoutes[OrderID](t, testdb.New(t, "sqlite"), 1, 2)
	check.Must(t, db.Exec("CREATE TABLE shops AS SELECT 77 AS id").Error)
	query := db.Model(&Route[OrderID]{}).Joins("JOIN shops").Select("shops.id, routes.id AS route").Order("route").Session(&gorm.Session{})
	var view struct{ ID, Route string }
	result := row{}
	check.Must(t, errors.Join(query.Take(&view).Error, query.Take(&result).Error))
	check.Equal(t, []any{view.ID, view.Route, result["id"], result["route"]}, []any{"77", OrderID(1).String(), int64(77), OrderID(1)})
}

func TestAnIDFollowsAColumnThatAnotherProcessConverts(t *testing.T) {
	t.Parallel()
	d, u := testdb.New(t, "mysql"), types.UUID(example)
	db := plugged(t, d.Gorm(t))
	check.Must(t, errors.Join(db.Exec("CREATE TABLE routes (id char(36), name text)").Error, db.Exec("INSERT INTO routes VALUES (?, 'a')", u).Error))
	testdb.Exec(t, d.SQL(t), "ALTER TABLE routes MODIFY id varbinary(36)", "UPDATE routes SET id = UNHEX(REPLACE(id, '-', ''))")
	time.Sleep(time.Second)
	check.Equal(t, names(t, db.Table("routes").Where("id = ?", u)), "a")
}

func TestSearchBoxesAndOptionalFilters(t *testing.T) {
	testdb.On(t, []string{"sqlite", "mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		db, _ := twoRoutes[types.IDOf[customer]](t, d, 1, 2)
		check.Equal(t, names(t, db.Model(&Route[types.IDOf[customer]]{}).Where("@id = '' OR id = @id", row{"id": ""})), "a b")
		search := "sku_1234567890123"
		check.Equal(t, names(t, db.Model(&Route[int64]{}).Where("id = ? OR name = ? OR name = 'b'", search, search)), "b")
	})
}

func TestFindInBatchesIntoStringsEnds(t *testing.T) {
	type Remark struct{ ID, OwnerID, OwnerType string }
	type Client struct {
		ID      OrderID
		Remarks []Remark `gorm:"polymorphic:Owner"`
	}
	db := plugged(t, testdb.New(t, "sqlite").Gorm(t, &Client{}))
	check.Must(t, db.Create([]Client{{ID: 1}, {ID: 2}, {ID: 3}}).Error)
	var batch, all []struct{ ID string }
	check.Must(t, db.Model(&Client{}).FindInBatches(&batch, 2, func(*gorm.DB, int) error {
		all = append(all, batch...)
		return map[bool]error{true: errors.New("it does not end")}[len(all) > 3]
	}).Error)
	check.Equal(t, all[2].ID, OrderID(3).String())
}
