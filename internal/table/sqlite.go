package table

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/gormid/gormid/internal/server"
)

const (
	// The one primary key that needs no index is the rowid. A trigger cannot change
	// a new row here, but it can drop one with RAISE(IGNORE), and so can a constraint.
	sqliteColumns = `SELECT c.name AS field, c.type, c.dflt_value AS "default", CASE WHEN c."notnull"
		THEN 'NO' END AS "null",
			CASE WHEN c.hidden > 1 THEN 'STORED GENERATED'
				WHEN c.pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(t.name) WHERE origin = 'pk')
					THEN 'auto_increment'
			END AS extra, m.type AS kind, CASE WHEN c.cid = 0 THEN m.sql END AS definition,
			m.sql LIKE '%ON CONFLICT IGNORE%' OR EXISTS (SELECT 1 FROM sqlite_master
				WHERE type = 'trigger' AND tbl_name = t.name COLLATE NOCASE
				AND sql LIKE '%INSERT%RAISE%IGNORE%') AS has_trigger
		FROM (SELECT ? AS name) t, pragma_table_xinfo(t.name) c
		LEFT JOIN sqlite_master m ON m.name = t.name COLLATE NOCASE AND m.type IN ('table', 'view') ORDER BY c.cid`

	// SQLite keeps expressions and predicates only as text in the CREATE statement.
	sqliteIndexes = `SELECT i.name AS key_name, c.name AS column_name, NULLIF(c.coll, 'BINARY') AS collate_name
		FROM pragma_index_list(?) i, pragma_index_xinfo(i.name) c
		WHERE i."unique" AND NOT i.partial AND c.key ORDER BY i.seq, c.seqno`
)

var strictTable = regexp.MustCompile(`(?i)\)[\w\s,]*\bSTRICT\b[\w\s,]*$`)

func (r Reader) describeSQLite(d *Description, quotedTable string) error {
	columns, err := r.Records(sqliteColumns, BareName(quotedTable))
	if len(columns) == 0 {
		return err
	}
	table := columns[0]
	d.Columns, d.IsView = r.columnsOf(columns), table["kind"] == "view"
	if table["has_trigger"] == "1" {
		d.addTrigger("")
	}
	if strictTable.MatchString(table["definition"]) {
		for _, c := range d.Columns {
			c.KeepsText = strings.EqualFold(c.Type.Name, "text")
		}
	} else if !d.IsView {
		r.findTextUUIDs(d, quotedTable)
	}
	indexes, err := r.Records(sqliteIndexes, BareName(quotedTable))
	d.indexes = server.UniqueIndexes(indexes)
	return err
}

// findTextUUIDs looks at the first row, because the type of a column does not say
// whether it has text or bytes. The shortest text of a UUID has 32 characters.
func (r Reader) findTextUUIDs(d *Description, quotedTable string) {
	tests := make([]string, len(d.Columns))
	for i, c := range d.Columns {
		name := server.SQLite.Quote(c.Name)
		tests[i] = "typeof(" + name + ") = 'text' AND length(" + name + ") >= 32 AS c" + strconv.Itoa(i)
	}
	first, _ := r.Records("SELECT " + strings.Join(tests, ", ") + " FROM " + quotedTable + " LIMIT 1")
	for i := 0; len(first) > 0 && i < len(d.Columns); i++ {
		d.Columns[i].KeepsText = first[0]["c"+strconv.Itoa(i)] == "1"
	}
}
