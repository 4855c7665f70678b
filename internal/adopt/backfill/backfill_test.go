package backfill

import (
	"log"
	"log/slog"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

type row struct {
	ID     int
	Ticket types.UUID `gorm:"uuidbin"`
}

// oldRow is a row from before the tag was added.
type oldRow struct {
	ID     int
	Ticket types.UUID
}

func TestEachBatchStartsAfterTheLastAndProgressIsLogged(t *testing.T) {
	db := testdb.New(t, "sqlite").Gorm(t, &row{})
	check.Must(t, db.Table("rows").Create(make([]oldRow, batchSize+1)).Error)
	stmt := gorm.Statement{DB: db}
	check.Must(t, stmt.Parse(&row{}))

	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))

	db, statements := testdb.Record(db)
	changed, err := Run(db, model.Resolver{Server: dialect.Of(db.Dialector)}.Resolve(stmt.Schema), nil)
	check.Must(t, err)
	check.Equal(t, changed, batchSize+1)
	for text, phrases := range map[string][]string{
		strings.Join(statements.Take(), "\n"): {"`id` > 200 ORDER", "`id` > 201 ORDER"},
		logged.String():                       {`backfilling" table=rows rows=200`, `done" table=rows rows=201`},
	} {
		for _, phrase := range phrases {
			if !strings.Contains(text, phrase) {
				t.Errorf("no %q in:\n%s", phrase, text)
			}
		}
	}
}
