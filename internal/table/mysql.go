package table

import (
	"strings"

	"github.com/gormid/gormid/internal/server"
)

// describeMySQL starts from SHOW CREATE TABLE. On MySQL 8, every other way to ask starts
// the transaction's snapshot, after which the application would read older rows.
func (r Reader) describeMySQL(d *Description, quotedTable string) error {
	shown, err := show(r.Query, "CREATE TABLE", quotedTable)
	switch {
	case err == nil && len(shown) == 0:
		return nil
	case err == nil && shown[0]["create table"] != "":
		d.readCreateTable(shown[0]["create table"])
	default: // It is a view, or the account has rights to single columns only.
		d.IsView = err == nil
		if err := r.showParts(d, quotedTable); err != nil {
			return err
		}
	}
	if r.Aside != nil && d.IsKnown() {
		r.readExtras(d, quotedTable)
	}
	return nil
}

func (r Reader) showParts(d *Description, quotedTable string) error {
	query := r.Aside
	if query == nil {
		query = r.Query
	}
	columns, err := show(query, "COLUMNS FROM", quotedTable)
	d.Columns = r.columnsOf(columns)
	if err != nil || d.IsView {
		return err
	}
	indexes, err := show(query, "INDEX FROM", quotedTable)
	d.indexes = server.UniqueIndexes(indexes)
	return err
}

// show has no answer for a table that does not exist. SHOW is the form that Vitess
// and other proxies send on to a real table.
func show(query Query, what, quotedTable string) ([]server.Record, error) {
	records, err := query.Records("SHOW " + what + " " + quotedTable)
	if server.IsMissingTable(err) || server.IsInNoKeyspace(err) {
		return nil, nil
	}
	return records, err
}

// mysqlExtras has what SHOW CREATE TABLE lacks. Some SQL modes hide the engine there.
const mysqlExtras = `SELECT 'trigger' AS kind, '' AS name, action_statement AS text FROM information_schema.triggers
		WHERE event_object_schema = {schema} AND event_object_table = ? AND action_timing = 'BEFORE'
			AND event_manipulation = 'INSERT'
	UNION ALL SELECT 'rights', column_name, privileges FROM information_schema.columns
		WHERE table_schema = {schema} AND table_name = ?
	UNION ALL SELECT 'engine', '', engine FROM information_schema.tables
		WHERE table_schema = {schema} AND table_name = ?`

// readExtras adds nothing if it gets no answer, as from a proxy that cannot route the query.
func (r Reader) readExtras(d *Description, quotedTable string) {
	schema, names := "DATABASE()", []any{BareName(quotedTable)}
	if qualifier, _, ok := strings.Cut(quotedTable, "."); ok {
		schema, names = "?", []any{BareName(qualifier), names[0]}
	}
	var args []any
	for range strings.Count(mysqlExtras, "{schema}") {
		args = append(args, names...)
	}
	records, _ := r.Aside.Records(strings.ReplaceAll(mysqlExtras, "{schema}", schema), args...)
	for _, record := range records {
		switch text := record["text"]; record["kind"] {
		case "trigger":
			d.addTrigger(text)
		case "engine":
			d.Engine = text
		case "rights":
			d.MaySelect = d.MaySelect && strings.Contains(text, "select")
			if c := d.Columns.Find(record["name"]); c != nil {
				c.IsReadOnly = !strings.Contains(text, "update")
			}
		}
	}
}
