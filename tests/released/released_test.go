// Package released_test reads what the first release stored. See testdata/write.
package released_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/opaque"
	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

var codec, _ = opaque.New("record", []byte("0123456789abcdef"))

type kind struct{}

func (kind) Codec() *opaque.Codec { return codec }

type Record struct {
	ID      types.ID          `gorm:"primaryKey;snowflake"`
	UUID    types.UUID        `gorm:"uuidbin"`
	Swapped types.SwappedUUID `gorm:"uuidbin"`
	Token   opaque.ID[kind]   `gorm:"snowflake"`
	Number  types.ID          `gorm:"segment"`
	Parent  *types.UUID
}

func fixture(t *testing.T, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	check.Must(t, err)
	return data
}

func restore(t *testing.T, d testdb.DB) {
	testdb.Exec(t, d.SQL(t), strings.Split(strings.TrimSuffix(string(fixture(t, d.Kind+".sql")), ";\n"), ";\n")...)
}

func TestRowsJSONGobAndTokensAgree(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		restore(t, d)
		var stored, fromJSON, fromGob []Record
		db, statements := testdb.Record(d.Gorm(t))
		check.Must(t, db.AutoMigrate(&Record{}))
		for _, statement := range statements.Take() {
			if strings.HasPrefix(statement, "ALTER") || strings.HasPrefix(statement, "CREATE") {
				t.Errorf("AutoMigrate changed the released table: %s", statement)
			}
		}
		check.Must(t, db.Order("id").Find(&stored).Error)
		check.Must(t, json.Unmarshal(fixture(t, d.Kind+".json"), &fromJSON))
		check.Must(t, gob.NewDecoder(bytes.NewReader(fixture(t, d.Kind+".gob"))).Decode(&fromGob))
		check.Equal(t, len(stored), 2)
		check.Equal(t, fromJSON, stored)
		check.Equal(t, fromGob, stored)

		written, err := json.Marshal(stored)
		check.Must(t, err)
		check.Equal(t, string(written)+"\n", string(fixture(t, d.Kind+".json")))
		for _, record := range stored {
			check.Must(t, db.Where(&record).Take(&Record{}).Error)
		}
	})
}

func TestBothTablesGoOnWhereTheyWere(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		restore(t, d)
		store, err := segment.SQL(t.Context(), d.SQL(t), segment.SQLConfig{NoCreate: true})
		check.Must(t, err)
		counters := segment.New(store, segment.Config{Strict: true})
		defer counters.Close()
		db, ids := d.Gorm(t), gormid.New(gormid.Config{Lease: snowflake.LeaseConfig{Nodes: 2}, Segments: counters})
		check.Must(t, db.Use(ids))
		defer ids.Close()
		check.Must(t, gormid.Check(db, &Record{}))

		var added, last Record
		check.Must(t, db.Create(&added).Error)
		check.Must(t, db.Last(&last).Error)
		check.Equal(t, last, added)
		check.Equal(t, added.Number, 3)
		check.Equal(t, ids.Snowflake().Status().Node, 1) // node 0 is still held
	})
}
