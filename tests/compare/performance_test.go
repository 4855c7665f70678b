//go:build !race

package compare_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/testkit/check"
)

// performance is one story on one side. It records each step for the oracle.
type performance struct {
	story
	t               *testing.T
	app             *application
	db              *gorm.DB
	value           value
	stored          snapshot
	steps           []step
	hasSecondWriter bool // one that has used auto-increment
}

// step is one call to GORM, with the tables and the caller's value on both sides of it.
type step struct {
	story
	app             *application
	isUpdate        bool // it is Updates, and not the story's call
	hasSecondWriter bool
	before, after   snapshot // after is from before the rollback, if the call worked and was rolled back
	given, got      []held
	err             error
}

// perform plays a story, and then gives the tables their first rows again.
func (a *application) perform(t *testing.T, s story) []step {
	p := &performance{story: s, t: t, app: a, db: a.db, value: a.models.newValue(s, a.keys["A"])}
	if p.db == nil {
		p.db = a.start(t)
	}
	p.stored = a.first
	defer func() {
		for name := range a.tables {
			if !slices.EqualFunc(p.stored[name], a.first[name], slices.Equal) {
				a.reset(t, name)
			}
		}
	}()
	s.play(p)
	return p.steps
}

// ending is what the caller does with a call that worked.
type ending bool

const commit, rollBack ending = true, false

// call makes the story's call, and reports whether it worked.
func (p *performance) call(end ending) bool { return p.callWith(p.story, p.value, end) }

func (p *performance) callWith(s story, v value, end ending) bool {
	return p.record(step{story: s}, v, end, func(db *gorm.DB) *gorm.DB { return s.send(db, v) })
}

// updateByEmail is the usual answer to a duplicate key error. It writes each field that is not zero.
func (p *performance) updateByEmail() {
	account := p.value.accounts.Index(0).Interface()
	p.record(step{story: p.story, isUpdate: true}, p.value, commit, func(db *gorm.DB) *gorm.DB {
		return db.Model(fresh(p.app.models.account)).Where("email = ?", p.emails[0]).Updates(account)
	})
}

// changeEmails is the other answer. An account that has got its stored row's key
// before the call failed is that row, and keeps its email.
func (p *performance) changeEmails() {
	for i, email := range p.emails {
		stored := p.stored.find("accounts", nameCell, email)
		key := p.value.accounts.Index(i).FieldByName("ID").Interface()
		if stored == nil || stored[keyCell] != textOf(key) {
			p.value.setEmail(i, "other-"+email)
		}
	}
}

func (p *performance) record(s step, v value, end ending, send func(*gorm.DB) *gorm.DB) bool {
	s.app, s.hasSecondWriter, s.before, s.given = p.app, p.hasSecondWriter, p.stored, v.held()
	if end == commit && !p.app.on("transaction") {
		s.err = send(p.db).Error
		s.after = p.app.snapshot(p.t, p.app.pool)
	} else {
		s.after, s.err = p.inTransaction(end, send)
	}
	if end == commit {
		p.stored = s.after
	}
	s.got = v.held()
	p.steps = append(p.steps, s)
	return s.err == nil
}

// inTransaction rolls back after an error, as a caller would.
func (p *performance) inTransaction(end ending, send func(*gorm.DB) *gorm.DB) (snapshot, error) {
	tx := p.db.Begin()
	check.Must(p.t, tx.Error)
	defer tx.Rollback()
	if err := send(tx.Session(&gorm.Session{})).Error; err != nil {
		return p.stored, err
	}
	after := p.app.snapshot(p.t, tx.Statement.ConnPool)
	if end == commit {
		check.Must(p.t, tx.Commit().Error)
	}
	return after, nil
}

// secondWriter adds a row as code with no model does. It leaves the key to auto-increment
// if the table was made with that.
func (p *performance) secondWriter(table, name string) {
	if p.app.choices["schema"] != "auto-increment" {
		p.insert(table, name, p.distantKey(table))
		return
	}
	p.hasSecondWriter = true
	p.insert(table, name, row{})
}

// overtake stores the new account first. It brings a key, because SQLite would
// give it the very one that a rollback has left in the caller's value.
func (p *performance) overtake() { p.insert("accounts", newEmail, p.distantKey("accounts")) }

// distantKey is one that no generator is near, and that a narrow column can hold.
func (p *performance) distantKey(table string) row {
	return row{"id": p.app.oldKey(50_000 + len(p.stored[table]))}
}

func (p *performance) insert(table, name string, columns row) {
	if table == "accounts" {
		maps.Copy(columns, row{"email": name, "token": "secret-" + name, "name": "old", "tenant": ownTenant})
	} else {
		maps.Copy(columns, row{"name": name, "account_id": p.app.keys["C"]})
	}
	check.Must(p.t, p.db.Table(table).Create(columns).Error)
	p.stored = p.app.snapshot(p.t, p.app.pool)
}

// snapshot has the rows of each table.
type snapshot map[string][][]string

// The places of the cells in a row. The third is an account's token, and another row's foreign key.
const (
	keyCell, nameCell     = 0, 1
	tokenCell, parentCell = 2, 2
)

func (a *application) snapshot(t *testing.T, pool gorm.ConnPool) snapshot {
	all := snapshot{}
	for name := range a.tables {
		rows, err := a.read(pool, name)
		check.Must(t, err)
		all[name] = rows
	}
	return all
}

// find returns the row that has this text in that cell, or nil.
func (s snapshot) find(table string, cell int, text string) []string {
	for _, row := range s[table] {
		if row[cell] == text {
			return row
		}
	}
	return nil
}

// String leaves out keys and tokens, and has emails for foreign keys, so that two sides compare.
func (s snapshot) String() string {
	var text strings.Builder
	for _, table := range slices.Sorted(maps.Keys(s)) {
		var rows []string
		for _, row := range s[table] {
			cells := slices.Clone(row)
			if table == "accounts" {
				cells[tokenCell] = ""
			} else if parent := s.find("accounts", keyCell, row[parentCell]); parent != nil {
				cells[parentCell] = parent[nameCell]
			}
			rows = append(rows, fmt.Sprint(cells[nameCell:]))
		}
		slices.Sort(rows)
		fmt.Fprintf(&text, "\n\t%s: %s", table, rows)
	}
	return text.String()
}
