package audit_test

import (
	"testing"

	"github.com/gormid/gormid/internal/adopt/audit"
	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

type Depot struct {
	ID   types.UUID
	Vans []Van
}

type Van struct {
	ID      int
	DepotID types.SwappedUUID
	Depot   Depot
}

func TestAFindingOnARelationIsGivenOnce(t *testing.T) {
	db := testdb.New(t, "sqlite").Gorm(t, &Depot{}, &Van{})
	a := audit.New(db, model.Resolver{Server: dialect.Of(db.Dialector)}.Resolve, []any{&Depot{}, &Van{}})
	check.Must(t, a.Check())
	check.Equal(t, len(a.Findings), 1)
	check.Equal(t, a.Findings[0].Error(), "gormid: Van.DepotID: it is a types.SwappedUUID, but refers to Depot.ID, which is a types.UUID; give it that type")
}
