package sqlscan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/sqlscan"
	"github.com/gormid/gormid/internal/testkit/check"
)

var columns = map[string][]string{"a": {"id", "x", "y"}, "b": {"id", "z"}}

// met spells what each placeholder meets, such as "0:a.id", and "0:=a.id" if it is written.
func met(sql string, syntax sqlscan.Syntax) string {
	s := sqlscan.Scan(sql, syntax)
	defer s.Close()
	var list []string
	for _, v := range s.Values {
		var place string
		if s.Find(v, func(t sqlscan.Table, column string) sqlscan.Answer {
			switch has := columns[t.Name]; {
			case has == nil:
				return sqlscan.Unknown
			case column == "" && v.Position < len(has):
				column = has[v.Position]
			case !slices.Contains(has, column):
				return sqlscan.Lacks
			}
			place = t.Name + "." + column
			return sqlscan.Has
		}) {
			list = append(list, fmt.Sprintf("%d:%s%s", v.Index, map[bool]string{true: "="}[v.IsWritten], place))
		}
	}
	slices.Sort(list)
	return strings.Join(list, " ")
}

var statements = map[string]string{
	"SELECT * FROM a WHERE id = ? AND ? <> x OR (y)>=(?)":                        "0:a.id 1:a.x 2:a.y",
	"select * from a where id not in (?, 1, ?) and x not between ? and ?":        "0:a.id 1:a.id 2:a.x 3:a.x",
	"SELECT * FROM a WHERE id BETWEEN f(?) + 1 AND ? AND ? BETWEEN x AND y":      "1:a.id 2:a.x 2:a.y",
	"SELECT * FROM a WHERE (id, x) IN ((?, ?), (?, 1)) AND (id, y) > (?, ?)":     "0:a.id 1:a.x 2:a.id 3:a.id 4:a.y",
	"SELECT * FROM a WHERE ROW(id, x) = ROW(?, ?) OR (id, x) IN (VALUES (?, ?))": "0:a.id 1:a.x 2:a.id 3:a.x",
	"SELECT * FROM a WHERE id IS ? OR x IS NOT DISTINCT FROM ? OR ? IN (x, y)":   "0:a.id 1:a.x 2:a.x 2:a.y",
	"SELECT id = ?, CASE x WHEN ? THEN ? END FROM a ORDER BY y = ?, id":          "0:a.id 1:a.x 3:a.y",

	// Functions and other expressions.
	"SELECT * FROM a WHERE id = f(?) OR f(id) = ? OR id = ? + 1 OR 1 + id = ? OR id LIKE ?":  "",
	"SELECT * FROM a WHERE x->>'$.id' = ? OR x->id = ? OR id = ? COLLATE c OR BINARY id = ?": "",
	"SELECT * FROM a WHERE EXTRACT(day FROM x) = 1 AND id = ? AND 'id' = ?":                  "0:a.id",

	// Tables.
	`SELECT * FROM s."a" AS p LEFT JOIN b q ON q.id = ? WHERE "p"."id" = ? AND z = ?`:                            "0:b.id 1:a.id 2:b.z",
	"SELECT * FROM (a JOIN b USING (id)), c WHERE a.id = ? AND z = ? AND w = ?":                                  "0:a.id 1:b.z",
	"SELECT * FROM a WHERE x IN (SELECT z FROM b WHERE id = ? AND y = ?) AND id = ?":                             "0:b.id 1:a.y 2:a.id",
	"SELECT * FROM a WHERE EXISTS (SELECT 1 FROM c WHERE id = ? AND a.id = ?)":                                   "1:a.id",
	"SELECT * FROM a WHERE ? IN (SELECT id FROM b) UNION SELECT * FROM b WHERE id = ?":                           "0:b.id 1:b.id",
	"SELECT * FROM (SELECT b.*, x AS k, f(y) AS y FROM a, b) d WHERE id = ? AND k = ? AND d.y = ?":               "0:b.id 1:a.x",
	"WITH a AS (SELECT id FROM b), c (id) AS (SELECT x FROM s.a) SELECT * FROM a, c WHERE a.id = ? AND c.id = ?": "0:b.id",
	"WITH RECURSIVE c AS (SELECT * FROM c) SELECT * FROM c WHERE id = ?":                                         "",
	"SELECT f(id) AS id, x FROM a WHERE id = ? GROUP BY x, y HAVING (id = ?) AND x = ?":                          "0:a.id 2:a.x",
	"SELECT * FROM b WHERE EXISTS (SELECT 1 FROM a(1) t WHERE id = ?) FOR UPDATE":                                "",
	"DELETE FROM a WHERE id = ?; DELETE FROM b USING a WHERE b.id = ? AND x = ?":                                 "0:a.id 1:b.id 2:a.x",

	"SELECT * FROM (SELECT id FROM a UNION ALL SELECT id FROM b) u WHERE id = ?": "",
	"SELECT * FROM b AS a JOIN a AS old ON old.id = ? WHERE a.id = ?":            "0:a.id 1:b.id",

	// Writes.
	"INSERT INTO a SELECT b.*, ? FROM b":                                                                                "",
	"UPDATE IGNORE a SET x = ?, y = (id = ?) WHERE id = ?":                                                              "0:=a.x 1:a.id 2:a.id",
	"UPDATE a, b SET (x, y) = (?, ?), z = CASE a.id WHEN ? THEN ? ELSE ? END":                                           "0:=a.x 1:=a.y 2:a.id 3:=b.z 4:=b.z",
	"INSERT OR REPLACE INTO a (y, id) VALUES (?, ?), (f(?), ?)":                                                         "0:=a.y 1:=a.id 3:=a.id",
	"REPLACE a VALUES (?, 1, ?) ON DUPLICATE KEY UPDATE x = ?, y = ?":                                                   "0:=a.id 1:=a.y 2:=a.x 3:=a.y",
	"INSERT INTO a SET id = ?, x = REPLACE(?, 1, 2)":                                                                    "0:=a.id",
	"INSERT INTO a (x, id) SELECT z, ? FROM b WHERE id = ? ON CONFLICT (id) DO UPDATE SET y = ? WHERE excluded.id <> ?": "0:=a.id 1:b.id 2:=a.y 3:a.id",
}

