// Package migration writes the SQL that makes live tables ready for generated ids.
// It knows tables and columns, and no models.
package migration

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/gormid/gormid/internal/adopt/catalog"
	"github.com/gormid/gormid/internal/list"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// Plan is the migration.
type Plan struct {
	Before, After Stage
	Skipped       []Skip
}

// Stage is a list of statements, and what an operator must know to run it.
type Stage struct {
	Statements []string
	Notes      []string
}

// Skip is a change that cannot be written safely.
type Skip struct {
	Column Column
	Reason string // with its cure
}

// change is the state that a column must reach.
type change struct {
	Column
	newType   string
	newFiller table.Filler
}

// Plan widens the columns that hold 64-bit ids, and takes the database's own
// counters from those that gormid fills.
func (g *Graph) Plan(s *server.Server, holders, filled []Column) (plan Plan, err error) {
	if s.LooseTypes { // nothing is too narrow there, and a key cannot be altered
		return plan, nil
	}
	p := planner{Graph: g, Plan: &plan, server: s, types: map[Column]string{}}
	before, err := p.widen(holders)
	if err != nil {
		return plan, err
	}
	var after []change
	for _, c := range filled {
		if c.Filler == table.IdentityAlways && c.Table.Obstacle == "" {
			before = slices.DeleteFunc(before, func(other change) bool { return other.Column == c })
			before = append(before, change{c, p.typeOf(c), table.Identity})
		}
		if c.Filler.Counts() && !slices.Contains(p.stuck, c) {
			if group, err := p.alteredWith(c); err != nil {
				return plan, err
			} else if p.allows(c, group, func(c Column) string { return c.Table.Obstacle }) {
				after = append(after, change{c, p.typeOf(c), table.None})
			}
		}
	}
	if s.Family == server.Postgres {
		plan.Before, plan.After = postgresBefore(before), postgresAfter(after)
	} else if plan.Before, err = g.mysql(before); err == nil {
		plan.After, err = g.mysql(after)
	}
	if len(p.types) > 0 {
		plan.Before.Notes = append(plan.Before.Notes, "If the old code has narrow fields, keep it from calling AutoMigrate, which would narrow these columns again.")
	}
	if len(after) > 0 {
		plan.After.Notes = append(plan.After.Notes, "From then on, every INSERT must give an id. gormid gives none to raw SQL, to a map with no Model, or on a handle without the plugin.")
	}
	return plan, err
}

type planner struct {
	*Graph
	*Plan
	server *server.Server
	types  map[Column]string // of the columns that are widened
	stuck  []Column          // those that should be, and cannot
}

func (p *planner) widen(holders []Column) (changes []change, err error) {
	for _, c := range holders {
		if Wider(p.typeOf(c)) == "" || slices.Contains(p.stuck, c) {
			continue
		}
		group, err := p.alteredWith(c)
		if err != nil {
			return nil, err
		}
		if !p.allows(c, group, func(c Column) string { return cmp.Or(c.Table.Obstacle, c.Obstacle) }) {
			p.stuck = append(p.stuck, group...)
			continue
		}
		for _, c := range group {
			if wider := Wider(p.typeOf(c)); wider != "" {
				p.types[c], changes = wider, append(changes, change{c, wider, c.Filler})
			}
		}
	}
	return changes, nil
}

func (p *planner) typeOf(c Column) string { return cmp.Or(p.types[c], c.Type) }

// alteredWith returns the columns that a change to c involves, c among them.
func (p *planner) alteredWith(c Column) ([]Column, error) {
	if !p.server.MatchesKeyTypes {
		return []Column{c}, nil
	}
	return p.group(c)
}

// allows reports whether nothing in the group is in the way of a change to c.
func (p *planner) allows(c Column, group []Column, obstacleOf func(Column) string) bool {
	skipped := len(p.Skipped)
	for _, other := range group {
		switch obstacle := obstacleOf(other); {
		case obstacle == "":
		case other == c:
			p.Skipped = append(p.Skipped, Skip{c, obstacle})
		default:
			p.Skipped = append(p.Skipped, Skip{c, fmt.Sprintf("a foreign key ties it to column %s of %s, where %s", other.Name, other.Table.Name, obstacle)})
		}
	}
	return len(p.Skipped) == skipped
}

// digits is the length of the longest int64, without a sign.
const digits = 19

var (
	narrowInteger = regexp.MustCompile(`^(?:(?:tiny|small|medium)int|int|integer)(?:\(\d+\))?((?: unsigned| zerofill)*)$`)
	sized         = regexp.MustCompile(`^(varchar|character varying|decimal|numeric)\((\d+)(?:,0)?\)(.*)`)
)

// IsNarrowInteger reports whether a server's column type is an integer of fewer than 64 bits.
func IsNarrowInteger(columnType string) bool { return narrowInteger.MatchString(columnType) }

// Wider returns the type of the same sort that holds any id. It returns "" for a type
// that already does, and for one that only a conversion of its values could mend.
func Wider(columnType string) string {
	if m := narrowInteger.FindStringSubmatch(columnType); m != nil {
		return "bigint" + m[1]
	}
	if m := sized.FindStringSubmatch(columnType); m != nil {
		if size, _ := strconv.Atoi(m[2]); size < digits {
			return fmt.Sprintf("%s(%d)%s", m[1], digits, m[3])
		}
	}
	return ""
}

// tablesOf returns the tables that have changes, in their order.
func tablesOf(changes []change) (tables []*catalog.Table) {
	for _, c := range changes {
		tables = list.Add(tables, c.Table)
	}
	return tables
}
