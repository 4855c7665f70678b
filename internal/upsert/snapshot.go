package upsert

import (
	"slices"

	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// askServer returns what the server says of itself.
func (u *Upsert) askServer() *server.Server { return u.Tables.Learn(u.conn) }

// hasOlderSnapshot reports whether a plain read may see the table as it was before the
// INSERT. That takes a transaction, and on most servers other statements in it.
func (u *Upsert) hasOlderSnapshot() bool {
	if !u.conn.InTransaction() {
		return false
	}
	s := u.model.Schema
	hooks := !u.db.Statement.SkipHooks && (s.BeforeSave || s.BeforeCreate || s.AfterCreate || s.AfterSave)
	return !table.GORMCommits(u.db) || hooks || u.hasRead || u.savesAssociations() || u.askServer().SnapshotAtBegin
}

func (u *Upsert) savesAssociations() bool {
	r := &u.model.Schema.Relationships
	for _, relation := range slices.Concat(r.BelongsTo, r.HasOne, r.HasMany, r.Many2Many) {
		if slices.ContainsFunc(u.order, func(i int) bool { return !rows.IsZero(u.rows.Get(i, relation.Field)) }) {
			return true
		}
	}
	return false
}
