package catalog

import (
	"errors"
	"regexp"

	"github.com/gormid/gormid/internal/server"
)

// An ALTER also reaches a table's partitions and heirs, so most queries search that whole tree.
const postgresTree = `WITH RECURSIVE tree (oid, root) AS (
		SELECT to_regclass(?)::oid, true UNION SELECT inhrelid, false FROM pg_inherits JOIN tree ON inhparent = tree.oid
	), parts AS (
		SELECT root, attrelid, attnum, attname, atttypid, atttypmod, attcollation, attinhcount, attidentity
		FROM tree JOIN pg_attribute ON attrelid = tree.oid WHERE attnum > 0 AND NOT attisdropped
	)`

const (
	postgresTables = postgresTree +
		` SELECT root, nspname AS schema, relname AS name, relkind::text AS kind, reloftype <> 0 AS is_typed,
			relispartition AS is_partition, (SELECT count(*) > 1 FROM pg_inherits WHERE inhrelid = c.oid) AS has_parents
		FROM tree JOIN pg_class c ON c.oid = tree.oid JOIN pg_namespace n ON n.oid = relnamespace
			ORDER BY root DESC, 2, 3`

	postgresColumns = postgresTree + `, bases (attname, type, modifier) AS (
			SELECT attname, atttypid, atttypmod FROM parts WHERE root
			UNION ALL SELECT attname, typbasetype, typtypmod FROM bases JOIN pg_type t ON t.oid = type AND typtype = 'd'
		)
		SELECT a.attname AS name, attinhcount > 0 AS inherited, nspname AS collation_schema, collname AS collation_name,
			CASE WHEN t.typtype = 'd' THEN (SELECT format_type(type, modifier) FROM bases b
				JOIN pg_type bt ON bt.oid = type AND bt.typtype <> 'd' WHERE b.attname = a.attname) END AS base_type,
			EXISTS (SELECT FROM parts p JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = p.attrelid
				AND objsubid = p.attnum
				WHERE p.attname = a.attname AND refobjid = p.attrelid AND refobjsubid = 0
					AND deptype = 'i') AS partitions,
			EXISTS (SELECT FROM pg_partitioned_table
				WHERE partrelid = attrelid AND partstrat = 'r' AND attnum = ANY (partattrs)) AS ranged
		FROM parts a JOIN pg_type t ON t.oid = atttypid
		LEFT JOIN pg_collation c ON c.oid = attcollation AND c.oid <> t.typcollation
			LEFT JOIN pg_namespace n ON n.oid = collnamespace
		WHERE root`

	// This lists all that depends on a column, and says of what sort each is. An empty sort is not understood.
	// Postgres rebuilds a plain one by itself. It parses an expression again, which may fail or mean something else.
	postgresDependents = postgresTree +
		` SELECT DISTINCT attname AS name, pg_describe_object(classid, objid, objsubid) AS object,
			CASE WHEN k.contype IN ('p', 'u', 'f', 'n') OR c.relkind = 'S' OR 'e' <> ALL (s.stxkind) THEN 'plain'
				WHEN d.adnum = attnum THEN 'default'
				WHEN d.oid IS NOT NULL OR objsubid > 0 THEN 'computed'
				WHEN k.contype = 'c' OR amname IN ('btree', 'hash', 'brin') AND NOT EXISTS (SELECT FROM pg_opclass o
					WHERE o.oid = ANY (indclass) AND NOT opcdefault AND opcintype IN ('int2'::regtype, 'int4'::regtype))
						THEN 'expression'
			END AS sort,
			coalesce(pg_get_expr(adbin, adrelid), pg_get_expr(conbin, conrelid), pg_get_expr(indexprs,
				indrelid)) AS expression,
			pg_get_expr(indpred, indrelid) AS predicate
		FROM parts JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum
		LEFT JOIN pg_constraint k ON classid = 'pg_constraint'::regclass AND k.oid = objid
		LEFT JOIN pg_attrdef d ON classid = 'pg_attrdef'::regclass AND d.oid = objid
		LEFT JOIN pg_statistic_ext s ON classid = 'pg_statistic_ext'::regclass AND s.oid = objid
		LEFT JOIN pg_class c ON classid = 'pg_class'::regclass AND c.oid = objid
		LEFT JOIN pg_index ON indexrelid = c.oid LEFT JOIN pg_am am ON am.oid = c.relam
		ORDER BY 1, 2`

	// These are the columns and types that are made of whole rows.
	postgresRowUsers = postgresTree + ` SELECT DISTINCT pg_describe_object(classid, objid, objsubid) AS object
		FROM tree JOIN pg_type t ON typrelid = tree.oid
			JOIN pg_depend ON refclassid = 'pg_type'::regclass AND refobjid IN (t.oid, typarray)
		WHERE deptype = 'n' AND classid IN ('pg_class'::regclass, 'pg_type'::regclass) ORDER BY 1`

	postgresPublications = postgresTree + ` SELECT DISTINCT pubname AS name
		FROM tree JOIN pg_class c ON c.oid = tree.oid JOIN pg_namespace n ON n.oid = relnamespace
		JOIN pg_publication_tables ON schemaname = nspname AND tablename = relname ORDER BY 1`

	// An identity's sequence goes with it. The catalog does not know what a function's body, or a name in a
	// string, refers to. So those are searched, unless their own schema has another sequence of that name.
	postgresSequenceUsers = postgresTree + `, owned AS (
			SELECT attname, s.oid, s.relname FROM parts
			JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum
				AND deptype = 'i'
			JOIN pg_class s ON classid = 'pg_class'::regclass AND s.oid = objid AND s.relkind = 'S'
		), code (class, oid, schema, text) AS (
			SELECT 'pg_proc'::regclass, oid, pronamespace, prosrc FROM pg_proc
			UNION ALL SELECT 'pg_attrdef'::regclass, d.oid, relnamespace, pg_get_expr(adbin, adrelid) FROM pg_attrdef d
				JOIN pg_class c ON c.oid = adrelid
		)
		SELECT attname AS name, pg_describe_object(classid, objid, objsubid) AS object
			FROM owned JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = owned.oid AND deptype = 'n'
		UNION SELECT attname, pg_describe_object(class, code.oid, 0) FROM owned
			JOIN code ON strpos(lower(text), lower(relname)) > 0
			WHERE NOT EXISTS (SELECT FROM pg_class other
				WHERE other.relname = owned.relname AND relnamespace = schema AND other.oid <> owned.oid)
		ORDER BY 1, 2`

	// A partition's copy of its parent's constraint has a conparentid.
	postgresForeignKeys = `SELECT conname AS name, nspname AS schema, relname AS parent, a.attname AS own,
		p.attname AS theirs
		FROM pg_constraint JOIN pg_class c ON c.oid = confrelid JOIN pg_namespace n ON n.oid = relnamespace
		CROSS JOIN generate_subscripts(conkey, 1) i
		JOIN pg_attribute a ON a.attrelid = conrelid AND a.attnum = conkey[i]
		JOIN pg_attribute p ON p.attrelid = confrelid AND p.attnum = confkey[i]
		WHERE conrelid = to_regclass(?) AND conparentid = 0 ORDER BY conname, i`

	postgresChildren = postgresTree + ` SELECT DISTINCT nspname AS schema, relname AS name
		FROM tree JOIN pg_constraint ON confrelid = tree.oid AND conparentid = 0
		JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace ORDER BY 1, 2`

	// The low bits of tgtype mean FOR EACH ROW, BEFORE and INSERT.
	postgresTriggers = postgresTree + ` SELECT DISTINCT tgname AS name, tgtype & 7 = 7 AS is_before_insert,
			prosrc || ' ' || replace(encode(tgargs, 'escape'), '000', ' ') AS body
		FROM tree JOIN pg_trigger ON tgrelid = tree.oid JOIN pg_proc p ON p.oid = tgfoid
		WHERE NOT tgisinternal AND tgenabled <> 'D' ORDER BY 1`
)

