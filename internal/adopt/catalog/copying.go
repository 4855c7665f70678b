package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// MySQL copies a table to change a column or to add a foreign key, and checks each row anew.
// By then the migration has dropped the table's foreign keys, so what would fail is looked for first.

var zeroDefault = regexp.MustCompile(`DEFAULT '[\d-]*-00`)

// BadDates returns why a copy of the table would fail on its dates. It reads every row.
func (t *Table) BadDates() (obstacles []string, _ error) {
	var cases string
	refusesZero := strings.Contains(t.mysql.sqlMode, "NO_ZERO_") || strings.Contains(t.mysql.sqlMode, "TRADITIONAL")
	for i, c := range t.Columns {
		if !strings.HasPrefix(c.Type, "date") && !strings.HasPrefix(c.Type, "timestamp") {
			continue
		}
		if refusesZero && zeroDefault.MatchString(c.Attributes) {
			obstacles = append(obstacles, fmt.Sprintf("column %s has a zero date as its default, "+
				"which this sql_mode refuses; give it another", c.Name))
		}
		isBad := "SUBSTRING(@, 9, 2) > DAY(LAST_DAY(CONCAT(LEFT(@, 8), '01')))"
		if refusesZero {
			isBad += " OR @ LIKE '%-00%'"
		}
		cases += fmt.Sprintf(" WHEN %s THEN %d",
			strings.ReplaceAll(isBad, "@", "CAST("+server.MySQL.Quote(c.Name)+" AS char)"), i)
	}
	if cases == "" {
		return obstacles, nil
	}
	found, err := t.Reader.Records("SELECT CASE" + cases +
		" END AS bad FROM " + t.Name + " HAVING bad IS NOT NULL LIMIT 1")
	for i, c := range t.Columns {
		if len(found) > 0 && found[0]["bad"] == fmt.Sprint(i) {
			obstacles = append(obstacles, fmt.Sprintf("column %s holds a zero or invalid date, "+
				"which a copy of the table refuses; correct such dates", c.Name))
		}
	}
	return obstacles, err
}

// WhyNotAdd returns why one of the table's foreign keys could not be added again, or "". It reads every row.
// The parent is nil if it does not exist.
func (t *Table) WhyNotAdd(key *ForeignKey, parent *Table) (string, error) {
	isGone := func(name string) bool { return parent.Column(name) == nil }
	if parent == nil || slices.ContainsFunc(key.ParentColumns, isGone) {
		return fmt.Sprintf("the foreign key %s refers to something that no longer exists; drop that key", key.Name), nil
	}
	isItsKey := func(i index) bool {
		return (i.sort == "PRIMARY" || i.sort == "UNIQUE") &&
			slices.EqualFunc(i.columns, key.ParentColumns, strings.EqualFold)
	}
	if t.mysql.needsUniqueParent && !slices.ContainsFunc(parent.indexes, isItsKey) {
		return fmt.Sprintf("the foreign key %s refers to no unique key, so restrict_fk_on_non_standard_key would keep "+
			"it from being added again; give %s a unique key on exactly those columns", key.Name, parent.Name), nil
	}
	var isSet, matches []string
	for i, name := range key.Columns {
		isSet = append(isSet, server.MySQL.Quote("child", name)+" IS NOT NULL")
		matches = append(matches, server.MySQL.Quote("parent", key.ParentColumns[i])+
			" = "+server.MySQL.Quote("child", name))
	}
	orphans, err := t.Reader.Records(fmt.Sprintf("SELECT 1 FROM %s AS child "+
		"WHERE %s AND NOT EXISTS (SELECT 1 FROM %s AS parent WHERE %s) LIMIT 1",
		t.Name, strings.Join(isSet, " AND "), parent.Name, strings.Join(matches, " AND ")))
	if len(orphans) > 0 {
		return fmt.Sprintf("a row breaks the foreign key %s, so a copy of the table would fail; "+
			"correct the rows that refer to none", key.Name), nil
	}
	return "", err
}

// manyColumns is well below the number at which a row may no longer fit in a page.
const manyColumns = 100

// MayFailToCopy reports whether the table has something that a copy checks, and that no query
// here can: an old row format, a generated column, or a CHECK that MariaDB was told to pass over.
func (t *Table) MayFailToCopy() bool {
	isComputed := func(c *Column) bool { return c.Filler == table.Computed }
	return t.hasRowFormat || t.hasUncheckedRows || len(t.Columns) > manyColumns ||
		slices.ContainsFunc(t.Columns, isComputed)
}
