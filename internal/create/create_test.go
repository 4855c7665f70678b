package create_test

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/create"
	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/table"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

type card struct {
	ID     types.UUID `gorm:"uuidbin"`
	Ticket types.UUID `gorm:"uuidbin"`
	Email  string     `gorm:"unique"`
}

func TestEveryWayOutLeavesTheStatementAsItWas(t *testing.T) {
	errStop := errors.New("stop")
	for _, before := range []string{"gorm:before_create", "gorm:create", "gormid:mend", "gorm:after_create"} {
		db := testdb.New(t, "sqlite").Gorm(t, &card{})
		check.Must(t, create.Register(db, model.Resolver{Server: dialect.Of(db.Dialector), Namer: db.NamingStrategy}, &table.Tables{Server: dialect.Of(db.Dialector)}))
		check.Must(t, db.Callback().Create().Before(before).Register("stop", func(tx *gorm.DB) { _ = tx.AddError(errStop) }))

		conflict := clause.OnConflict{Columns: []clause.Column{{Name: "email"}}, UpdateAll: true}
		tx := db.Select("Email").Clauses(conflict).Create(&card{})
		check.ErrorIs(t, tx.Error, errStop)
		stmt := tx.Statement
		delete(stmt.Clauses, "INSERT") // these two are GORM's own
		delete(stmt.Clauses, "VALUES")
		check.Equal(t, slices.Collect(maps.Keys(stmt.Clauses)), []string{"ON CONFLICT"})
		check.Equal(t, []any{stmt.Clauses["ON CONFLICT"].Expression, stmt.Selects}, []any{conflict, []string{"Email"}})
		check.Equal(t, []any{stmt.ConnPool, stmt.Schema.LookUpField("Ticket").Updatable}, []any{db.ConnPool, true})
	}
}
