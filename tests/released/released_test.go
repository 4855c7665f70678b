// Package released_test reads what each release stored. The programs that wrote
// the fixtures are beside them, in testdata.
package released_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/sqltable"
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

// format names the folder of one release's fixtures.
type format string

func (f format) read(t *testing.T, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", string(f), name))
	check.Must(t, err)
	return data
}

func (f format) restore(t *testing.T, d testdb.DB) {
	dump := string(f.read(t, d.Kind+".sql"))
	if d.IsBefore(t, "mysql", 8) {
		dump = strings.ReplaceAll(dump, "utf8mb4_0900_ai_ci", "utf8mb4_general_ci")
	}
	testdb.Exec(t, d.SQL(t), strings.Split(strings.TrimSuffix(dump, ";\n"), ";\n")...)
}

// eachDump runs test on each database, restored from each release's dump.
func eachDump(t *testing.T, test func(*testing.T, testdb.DB, format)) {
	for _, f := range []format{"v1", "v2"} {
		t.Run(string(f), func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, d testdb.DB) {
				f.restore(t, d)
				test(t, d, f)
			})
		})
	}
}

func TestRowsJSONGobAndTokensAgree(t *testing.T) {
	eachDump(t, func(t *testing.T, d testdb.DB, f format) {
		var stored, fromJSON, fromGob []Record
		db, statements := testdb.Record(d.Gorm(t))
		check.Must(t, db.AutoMigrate(&Record{}))
		for _, statement := range statements.Take() {
			if strings.HasPrefix(statement, "ALTER") || strings.HasPrefix(statement, "CREATE") {
				t.Errorf("AutoMigrate changed the released table: %s", statement)
			}
		}
		check.Must(t, db.Order("id").Find(&stored).Error)
		check.Must(t, json.Unmarshal(f.read(t, d.Kind+".json"), &fromJSON))
		check.Must(t, gob.NewDecoder(bytes.NewReader(f.read(t, d.Kind+".gob"))).Decode(&fromGob))
		check.Equal(t, len(stored), 2)
		check.Equal(t, fromJSON, stored)
		check.Equal(t, fromGob, stored)

		written, err := json.Marshal(stored)
		check.Must(t, err)
		check.Equal(t, string(written)+"\n", string(f.read(t, d.Kind+".json")))
		for _, record := range stored {
			check.Must(t, db.Where(&record).Take(&Record{}).Error)
		}
	})
}

func TestBothTablesGoOnWhereTheyWere(t *testing.T) {
	eachDump(t, func(t *testing.T, d testdb.DB, f format) {
		store, err := segment.SQL(t.Context(), d.SQL(t), segment.SQLConfig{NoCreate: true, FailoverGap: 1000})
		check.Must(t, err)
		counters := segment.New(store, segment.Config{Strict: true})
		defer counters.Close()
		db, ids := d.Gorm(t), gormid.New(gormid.Config{Lease: snowflake.LeaseConfig{Nodes: 4}, Segments: counters})
		check.Must(t, db.Use(ids))
		defer ids.Close()
		check.Must(t, gormid.Check(db, &Record{}))

		var added, last Record
		check.Must(t, db.Create(&added).Error)
		check.Must(t, db.Last(&last).Error)
		check.Equal(t, last, added)
		status := ids.Snowflake().Status()
		if f == "v2" && d.Kind != "sqlite" { // The dump has the marks of another server.
			check.Equal(t, []any{added.Number, status.Recovering, status.Node}, []any{types.ID(1003), true, 3})
		} else {
			// A SQLite file that comes without the file beside it may be a backup.
			check.Equal(t, []any{added.Number, status.Recovering}, []any{types.ID(3), d.Kind == "sqlite"})
			check.Equal(t, status.Node != 0, true) // node 0 is still held
		}
	})
}

func TestKeysStayOnTheirShards(t *testing.T) {
	var shards map[string][]int
	check.Must(t, json.Unmarshal(format("v2").read(t, "shards.json"), &shards))
	check.Equal(t, len(shards), 6)
	for text, want := range shards {
		keys := []any{text}
		if id, err := types.ParseID(text); err == nil {
			keys = append(keys, id, opaque.ID[kind](id))
		} else if u, err := types.ParseUUID(text); err == nil {
			keys = append(keys, u, types.SwappedUUID(u))
		}
		for i, key := range keys {
			shard, err := gormid.Shards(10).Of(key)
			check.Must(t, err)
			check.Equal(t, shard, want[i])
		}
	}
}

func TestTheRowsOfLossesAndStartsAreRead(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := d.SQL(t)
		for _, table := range []sqltable.Format{sqltable.Nodes, sqltable.Counters} {
			ddl, err := table.DDL(dialect.Of(d.Dialector(t)).Family, "")
			check.Must(t, err)
			testdb.Exec(t, db, ddl)
		}
		testdb.Exec(t, db, strings.Split(strings.TrimSpace(string(format("v4").read(t, "rows.sql"))), "\n")...)

		// The rows have one loss, and the marks of another server, which is one more.
		store, err := segment.SQL(t.Context(), db, segment.SQLConfig{FailoverGap: 1_000_000})
		check.Must(t, err)
		for name, want := range map[string]int64{"noted": 1_100_061, "full": 1_100_061, "idle": 2_000_011, "new": 1_100_001} {
			first, err := store.Reserve(t.Context(), name, 1)
			check.Must(t, err)
			check.Equal(t, first, want)
		}
		g, err := snowflake.Lease(t.Context(), db, snowflake.LeaseConfig{Nodes: 8})
		check.Must(t, err)
		defer g.Close()
		check.Equal(t, []any{g.Status().Recovering, g.Status().Node % 4}, []any{true, 3})
	})
}
