package idfield

import (
	"database/sql"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/sqlscan"
)

// binder finds the column that each value of a statement meets. Clauses belong to the caller, who
// may share them between goroutines. So its methods return a copy, or nil if they have nothing to change.
type binder struct {
	*gorm.Statement
	guesses bool // see forms
	sawID   bool // it has met a value that may be an id
	author  author
}

func (b *binder) expression(expression clause.Expression) clause.Expression {
	switch e := expression.(type) {
	case clause.Values:
		b.values(e)
	case clause.OnConflict:
		set, where := b.assignments(e.DoUpdates), b.expressions(e.Where.Exprs)
		if set != nil || where != nil {
			e.DoUpdates, e.Where.Exprs = orElse(set, e.DoUpdates), orElse(where, e.Where.Exprs)
			return e
		}
	case clause.Set:
		if set := b.assignments(e); set != nil {
			return set
		}
	case clause.From:
		e.Joins = replaced(e.Joins, b.join)
		if e.Joins != nil {
			return e
		}
	case clause.Where:
		return group(b, e)
	case clause.AndConditions:
		return group(b, e)
	case clause.OrConditions:
		return group(b, e)
	case clause.NotConditions:
		return group(b, e)
	case clause.Eq:
		if column, ok := e.Value.(clause.Column); ok {
			return b.columns(expression, e.Column, column)
		}
		return comparison(b, e, true)
	case clause.Neq:
		return comparison(b, e, true)
	case clause.Gt:
		return comparison(b, e, false)
	case clause.Gte:
		return comparison(b, e, false)
	case clause.Lt:
		return comparison(b, e, false)
	case clause.Lte:
		return comparison(b, e, false)
	case clause.IN:
		return b.in(e)
	case clause.Expr:
		return b.sql(e)
	case clause.NamedExpr:
		return b.named(e)
	}
	return nil
}

// replaced returns a copy of the list with the items that replace changes, or nil if it changes none.
func replaced[S ~[]T, T any](list S, replace func(T) (T, bool)) (changed S) {
	for i := range list {
		if item, ok := replace(list[i]); ok {
			if changed == nil {
				changed = slices.Clone(list)
			}
			changed[i] = item
		}
	}
	return changed
}

func orElse[S ~[]T, T any](changed, original S) S {
	if changed == nil {
		return original
	}
	return changed
}

func (b *binder) expressions(list []clause.Expression) []clause.Expression {
	return replaced(list, func(e clause.Expression) (clause.Expression, bool) {
		e = b.expression(e)
		return e, e != nil
	})
}

func group[T interface {
	~struct{ Exprs []clause.Expression }
	clause.Expression
}](b *binder, e T) clause.Expression {
	if list := b.expressions(clause.Where(e).Exprs); list != nil {
		return T(clause.Where{Exprs: list})
	}
	return nil
}

func comparison[T interface {
	~struct{ Column, Value any }
	clause.Expression
}](b *binder, e T, allowList bool) clause.Expression {
	eq := clause.Eq(e)
	if !b.mayBeID(eq.Value) {
		return nil
	}
	if value := b.compared(b.field(eq.Column), eq.Value, allowList); !isSame(value, eq.Value) {
		return T(clause.Eq{Column: eq.Column, Value: value})
	}
	return nil
}

// isSame knows a list that was left as it is by its address.
func isSame(a, b any) bool {
	x, y := reflect.ValueOf(a), reflect.ValueOf(b)
	if x.Kind() == reflect.Slice && y.Kind() == reflect.Slice {
		return x.Pointer() == y.Pointer()
	}
	return x.IsValid() && x.Comparable() && x.Equal(y)
}

// values changes the rows in place, since GORM made them for this statement alone.
func (b *binder) values(e clause.Values) {
	for i := 0; i < len(e.Columns) && HoldsMaps(b.Statement); i++ {
		field := b.field(e.Columns[i])
		for _, row := range e.Values {
			row[i] = b.bind(field, row[i], true)
		}
	}
}

func (b *binder) join(join clause.Join) (clause.Join, bool) {
	mended := b.joinConditions(join)
	join.ON.Exprs = orElse(b.expressions(orElse(mended, join.ON.Exprs)), mended)
	return join, join.ON.Exprs != nil
}

