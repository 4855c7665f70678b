package upsert

import (
	"database/sql"
	"database/sql/driver"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/types"
)

// result is what a RETURNING or a SELECT gave.
type result struct {
	columns []resultColumn
	rows    []storedRow
}

type resultColumn struct {
	name   string
	field  *schema.Field // nil if the model has none
	wanted bool          // by the caller, and not only for pairing rows

	dropsZone bool
}

type storedRow struct {
	values  []any // pointers, as they were given to Scan
	takenBy int   // the first row of the INSERT that was paired with it
	// isHidden is set if a query on the statement's handle would not find the row.
	isHidden bool
}

const nobody = -1

// scan reads all the rows and closes them.
func (u *Upsert) scan(rows *sql.Rows, isWanted func(column string) bool) (*result, error) {
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	r, targets := &result{}, make([]reflect.Type, len(names))
	for n, name := range names {
		c := resultColumn{
			name:   name,
			field:  u.model.Schema.LookUpField(name),
			wanted: name != hiddenColumn && isWanted(name),
		}
		c.dropsZone, targets[n] = u.dropsZone(c.field), reflect.TypeFor[any]()
		if c.field != nil {
			targets[n] = reflect.PointerTo(c.field.FieldType)
		}
		r.columns = append(r.columns, c)
	}
	for rows.Next() {
		values := make([]any, len(names))
		for n, c := range r.columns {
			if c.field != nil && c.field.Serializer != nil {
				values[n] = c.field.NewValuePool.Get()
			} else {
				values[n] = reflect.New(targets[n]).Interface()
			}
		}
		if rows.Scan(values...) != nil {
			// A key that its field cannot read, such as a date without parseTime, must not fail the Create.
			for n, c := range r.columns {
				if !c.wanted {
					values[n] = new(any)
				}
			}
			if err := rows.Scan(values...); err != nil {
				return nil, err
			}
		}
		row := storedRow{values: values, takenBy: nobody}
		if last := len(names) - 1; names[last] == hiddenColumn {
			row.isHidden = row.value(last) != nil
		}
		r.rows = append(r.rows, row)
	}
	return r, rows.Err()
}

// value returns column n of a row, or nil for NULL.
func (row *storedRow) value(n int) any {
	if v := reflect.ValueOf(row.values[n]).Elem(); !v.IsNil() {
		return v.Elem().Interface()
	}
	return nil
}

// valueOf returns a row's value for a field, or the invalid Value if that is NULL or was not read.
func (r *result) valueOf(row *storedRow, field *schema.Field) reflect.Value {
	n := slices.IndexFunc(r.columns, func(c resultColumn) bool { return c.field == field })
	if n < 0 || field.Serializer != nil {
		return reflect.Value{}
	}
	return reflect.ValueOf(row.value(n))
}

// index groups the rows by their values in some columns. It is empty if the result lacks one.
func (r *result) index(columns []string, s *server.Server) map[string][]*storedRow {
	places := make([]int, len(columns))
	for i, name := range columns {
		places[i] = slices.IndexFunc(r.columns, func(c resultColumn) bool { return c.name == name })
		if places[i] < 0 || r.columns[places[i]].field == nil || r.columns[places[i]].field.Serializer != nil {
			return nil
		}
	}
	index, values := make(map[string][]*storedRow, len(r.rows)), make([]any, len(columns))
	for i := range r.rows {
		for j, n := range places {
			values[j] = r.rows[i].value(n)
			if r.columns[n].dropsZone {
				values[j] = readingOf(values[j])
			}
		}
		if text := textOf(values, s); text != "" {
			index[text] = append(index[text], &r.rows[i])
		}
	}
	return index
}

// textOf spells values so that equal text means equal values to the database. The
// reverse need not hold. It is empty for NULL, and for what only the database can work out.
func textOf(values []any, s *server.Server) string {
	text := make([]byte, 0, 64)
	for _, value := range values {
		start := len(text)
		if _, isID := value.(types.ID); !isID { // converting the usual key would double the cost
			var err error
			value, err = driver.DefaultParameterConverter.ConvertValue(value)
			if err != nil || value == nil {
				return ""
			}
		}
		switch v := value.(type) {
		case types.ID:
			text = strconv.AppendInt(text, int64(v), 10)
		case int64:
			text = strconv.AppendInt(text, v, 10)
		case string:
			text = append(text, v...)
		case []byte:
			text = append(text, v...)
		case time.Time:
			if !s.TimesAreText { // as text, the zone counts
				v = v.UTC()
			}
			text = v.AppendFormat(text, time.RFC3339Nano)
		default:
			text = fmt.Append(text, v)
		}
		text = binary.BigEndian.AppendUint32(text, uint32(len(text)-start))
	}
	return string(text)
}

// copyStoredRow gives the wanted values of a stored row to the caller's row i.
func (u *Upsert) copyStoredRow(i int, from *result, stored *storedRow, allows func(*schema.Field) bool) error {
	for n, c := range from.columns {
		value := reflect.ValueOf(stored.values[n]).Elem()
		isID := c.field != nil && (c.field.PrimaryKey || u.fresh[c.field.DBName] != nil)
		switch maps := u.rows.Maps(); {
		case !c.wanted, c.field != nil && !allows(c.field):
		case maps != nil && (c.field == nil || !isID && c.field.Serializer == nil):
			maps[i][c.name] = mapValue(stored.value(n))
		case c.field == nil || !isID && !c.field.Readable:
		case isID && u.rows.IsAbsent(i, c.field):
		case c.field.PrimaryKey && maps == nil && isSame(u.rows.Get(i, c.field), value):
			// goroutines may share a stored association
		case c.field.Serializer == nil:
			u.rows.Set(i, c.field, func(v reflect.Value) {
				if value.IsNil() {
					v.SetZero()
				} else {
					v.Set(value.Elem())
				}
			})
		case maps == nil:
			if err := c.field.Set(u.db.Statement.Context, u.rows.Struct(i), stored.values[n]); err != nil {
				return err
			}
		}
	}
	return nil
}

func isSame(a, b reflect.Value) bool {
	a = rows.Unwrap(a)
	return a.IsValid() && a.Comparable() && a.Equal(rows.Unwrap(b))
}

// mapValue is what GORM puts in a map for a scanned value.
func mapValue(value any) any {
	if valuer, ok := value.(driver.Valuer); ok {
		value, _ = valuer.Value()
	}
	return value
}
