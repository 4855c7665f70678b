// Quickstart creates a few rows in an embedded SQLite database, prints them as
// JSON, and decodes one id.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/glebarez/sqlite"
	"gorm.io/gorm"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/types"
)

// Order gets both of its ids on Create.
type Order struct {
	ID     types.ID   `gorm:"primaryKey;snowflake"`
	Ticket types.UUID `gorm:"uuidbin"`
	Item   string
}

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	db, err := gorm.Open(sqlite.Open(":memory:"))
	if err != nil {
		return err
	}
	ids := gormid.New(gormid.Config{})
	if err := db.Use(ids); err != nil {
		return err
	}
	defer ids.Close()

	if err := db.AutoMigrate(&Order{}); err != nil {
		return err
	}
	orders := []Order{{Item: "tea"}, {Item: "kettle"}, {Item: "cups"}}
	if err := db.Create(&orders).Error; err != nil {
		return err
	}
	for _, order := range orders {
		if err := json.NewEncoder(out).Encode(order); err != nil {
			return err
		}
	}

	id := orders[0].ID
	parts := ids.Snowflake().Status().Layout.Decode(int64(id))
	_, err = fmt.Fprintf(out, "%v was made at %s on node %d, with sequence number %d\n",
		id, parts.Time.Format(time.RFC3339Nano), parts.Node, parts.Sequence)
	return err
}
