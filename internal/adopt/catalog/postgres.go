package catalog

import (
	"errors"

	"github.com/gormid/gormid/internal/server"
)

const (
	postgresTable = `SELECT nspname AS schema, relname AS name, relkind IN ('r', 'p') AS is_table
		FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE pg_class.oid = to_regclass(?)`

	// An ALTER also reaches the table's partitions and heirs, so they are searched too.
	// Postgres rebuilds indexes, constraints and statistics by itself. Anything else
	// that depends on the column makes it refuse.
	postgresColumns = `WITH RECURSIVE tree (oid, root) AS (
			SELECT to_regclass(?)::oid, true UNION SELECT inhrelid, false FROM pg_inherits JOIN tree ON inhparent = tree.oid
		), parts AS (
			SELECT attrelid, attnum, attname, d.oid AS own_default FROM tree JOIN pg_attribute ON attrelid = tree.oid
			LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
		)
		SELECT a.attname AS name, a.attinhcount > 0 AS inherited, cn.nspname AS collation_schema, c.collname AS collation_name,
			sn.nspname AS sequence_schema, s.relname AS sequence_name,
			CASE WHEN t.typtype = 'd' THEN format_type(t.typbasetype, t.typtypmod) END AS base_type,
			EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = s.oid AND deptype = 'n'
				AND NOT EXISTS (SELECT FROM parts WHERE attname = a.attname AND own_default = objid)) AS shared,
			EXISTS (SELECT FROM parts JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = attrelid AND objsubid = attnum
				WHERE attname = a.attname AND refobjid = attrelid AND refobjsubid = 0 AND deptype = 'i') AS partitions,
			EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = a.attrelid AND partstrat = 'r' AND a.attnum = ANY (partattrs)) AS ranged,
			(SELECT min(pg_describe_object(classid, objid, objsubid)) FROM parts
				JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum
				WHERE attname = a.attname AND objid IS DISTINCT FROM own_default AND (classid <> 'pg_class'::regclass OR objsubid > 0)
				AND classid NOT IN ('pg_constraint'::regclass, 'pg_statistic_ext'::regclass)) AS dependent,
			(SELECT min(pg_describe_object('pg_class'::regclass, u.attrelid, u.attnum)) FROM pg_class r
				JOIN pg_type rt ON rt.oid = r.reltype JOIN pg_depend ON refclassid = 'pg_type'::regclass AND refobjid IN (rt.oid, rt.typarray)
				JOIN pg_attribute u ON classid = 'pg_class'::regclass AND u.attrelid = objid AND u.attnum = objsubid
				JOIN pg_class holder ON holder.oid = u.attrelid AND holder.relkind IN ('r', 'p', 'm') WHERE r.oid = a.attrelid) AS holder
		FROM tree JOIN pg_attribute a ON a.attrelid = tree.oid JOIN pg_type t ON t.oid = a.atttypid
		LEFT JOIN pg_collation c ON c.oid = a.attcollation AND c.oid <> t.typcollation LEFT JOIN pg_namespace cn ON cn.oid = c.collnamespace
		LEFT JOIN pg_class s ON s.oid = (SELECT min(objid) FROM pg_depend JOIN pg_sequence ON classid = 'pg_class'::regclass AND seqrelid = objid
			WHERE refobjid = a.attrelid AND refobjsubid = a.attnum AND deptype = 'a')
		LEFT JOIN pg_namespace sn ON sn.oid = s.relnamespace
		WHERE root AND a.attnum > 0 AND NOT a.attisdropped`

	// A partition's copy of its parent's constraint has a conparentid.
	postgresForeignKeys = `SELECT conname AS name, nspname AS schema, relname AS parent, a.attname AS own, p.attname AS theirs
		FROM pg_constraint JOIN pg_class c ON c.oid = confrelid JOIN pg_namespace n ON n.oid = relnamespace
		CROSS JOIN generate_subscripts(conkey, 1) i
		JOIN pg_attribute a ON a.attrelid = conrelid AND a.attnum = conkey[i]
		JOIN pg_attribute p ON p.attrelid = confrelid AND p.attnum = confkey[i]
		WHERE conrelid = to_regclass(?) AND conparentid = 0 ORDER BY conname, i`

	postgresChildren = `SELECT DISTINCT nspname AS schema, relname AS name
		FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace
		WHERE confrelid = to_regclass(?) AND conparentid = 0 ORDER BY 1, 2`

	// The low bits of tgtype mean FOR EACH ROW, BEFORE and INSERT.
	postgresTriggers = `SELECT tgname AS name FROM pg_trigger WHERE tgrelid = to_regclass(?) AND tgtype & 7 = 7 AND tgenabled <> 'D' ORDER BY 1`
)

func (t *Table) readPostgres() error {
	name := t.Name
	return errors.Join(
		t.each(func(r server.Record) {
			if t.Name = server.Postgres.Quote(r["schema"], r["name"]); r["is_table"] != "true" {
				t.Obstacle = isAView
			}
		}, postgresTable, name),
		t.each(t.readPostgresColumn, postgresColumns, name),
		t.each(t.readPostgresKeyPart, postgresForeignKeys, name),
		t.each(func(r server.Record) { t.Children = append(t.Children, server.Postgres.Quote(r["schema"], r["name"])) }, postgresChildren, name),
		t.each(func(r server.Record) { t.Triggers = append(t.Triggers, r["name"]) }, postgresTriggers, name),
	)
}

func (t *Table) readPostgresColumn(r server.Record) {
	c := t.Column(r["name"])
	if c == nil { // it was added a moment ago
		return
	}
	c.Ranged = r["ranged"] == "true"
	if r["collation_name"] != "" {
		c.Attributes = " COLLATE " + server.Postgres.Quote(r["collation_schema"], r["collation_name"])
	}
	if r["sequence_name"] != "" && r["shared"] != "true" {
		c.Sequence = server.Postgres.Quote(r["sequence_schema"], r["sequence_name"])
	}
	switch {
	case r["base_type"] != "":
		c.Type, c.Obstacle = r["base_type"], "its type is the domain "+c.Type+", whose rules would be lost; give it a wider domain by hand"
	case r["inherited"] == "true":
		c.Obstacle = "it is inherited; inspect the parent table, with db.Table"
	case r["partitions"] == "true":
		c.Obstacle = "the table is partitioned by it; copy the rows to a new table"
	case r["dependent"] != "":
		c.Obstacle = dependent(r["dependent"])
	case r["holder"] != "": // it stores whole rows of this table
		c.Obstacle = dependent(r["holder"])
	}
}

func (t *Table) readPostgresKeyPart(r server.Record) {
	if n := len(t.ForeignKeys); n == 0 || t.ForeignKeys[n-1].Name != r["name"] {
		t.ForeignKeys = append(t.ForeignKeys, &ForeignKey{Name: r["name"], Parent: server.Postgres.Quote(r["schema"], r["parent"])})
	}
	key := t.ForeignKeys[len(t.ForeignKeys)-1]
	key.Columns, key.ParentColumns = append(key.Columns, r["own"]), append(key.ParentColumns, r["theirs"])
}
