package dialect_test

import (
	"testing"

	"github.com/glebarez/sqlite"
	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/testkit/check"
)

type renamed struct{ gorm.Dialector }

func (renamed) Name() string { return "other" }

func TestAFamilyIsKnownByNameOrByItsTypes(t *testing.T) {
	for _, c := range []struct {
		dialector      gorm.Dialector
		named, renamed dialect.Family
	}{
		{mysql.Open(""), dialect.MySQL, dialect.MySQL},
		{postgres.Open(""), dialect.Postgres, dialect.Postgres},
		{sqlite.Open(""), dialect.SQLite, dialect.Unknown}, // Oracle says blob too
	} {
		check.Equal(t, dialect.Of(c.dialector), c.named)
		check.Equal(t, dialect.Of(renamed{c.dialector}), c.renamed)
	}
}
