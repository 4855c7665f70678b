package numbers

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/list"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// CheckUpdate refuses an UPDATE that would change a number, drop a changed one, or move a numbered row
// to another series, unless it names the number's column. It returns the columns that the UPDATE must omit.
func (d *Database) CheckUpdate(db *gorm.DB, m *model.Model) (omit []string, _ error) {
	update := table.UpdateOf(db)
	_, hasSet := db.Statement.Clauses["SET"]
	isFromStruct := !hasSet && rows.Unwrap(reflect.ValueOf(db.Statement.Dest)).Kind() != reflect.Map
	for _, c := range m.Columns {
		if c.Gapless == nil {
			continue
		}
		u := updateCheck{database: d, db: db, Update: update, format: c.Gapless}
		number, isAssigned := u.assigned(c.Field)
		if isAssigned && (!isFromStruct || model.SelectsByName(db.Statement, c.Field)) {
			continue
		}
		if isAssigned {
			omit = append(omit, c.Field.DBName)
			u.number = reflect.ValueOf(number)
		}
		if db.DryRun || update.IsRefused || Refuse(db, d.Server) != nil || rows.IsZero(u.number) && !u.setsInput() {
			continue
		}
		u.conn = conn{table.NewConn(db, d.Server), d.Tables.Of(db)}
		if err := u.run(); err != nil {
			return nil, model.FieldError(c.Field, err)
		}
	}
	return omit, nil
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
	if u.conn.live.IsMock {
		return nil
	}
	if err := u.conn.LockFile(); server.IsBusy(err) {
		return err
	}
	s, inputs := u.format.Field.Schema, u.storedInputs(u.format)
	stored := list.Add(slices.Concat([]*schema.Field{u.format.Field}, inputs), s.PrimaryFields...)
	var (
		columns  []any
		computed []*schema.Field
	)
	for _, field := range stored {
		columns = append(columns, table.ColumnOf(u.db, field.DBName))
	}
	for _, field := range inputs {
		if expression := u.expressionOf(field); expression != nil {
			columns, computed = append(columns, expression), append(computed, field)
		}
	}
	targets := make([]any, len(columns))
	for n, field := range slices.Concat(stored, computed) {
		targets[n] = field.NewValuePool.Get()
	}
	var refusal error
	query, args := u.Select(u.conn.Conn, columns)
	err := u.conn.Scan(query, args, targets, func() {
		if refusal == nil {
			refusal = u.checkRow(u.rowOf(stored, targets), u.rowOf(computed, targets[len(stored):]), inputs, computed)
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
	if expression, ok := value.(clause.Expr); ok && strings.EqualFold(expression.SQL, "DEFAULT") {
		return nil // which no query can work out
	}
	var computed clause.Expression
	if isSQL(value) {
		if subquery, ok := value.([]any); ok && len(subquery) == 1 {
			value = subquery[0]
		}
		computed = gorm.Expr("(?)", value)
		value = computed
	}
	return cmp.Or(u.castOf(field, value), computed)
}

// rowOf makes a struct of scanned values. One that does not suit its field stays zero.
func (u *updateCheck) rowOf(fields []*schema.Field, scanned []any) reflect.Value {
	row := reflect.New(u.format.Field.Schema.ModelType).Elem()
	for n, field := range fields {
		_ = field.Set(u.conn.Context, row, scanned[n])
	}
	return row
}

func (u *updateCheck) checkRow(row, results reflect.Value, inputs, computed []*schema.Field) error {
	f := u.format
	number := rows.FieldOf(row, f.Field)
	if !rows.IsZero(u.number) && !isSameNumber(u.number, number) {
		key := keyOf(f.Field.Schema, func(field *schema.Field) reflect.Value { return rows.FieldOf(row, field) })
		if wasRolledBack := u.database.uncommitted.Has(u.conn.given(f.Field, key, u.number)); !wasRolledBack || keepsNumbers(u.db) {
			return errRenumbered(f, u.number)
		}
	}
	if rows.IsZero(number) {
		return nil
	}
	c := newChange(row)
	for _, field := range inputs {
		value, isAssigned := u.assigned(field)
		if result := rows.FieldOf(results, field); slices.Contains(computed, field) && result.IsValid() {
			value = result.Interface()
		}
		if isAssigned {
			c.set(u.conn.Context, f, field, value)
		}
	}
	if u.moves(f, c, textOf(rows.Unwrap(number))) {
		return errMoved(f)
	}
	return nil
}
