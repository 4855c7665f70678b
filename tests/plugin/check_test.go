package plugin_test

import (
	"strings"
	"testing"

	"gorm.io/gorm"
	"gorm.io/plugin/dbresolver"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

func TestFreshlyMigratedModelsHaveNoFinding(t *testing.T) { eachFamily(t, suite.checked) }

func (f family[U, K, B]) checked() {
	models := []any{new(U), &Company[B]{}, &Post[K, B]{}, &Note[K, B]{}, &Member[K, B]{}}
	check.Must(f, gormid.Check(f.db, models...))
	if _, plain := any(*new(K)).(int64); !plain { // which is a JSON number, and has auto-increment
		check.Equal(f, inspect(f.T, f.db, models...).String(), "No findings.\n")
	}
}

func wantFindings(t *testing.T, err error, findings ...string) {
	t.Helper()
	check.ErrorHas(t, err, findings...)
	if lines := strings.Split(err.Error(), "\n"); len(lines) != len(findings) {
		t.Fatalf("%d findings, want %d:\n%v", len(lines), len(findings), err)
	}
}

func TestCheckFindsWhatACreateRefuses(t *testing.T) {
	d := testdb.New(t, "mysql").With("sql_mode=%27%27")
	db := open(t, d)
	check.Must(t, db.Exec("CREATE TABLE accounts (id int PRIMARY KEY, email varchar(50), age bigint)").Error)
	check.ErrorHas(t, db.Create(&Account{}).Error, "Account.ID", "its column is int")
	wantFindings(t, gormid.Check(db, &Account{}), "Account.ID: column id of `accounts`: it needs a column that holds 19 digits, such as bigint, not int")
}

func TestCheckReportsEveryFindingWithItsField(t *testing.T) {
	type Crew struct {
		ID      int
		ShipID  int32
		Station types.ID
	}
	type Cargo struct {
		ID     int
		ShipID int64
	}
	type Berth struct {
		ID     int
		ShipID int64
	}
	type Flag struct {
		ID     int
		ShipID string
	}
	type Port struct {
		ID types.UUID `gorm:"uuidbin"`
	}
	type Ship struct {
		ID      types.ID   `gorm:"snowflake" json:"id,omitempty,string"`
		Count   int64      `json:",string"`
		Bad     int32      `gorm:"snowflake"`
		Worse   string     `gorm:"uuidbin;segment"`
		Missing int64      `gorm:"snowflake"`
		Short   string     `gorm:"snowflake"`
		Ticket  types.UUID `gorm:"uuidbin"`
		Crew    []Crew
		Cargo   []Cargo
		Berths  []Berth
		Flags   []Flag
		Ports   []Port `gorm:"many2many:calls"`
	}
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		testdb.Exec(t, d.SQL(t),
			"CREATE TABLE ships (id bigint, short varchar(10), ticket char(20))", "CREATE TABLE crews (ship_id bigint, station smallint)",
			"CREATE TABLE cargos (ship_id integer)", "CREATE TABLE berths (ship_id varchar(30))", "CREATE TABLE calls (ship_id bigint, port_id bigint)",
			"CREATE TABLE flags (ship_id varchar(30))")
		db, statements := testdb.Record(open(t, d))
		wantFindings(t, gormid.Check(db, &Ship{}, &Crew{}, Port{}, &Ship{}, 7),
			`Ship.ID: remove ",string"`, "Ship.Bad: the snowflake tag needs", "Ship.Worse: it has the tags", "Ship.Missing: column missing",
			"Ship.Short: column short", "Ship.Ticket: column ticket", "Crew.Station: column station",
			"it refers to Ship.ID, so it needs a 64-bit integer or a string, not int32", "Cargo.ShipID: column ship_id",
			"Berth.ShipID: its column is", "calls.PortID: column port_id", "Port: there is no table", "cannot check int")
		for _, statement := range statements.Take() {
			if verb := strings.Fields(statement)[0]; verb != "SELECT" && verb != "SHOW" {
				t.Error(statement)
			}
		}
	})
}

func TestCheckReadsTheHandlesTable(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d)
		check.Must(t, db.Table("orders_1").AutoMigrate(&Order{}))
		check.Must(t, gormid.Check(db.Table("orders_1"), &Order{}))
		check.Must(t, db.Exec("CREATE TABLE orders_2 (id bigint)").Error)
		wantFindings(t, gormid.Check(db.Table("orders_2"), &Order{}), "Order.Ticket: column ticket")
		wantFindings(t, gormid.Check(db, &Order{}), "gorm.io/sharding, pass each with db.Table")
		check.Must(t, gormid.Check(db.Scopes(func(tx *gorm.DB) *gorm.DB { return tx.Table("orders_1") }), &Order{}))
		wantFindings(t, gormid.Check(db), "no model")
	})
}

func TestCheckReadsThePrimaryOfEachModel(t *testing.T) {
	testdb.On(t, []string{"sqlite", "mariadb", "postgres"}, func(t *testing.T, d testdb.DB) {
		db, elsewhere, empty := open(t, d, &Account{}), testdb.New(t, d.Kind), testdb.New(t, d.Kind)
		check.Must(t, elsewhere.Gorm(t, &Order{}).Table("orders_1").AutoMigrate(&Order{}))
		behind := []gorm.Dialector{empty.Dialector(t)}
		check.Must(t, db.Use(dbresolver.Register(dbresolver.Config{Replicas: behind}).
			Register(dbresolver.Config{Sources: []gorm.Dialector{elsewhere.Dialector(t)}, Replicas: behind}, &Order{})))
		wantReport(t, inspect(t, db, &Account{}, &Order{}))
		wantReport(t, inspect(t, db.Table("orders_1"), &Order{}))
	})
}

func TestCheckFindsAColumnThatRefusesValues(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, id, want := open(t, d), "id bigint PRIMARY KEY", []string{"Base.Ref: column ref"}
		if d.Kind == "postgres" {
			id, want = id+" GENERATED ALWAYS AS IDENTITY", append(want, "SET GENERATED BY DEFAULT")
		}
		check.Must(t, db.Exec("CREATE TABLE bases ("+id+", ref bigint GENERATED ALWAYS AS (id + 1) STORED)").Error)
		check.ErrorHas(t, db.Create(&Base{}).Error)
		wantFindings(t, gormid.Check(db, &Base{}), want...)
	})
}

func TestTheCureForANarrowKeyIsToWidenIt(t *testing.T) {
	type Refund struct {
		ID      int
		OrderID types.ID
		Order   Order
	}
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		testdb.Exec(t, d.SQL(t), "CREATE TABLE orders (id int)", "CREATE TABLE refunds (order_id bigint)")
		err := gormid.Check(open(t, d), &Refund{})
		wantFindings(t, err, "Order.ID: column id of")
		check.ErrorHas(t, err, "such as bigint")
	})
}
