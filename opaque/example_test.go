package opaque_test

import (
	"encoding/json"
	"fmt"

	"github.com/gormid/gormid/opaque"
)

// Make the codec at start-up, with 32 random bytes from your secret store.
var orderCodec, _ = opaque.New("order", []byte("example key: load yours instead!"))

type orderKind struct{}

func (orderKind) Codec() *opaque.Codec { return orderCodec }

type OrderID = opaque.ID[orderKind]

func ExampleID() {
	type Order struct {
		ID OrderID `gorm:"primaryKey;snowflake" json:"id"`
	}
	text, _ := json.Marshal(Order{ID: 1541815603606036480})
	fmt.Println(string(text))

	fmt.Println(json.Unmarshal([]byte(`{"id": "1541815603606036480"}`), &Order{}))
	// Output:
	// {"id":"5psa0x5b30rs73gsjhxqxx75ed"}
	// opaque: invalid token: "1541815603606036480" is no order id
}
