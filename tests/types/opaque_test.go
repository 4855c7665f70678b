package types_test

import (
	"testing"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/opaque"
)

var orderCodec, _ = opaque.New("order", []byte("a key that only these tests use!"))

type orderKind struct{}

func (orderKind) Codec() *opaque.Codec { return orderCodec }

type OrderID = opaque.ID[orderKind]

func TestAnOpaqueIDIsFilledAndStoredAsANumber(t *testing.T) {
	type Order struct {
		ID     OrderID `gorm:"primaryKey;snowflake"`
		Parent *OrderID
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, ids := d.Gorm(t, &Order{}), gormid.New(gormid.Config{})
		check.Must(t, db.Use(ids))
		defer ids.Close()
		orders := make([]Order, 2)
		check.Must(t, db.Create(orders).Error)

		var (
			param  OrderID
			found  Order
			number int64
		)
		check.Must(t, param.UnmarshalParam(orders[1].ID.String()))
		check.Must(t, db.First(&found, param).Error)
		check.Equal(t, found, orders[1])
		check.Must(t, db.Raw("SELECT max(id) FROM orders").Scan(&number).Error)
		check.Equal(t, number, int64(found.ID))
	})
}
