// Package binding is the plugin's last look at a statement. It reads the finished SQL, and gives
// each id among the arguments the form of the column that it meets, or refuses it. That reaches
// what package idfield cannot: raw SQL, named arguments, subqueries and tables with no model.
// It also gives the ids in a result their types.
package binding

import (
	"errors"
	"reflect"
	"regexp"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/table"
)

// clauses may have arguments, in the order that GORM writes them. SELECT is always followed by FROM.
var clauses = append(idfield.Clauses[:], "GROUP BY", "ORDER BY")

// Register has db's statements looked at. GORM builds and sends a statement in one callback,
// so the only place between the two is the end of its last clause.
func Register(db *gorm.DB, tables *table.Tables) error {
	for i, name := range clauses {
		// dbresolver initializes plugins again on the same map, after its dialector has reset some entries.
		h := &hook{tables: tables, name: name, later: clauses[i+1:], next: db.ClauseBuilders[name]}
		if reflect.ValueOf(h.next).Pointer() != reflect.ValueOf(h.build).Pointer() {
			db.ClauseBuilders[name] = h.build
		}
	}
	bindRaw := func(db *gorm.DB) {
		if db.Statement.SQL.Len() > 0 && hasCandidate(db.Statement, tables.Server) {
			bindArguments(db.Statement, tables)
		}
	}
	forgetChanged := func(db *gorm.DB) {
		if sql := db.Statement.SQL.String(); isDDL(sql) && !db.DryRun {
			tables.ForgetNamed(sql)
		}
	}
	callback := db.Callback()
	return errors.Join(
		// After("*") has these placed last, and so behind a plugin that chooses the connection.
		callback.Query().Before("gorm:query").After("*").Register("gormid:bind", bindRaw),
		callback.Row().Before("gorm:row").After("*").Register("gormid:bind", bindRaw),
		callback.Raw().Before("gorm:raw").After("*").Register("gormid:bind", bindRaw),
		callback.Raw().After("gorm:raw").Register("gormid:forget", forgetChanged),
		callback.Query().Before("gorm:after_query").Register("gormid:retype",
			func(db *gorm.DB) { retypeResult(db, tables) }),
	)
}

var ddl = regexp.MustCompile(`(?i)^\s*(CREATE|ALTER|DROP|RENAME)\s`)

func isDDL(sql string) bool { return ddl.MatchString(sql[:min(len(sql), 32)]) }

// hook builds one clause.
type hook struct {
	tables *table.Tables
	name   string
	later  []string
	next   clause.ClauseBuilder // the dialect's own, or nil
}

func (h *hook) build(c clause.Clause, builder clause.Builder) {
	stmt, _ := builder.(*gorm.Statement)
	isRunning := stmt != nil && stmt.Statement == stmt // and not one that only writes some SQL
	if isRunning {
		idfield.BindClause(stmt, h.name, &c)
	}
	if h.next != nil {
		h.next(c, builder)
	} else {
		c.Build(builder)
	}
	if isRunning && hasCandidate(stmt, h.tables.Server) && h.isLast(stmt) {
		bindArguments(stmt, h.tables)
	}
}

func (h *hook) isLast(stmt *gorm.Statement) bool {
	return !slices.ContainsFunc(h.later, func(name string) bool {
		_, has := stmt.Clauses[name]
		return has && slices.Contains(stmt.BuildClauses, name)
	})
}
