// Package upsert handles an INSERT that may not store each row as it was sent, because
// it may skip or update rows, or because the table has a trigger. Before it, the plan
// keeps generated values from replacing stored ones. After it, the read-back gives each
// of the caller's rows the keys of the row in the table.
package upsert

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
	"github.com/gormid/gormid/internal/undo"
)

const conflictClause = "ON CONFLICT"

// Insert is a statement that GORM is about to build.
type Insert struct {
	DB      *gorm.DB
	Tables  *table.Tables
	Table   *table.Description // of the statement's table
	Model   *model.Model
	Rows    *rows.Rows
	Columns []Column   // the tagged ones that are inserted
	Changes *undo.List // gets each change to the statement
	Options
}

// Upsert is one statement. A "row" in this package is an index into the rows of its INSERT.
type Upsert struct {
	Tables *table.Tables
	Server *server.Server
	Options

	db       *gorm.DB
	conn     table.Conn
	pool     gorm.ConnPool // the INSERT's
	model    *model.Model
	rows     *rows.Rows
	table    string // quoted, with its alias
	live     *table.Description
	conflict clause.OnConflict
	order    []int             // for each row, which of the caller's it is
	columns  []Column          // the tagged ones that are inserted
	tagged   []*schema.Field   // their fields
	fresh    map[string][]bool // by column and row: was the value generated just now?
	recalled map[string][]bool // by column and row: did an earlier call generate it?
	keyless  []bool            // by row: has it no primary key, or one that the database assigns?
	primary  table.UniqueKey
	keys     []table.UniqueKey // the others that a row may hit, likeliest first
	// onlyTarget is set if the database was told to handle no conflict but on the
	// one key in keys or, if that is empty, on the primary key.
	onlyTarget bool

	isPlain    bool       // the statement has no way to skip or update a row
	isSave     bool       // it comes from Save
	isDoubted  bool       // a trigger may change its generated values
	isGuarded  bool       // its SQL fails if a generated value is in the table already
	hasRead    bool       // it has read the table before its INSERT
	hadMiss    bool       // a row of this table was not found by the values that it was sent with
	returning  *returning // nil if the INSERT has no RETURNING
	visibility func() clause.Expression
	queryErr   error // why the statement's handle can find no row at all
	changes    *undo.List
}

// Column is a tagged column that the statement inserts.
type Column struct {
	*model.Cells
	NotSelected bool // the caller's Select left it out, so it must not be updated
}

// Is reports whether the statement may leave a row uninserted.
func Is(stmt *gorm.Statement) bool {
	_, onConflict := stmt.Clauses[conflictClause]
	insert, _ := stmt.Clauses["INSERT"].Expression.(clause.Insert)
	return onConflict || strings.Contains(strings.ToUpper(insert.Modifier), "IGNORE")
}

// ConflictOf returns the statement's ON CONFLICT clause, which is zero for INSERT IGNORE.
func ConflictOf(stmt *gorm.Statement) clause.OnConflict {
	conflict, _ := stmt.Clauses[conflictClause].Expression.(clause.OnConflict)
	return conflict
}

// Replaces reports whether the statement deletes the stored rows that are in its way.
func Replaces(stmt *gorm.Statement) bool {
	insert, _ := stmt.Clauses["INSERT"].Expression.(clause.Insert)
	return strings.Contains(strings.ToUpper(insert.Modifier), "REPLACE")
}

var partial = regexp.MustCompile(`(?i)\b(REPLACE|FAIL|DELAYED)\b`)

// IsPartial reports whether the statement may delete stored rows, or keep some of its own though it fails.
func IsPartial(stmt *gorm.Statement) bool {
	insert, _ := stmt.Clauses["INSERT"].Expression.(clause.Insert)
	return partial.MatchString(insert.Modifier)
}

