//go:build !race

package compare_test

import (
	"fmt"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
)

// story is one call on one batch of accounts, with a plot that says what happens around it.
type story struct {
	call
	batch
	plot
}

func (s story) String() string { return s.callName + " of " + s.batchName + ", " + s.plotName }

// allStories combines each call, batch and plot.
func allStories() (all []story) {
	for _, c := range calls {
		for _, b := range batches {
			for _, p := range plots {
				if p.suits(b) {
					all = append(all, story{c, b, p})
				}
			}
		}
	}
	return all
}

// effect is what a call may do to a stored account that it meets.
type effect int

const (
	leavesIt effect = iota
	renamesIt
	overwritesIt // also its tenant and its deletion, so that no filter hides it afterwards
)

// call is one way to store accounts.
type call struct {
	callName      string
	effect        effect
	isAssociation bool // each account is saved through a post
	send          func(*gorm.DB, value) *gorm.DB
}

var byEmail = []clause.Column{{Name: "email"}}

var calls = []call{
	{callName: "Create", send: createWith()},
	{callName: "DoNothing", send: createWith(clause.OnConflict{DoNothing: true})},
	{callName: "DoUpdates", effect: renamesIt, send: createWith(
		clause.OnConflict{Columns: byEmail, DoUpdates: clause.AssignmentColumns([]string{"name"})},
	)},
	{callName: "UpdateAll", effect: overwritesIt, send: createWith(
		clause.OnConflict{Columns: byEmail, UpdateAll: true},
	)},
	{callName: "Save", effect: overwritesIt, send: func(db *gorm.DB, v value) *gorm.DB {
		return db.Save(v.accounts.Addr().Interface())
	}},
	{callName: "belongs-to", isAssociation: true, send: func(db *gorm.DB, v value) *gorm.DB {
		return db.Create(structOrList(v.posts))
	}},
}

func createWith(clauses ...clause.Expression) func(*gorm.DB, value) *gorm.DB {
	return func(db *gorm.DB, v value) *gorm.DB { return db.Clauses(clauses...).Create(structOrList(v.accounts)) }
}

// batch is the accounts that a call gets.
type batch struct {
	batchName   string
	emails      []string
	hasComments bool // one for each account
	hasKnownKey bool // the caller has set the key of the known account
}

const newEmail = "new"

var batches = withAndWithoutComments([]batch{
	{batchName: "a new account", emails: []string{newEmail}},
	{batchName: "a known account", emails: []string{knownEmail}},
	{batchName: "a hidden account", emails: []string{hiddenEmail}},
	{batchName: "a mixed list", emails: []string{newEmail, knownEmail, hiddenEmail, "last"}},
	{batchName: "a list with a key", emails: []string{knownEmail, newEmail}, hasKnownKey: true},
})

func withAndWithoutComments(list []batch) []batch {
	for _, b := range list {
		b.batchName, b.hasComments = b.batchName+" with comments", true
		list = append(list, b)
	}
	return list
}

func (b batch) has(email string) bool { return slices.Contains(b.emails, email) }

// plot is what happens before and after a call, all with the same value.
type plot struct {
	plotName string
	suits    func(batch) bool
	play     func(*performance)
}

func anyBatch(batch) bool        { return true }
func hasNew(b batch) bool        { return b.has(newEmail) }
func isOnlyNew(b batch) bool     { return hasNew(b) && len(b.emails) == 1 }
func canFail(b batch) bool       { return !isOnlyNew(b) && !b.hasKnownKey }
func isOneStruct(b batch) bool   { return len(b.emails) == 1 && !b.hasComments }
func hasNewComment(b batch) bool { return isOnlyNew(b) && b.hasComments }

// hasNoHidden is for plots that give keys beforehand, since the caller's own key is never hidden or cleared.
func hasNoHidden(b batch) bool { return !b.has(hiddenEmail) }

var plots = []plot{
	{"once", anyBatch, func(p *performance) { p.call(commit) }},
	{"then Updates", isOneStruct, func(p *performance) {
		p.call(commit)
		p.updateByEmail()
	}},
	{"again with other emails if it fails", canFail, func(p *performance) {
		if !p.call(commit) {
			p.changeEmails()
			p.call(commit)
		}
	}},
	{"rolled back and retried", anyBatch, func(p *performance) {
		p.call(rollBack)
		p.call(commit)
	}},
	{"rolled back, overtaken and retried", hasNew, func(p *performance) {
		p.call(rollBack)
		p.overtake()
		p.call(commit)
	}},
	{"after Assign", hasNoHidden, func(p *performance) {
		if p.app.hasPlugin() {
			check.Must(p.t, gormid.Assign(p.db, structOrList(p.value.accounts)))
		}
		p.call(commit)
	}},
	{"after a second writer of accounts", hasNew, afterSecondWriter("accounts")},
	{"after a second writer of comments", hasNewComment, afterSecondWriter("comments")},
}

// afterSecondWriter stores a generated key first, so that auto-increment goes on with
// the keys that the generator is about to give.
func afterSecondWriter(table string) func(*performance) {
	return func(p *performance) {
		earlier := story{call: calls[0], batch: batch{emails: []string{"earlier"}, hasComments: true}}
		p.callWith(earlier, p.app.models.newValue(earlier, nil), commit)
		for n := range 3 {
			p.secondWriter(table, fmt.Sprint("third/", n))
		}
		p.call(commit)
	}
}
