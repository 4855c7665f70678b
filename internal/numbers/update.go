package numbers

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/list"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// Update is the numbers' part in one UPDATE. Call Before, then After whatever happens, or Abort after a panic.
type Update struct {
	database *Database
	db       *gorm.DB
	batch    *Batch // has the transaction that keeps the checked rows locked; nil if none was read
}

// NewUpdate is for a statement whose hooks have run.
func (d *Database) NewUpdate(db *gorm.DB) *Update { return &Update{database: d, db: db} }

// Before refuses an UPDATE that would change a number, drop a changed one, or move a numbered row
// to another series, unless it names the number's column. It returns the columns that the UPDATE must omit.
func (n *Update) Before(m *model.Model) (omit []string, err error) {
	db, update := n.db, table.UpdateOf(n.db)
	_, hasSet := db.Statement.Clauses["SET"]
	isFromStruct := !hasSet && rows.Unwrap(reflect.ValueOf(db.Statement.Dest)).Kind() != reflect.Map
	for _, c := range m.Columns {
		if c.Gapless == nil {
			continue
		}
		u := updateCheck{database: n.database, db: db, Update: update, format: c.Gapless}
		number, isAssigned := u.assigned(c.Field)
		if isAssigned && (!isFromStruct || model.SelectsByName(db.Statement, c.Field)) {
			continue
		}
		if isAssigned {
			omit = append(omit, c.Field.DBName)
			u.number = reflect.ValueOf(number)
		}
		if db.DryRun || update.IsRefused || rows.IsZero(u.number) && !u.setsInput() {
			continue
		}
		if err := n.check(u); err != nil {
			return nil, model.FieldError(c.Field, err)
		}
	}
	return omit, nil
}

func (n *Update) check(u updateCheck) (err error) {
	if Refuse(n.db, n.database.Server) != nil || n.database.Tables.Of(n.db).IsMock {
		return nil //nolint:nilerr // No number is ever given there.
	}
	if n.batch == nil {
		n.batch, err = n.database.Begin(n.db)
		if err != nil {
			return err
		}
	}
	u.printer = n.batch.printer
	return u.run()
}

// After ends a transaction that Before began, and sets the statement's error.
func (n *Update) After() {
	if n.batch != nil {
		n.db.Error = n.batch.End(n.batch.translate(n.db.Error))
	}
}

// Abort is [Batch.Abort].
func (n *Update) Abort() {
	if n.batch != nil {
		n.batch.Abort()
	}
}

// updateCheck compares one gapless column of the rows of an UPDATE with what that would make of them.
type updateCheck struct {
	table.Update
	printer
	database *Database
	db       *gorm.DB
	format   *model.Format
	number   reflect.Value // that a struct brings; blank means "not loaded"
}

func (u *updateCheck) assigned(field *schema.Field) (value any, isAssigned bool) {
	for _, a := range u.Set {
		name := table.BareName(a.Column.Name)
		if field.DBName != "" && (strings.EqualFold(name, field.DBName) || name == field.Name) {
			value, isAssigned = a.Value, true
		}
	}
	return value, isAssigned
}

func (u *updateCheck) setsInput() bool {
	return slices.ContainsFunc(u.format.Inputs, func(field *schema.Field) bool {
		_, isAssigned := u.assigned(field)
		return isAssigned && field != u.format.Field
	})
}

// run reads the rows one at a time. It has the database work out each new value that is SQL or a time.
func (u *updateCheck) run() error {
	if err := u.conn.LockFile(); server.IsBusy(err) {
		return err
	}
	inputs := u.storedInputs(u.format)
	stored := list.Add(slices.Concat([]*schema.Field{u.format.Field}, inputs), u.format.Field.Schema.PrimaryFields...)
	columns, targets := columnsOf(u.db, stored)
	results := map[*schema.Field]*any{}
	for _, field := range inputs {
		if expression := u.expressionOf(field); expression != nil {
			results[field] = new(any)
			columns, targets = append(columns, expression), append(targets, results[field])
		}
	}
	var refusal error
	query, args := u.Select(u.conn.Conn, columns)
	err := u.conn.Scan(query, args, targets, func() {
		if refusal == nil {
			refusal = u.checkRow(u.rowOf(u.format, stored, targets), inputs, results)
		}
	})
	if err != nil {
		return fmt.Errorf("reading the rows of the update: %w", err)
	}
	return refusal
}

// expressionOf returns nil for a field that is not assigned, or whose new value is known.
func (u *updateCheck) expressionOf(field *schema.Field) clause.Expression {
	value, isAssigned := u.assigned(field)
	if !isAssigned || !rows.Unwrap(reflect.ValueOf(value)).IsValid() {
		return nil
	}
	if mayHaveEffects(value) && !u.format.MayRead(field) {
		return nil
	}
	if expression, ok := value.(clause.Expr); ok && strings.EqualFold(expression.SQL, "DEFAULT") {
		return nil // which no query can work out
	}
	var computed clause.Expression
	if isSQL(value) {
		if subquery, ok := value.([]any); ok && len(subquery) == 1 {
			value = subquery[0]
		}
		computed = gorm.Expr("(?)", value)
		if column := u.conn.live.Columns.Find(field.DBName); column != nil && u.conn.Server.Family == server.Postgres {
			// Without the cast, Postgres would not know the type of a parameter.
			computed = gorm.Expr("CAST(? AS ?)", computed, clause.Expr{SQL: column.Type.Name})
		}
		value = computed
	}
	return cmp.Or(u.castOf(field, value), computed)
}

func (u *updateCheck) checkRow(row reflect.Value, inputs []*schema.Field, results map[*schema.Field]*any) error {
	f := u.format
	number := rows.FieldOf(row, f.Field)
	if !rows.IsZero(u.number) && !isSameNumber(u.number, number) {
		key := keyOf(f.Field.Schema, func(field *schema.Field) reflect.Value { return rows.FieldOf(row, field) })
		wasRolledBack := u.database.uncommitted.Has(u.conn.given(f.Field, key, u.number))
		if !wasRolledBack || keepsNumbers(u.db) {
			return errRenumbered(f, u.number, number)
		}
	}
	if rows.IsZero(number) {
		return nil
	}
	c := newChange(row)
	for _, field := range inputs {
		value, isAssigned := u.assigned(field)
		if result := results[field]; result != nil {
			value = asRead(field, *result)
		}
		if isAssigned {
			c.set(u.conn.Context, f, field, value)
		}
	}
	if text := textOf(rows.Unwrap(number)); u.moves(f, c, text) {
		return errMoved(f, text)
	}
	return nil
}

// asRead turns the result of an expression into what a driver reads from the field's column. SQLite's times are text.
func asRead(field *schema.Field, result any) any {
	text, isText := result.(string)
	if !isText || !model.IsTime(field.FieldType) {
		return result
	}
	for _, layout := range []string{
		time.DateTime + "Z07:00", time.DateTime, time.DateOnly, time.RFC3339, time.DateTime + " -0700 MST",
	} {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	return result
}

var effect = regexp.MustCompile(`(?i)\w\(|:=|\bnext\s+value\b`)

// mayHaveEffects is true of SQL that calls a function or sets a variable. It should not run twice, as nextval shows.
func mayHaveEffects(value any) bool {
	expression, isText := value.(clause.Expr)
	if isText {
		return effect.MatchString(expression.SQL) || slices.ContainsFunc(expression.Vars, mayHaveEffects)
	}
	_, isColumn := value.(clause.Column)
	return isSQL(value) && !isColumn
}
