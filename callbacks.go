package gormid

import (
	"errors"
	"maps"
	"sync"
	"sync/atomic"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"
)

// callbacks is the plugin's part in one database's Create chain.
type callbacks struct {
	resolver
	mu     sync.Mutex                                // for adding to models
	models atomic.Pointer[map[*schema.Schema]*model] // copied on write; Table(name) makes no new schema
}

// Each is placed with Before: GORM runs a callback placed only with After at
// the very end, past the commit.
func (c *callbacks) register(db *gorm.DB) error {
	c.models.Store(&map[*schema.Schema]*model{})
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
	if m := (*c.models.Load())[s]; m != nil {
		return m
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	models := maps.Clone(*c.models.Load())
	if models[s] == nil {
		models[s] = c.resolve(s)
		c.models.Store(&models)
	}
	return models[s]
}

// tagged returns the statement's model, or nil if there is nothing to fill.
func (c *callbacks) tagged(db *gorm.DB) *model {
	if db.Error != nil || db.Statement.Schema == nil {
		return nil
	}
	m := c.model(db.Statement.Schema)
	if len(m.columns) == 0 {
		_ = db.AddError(m.err)
		return nil
	}
	return m
}

// open sets cr up, and reports whether the statement has rows to fill.
func (cr *create) open(db *gorm.DB, m *model) bool {
	cr.db, cr.model = db, m
	return m != nil && db.AddError(cr.rows.load(db.Statement)) == nil && cr.rows.len > 0
}

func (c *callbacks) begin(db *gorm.DB) {
	m := c.tagged(db)
	if m != nil && m.isOneSimple(db.Statement) {
		if err := m.fillOne(db.Statement); err != nil {
			_ = db.AddError(err)
		}
		return
	}
	var cr create
	switch {
	case !cr.open(db, m):
	case cr.isPlain():
		_ = db.AddError(cr.fill(false))
	default:
		_ = db.AddError(keep(cr).fill(false))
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
	if cr == nil && isUpsert(db.Statement) { // by another plugin's doing
		var opened create
		if opened.open(db, c.tagged(db)) {
			cr = keep(opened)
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
	if cr.upsert != nil && db.Error != nil {
		cr.abandonUpsert()
	}
	for _, undo := range cr.undo {
		undo()
	}
}

// A create that outlives its first callback rides along as a clause that is
// never built. Statement.Settings would be copied into association saves.
const keptClause = "gormid"

func keep(cr create) *create {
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
