package numbers_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

// Doc gets its tag from Config.Tag.
type Doc struct {
	ID     uint
	Shop   int `gorm:"uniqueIndex:,composite:number"`
	Desk   int
	At     time.Time
	Price  float64
	Number string `gorm:"size:8;uniqueIndex:,composite:number"`
	Loose  string `gorm:"size:8"`
	Small  int8   `gorm:"unique"`
	Live   string `gorm:"size:8;uniqueIndex:,where:desk > 0"`
}

func (Doc) Takes(int) string { return "" }
func (Doc) Panics() string   { panic("no") }

func tagged(t *testing.T, db *gorm.DB, name, tag string) *gorm.DB {
	check.Must(t, db.Use(gormid.New(gormid.Config{DisableSnowflake: true, Tag: func(f *schema.Field) string {
		return map[bool]string{true: tag}[f.Name == name]
	}})))
	return db
}

func TestBadTagsFailCheckAndCreate(t *testing.T) {
	d := testdb.New(t, "sqlite")
	d.Gorm(t, &Doc{}, &gormid.Series{})
	for _, c := range []struct{ field, tag, cure string }{
		{"Number", "gapless:x", "takes no value"},
		{"Number", "gapless;per:Shop;format:A", "add {####}"},
		{"Number", "gapless;per:Shop;format:{#}{#}", "two counters"},
		{"Number", "gapless;per:Shop;format:{#}}", "in pairs"},
		{"Number", "gapless;per:Shop;format:{#}{Nope}", "{Nope} must name"},
		{"Number", "gapless;per:Shop;format:{#}{Number}", "another field"},
		{"Number", "gapless;per:Shop;format:{#}{Takes}", "no arguments"},
		{"Number", "gapless;per:Shop;format:{#}{Price}", "through a method"},
		{"Number", "gapless;per:Shop;format:{#}{Desk:06}", "no layout"},
		{"Number", "gapless;per:Shop;format:{#}{At};zone:UTC", "needs a layout"},
		{"Number", "gapless;per:Shop;format:{#}{At:YYYY};zone:UTC", "no part of a time"},
		{"Number", "gapless;per:Shop;format:{#}{At:06}", "zone:UTC"},
		{"Number", "gapless;per:Shop;format:{#}{At:06};zone:Mars/Base", "unknown time zone"},
		{"Number", "gapless;per:Shop;format:{#}{At:06};zone:Local", "between machines"},
		{"Number", "gapless;per:Shop;format:{At:2006}-{####};zone:UTC", "too long"},
		{"Number", "gapless;per:Nope", "other stored fields"},
		{"Number", "gapless;per:Shop,At", "is a time"},
		{"Number", "gapless;per:Shop,Price", "an integer, a string or an id"},
		{"Number", "gapless", "needs a unique key"},
		{"Number", "gapless;per:Shop,Desk", "another Desk"},
		{"Loose", "gapless", "needs a unique key"},
		{"Live", "gapless", "over all rows"},
		{"Small", "gapless;format:{#}", "needs a string field"},
		{"Price", "gapless", "an integer or a string"},
	} {
		db := tagged(t, d.Gorm(t), c.field, c.tag)
		check.ErrorHas(t, gormid.Check(db, &Doc{}), "Doc."+c.field, c.cure)
		check.ErrorHas(t, db.Create(&Doc{Shop: 1, Desk: 1, At: now}).Error, "Doc."+c.field, c.cure)
	}
	db := tagged(t, d.Gorm(t), "Number", "gapless;per:Shop,Desk;format:{Desk}-{#}")
	check.Must(t, gormid.Check(db, &Doc{}, &gormid.Series{}))
	check.Equal(t, db.Find(&[]Doc{}).RowsAffected, 0)
}

func TestBadRowsUseNoNumber(t *testing.T) {
	d := testdb.New(t, "sqlite")
	db := tagged(t, d.Gorm(t, &Doc{}, &gormid.Series{}), "Number", "gapless;per:Shop;format:{At:06}{#};zone:UTC")
	good := Doc{Shop: 1, At: now}
	check.Must(t, db.Transaction(func(tx *gorm.DB) error {
		for cure, result := range map[string]*gorm.DB{
			"per field Shop is zero":         tx.Create([]Doc{good, {At: now}}),
			"At: the time is zero":           tx.Create([]Doc{good, {Shop: 1}}),
			"leaves out its per field Shop,": tx.Omit("Shop").Create(ptr(good)),
			"store that field too":           tx.Select("At").Create(ptr(good)),
			"give its value":                 tx.Model(&Doc{}).Create(map[string]any{"shop": gorm.Expr("1"), "at": now}),
			"use clause.OnConflict":          tx.Clauses(clause.Insert{Modifier: "OR REPLACE"}).Create(ptr(good)),
			"too long":                       gormid.KeepNumbers(tx).Create(&Doc{Number: "123456789"}),
		} {
			check.ErrorHas(t, result.Error, "Doc.Number", cure)
		}
		return nil
	}))
	check.ErrorHas(t, tagged(t, d.Gorm(t), "Number", "gapless;per:Shop;format:{Panics}{#}").Create(&good).Error, "Doc.Number", "Panics")
	check.Equal(t, db.Find(&[]Doc{}).RowsAffected, 0)
	wantCounters(t, db)

	db = tagged(t, d.Gorm(t), "Small", "gapless")
	check.Must(t, db.Exec("INSERT INTO docs (small) VALUES (127)").Error)
	check.ErrorHas(t, db.Create(&Doc{}).Error, "Doc.Small", "128 is too long")
}

