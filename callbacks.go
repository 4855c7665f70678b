package gormid

import (
	"errors"
	"sync"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"
)

// callbacks is the plugin's part in one database's Create chain.
type callbacks struct {
	resolver
	models sync.Map // of *model by *schema.Schema, which Table(name) does not multiply
}

// Each is placed with Before: GORM runs a callback placed only with After at
// the very end, past the commit.
func (c *callbacks) register(db *gorm.DB) error {
	chain := db.Callback().Create()
	return errors.Join(
		// First of all, so that hooks see the ids and no connection is held while a generator waits.
		chain.Before("*").Register("gormid:fill", c.begin),
		chain.Before("gorm:save_before_associations").Register("gormid:refill", afterHooks),
		chain.Before("gorm:create").Register("gormid:prepare", c.beforeInsert),
		chain.Before("gorm:save_after_associations").Register("gormid:mend", afterInsert),
	)
}

func (c *callbacks) model(s *schema.Schema) *model {
	m, ok := c.models.Load(s)
	if !ok {
		m, _ = c.models.LoadOrStore(s, c.resolve(s))
	}
	return m.(*model)
}

// open returns false if there is nothing to do for the statement.
func (c *callbacks) open(db *gorm.DB) (create, bool) {
	if db.Error != nil || db.Statement.Schema == nil {
		return create{}, false
	}
	m := c.model(db.Statement.Schema)
	if len(m.columns) == 0 {
		_ = db.AddError(m.err)
		return create{}, false
	}
	rows, err := rowsOf(db.Statement)
	return create{db: db, model: m, rows: rows}, db.AddError(err) == nil && rows.len > 0
}

func (c *callbacks) begin(db *gorm.DB) {
	cr, ok := c.open(db)
	if !ok {
		return
	}
	if cr.isPlain() {
		_ = db.AddError(cr.fill(false))
	} else {
		_ = db.AddError(cr.keep().fill(false))
	}
}

// afterHooks fills what a hook cleared.
func afterHooks(db *gorm.DB) {
	if cr := kept(db); cr != nil && db.Error == nil && cr.hasHooks() {
		_ = db.AddError(cr.fill(false))
	}
}

func (c *callbacks) beforeInsert(db *gorm.DB) {
	cr := kept(db)
	if _, upsert := conflictOf(db.Statement); cr == nil && upsert { // by another plugin's doing
		if opened, ok := c.open(db); ok {
			cr = opened.keep()
		}
	}
	if cr == nil || db.Error != nil {
		return
	}
	// Only now has a belongs-to association given a shardBy field its key.
	if cr.model.sharded && db.AddError(cr.fill(true)) != nil {
		return
	}
	_ = db.AddError(cr.prepare())
}

func afterInsert(db *gorm.DB) {
	cr := kept(db)
	if cr == nil {
		return
	}
	delete(db.Statement.Clauses, keptClause)
	if cr.upsert != nil && db.Error == nil && !db.DryRun {
		_ = db.AddError(cr.mend())
	}
	for _, undo := range cr.undo {
		undo()
	}
}

// A create that outlives its first callback rides along as a clause that is
// never built. Statement.Settings would be copied into association saves.
const keptClause = "gormid"

func (cr create) keep() *create {
	cr.made = make(madeValues, len(cr.model.columns))
	cr.db.Statement.Clauses[keptClause] = clause.Clause{Expression: &cr}
	return &cr
}

func kept(db *gorm.DB) *create {
	if cr, ok := db.Statement.Clauses[keptClause].Expression.(*create); ok && cr.db.Statement == db.Statement {
		return cr
	}
	return nil
}

// Build implements clause.Expression.
func (*create) Build(clause.Builder) {}