func (t *Table) readPostgres() error {
	name := t.Name
	return errors.Join(
		t.each(t.readPostgresTable, postgresTables, name),
		t.eachOfColumn(t.readPostgresColumn, postgresColumns, name),
		t.eachOfColumn(readPostgresDependent, postgresDependents, name),
		t.eachOfColumn(func(c *Column, r server.Record) {
			c.FillerObstacles = append(c.FillerObstacles,
				r["object"]+" uses the sequence of its identity, which would go with that; give it another")
		}, postgresSequenceUsers, name),
		t.each(func(r server.Record) { t.blockTypes(dependent(r["object"])) }, postgresRowUsers, name),
		t.each(func(r server.Record) {
			t.blockTypes("the publication " + r["name"] +
				" sends its rows to subscribers, which would keep the old type and stop; " +
				"change the type by hand, first on each subscriber and then here")
		}, postgresPublications, name),
		t.each(t.readPostgresKeyPart, postgresForeignKeys, name),
		t.each(func(r server.Record) {
			t.Children = append(t.Children, server.Postgres.Quote(r["schema"], r["name"]))
		}, postgresChildren, name),
		t.each(func(r server.Record) {
			t.Triggers = append(t.Triggers, Trigger{r["name"], r["is_before_insert"] == "true", r["body"]})
		}, postgresTriggers, name),
	)
}