func TestAMissingTableOrKeyIsReported(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := use(t, d.Gorm(t, &Invoice{}, &Line{}))
		for _, err := range []error{
			gormid.Check(db, &Invoice{}), db.Create(&Invoice{ShopID: 1}).Error, db.Clauses(doNothing).Create(&Invoice{ShopID: 1}).Error,
		} {
			check.ErrorHas(t, err, "Invoice.Number", "AutoMigrate(&gormid.Series{})", "gormid ddl")
		}
		check.Must(t, db.AutoMigrate(&gormid.Series{}))
		report, err := gormid.Inspect(db, &Invoice{}, &Line{}, &gormid.Series{})
		check.Must(t, err)
		check.Equal(t, report.String(), "No findings.\n")
		check.Equal(t, create(t, db), "26-01")

		check.Must(t, db.Migrator().DropIndex(&Invoice{}, "idx_invoices_number"))
		check.ErrorHas(t, gormid.Check(db, &Invoice{}), "Invoice.Number", "in the table", "needs a unique key")
		check.Must(t, db.Exec("CREATE UNIQUE INDEX narrow ON invoices (number)").Error)
		check.ErrorHas(t, gormid.Check(db, &Invoice{}), "Invoice.Number", "another ShopID")
	})
}

func TestANumberThatIsTooLongForTheLiveColumn(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		alter := "ALTER TABLE invoices ALTER number TYPE "
		if d.IsMySQL() {
			d, alter = d.With("sql_mode=''"), "ALTER TABLE invoices MODIFY number "
		}
		db := open(t, d, &Invoice{}, &Ticket{})
		check.Must(t, db.Exec(alter+"varchar(4)").Error)
		check.ErrorHas(t, gormid.Check(db, &Invoice{}), "Invoice.Number", "too long")
		check.Must(t, db.Exec(alter+"varchar(5)").Error)
		check.Must(t, db.Exec(strings.Replace(alter, "invoices", "tickets", 1)+"smallint").Error)
		check.Must(t, gormid.KeepNumbers(db).Create(&Invoice{ShopID: 1, Number: ptr("26-98")}).Error)
		check.Must(t, gormid.KeepNumbers(db).Create(&Ticket{Number: 32767}).Error)
		check.Must(t, db.Transaction(func(tx *gorm.DB) error {
			check.ErrorHas(t, tx.Create([]Invoice{{ShopID: 1}, {ShopID: 1}}).Error, "Invoice.Number", `"26-100" is too long`, "widen")
			check.ErrorHas(t, tx.Create(&Ticket{}).Error, "Ticket.Number", "too long")
			return nil
		}))
		check.Equal(t, create(t, db), "26-99")
		check.Must(t, db.Exec(alter+"varchar(6)").Error)
		check.Equal(t, create(t, db), "26-100")
	})
}

func TestTablesThatCannotKeepThePromiseAreRefused(t *testing.T) {
	testdb.On(t, []string{"mysql", "mariadb"}, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Ticket{})
		for _, c := range []struct{ change, cure string }{
			{"ALTER TABLE tickets ENGINE=MyISAM", "ALTER TABLE `tickets` ENGINE=InnoDB"},
			{"ALTER TABLE gormid_series ENGINE=MyISAM", "ALTER TABLE gormid_series ENGINE=InnoDB"},
			{"ALTER TABLE gormid_series DROP PRIMARY KEY", "has no key"},
		} {
			check.Must(t, db.Exec(c.change).Error)
			check.ErrorHas(t, gormid.Check(db, &Ticket{}), "Ticket.Number", c.cure)
			check.ErrorHas(t, db.Create(&Ticket{}).Error, "Ticket.Number", c.cure)
		}
		wantCounters(t, db)
	})
}

func TestARoleWithoutDDLRightsIsEnough(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		restricted := d.Restricted(t)
		d.Gorm(t, &Invoice{}, &gormid.Series{})
		db := use(t, restricted.Gorm(t))
		check.Must(t, errors.Join(gormid.Check(db, &Invoice{}), db.Clauses(doNothing).Create(&Invoice{ShopID: 1}).Error))
		wantCounters(t, db, shop1+"1")
	})
}

