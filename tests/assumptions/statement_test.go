package assumptions_test

import (
	"errors"
	"runtime/debug"
	"strings"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

// modifier is a clause that is called with the statement.
type modifier struct {
	clause.Where
	call func(*gorm.Statement)
}

func (m modifier) ModifyStatement(stmt *gorm.Statement) { m.call(stmt) }

func schemaOf(t *testing.T, db *gorm.DB, model any) *schema.Schema {
	stmt := gorm.Statement{DB: db}
	check.Must(t, stmt.Parse(model))
	return stmt.Schema
}

// idfield.Bind
func TestABuilderRunsWhenEveryClauseIsThere(t *testing.T) {
	type Soft struct {
		ID        int64
		DeletedAt gorm.DeletedAt
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := d.Gorm(t).Session(&gorm.Session{DryRun: true})
		for _, c := range []struct {
			first, hooked, later string
			run                  func(*gorm.DB) *gorm.DB
		}{
			{"SELECT", "SELECT", "WHERE", func(db *gorm.DB) *gorm.DB { return db.Find(&Item{ID: 1}) }},
			{"UPDATE", "UPDATE", "SET", func(db *gorm.DB) *gorm.DB { return db.Updates(&Item{ID: 1, Name: "a"}) }},
			{"DELETE", "DELETE", "WHERE", func(db *gorm.DB) *gorm.DB { return db.Delete(&Item{ID: 1}) }},
			{"DELETE", "UPDATE", "WHERE", func(db *gorm.DB) *gorm.DB { return db.Delete(&Soft{ID: 1}) }},
			{"INSERT", "VALUES", "VALUES", func(db *gorm.DB) *gorm.DB { return db.Create(&Item{ID: 1}) }},
		} {
			tx, saw := db.Clauses(), false
			tx.Statement.Clauses[c.hooked] = clause.Clause{Builder: func(_ clause.Clause, builder clause.Builder) {
				stmt := builder.(*gorm.Statement)
				saw = stmt.BuildClauses[0] == c.first && stmt.Clauses[c.later].Expression != nil
			}}
			if check.Must(t, c.run(tx).Error); !saw {
				t.Errorf("%+v", c)
			}
		}
	})
}

// create.beforeInsert
func TestAnUnscopedCreateSkipsTheModelsClauses(t *testing.T) {
	db, calls := open(t), 0
	schemaOf(t, db, &Item{}).CreateClauses = []clause.Interface{modifier{call: func(*gorm.Statement) { calls++ }}}
	check.Must(t, errors.Join(db.Create(&Item{}).Error, db.Unscoped().Create(&Item{}).Error))
	check.Equal(t, calls, 1)
}

// idfield.modifier
func TestAJoinedModelsClausesCanReachTheQuery(t *testing.T) {
	db, query := open(t).Session(&gorm.Session{DryRun: true}), new(*gorm.Statement)
	schemaOf(t, db, &Child{}).QueryClauses = []clause.Interface{modifier{call: func(stmt *gorm.Statement) { *query = stmt.Statement }}}
	check.Equal(t, db.Joins("Child").Find(&Owner{}).Statement == *query, true)
}

// idfield.binder.fail
func TestRowAndSubqueriesLoseAStatementsError(t *testing.T) {
	db, marked := open(t), false
	schemaOf(t, db, &Item{}).QueryClauses = []clause.Interface{modifier{call: func(stmt *gorm.Statement) {
		_, marked = stmt.Settings.Load("rows")
		_ = stmt.AddError(gorm.ErrInvalidData)
	}}}
	check.Equal(t, db.Model(&Item{}).Row() == nil && marked, true)
	check.Must(t, db.Raw("SELECT 1 WHERE 1 IN (?)", db.Model(&Item{}).Select("id")).Scan(new(int)).Error)
}

// idfield.binder.sql
func TestAnAssociationOperationComparesColumnsWithASubquery(t *testing.T) {
	db, found := open(t).Session(&gorm.Session{DryRun: true}), false
	check.Must(t, db.Callback().Delete().Register("ask", func(db *gorm.DB) {
		conditions := db.Statement.Clauses["WHERE"].Expression.(clause.Where).Exprs
		e := conditions[len(conditions)-1].(clause.Expr)
		query := e.Vars[1].(*gorm.DB).Statement
		found = e.SQL == "? IN (?)" && e.Vars[0].([]any)[0] == clause.Column{Name: "owner_id"} && query.Schema.Name == "Owner" && query.Selects[0] == "id"
	}))
	_, err := gorm.G[Owner](db).Where("id = 1").Set(clause.Association{Association: "Child", Type: clause.OpDelete}).Update(t.Context())
	check.Must(t, err)
	check.Equal(t, found, true)
}

// create.begin and create.stateClause
func TestAClauseThatIsNeverBuiltIsCopiedWithItsStatement(t *testing.T) {
	tx := open(t).Clauses()
	tx.Statement.Clauses["state"] = clause.Clause{Expression: gorm.Expr("nonsense")}
	copied := tx.Session(&gorm.Session{}).Create(&Item{})
	check.Must(t, copied.Error)
	check.Equal(t, copied.Statement.Clauses["state"].Expression != nil, true)
}

// binding.Register
func TestAClauseBuilderCanChangeArgumentsOrStopItsStatement(t *testing.T) {
	db, refusal := open(t), errors.New("refused")
	check.Must(t, db.Create(&Item{ID: 2, Name: "a"}).Error)
	db.ClauseBuilders["WHERE"] = func(c clause.Clause, builder clause.Builder) {
		c.Build(builder)
		stmt := builder.(*gorm.Statement)
		if last := &stmt.Vars[len(stmt.Vars)-1]; *last == 1 {
			*last = 2
		} else if *last == 2 {
			_ = stmt.AddError(refusal)
		}
	}
	check.ErrorIs(t, db.Delete(&Item{}, "id = ?", 2).Error, refusal)
	check.ErrorIs(t, db.Model(&Item{}).Where("id = ?", 2).Update("name", "b").Error, refusal)
	var item Item
	check.Must(t, db.Find(&item, "id = ?", 1).Error)
	check.Equal(t, item, Item{2, "a"})
}

// idfield.findAuthor
func TestTheFunctionsThatFollowARelation(t *testing.T) {
	type Label struct{ ID, BoxID int }
	type Box struct {
		ID     int
		Labels []Label
	}
	db, stacks := testdb.New(t, "sqlite").Gorm(t, &Box{}, &Label{}), ""
	box := Box{Labels: []Label{{}}}
	check.Must(t, db.Create(&box).Error)
	db.ClauseBuilders["WHERE"] = func(c clause.Clause, builder clause.Builder) {
		stacks += string(debug.Stack())
		c.Build(builder)
	}
	check.Must(t, errors.Join(db.Preload("Labels").Take(&box).Error, db.Model(&box).Association("Labels").Find(&[]Label{}),
		db.Select("Labels").Delete(&box).Error))
	for _, function := range []string{"/callbacks.preload(", ".(*Association)", "/callbacks.DeleteBeforeAssociations(", ".(*processor).Execute("} {
		check.Equal(t, strings.Contains(stacks, "gorm.io/gorm"+function), true)
	}
}
