package plugin_test

import (
	"errors"
	"slices"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
	"github.com/gormid/gormid/uuidbin"
)

type Reader struct {
	ID        types.ID   `gorm:"primaryKey;snowflake"`
	Token     types.UUID `gorm:"uuidbin"`
	Email     string     `gorm:"size:9;unique"`
	Tenant    int
	Age       int
	DeletedAt gorm.DeletedAt
	Loans     []Loan
}

type Loan struct {
	ID       types.ID `gorm:"primaryKey;snowflake"`
	Tenant   int
	ReaderID types.ID
	Reader   *Reader
}

// filters are ways to keep a handle from tenant 1's reader, and to show it tenant 2's.
var filters = map[string]func(*testing.T, *gorm.DB) *gorm.DB{
	"a query callback": func(t *testing.T, db *gorm.DB) *gorm.DB {
		check.Must(t, db.Callback().Query().Before("gorm:query").Register("tenant", func(tx *gorm.DB) { tx.Where("tenant = ?", 2) }))
		return db
	},
	"a callback that asks": func(t *testing.T, db *gorm.DB) *gorm.DB {
		check.Must(t, db.Callback().Query().Before("gorm:query").Register("tenant", func(tx *gorm.DB) {
			var allowed []int
			if tx.Statement.Table == "readers" {
				check.Must(t, tx.Session(&gorm.Session{NewDB: true}).Raw("SELECT 2").Find(&allowed).Error)
				tx.Where("tenant IN ?", allowed)
			}
		}))
		return db
	},
	"a condition": func(_ *testing.T, db *gorm.DB) *gorm.DB { return db.Where("tenant = 2").Or("tenant = 3") },
	"a scope": func(_ *testing.T, db *gorm.DB) *gorm.DB {
		return db.Scopes(func(tx *gorm.DB) *gorm.DB { return tx.Where(&Reader{Tenant: 2}) })
	},
	"a join": func(_ *testing.T, db *gorm.DB) *gorm.DB {
		return db.Joins("JOIN (SELECT 2 AS allowed) rights ON allowed = tenant")
	},
	"soft delete": func(t *testing.T, db *gorm.DB) *gorm.DB {
		check.Must(t, db.Delete(&Reader{}, "tenant = 1").Error)
		return db
	},
}

// twoTenants returns a handle with no plugin or filter, and a stored reader of each tenant.
func twoTenants(t *testing.T, d testdb.DB) (admin *gorm.DB, theirs, ours Reader) {
	admin = d.Gorm(t, &Reader{}, &Loan{})
	theirs = Reader{ID: 1, Token: uuidbin.NewV7(), Email: "theirs", Tenant: 1}
	ours = Reader{ID: 2, Token: uuidbin.NewV7(), Email: "ours", Tenant: 2}
	check.Must(t, admin.Create([]Reader{theirs, ours}).Error)
	return admin, theirs, ours
}

func TestAReadBackRevealsOnlyWhatItsHandleWouldFind(t *testing.T) {
	for name, filter := range filters {
		t.Run(name, func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, d testdb.DB) {
				admin, theirs, ours := twoTenants(t, d)
				db := filter(t, faked(t, d.Gorm(t))).Session(&gorm.Session{})
				skip := db.Clauses(clause.OnConflict{DoNothing: true}).Session(&gorm.Session{})

				// A new row gets its ids, even one that the handle cannot find afterwards.
				readers := []Reader{{Email: "theirs", Tenant: 2}, {Email: "ours", Tenant: 2}, {Email: "new", Tenant: 9}}
				check.Must(t, skip.Create(&readers).Error)
				check.Equal(t, readers[:2], []Reader{{Email: "theirs", Tenant: 2}, ours})
				wantStored(t, admin.Where("tenant = 9"), "id", readers[2])

				named := Reader{ID: theirs.ID, Email: "theirs"}
				check.Must(t, skip.Create(&named).Error)
				check.Equal(t, named, Reader{ID: theirs.ID, Email: "theirs"})

				check.ErrorIs(t, skip.Create(&Reader{Email: "theirs", Loans: []Loan{{}}}).Error, gorm.ErrDuplicatedKey)
				wantCount(t, admin, "loans", 0)

				updated := Reader{Email: "theirs", Age: 5}
				setAge := clause.OnConflict{Columns: email, DoUpdates: clause.AssignmentColumns([]string{"age"})}
				check.Must(t, db.Clauses(setAge).Create(&updated).Error)
				check.Equal(t, updated, Reader{ID: theirs.ID, Email: "theirs", Age: 5})
			})
		})
	}
}

