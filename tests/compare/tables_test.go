//go:build !race

package compare_test

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/testkit/testdb"
)

// table describes a table and its first rows. The tests read and write it with
// database/sql, so that what they see does not depend on the code under test.
type table struct {
	columns string // name:kind, where the kind is key, ref (a foreign key), text, int or time
	keys    string // of the hand-written table
	rows    string // A to E are keys, and - is NULL
}

var tables = map[string]table{
	"depots":  {"id:key name:text", "PRIMARY KEY (id)", "A a, B b, C c"},
	"vans":    {"id:key name:text depot_id:ref serial:int deleted_at:time", "PRIMARY KEY (id), UNIQUE (serial)", "A a A 1 -, B b B 2 -, C c - 3 -"},
	"gates":   {"id:key name:text depot_id:ref", "PRIMARY KEY (id), UNIQUE (name)", "A a A, B b B"},
	"notes":   {"id:key name:text owner_id:ref owner_type:text depot_id:key", "PRIMARY KEY (id)", "A a A depot A, B b B depot B, C c A other C"},
	"toys":    {"number:int owner_id:ref owner_type:text", "PRIMARY KEY (number)", "1 A depot, 2 B depot, 3 C depot"},
	"routes":  {"id:key name:text", "PRIMARY KEY (id), UNIQUE (name)", "A a, B b, C c"},
	"badges":  {"number:int route_id:ref", "PRIMARY KEY (number)", "1 A, 2 B"},
	"parts":   {"id:key name:text parent_id:ref", "PRIMARY KEY (id)", "A a B, B b C, C c A"},
	"hubs":    {"id:key name:text", "PRIMARY KEY (id)", "A a, B b"},
	"stops":   {"hub_id:key route_id:key", "PRIMARY KEY (hub_id, route_id)", "A A, A B, B B"},
	"visits":  {"hub_id:key route_id:key deleted_at:time", "PRIMARY KEY (hub_id, route_id)", "A A -, A B -, B B -"},
	"shifts":  {"at_id:key on_id:key name:text", "PRIMARY KEY (at_id, on_id)", "A B ab, B C bc, B A ba"},
	"slots":   {"id:key name:text shift_at:ref shift_on:ref", "PRIMARY KEY (id)", "A a A B, B b B C, C c B A"},
	"permits": {"id:key name:text approver_id:key origin_route_id:ref", "PRIMARY KEY (id)", "A a - A, B b C B"},
}

func (t table) split() (names, kinds []string) {
	for column := range strings.FieldsSeq(t.columns) {
		name, kind, _ := strings.Cut(column, ":")
		names, kinds = append(names, name), append(kinds, kind)
	}
	return names, kinds
}

// storage is how one world keeps its keys in one database.
type storage struct {
	testdb.DB
	pool       *sql.DB
	tables     map[string]table
	types      map[string]string // of the kinds of column that have an unusual one
	keyType    reflect.Type
	stringRefs bool
	hasSeries  bool           // the table of gapless counters
	uuidColumn bool           // the server has one, and keys are in it
	keys       map[string]any // by letter
}

func (s storage) isBinary(kind string) bool {
	return s.keyType.Kind() == reflect.Array && !s.uuidColumn && (kind == "key" || kind == "ref" && !s.stringRefs)
}

func (s storage) columnType(kind string) string {
	isKey := kind == "key" || kind == "ref"
	switch {
	case s.types[kind] != "":
		return s.types[kind]
	case kind == "text", kind == "ref" && s.stringRefs, isKey && s.keyType.Kind() == reflect.String:
		return "varchar(50)"
	case kind == "time":
		return "timestamp NULL"
	case s.isBinary(kind):
		return map[bool]string{true: "binary(16)", false: "blob"}[s.IsMySQL()]
	case isKey && s.uuidColumn:
		return "uuid"
	}
	return "bigint"
}

// ddl is the table as an older application has it: with no auto-increment, and text for a string.
func (s storage) ddl(name string) string {
	names, kinds := s.tables[name].split()
	for i := range names {
		names[i] += " " + s.columnType(kinds[i])
	}
	return fmt.Sprintf("CREATE TABLE %s (%s, %s)", name, strings.Join(names, ", "), s.tables[name].keys)
}

func (s storage) literal(cell, kind string) string {
	key, isKey := s.keys[cell]
	switch {
	case cell == "-":
		return "NULL"
	case isKey && s.isBinary(kind):
		return fmt.Sprintf("X'%x'", key.(interface{ Bytes() []byte }).Bytes())
	case isKey:
		cell = textOf(key)
	}
	return "'" + cell + "'"
}

// reset gives a table its first rows.
func (s storage) reset(t *testing.T, name string) {
	names, kinds := s.tables[name].split()
	var rows []string
	for row := range strings.SplitSeq(s.tables[name].rows, ",") {
		cells := strings.Fields(row)
		for i := range cells {
			cells[i] = s.literal(cells[i], kinds[i])
		}
		rows = append(rows, "("+strings.Join(cells, ", ")+")")
	}
	if name == "vans" && s.hasSeries {
		testdb.Exec(t, s.pool, "DELETE FROM gormid_series")
	}
	testdb.Exec(t, s.pool, "DELETE FROM "+name, fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", name, strings.Join(names, ", "), strings.Join(rows, ", ")))
}

// read returns a table's rows, with each key as its text. A key that is not in
// its column's form comes out as something else.
func (s storage) read(pool gorm.ConnPool, name string) (rows [][]string, err error) {
	names, kinds := s.tables[name].split()
	result, err := pool.QueryContext(context.Background(), "SELECT "+strings.Join(names, ", ")+" FROM "+name)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	cells, targets := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range cells {
		targets[i] = &cells[i]
	}
	for result.Next() {
		if err := result.Scan(targets...); err != nil {
			return nil, err
		}
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = s.cellText(cell, kinds[i])
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, slices.Compare)
	return rows, result.Err()
}

func (s storage) cellText(cell sql.NullString, kind string) string {
	switch {
	case !cell.Valid:
		return "-"
	case kind == "time":
		return "deleted"
	case !s.isBinary(kind):
		return cell.String
	}
	key := reflect.New(s.keyType).Interface()
	if len(cell.String) != 16 || key.(sql.Scanner).Scan([]byte(cell.String)) != nil {
		return fmt.Sprintf("not binary: %q", cell.String)
	}
	return textOf(key)
}