func TestTenantSchemasMustNotShareCounters(t *testing.T) {
	shared, tenant := testdb.New(t, "postgres"), testdb.New(t, "postgres")
	shared.Gorm(t, &gormid.Series{})
	tenant.DSN += "," + shared.Schema
	db := use(t, tenant.Gorm(t, &Ticket{}))
	check.ErrorHas(t, gormid.Check(db, &Ticket{}), "Ticket.Number", "create gormid_series in "+tenant.Schema)
	check.ErrorHas(t, db.Create(&Ticket{}).Error, "Ticket.Number", "create gormid_series in "+tenant.Schema)
	check.Must(t, db.Table(tenant.Schema+".tickets").Create(&Ticket{}).Error)
}

func TestEachSearchPathIsVetted(t *testing.T) {
	shared, tenant := testdb.New(t, "postgres"), testdb.New(t, "postgres")
	db := open(t, shared, &Ticket{})
	tenant.Gorm(t, &Ticket{})
	check.Must(t, db.Create(&Ticket{}).Error)
	check.Must(t, db.Transaction(func(tx *gorm.DB) error {
		check.Must(t, tx.Exec("SET LOCAL search_path = "+tenant.Schema+", "+shared.Schema).Error)
		check.ErrorHas(t, tx.Create(&Ticket{}).Error, "Ticket.Number", "share its counters")
		return nil
	}))
	wantCounters(t, db, "tickets,number,#:1")
}

// sharding has the name of gorm.io/sharding's plugin.
type sharding struct{}

func (sharding) Name() string              { return "gorm:sharding" }
func (sharding) Initialize(*gorm.DB) error { return nil }

func TestTheShardingPluginMustBePassed(t *testing.T) {
	db := open(t, testdb.New(t, "sqlite"))
	check.Must(t, db.Use(sharding{}))
	for _, err := range []error{gormid.Check(db, &Invoice{}), db.Create(&Invoice{ShopID: 1}).Error, gormid.Issue(db, &Invoice{ID: 1})} {
		check.ErrorHas(t, err, "Invoice.Number", `db.Set("sharding_ignore", true)`)
	}
	check.Must(t, db.Set("sharding_ignore", true).Create(&Invoice{ShopID: 1, Lines: []Line{{}}}).Error)
	check.Equal(t, wantOneToN(t, db), 1)
}

// Bill prints a field with a default, and another through a method.
type Bill struct {
	ID     uint
	Kind   string `gorm:"default:INV;size:8"`
	Desk   string `gorm:"size:8"`
	Note   string `gorm:"size:8"`
	Number string `gorm:"gapless;format:{Kind}{Place}-{#};size:32;unique"`
}

func (b Bill) Place() string { return b.Desk }

func TestWhatANumberPrintsMustBeStored(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, note := open(t, d, &Bill{}, &Invoice{}), Bill{Kind: "CN", Note: "x"}
		check.ErrorHas(t, db.Select("Note").Create(&note).Error, "Bill.Number", "leaves out Kind", "store that field too")
		check.Equal(t, note, Bill{Kind: "CN", Note: "x"})
		check.ErrorHas(t, db.Omit("Kind").Model(&Bill{}).Create(map[string]any{"kind": "CN"}).Error, "Bill.Number", "leaves out Kind")
		check.ErrorHas(t, db.Omit("Desk").Create(&Bill{Desk: "A"}).Error, "Bill.Number", "leaves out Desk")
		check.ErrorHas(t, db.Omit("IssuedAt").Create(&Invoice{ShopID: 1}).Error, "Invoice.Number", "leaves out IssuedAt")
		imported := Invoice{ShopID: 1, IssuedAt: now, Number: ptr("26-09")}
		check.ErrorHas(t, db.Scopes(gormid.KeepNumbers).Omit("ShopID").Create(&imported).Error, "Invoice.Number", "leaves out its per field ShopID")
		check.Must(t, db.Scopes(gormid.KeepNumbers).Omit("Note").Create(&Invoice{Number: ptr("old")}).Error) // in no series
		check.Must(t, db.Select("Note").Create([]Bill{{}, {Kind: "INV"}}).Error)
		check.Must(t, db.Omit("Note").Create(&note).Error)
		wantCounters(t, db, "bills,number,CN-#:1", "bills,number,INV-#:2")
	})
}

func TestSettingsThatLackTheirTagAreReported(t *testing.T) {
	type Comma struct {
		ID     uint
		Number int `gorm:"gapless,per:ID"`
	}
	type Bare struct {
		ID     uint
		Number string `gorm:"format:A-{#}"`
		Other  string `gorm:"format:json;gapless:false"`
	}
	db := open(t, testdb.New(t, "sqlite"), &Comma{}, &Bare{})
	check.ErrorHas(t, gormid.Check(db, &Comma{}), "Comma.Number", "semicolons")
	check.ErrorHas(t, db.Create(&Comma{}).Error, "Comma.Number", "semicolons")
	check.Must(t, errors.Join(gormid.Check(db, &Bare{}), db.Create(&Bare{}).Error))
	report, err := gormid.Inspect(db, &Bare{})
	check.Must(t, err)
	check.Equal(t, len(report.Findings), 1)
	check.ErrorHas(t, errors.New(report.String()), "Bare.Number", "format", "gapless:false")
}