func TestAnAssociationCannotReachAHiddenRow(t *testing.T) {
	for _, name := range []string{"a query callback", "soft delete"} {
		t.Run(name, func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, d testdb.DB) {
				admin, theirs, ours := twoTenants(t, d)
				db := filters[name](t, faked(t, d.Gorm(t)))
				loan := Loan{Reader: &Reader{Email: "theirs"}}
				check.ErrorIs(t, db.Create(&loan).Error, gorm.ErrDuplicatedKey)
				check.Equal(t, loan, Loan{Reader: &Reader{Email: "theirs"}})
				wantCount(t, admin, "loans", 0)

				loan = Loan{Reader: &Reader{Email: "ours", Tenant: 2}}
				check.Must(t, db.Create(&loan).Error)
				check.Equal(t, *loan.Reader, ours)

				// As in plain GORM, a key that the caller brought is its own affair.
				loan = Loan{Reader: &Reader{ID: theirs.ID, Email: "theirs"}}
				check.Must(t, db.Create(&loan).Error)
				check.Equal(t, []any{loan.ReaderID, loan.Reader.Token}, []any{theirs.ID, types.UUID{}})
			})
		})
	}
}

func TestAnAssociationOfAStatementWithConditionsGetsOnlyItsKey(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		_, theirs, _ := twoTenants(t, d)
		loan := Loan{Reader: &Reader{Email: "theirs"}}
		check.Must(t, faked(t, d.Gorm(t)).Where("tenant = 2").Create(&loan).Error)
		check.Equal(t, *loan.Reader, Reader{ID: theirs.ID, Email: "theirs"})
	})
}

func TestATenantsHandleCanUpsertIntoASharedTable(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, old := open(t, d, &Badge{}), Badge{Email: "a"}
		check.Must(t, db.Create(&old).Error)
		setAge := clause.OnConflict{Columns: email, DoUpdates: clause.AssignmentColumns([]string{"age"})}
		for _, scoped := range []*gorm.DB{db.Where("tenant_id = ?", 1), db.Where(map[string]any{"tenant_id": 1})} {
			badge := Badge{Email: "a"}
			check.Must(t, scoped.Clauses(setAge).Create(&badge).Error)
			check.Equal(t, badge, Badge{ID: old.ID, Email: "a"})
		}
	})
}

func TestUnscopedReadsADeletedRowBack(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		_, theirs, _ := twoTenants(t, d)
		db, reader := filters["soft delete"](t, faked(t, d.Gorm(t))), Reader{Email: "theirs", Tenant: 1}
		check.Must(t, db.Unscoped().Clauses(clause.OnConflict{DoNothing: true}).Create(&reader).Error)
		check.Equal(t, reader, theirs)

		loan := Loan{Reader: &Reader{Email: "theirs", Tenant: 1}}
		check.Must(t, db.Unscoped().Create(&loan).Error)
		check.Equal(t, *loan.Reader, theirs)
	})
}

func TestAHandleThatMayNotQueryStillCreatesNewRows(t *testing.T) {
	for name, refuse := range map[string]func(*gorm.DB){
		"an error": func(tx *gorm.DB) { _ = tx.AddError(errors.New("no tenant")) },
		"a panic":  func(*gorm.DB) { panic("no tenant") },
	} {
		t.Run(name, func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, d testdb.DB) {
				admin, _, _ := twoTenants(t, d)
				db, loan := faked(t, d.Gorm(t)), Loan{Reader: &Reader{Email: "new"}}
				check.Must(t, db.Callback().Query().Before("gorm:query").Register("tenant", refuse))
				check.Must(t, db.Create(&loan).Error)
				wantStored(t, admin.Where("email = 'new'"), "id", *loan.Reader)
				check.ErrorHas(t, db.Create(&Loan{Reader: &Reader{Email: "ours"}}).Error, "does not find", "no tenant")
			})
		})
	}
}

func TestARowThatAPolicyHidesIsNotReadBack(t *testing.T) {
	d := testdb.New(t, "postgres")
	restricted := d.Restricted(t)
	admin, _, ours := twoTenants(t, d)
	mustExec(t, admin, "ALTER TABLE readers ENABLE ROW LEVEL SECURITY", "CREATE POLICY own ON readers USING (tenant = 2)")
	readers := []Reader{{Email: "theirs", Tenant: 2}, {Email: "ours", Tenant: 2}}
	check.Must(t, faked(t, restricted.Gorm(t)).Clauses(clause.OnConflict{DoNothing: true}).Create(&readers).Error)
	check.Equal(t, readers, []Reader{{Email: "theirs", Tenant: 2}, ours})
}

func TestAFilterAddsNoQueryToAnUpsert(t *testing.T) {
	for name, filter := range filters {
		t.Run(name, func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, d testdb.DB) {
				twoTenants(t, d)
				db, wire := d.Wired(t)
				check.Must(t, faked(t, db).Create(&Reader{Email: "first"}).Error)
				db = filter(t, db).Clauses(clause.OnConflict{DoNothing: true})
				wire.Take()
				check.Must(t, db.Create([]Reader{{Email: "theirs"}, {Email: "ours"}, {Email: "new"}}).Error)
				sent := slices.DeleteFunc(wire.Take(), func(query string) bool { return query == "SELECT 2" }) // the callback's own
				check.Equal(t, len(sent), 2)
			})
		})
	}
}