func newUpsert(in Insert) *Upsert {
	db := in.DB
	u := &Upsert{
		Options: in.Options, Tables: in.Tables, Server: in.Tables.Server,
		live: in.Table, hadMiss: in.Table.HadMiss.Load(),
		db: db, conn: table.NewConn(db, in.Tables.Server), pool: db.Statement.ConnPool,
		model: in.Model, rows: in.Rows, columns: in.Columns, changes: in.Changes,
		conflict: ConflictOf(db.Statement), isPlain: !Is(db.Statement),
		fresh: map[string][]bool{}, recalled: map[string][]bool{},
		primary: table.KeyOn(in.Model.Schema.PrimaryFieldDBNames...),
	}
	_, u.isSave = db.Get("gorm:update_track_time")
	u.table, u.order, u.visibility = table.WithAlias(db), u.rows.Distinct(), sync.OnceValue(u.learnVisibility)
	u.KeysOnly = u.KeysOnly || u.hasForeignCondition()
	if u.isPlain {
		u.order = u.rows.All()
	}
	for row := range u.order {
		u.keyless = append(u.keyless, u.lacksPrimaryKey(row))
	}
	for _, c := range u.columns {
		fresh := make([]bool, len(u.order))
		for row, i := range u.order {
			fresh[row] = c.IsGenerated(i)
		}
		u.tagged, u.fresh[c.Field.DBName] = append(u.tagged, c.Field), fresh
		u.isDoubted = u.isDoubted || slices.Contains(fresh, true) && IsDoubted(u.live, c.Column)
	}
	for _, c := range u.columns {
		recalled := make([]bool, len(u.order))
		for row, i := range u.order {
			hasNewKey := u.keyless[row] || u.isFresh(u.primary, row)
			recalled[row] = u.conflict.UpdateAll && !u.fresh[c.Field.DBName][row] && c.IsRemembered(i, hasNewKey)
		}
		u.recalled[c.Field.DBName] = recalled
	}
	return u
}

// Plan adjusts the statement just before its INSERT.
func Plan(in Insert) (*Upsert, error) {
	u := newUpsert(in)
	// A struct is inserted once even if the list points to it many times, as when parents share
	// a new association. Its copies would now share a key, and Postgres refuses to update one row twice.
	if len(u.order) < u.rows.Len() {
		undo.Set(u.changes, &u.db.Statement.ReflectValue, pick(u.rows.Structs(), u.order))
	}
	if err := u.chooseKeys(); err != nil {
		return nil, err
	}
	if _, ok := u.db.Statement.Clauses[conflictClause].Expression.(clause.OnConflict); ok {
		u.planUpdates()
	}
	for _, check := range []func() error{u.refuseLostKey, u.refuseRevoked, u.preventClash} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	u.planReturning()
	return u, nil
}

// Updates reports whether a statement with that clause writes to the stored rows that it meets.
func Updates(conflict clause.OnConflict, s *server.Server) bool {
	assigns := conflict.UpdateAll || len(conflict.DoUpdates) > 0
	return assigns && (!conflict.DoNothing || s.ConflictsOnAnyKey)
}

func (u *Upsert) updates() bool { return Updates(u.conflict, u.Server) }

// isReusable reports whether a field's generated values do not identify a row by themselves.
func (u *Upsert) isReusable(field *schema.Field) bool {
	c := u.model.ColumnOf(field)
	return c != nil && !c.IsDistinctive()
}

// SetAssignments changes the statement's DoUpdates, until it is over.
func (in Insert) SetAssignments(set clause.Set) {
	edited, conflict := in.DB.Statement.Clauses[conflictClause], ConflictOf(in.DB.Statement)
	conflict.DoUpdates = set
	edited.Expression = conflict
	undo.SetKey(in.Changes, in.DB.Statement.Clauses, conflictClause, edited)
}

// editConflict changes a copy of the ON CONFLICT clause, until the statement is over.
func (u *Upsert) editConflict(change func(*clause.Clause, *clause.OnConflict)) {
	edited, conflict := u.db.Statement.Clauses[conflictClause], ConflictOf(u.db.Statement)
	change(&edited, &conflict)
	edited.Expression = conflict
	undo.SetKey(u.changes, u.db.Statement.Clauses, conflictClause, edited)
}

// refuseLostKey stops a statement that an unknown dialect may store without its id.
// SQL Server's driver leaves an auto-increment key out of its MERGE.
func (u *Upsert) refuseLostKey() error {
	key := u.model.Schema.PrioritizedPrimaryField
	if u.Server.Family != server.Unknown || key == nil || !key.AutoIncrement ||
		!slices.Contains(u.fresh[key.DBName], true) {
		return nil
	}
	return model.FieldError(key,
		fmt.Errorf("on %s, an upsert or association save may leave out a key that GORM takes for auto-increment; "+
			"use types.ID or add autoIncrement:false, on a column that is not auto-increment", u.db.Name()))
}

// pick returns a new slice with some elements of a list.
func pick(list reflect.Value, indexes []int) reflect.Value {
	picked := reflect.New(reflect.SliceOf(list.Type().Elem())).Elem()
	picked.Set(reflect.MakeSlice(picked.Type(), len(indexes), len(indexes)))
	for n, i := range indexes {
		picked.Index(n).Set(list.Index(i))
	}
	return picked
}
