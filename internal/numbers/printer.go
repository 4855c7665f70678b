package numbers

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
)

// printer prints a row as its table stores it, so that a number is the same whether Create or Issue gives it.
//
// What a column makes of a time depends on its type, the server, the driver and their settings.
// So where that could change a number, the database is asked.
type printer struct {
	conn   conn
	stored map[cast]reflect.Value
}

type cast struct {
	field *schema.Field
	time  time.Time
}

// timeType matches the types that do not keep every time as it is.
var timeType = regexp.MustCompile(`^(date|datetime|timestamp)(\(\d\))?( with(out)? time zone)?$`)

func (p *printer) typeOf(field *schema.Field) string {
	if column := p.conn.live.Columns.Find(field.DBName); column != nil {
		return strings.ToLower(column.Type.Name)
	}
	return strings.ToLower(string(field.DataType))
}

func (p *printer) isDate(field *schema.Field) bool { return p.typeOf(field) == "date" }

// seriesOf is for a row that was read from the table, or that asStored has returned.
func (p *printer) seriesOf(f *model.Format, row reflect.Value) (model.Series, error) {
	return f.Of(row, p.isDate)
}

// castOf returns SQL for what a column makes of a value, or nil if it keeps the value.
func (p *printer) castOf(field *schema.Field, value any) clause.Expression {
	if !p.mayChange(field) {
		return nil
	}
	name := p.typeOf(field)
	switch isMySQL := p.conn.Server.Family == server.MySQL; {
	case !timeType.MatchString(name):
		return nil
	case isMySQL && name == "date": // An INSERT rounds to a second first, and a cast does not.
		value = gorm.Expr("CAST(? AS datetime)", value)
	case isMySQL:
		name = strings.Replace(name, "timestamp", "datetime", 1)
	}
	return gorm.Expr("CAST(? AS "+name+")", value)
}

func (p *printer) mayChange(field *schema.Field) bool {
	return model.IsTime(field.FieldType) && field.Serializer == nil &&
		!p.conn.Server.TimesAreText && p.conn.live.Columns.Find(field.DBName) != nil
}

// reach returns how far from t the stored time may be, if a format could notice that.
func (p *printer) reach(f *model.Format, field *schema.Field, t time.Time) time.Duration {
	switch name := p.typeOf(field); {
	case t.IsZero():
		return 0
	case name == "date", strings.HasSuffix(name, "without time zone"):
		return 53 * time.Hour // a day, and the zones in which it is written and read
	case t.Nanosecond() > 0 && (t.Second() == 59 || f.PrintsSeconds):
		return time.Second
	}
	return 0
}

// asStored returns the row, or a copy, with those of its times as they will be read back.
func (p *printer) asStored(f *model.Format, row reflect.Value, sent []*schema.Field) (reflect.Value, error) {
	for _, field := range sent {
		if !p.mayChange(field) {
			continue
		}
		given := rows.FieldOf(row, field)
		t := model.TimeOf(given)
		reach := p.reach(f, field, t)
		shifted := func(d time.Duration) string {
			return f.Text(rows.With(row, field, func(v reflect.Value) {
				v = rows.Settable(v)
				v.Set(reflect.ValueOf(t.Add(d)).Convert(v.Type()))
			}))
		}
		if reach == 0 || shifted(-reach) == shifted(0) && shifted(0) == shifted(reach) {
			continue
		}
		stored, err := p.ask(field, given)
		if err != nil {
			return row, fmt.Errorf("asking what is stored for %s: %w", field.Name, err)
		}
		row = rows.With(row, field, func(v reflect.Value) { v.Set(stored) })
	}
	return row, nil
}

func (p *printer) ask(field *schema.Field, given reflect.Value) (reflect.Value, error) {
	key, expression := cast{field, model.TimeOf(given)}, p.castOf(field, given.Interface())
	if stored, known := p.stored[key]; known || expression == nil {
		return cmp.Or(stored, given), nil
	}
	var answer any
	query, args := p.conn.Build(gorm.Expr("SELECT ?", expression), nil)
	if err := p.conn.Scan(query, args, []any{&answer}, func() {}); err != nil {
		return given, err
	}
	stored := reflect.New(field.FieldType).Elem()
	if t, isTime := answer.(time.Time); isTime {
		v := rows.Settable(stored)
		v.Set(reflect.ValueOf(t).Convert(v.Type()))
	} else { // The driver reads no times, so no row can be read back either.
		stored.Set(given)
	}
	if p.stored == nil {
		p.stored = map[cast]reflect.Value{}
	}
	p.stored[key] = stored
	return stored, nil
}