// columns mends a comparison of two columns.
func (b *binder) columns(condition clause.Expression, left any, right clause.Column) clause.Expression {
	first, second := b.field(left), b.field(right)
	switch {
	case first == nil || second == nil || sendsText(first) == sendsText(second):
		return nil
	case !IsString(second):
		return b.exact(condition, "? = ?", []any{left}, right, []*schema.Field{second})
	}
	// The left is cast, and "007" must stay 7.
	if name, ok := left.(string); ok {
		left = clause.Column{Name: name}
	}
	return b.exact(condition, "? = ?", []any{right}, left, []*schema.Field{first})
}

func (b *binder) in(e clause.IN) clause.Expression {
	if key := b.keyOfBytes(e); key != nil {
		return clause.Eq{Column: e.Column, Value: key}
	}
	if !slices.ContainsFunc(e.Values, b.mayBeID) {
		return nil
	}
	if columns, ok := e.Column.([]clause.Column); ok {
		return b.tuples(columns, e.Values)
	}
	field := b.field(e.Column)
	if !slices.ContainsFunc(e.Values, func(value any) bool { return mayChange(field, value) }) {
		return nil
	}
	return clause.IN{Column: e.Column, Values: b.compared(field, e.Values, true).([]any)}
}

// keyOfBytes puts together a key such as a ULID, which GORM takes for a list of 16 keys if it is the whole condition.
func (b *binder) keyOfBytes(e clause.IN) (key []byte) {
	if column, _ := e.Column.(clause.Column); len(e.Values) != 16 || column.Name != clause.PrimaryKey {
		return nil
	}
	field := b.field(e.Column)
	if field == nil ||
		field.IndirectFieldType.Kind() != reflect.Array && field.IndirectFieldType.Kind() != reflect.Slice {
		return nil
	}
	for _, value := range e.Values {
		next, ok := value.(byte)
		if !ok {
			return nil
		}
		key = append(key, next)
	}
	return key
}

// tuples binds an IN over several columns. MySQL rounds digits that it compares
// with a bigint there, though not in a plain "=".
func (b *binder) tuples(columns []clause.Column, tuples []any) clause.Expression {
	tuples, rounds := slices.Clone(tuples), false
	alternatives := make([]any, len(tuples))
	for i := range tuples {
		tuple, _ := tuples[i].([]any)
		if len(tuple) != len(columns) {
			return clause.IN{Column: columns, Values: tuples}
		}
		tuple, all := slices.Clone(tuple), make([]clause.Expression, len(columns))
		for k, column := range columns {
			tuple[k] = b.compared(b.field(column), tuple[k], false)
			all[k], rounds = gorm.Expr("? = ?", column, tuple[k]), rounds || isLargeNumber(tuple[k])
		}
		tuples[i], alternatives[i] = tuple, clause.And(all...)
	}
	if rounds && dialect.Of(b.Dialector).ComparesAsDoubles {
		return gorm.Expr("(?"+strings.Repeat(" OR ?", len(tuples)-1)+")", alternatives...)
	}
	return clause.IN{Column: columns, Values: tuples}
}

func (b *binder) assignments(set clause.Set) clause.Set {
	return replaced(set, func(given clause.Assignment) (clause.Assignment, bool) {
		if !b.mayBeID(given.Value) {
			return given, false
		}
		field := b.field(given.Column)
		value := b.bind(field, given.Value, true)
		if isSame(value, given.Value) {
			return given, false
		}
		// An update also sets the caller's struct, where GORM has made one character of an integer.
		if text, ok := value.(string); ok && slices.Contains(b.BuildClauses, "UPDATE") && b.ReflectValue.CanAddr() {
			model := gorm.Statement{
				DB:           b.DB,
				Context:      b.Context,
				Schema:       b.Schema,
				Dest:         b.Model,
				ReflectValue: b.ReflectValue,
			}
			model.SetColumn(field.Name, text, true)
		}
		return clause.Assignment{Column: given.Column, Value: value}, true
	})
}

