package types_test

import (
	"database/sql/driver"
	"fmt"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// Sharding plugins route on "column = ?", and hand the bound value to their algorithm.
func TestWhatIsBound(t *testing.T) {
	db := testdb.New(t, "sqlite").Gorm(t)
	id := types.ID(5).GormValue(t.Context(), db)
	check.Equal(t, id.SQL, "?")
	check.Equal(t, id.Vars, []any{int64(5)})

	for _, u := range []interface {
		gorm.Valuer
		Bytes() []byte
	}{types.UUID(example), types.SwappedUUID(example)} {
		expr := u.GormValue(t.Context(), db)
		check.Equal(t, expr.SQL, "?")
		check.Equal(t, expr.Vars[0].(fmt.Stringer).String(), canonical)
		sent, err := driver.DefaultParameterConverter.ConvertValue(expr.Vars[0])
		check.Must(t, err)
		check.Equal(t, sent, driver.Value(u.Bytes()))
	}
}
