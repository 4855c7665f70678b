package migration

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gormid/gormid/internal/adopt/catalog"
	"github.com/gormid/gormid/internal/list"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// mysqlWriter drops the foreign keys of the changed columns, because MySQL changes no
// column that has one. Adding a key copies the table too, so each goes back in the
// statement that changes its table. That works once its parent has been changed.
type mysqlWriter struct {
	modify     map[*catalog.Table][]string // of the tables that are still to be changed
	dropped    map[*catalog.Table][]link   // the keys that are still to be added again
	visited    map[*catalog.Table]bool
	statements []string
}

func (g *Graph) mysql(changes []change) (stage Stage, err error) {
	if len(changes) == 0 {
		return stage, nil
	}
	w := mysqlWriter{
		modify:  map[*catalog.Table][]string{},
		dropped: map[*catalog.Table][]link{},
		visited: map[*catalog.Table]bool{},
	}
	tables := tablesOf(changes)
	for _, c := range changes {
		if c.Filler == table.NextVal && c.newFiller == table.None { // a MariaDB sequence, which no column owns
			w.modify[c.Table] = append(w.modify[c.Table], "ALTER COLUMN "+quote(c.Name)+" DROP DEFAULT")
			continue
		}
		w.modify[c.Table] = append(w.modify[c.Table], modify(c))
		links, err := g.links(c.Column)
		if err != nil {
			return stage, err
		}
		for _, l := range links {
			isSameKey := func(other link) bool { return other.key == l.key }
			if t := l.child.Table; !slices.ContainsFunc(w.dropped[t], isSameKey) {
				w.dropped[t], tables = append(w.dropped[t], l), list.Add(tables, t)
			}
		}
	}

	for _, t := range tables {
		if len(w.dropped) > 0 && t.MayFailToCopy() { // A trial copy then fails while every foreign key is still there.
			w.write(t, []string{"FORCE", "ALGORITHM = COPY"})
		}
	}
	var paused []string
	for _, t := range tables {
		var drops []string
		for _, l := range w.dropped[t] {
			drops = append(drops, "DROP FOREIGN KEY "+quote(l.key.Name))
			paused = list.Add(paused, l.parent.Table.Name, t.Name)
		}
		w.write(t, drops)
	}
	for _, t := range tables {
		w.parentsFirst(t)
	}
	for _, t := range tables { // keys to the table itself, and in cycles
		w.write(t, w.restore(t))
	}

	stage = Stage{
		w.statements, []string{"a statement with FORCE, MODIFY or ADD CONSTRAINT copies its table, " +
			"and blocks writes to it until it ends; reads go on"},
	}
	if paused != nil {
		stage.Notes = append(stage.Notes,
			"foreign keys are dropped and added again; from the first statement to the last, pause all writes to "+
				strings.Join(paused, ", "),
			"save this list before you run it; if a statement fails, mend the cause and go on from there, "+
				"since a new report would not know the dropped keys")
	}
	return stage, nil
}

func (w *mysqlWriter) parentsFirst(t *catalog.Table) {
	if w.visited[t] {
		return
	}
	w.visited[t] = true
	for _, l := range w.dropped[t] {
		w.parentsFirst(l.parent.Table)
	}
	if w.modify[t] != nil { // any other table can wait, and get all its keys back at once
		w.write(t, append(w.modify[t], w.restore(t)...))
		delete(w.modify, t)
	}
}

// restore returns the clauses that add those of the table's keys whose parents are ready.
func (w *mysqlWriter) restore(t *catalog.Table) (clauses []string) {
	var waiting []link
	for _, l := range w.dropped[t] {
		if w.modify[l.parent.Table] != nil {
			waiting = append(waiting, l)
			continue
		}
		for _, index := range l.key.Indexes {
			// An index that MySQL made for the key would get the key's name. Naming it prevents that.
			if index != l.key.Name {
				clauses = list.Add(clauses, "RENAME INDEX "+quote(index)+" TO "+quote(index))
			}
		}
		clauses = append(clauses, fmt.Sprintf("ADD CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (%s)%s",
			quote(l.key.Name), quote(l.key.Columns...), l.key.Parent, quote(l.key.ParentColumns...), l.key.Actions))
	}
	w.dropped[t] = waiting
	return clauses
}

func (w *mysqlWriter) write(t *catalog.Table, clauses []string) {
	if len(clauses) > 0 {
		w.statements = append(w.statements, alter(t.Name, clauses))
	}
}

// modify repeats the whole definition, because MODIFY drops what it does not name.
func modify(c change) string {
	clause := "MODIFY " + quote(c.Name) + " " + c.newType
	if c.newFiller == table.AutoIncrement {
		clause += " AUTO_INCREMENT"
	}
	return clause + c.Attributes
}

// quote returns a list of names.
func quote(names ...string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = server.MySQL.Quote(name)
	}
	return strings.Join(quoted, ", ")
}
