package table

import "github.com/gormid/gormid/internal/server"

const (
	// Each row also has the facts of the whole table. Older servers lack attidentity or
	// attgenerated, so neither is named. The low bits of tgtype mean FOR EACH ROW, BEFORE
	// and INSERT, and a partition may have a trigger that its parent lacks.
	postgresColumns = `SELECT a.*, attname AS field, format_type(atttypid, atttypmod) AS type,
			pg_get_expr(adbin, adrelid) AS "default", CASE WHEN attnotnull THEN 'NO' END AS "null",
			(SELECT typbasetype IN ('date'::regtype, 'timestamp'::regtype) FROM pg_type WHERE oid = atttypid)
				AS is_zoneless_domain,
			nspname AS schema, relkind NOT IN ('r', 'p') AS is_view, relrowsecurity AS has_row_security,
			has_column_privilege(c.oid, attnum, 'SELECT') AS may_select,
			EXISTS (SELECT 1 FROM pg_trigger WHERE tgtype & 7 = 7 AND tgenabled <> 'D'
				AND (tgrelid = c.oid OR relkind = 'p' AND tgrelid IN (SELECT inhrelid FROM pg_inherits
					WHERE inhparent = c.oid))
			) AS has_trigger
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute a ON attrelid = c.oid
		LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
		WHERE c.oid = to_regclass(?) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`

	postgresIndexes = `SELECT c.relname AS key_name, a.attname AS column_name,
			pg_get_indexdef(i.indexrelid, k + 1, true) AS expression, pg_get_expr(i.indpred, i.indrelid) AS predicate,
			pg_get_indexdef(i.indexrelid) LIKE '%NULLS NOT DISTINCT%' AS nulls_equal
		FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid CROSS JOIN generate_series(0, i.indnkeyatts - 1) k
		LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[k]
		WHERE i.indrelid = to_regclass(?) AND i.indisunique AND i.indisvalid ORDER BY i.indexrelid, k`
)

func (r Reader) describePostgres(d *Description, quotedTable string) error {
	columns, err := r.Records(postgresColumns, quotedTable)
	if len(columns) == 0 {
		return err
	}
	table := columns[0]
	d.Columns, d.Schema = r.columnsOf(columns), table["schema"]
	d.IsView, d.HasRowSecurity = table["is_view"] == "true", table["has_row_security"] == "true"
	for _, column := range columns {
		d.MaySelect = d.MaySelect && column["may_select"] == "true"
	}
	if table["has_trigger"] == "true" {
		d.addTrigger("") // its function can change a column without naming it
	}
	indexes, err := r.Records(postgresIndexes, quotedTable)
	d.indexes = server.UniqueIndexes(indexes)
	return err
}
