package migration

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gormid/gormid/internal/adopt/catalog"
	"github.com/gormid/gormid/internal/list"
	"github.com/gormid/gormid/internal/table"
)

// Graph is the live tables and the foreign keys between them. It reads each table once.
type Graph struct {
	tables map[string]*catalog.Table // by each spelling of the name
}

// Column is a column with its table. Two are equal if they are the same column.
type Column struct {
	Table *catalog.Table
	*catalog.Column
}

// link is a foreign key, as one pair of its columns.
type link struct {
	key           *catalog.ForeignKey
	child, parent Column
}

// Table returns nil for a table that does not exist.
func (g *Graph) Table(r table.Reader, quotedName string) (*catalog.Table, error) {
	if t, ok := g.tables[quotedName]; ok {
		return t, nil
	}
	t, err := catalog.Read(r, quotedName)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", quotedName, err)
	}
	if g.tables == nil {
		g.tables = map[string]*catalog.Table{}
	}
	if t != nil {
		if known := g.tables[t.Name]; known != nil {
			t = known
		}
		g.tables[t.Name] = t
	}
	g.tables[quotedName] = t
	return t, nil
}

// Referrers returns the columns that have a foreign key to c.
func (g *Graph) Referrers(c Column) (columns []Column, err error) {
	links, err := g.linksTo(c)
	for _, l := range links {
		columns = append(columns, l.child)
	}
	return columns, err
}

func (g *Graph) linksTo(c Column) (links []link, err error) {
	for _, name := range c.Table.Children {
		child, err := g.Table(c.Table.Reader, name)
		if err != nil {
			return nil, err
		}
		if child == nil {
			continue
		}
		for _, key := range child.ForeignKeys {
			refersToTable := key.Parent == c.Table.Name || slices.Contains(c.Table.Heirs, key.Parent)
			if i := indexOf(key.ParentColumns, c); i >= 0 && refersToTable {
				links = append(links, link{key, Column{child, child.Column(key.Columns[i])}, c})
			}
		}
	}
	return links, nil
}

// links returns the foreign keys from c and to it.
func (g *Graph) links(c Column) ([]link, error) {
	links, err := g.linksTo(c)
	if err != nil {
		return nil, err
	}
	for _, key := range c.Table.ForeignKeys {
		if i := indexOf(key.Columns, c); i >= 0 {
			parent, err := g.Table(c.Table.Reader, key.Parent)
			if err != nil {
				return nil, err
			}
			if parent != nil && parent.Column(key.ParentColumns[i]) != nil { // or else copyObstacles names the key
				links = append(links, link{key, c, Column{parent, parent.Column(key.ParentColumns[i])}})
			}
		}
	}
	return links, nil
}

// group returns c and every column that a chain of foreign keys ties to it.
func (g *Graph) group(c Column) ([]Column, error) {
	columns := []Column{c}
	for i := 0; i < len(columns); i++ {
		links, err := g.links(columns[i])
		if err != nil {
			return nil, err
		}
		for _, l := range links {
			columns = list.Add(columns, l.parent, l.child)
		}
	}
	return columns, nil
}

// copyObstacles returns why MySQL could not copy a table with its foreign keys.
func (g *Graph) copyObstacles(t *catalog.Table) ([]string, error) {
	obstacles, err := t.BadDates()
	if err != nil {
		return nil, err
	}
	for _, key := range t.ForeignKeys {
		parent, err := g.Table(t.Reader, key.Parent)
		if err != nil {
			return nil, err
		}
		obstacle, err := t.WhyNotAdd(key, parent)
		if err != nil {
			return nil, err
		}
		if obstacle != "" {
			obstacles = append(obstacles, obstacle)
		}
	}
	return obstacles, nil
}

func indexOf(names []string, c Column) int {
	return slices.IndexFunc(names, func(name string) bool { return c.Table.Column(name) == c.Column })
}

func alter(target string, clauses []string) string {
	return "ALTER TABLE " + target + " " + strings.Join(clauses, ", ")
}