// eachOfColumn passes over a column that only an heir has, or that was added a moment ago.
func (t *Table) eachOfColumn(f func(*Column, server.Record), query, name string) error {
	return t.each(func(r server.Record) {
		if c := t.Column(r["name"]); c != nil {
			f(c, r)
		}
	}, query, name)
}

// blockTypes notes something that keeps every column at its type.
func (t *Table) blockTypes(obstacle string) {
	for _, c := range t.Columns {
		c.block(obstacle)
	}
}

func (t *Table) readPostgresTable(r server.Record) {
	name, isStored := server.Postgres.Quote(r["schema"], r["name"]), r["kind"] == "r" || r["kind"] == "p"
	if r["root"] != "true" {
		t.Heirs = append(t.Heirs, name)
		if !isStored || r["has_parents"] == "true" {
			t.blockTypes("its heir " + name + " has other parents too, or is kept elsewhere; " +
				"alter those tables by hand")
		}
		return
	}
	t.Name, t.IsPartitioned = name, r["kind"] == "p"
	if !isStored {
		t.Obstacles = append(t.Obstacles, isAView)
	}
	if r["is_partition"] == "true" {
		t.Obstacles = append(t.Obstacles, "its table is a partition; inspect the whole table, with db.Table")
	}
	if r["is_typed"] == "true" {
		t.blockTypes("its table is made from a type; change that, with ALTER TYPE and CASCADE")
	}
}

func (t *Table) readPostgresColumn(c *Column, r server.Record) {
	c.Ranged = r["ranged"] == "true"
	if r["collation_name"] != "" {
		c.Attributes = " COLLATE " + server.Postgres.Quote(r["collation_schema"], r["collation_name"])
	}
	if r["base_type"] != "" {
		c.block("its type is the domain " + c.Type + ", whose rules would be lost; give it a wider domain by hand")
		c.Doubts = append(c.Doubts, "the domain "+c.Type)
		c.Type = r["base_type"]
	}
	if r["inherited"] == "true" && t.Obstacles == nil {
		c.block("it is inherited; inspect the parent table, with db.Table")
	}
	if r["partitions"] == "true" {
		c.block("the table is partitioned by it; copy the rows to a new table")
	}
}

// plainDefault matches a constant, and the next value of a sequence.
var plainDefault = regexp.MustCompile(`^(?:nextval\(.*::regclass\)|\(?(?:-?[\d.]+|'[^']*'|NULL)\)?(?:::[\w ]+)?)$`)

func readPostgresDependent(c *Column, r server.Record) {
	switch r["sort"] {
	case "plain":
	case "default": // or the expression of a generated column
		if !plainDefault.MatchString(r["expression"]) {
			c.doubt(r["object"])
		}
	case "expression":
		if !isUnderstood(r["expression"], c.Name) || !isPlainPredicate(r["predicate"], c.Name) {
			c.doubt(r["object"])
		}
	case "computed":
		c.doubt(r["object"])
	default:
		c.block(dependent(r["object"]))
	}
}

func (t *Table) readPostgresKeyPart(r server.Record) {
	if n := len(t.ForeignKeys); n == 0 || t.ForeignKeys[n-1].Name != r["name"] {
		t.ForeignKeys = append(t.ForeignKeys,
			&ForeignKey{Name: r["name"], Parent: server.Postgres.Quote(r["schema"], r["parent"])})
	}
	key := t.ForeignKeys[len(t.ForeignKeys)-1]
	key.Columns, key.ParentColumns = append(key.Columns, r["own"]), append(key.ParentColumns, r["theirs"])
}
