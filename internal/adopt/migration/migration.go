// Package migration writes the SQL that makes live tables ready for generated ids.
// It knows tables and columns, and no models. It leaves out a column that has an obstacle, and says why.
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

// Plan widens the columns that are too narrow for their ids, and takes the database's own
// counters from those that gormid fills.
func (g *Graph) Plan(s *server.Server, narrow, filled []Column) (plan Plan, err error) {
	if s.IntegersAreWide && s.CountsByRowID { // Nothing is too narrow, and no statement can take a counter away.
		return plan, nil
	}
	p := planner{Graph: g, server: s, types: map[Column]string{}, obstacles: map[*catalog.Table][]string{}}
	for _, c := range narrow {
		if err := p.widen(c); err != nil {
			return plan, err
		}
	}
	for _, c := range filled {
		if err := p.takeCounter(c); err != nil {
			return plan, err
		}
	}
	plan.Skipped = p.skipped
	if s.Family == server.Postgres {
		plan.Before, plan.After = postgresBefore(p.before), postgresAfter(p.after)
	} else {
		var beforeErr, afterErr error
		plan.Before, beforeErr = g.mysql(p.before)
		plan.After, afterErr = g.mysql(p.after)
		err = cmp.Or(beforeErr, afterErr)
	}
	if len(p.types) > 0 {
		plan.Before.Notes = append(plan.Before.Notes, "if the old code has narrow fields, "+
			"keep it from calling AutoMigrate, which would narrow these columns again")
	}
	if len(p.after) > 0 {
		plan.After.Notes = append(plan.After.Notes,
			"from then on, every INSERT must give an id; "+
				"gormid gives none to raw SQL, to a map with no Model, or on a handle without the plugin")
	}
	return plan, err
}

type planner struct {
	*Graph
	server        *server.Server
	before, after []change
	skipped       []Skip
	types         map[Column]string // of the columns that are widened
	stuck         []Column          // those that should be, and cannot
	obstacles     map[*catalog.Table][]string
}

func (p *planner) typeOf(c Column) string { return cmp.Or(p.types[c], c.Type) }

func (p *planner) widen(c Column) (err error) {
	if Wider(p.typeOf(c)) == "" || slices.Contains(p.stuck, c) {
		return nil
	}
	group := []Column{c}
	if p.server.MatchesKeyTypes {
		group, err = p.group(c)
		if err != nil {
			return err
		}
	}
	if ok, err := p.allows(c, group, func(other Column) []string { return other.TypeObstacles }); !ok {
		p.stuck = append(p.stuck, group...)
		return err
	}
	for _, c := range group {
		if wider := Wider(p.typeOf(c)); wider != "" {
			p.types[c], p.before = wider, append(p.before, change{c, wider, c.Filler})
		}
	}
	return nil
}

func (p *planner) takeCounter(c Column) (err error) {
	if c.Filler == table.IdentityAlways && c.Table.Obstacles == nil {
		p.before = slices.DeleteFunc(p.before, func(other change) bool { return other.Column == c })
		p.before = append(p.before, change{c, p.typeOf(c), table.Identity})
	}
	if !c.Filler.Counts() || slices.Contains(p.stuck, c) {
		return nil
	}
	var referrers []Column // whose foreign keys are dropped meanwhile
	if p.server.MatchesKeyTypes {
		referrers, err = p.Referrers(c)
		if err != nil {
			return err
		}
	}
	ok, err := p.allows(c, list.Add([]Column{c}, referrers...), func(other Column) []string {
		if other != c {
			return nil
		}
		return c.FillerObstacles
	})
	if ok {
		p.after = append(p.after, change{c, p.typeOf(c), table.None})
	}
	return err
}

// allows reports whether nothing in the group or its tables is in the way of a change to c.
func (p *planner) allows(c Column, group []Column, obstaclesOf func(Column) []string) (bool, error) {
	skipped := len(p.skipped)
	for _, other := range group {
		ofTable, err := p.obstaclesOf(other.Table)
		if err != nil {
			return false, err
		}
		for _, obstacle := range slices.Concat(ofTable, obstaclesOf(other)) {
			if other != c {
				obstacle = fmt.Sprintf("a foreign key ties it to column %s of %s, where %s",
					other.Name, other.Table.Name, obstacle)
			}
			p.skipped = append(p.skipped, Skip{c, obstacle})
		}
	}
	return len(p.skipped) == skipped, nil
}

func (p *planner) obstaclesOf(t *catalog.Table) ([]string, error) {
	if t.Obstacles != nil || p.server.Family != server.MySQL {
		return t.Obstacles, nil
	}
	obstacles, isKnown := p.obstacles[t]
	if !isKnown {
		var err error
		obstacles, err = p.copyObstacles(t)
		if err != nil {
			return nil, fmt.Errorf("reading the rows of %s: %w", t.Name, err)
		}
		p.obstacles[t] = obstacles
	}
	return obstacles, nil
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