// sql binds the comparisons in SQL text, but for those of a nested query, which has columns of its own.
func (b *binder) sql(e clause.Expr) clause.Expression {
	if len(e.Vars) == 0 {
		return b.keyOfText(e.SQL)
	}
	if e.SQL == "? IN (?)" && len(e.Vars) == 2 { // from an association operation of the generics API
		columns, _ := e.Vars[0].([]any)
		query, ok := e.Vars[1].(*gorm.DB)
		if ok && query.Statement.Schema != nil && len(query.Statement.Selects) == len(columns) {
			var others []*schema.Field
			for _, name := range query.Statement.Selects {
				others = append(others, query.Statement.Schema.LookUpField(name))
			}
			return b.exact(e, e.SQL, columns, query, others)
		}
	}
	if !slices.ContainsFunc(e.Vars, b.mayBeID) {
		return nil
	}
	scanned := b.scan(e.SQL)
	defer scanned.Close()
	if scanned.MayRepeat { // The columns may want different forms.
		return nil
	}
	var bound []any
	own, hasInteger := b.forApplication(), slices.ContainsFunc(e.Vars, isInteger)
	for _, v := range scanned.Values {
		if v.IsNested || v.Name != "" || v.Index >= len(e.Vars) {
			continue
		}
		field := b.field(clause.Column{Table: v.Qualifier, Name: v.Column})
		value := own.compared(field, e.Vars[v.Index], false)
		if hasInteger {
			value = asNumber(field, value) // It may be in a list with integers.
		}
		if !isSame(value, e.Vars[v.Index]) {
			if bound == nil {
				bound = slices.Clone(e.Vars)
			}
			bound[v.Index] = value
		}
	}
	e.Vars = bound
	if bound == nil {
		return nil
	}
	return e
}

// forApplication returns a binder for SQL text, which GORM never writes for a relation.
func (b *binder) forApplication() *binder {
	return &binder{Statement: b.Statement, guesses: b.guesses, author: application}
}

func (b *binder) scan(fragment string) *sqlscan.Scanner {
	return sqlscan.Scan(fragment, sqlscan.Syntax{Family: dialect.Of(b.Dialector).Family, IsFragment: true})
}

// keyOfText reads an id's text that is the whole condition, as in First(&van, text). GORM takes all but digits for SQL.
func (b *binder) keyOfText(text string) clause.Expression {
	key := b.Schema.PrioritizedPrimaryField
	if key == nil || ShapeOf(text) == NoID || !IsID(key) {
		return nil
	}
	id, err := Parse(key, text)
	if err != nil {
		return clause.Eq{Column: clause.PrimaryColumn, Value: b.fail(err)}
	}
	b.sawID = true
	return clause.Eq{Column: clause.PrimaryColumn, Value: b.compared(key, id, true)}
}

// named refuses an id of another kind. It converts nothing, since one name may meet several columns.
func (b *binder) named(e clause.NamedExpr) clause.Expression {
	if !IsAdapted(b.Schema) {
		return nil
	}
	scanned := b.scan(e.SQL)
	defer scanned.Close()
	arguments := namedArguments(e.Vars)
	for _, v := range scanned.Values {
		if value := arguments[v.Name]; !v.IsNested && value != nil {
			err := b.forApplication().checkKinds(b.field(clause.Column{Table: v.Qualifier, Name: v.Column}), value)
			if err != nil {
				return gorm.Expr("?", b.fail(err))
			}
		}
	}
	return nil
}

// namedArguments returns those that are ids, or lists of ids.
func namedArguments(arguments []any) (ids map[string]any) {
	add := func(name string, value any) {
		if mayChange(nil, value) {
			if ids == nil {
				ids = map[string]any{}
			}
			ids[name] = value
		}
	}
	for _, argument := range arguments {
		switch argument := argument.(type) {
		case sql.NamedArg:
			add(argument.Name, argument.Value)
		case map[string]any:
			for name, value := range argument {
				add(name, value)
			}
		}
	}
	return ids
}

// field returns the field of a column, which is a name or a clause.Column, or else nil.
func (b *binder) field(column any) *schema.Field {
	named, _ := column.(clause.Column)
	if text, ok := column.(string); ok {
		named.Name = text
	}
	if i := strings.LastIndexByte(named.Name, '.'); i >= 0 {
		named.Table, named.Name = named.Name[:i], named.Name[i+1:]
	}
	switch model := b.model(named.Table); {
	case model == nil:
		return nil
	case named.Name == clause.PrimaryKey:
		return model.PrioritizedPrimaryField
	default:
		return model.LookUpField(named.Name)
	}
}

// model returns the statement's model, or the one that is joined under the given alias.
func (b *binder) model(table string) *schema.Schema {
	if table == "" || table == clause.CurrentTable || lastPart(table) == lastPart(b.Table) {
		return b.Schema
	}
	model, path := b.Schema, strings.ReplaceAll(table, "__", ".")
	for _, join := range b.Joins {
		if join.Alias == table {
			path = join.Name
		}
	}
	for step := range strings.SplitSeq(path, ".") {
		model.Relationships.Mux.RLock()
		relation := model.Relationships.Relations[step]
		model.Relationships.Mux.RUnlock()
		if relation == nil {
			return nil
		}
		model = relation.FieldSchema
	}
	return model
}

func lastPart(table string) string { return table[strings.LastIndexByte(table, '.')+1:] }