func TestWhatEachPlaceholderMeets(t *testing.T) {
	for sql, want := range statements {
		for _, family := range []server.Family{server.MySQL, server.Postgres, server.SQLite} {
			if got := met(family.Bind(sql), sqlscan.Syntax{Family: family}); got != want {
				t.Errorf("%s\n got %s\nwant %s", family.Bind(sql), got, want)
			}
		}
	}
}

func TestWhatOnlyOneDialectHas(t *testing.T) {
	for _, c := range []struct {
		syntax    sqlscan.Syntax
		sql, want string
	}{
		{sqlscan.Syntax{Family: server.MySQL}, "x = ? || `id` = " + sqlscan.HexPlaceholder + " && y = 1--?", "0:a.x 1:a.id"},
		{sqlscan.Syntax{Family: server.MySQL, PlainBackslash: true}, `x LIKE ? ESCAPE '\' AND id = ?`, "1:a.id"},
		{sqlscan.Syntax{Family: server.Postgres}, "x ? 'k' AND id = $2 AND y = $1::uuid AND x || id = $3", "1:a.id"},
		{sqlscan.Syntax{Family: server.SQLite}, "[id] = ?2 AND x = ? AND y = $1", "0:a.y 1:a.id 2:a.x"},
		{sqlscan.Syntax{Family: server.Postgres, IsFragment: true}, "x = '?' /* ? */ AND id IN ? AND y <@ ?", "2:a.id"},
	} {
		check.Equal(t, met("SELECT * FROM a WHERE "+c.sql, c.syntax), c.want)
	}
}

func TestAScanAllocatesNothing(t *testing.T) {
	allocations := testing.AllocsPerRun(100, func() {
		sqlscan.Scan("SELECT * FROM `a` WHERE `a`.`id` IN (?, ?) AND x = 'y' ORDER BY id", sqlscan.Syntax{Family: server.MySQL}).Close()
	})
	if allocations > 4 { // Under the race detector, a sync.Pool drops a quarter of what it is given.
		t.Errorf("%v allocations", allocations)
	}
}

// disguises returns each way in which a dialect can hold text so that it is no SQL.
func disguises(family server.Family, text string) []string {
	doubled := func(quote, text string) string { return quote + strings.ReplaceAll(text, quote, quote+quote) + quote }
	escaped := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text)
	line, block := strings.ReplaceAll(text, "\n", " "), strings.ReplaceAll(text, "*", " ")
	common := []string{"-- " + line + "\n", "/* " + block + " */"}
	switch family { //nolint:exhaustive // SQLite is the rest
	case server.MySQL:
		return append(common, "'"+escaped+"'", doubled(`"`, escaped), doubled("`", text), "#"+line+"\n")
	case server.Postgres:
		return append(common, doubled("'", text), doubled(`"`, text), "E'"+escaped+"'",
			"$t$"+strings.ReplaceAll(text, "t", " ")+" $t$", "/* /* "+block+" */ $9 */")
	}
	return append(common, doubled("'", text), doubled(`"`, text), doubled("`", text), "["+strings.ReplaceAll(text, "]", " ")+"]")
}

func FuzzScan(f *testing.F) {
	for sql := range statements {
		f.Add(sql)
	}
	for _, text := range []string{`'`, `\`, `"?`, "`$1", "/*", "*/ ?", "-- \n?", "$$", "]", "CASE ((", ") END )", "a. ", "@"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, family := range []server.Family{server.MySQL, server.Postgres, server.SQLite} {
			met(text, sqlscan.Syntax{Family: family}) // which must not panic

			fragment := sqlscan.Scan(text, sqlscan.Syntax{Family: family, IsFragment: true})
			check.Equal(t, fragment.Count, strings.Count(text, "?"))
			fragment.Close()

			first, second, _ := strings.Cut(family.Bind("SELECT x = ?, | FROM a WHERE id = ?"), "|")
			for _, disguised := range disguises(family, text) {
				if got := met(first+disguised+second, sqlscan.Syntax{Family: family}); got != "0:a.x 1:a.id" {
					t.Fatalf("%s: got %s", first+disguised+second, got)
				}
			}
		}
	})
}
