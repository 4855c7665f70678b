package numbers

import (
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/server"
)

// The database compares text by a collation, which may take other series' text as
// equal. So its conditions only narrow a search, and each row is compared again here.

// survey is what a table has of one series' pattern.
type survey struct {
	highest  int64  // position of its own numbers
	printed  int64  // the same among those that the format could have printed
	blocking int64  // the same among all that the unique key takes for its own
	doubtful string // a number whose digits may be no counter
	// otherSpelling is set if a row has per values that only the collation takes as equal, and no row has these.
	otherSpelling bool
}

// Survey searches the table for a series' numbers. Without lock, it misses rows that are newer than
// the transaction's snapshot.
func (c conn) Survey(s model.Series, lock bool) (found survey, err error) {
	number, where := columnOf(s.Field), equal(s.Values)
	var tail []clause.Expression
	switch {
	case !s.IsText() && c.keepsText(s.Field): // Its order is that of text, so all must be read.
	case !s.IsText():
		where = append(where, clause.Gt{Column: number, Value: 0})
		if len(texts(s.Values)) == 0 {
			tail = append(tail, gorm.Expr("ORDER BY ? DESC LIMIT 1", number))
		}
	case s.Suffix == "": // Unlike LIKE, a range can use the index under any collation.
		where = append(where, clause.Gte{Column: number, Value: s.Prefix + "0"},
			clause.Lte{Column: number, Value: s.Prefix + strings.Repeat("9", 18)})
	default:
		like := "? LIKE ? ESCAPE '!'"
		if c.Server.Family == server.Postgres { // It refuses LIKE under a collation that ignores case.
			like = `? COLLATE "C" LIKE ? ESCAPE '!'`
		}
		pattern := escapeLike(s.Prefix) + "%" + escapeLike(model.Unpad(s.Suffix)) + "%"
		where = append(where, clause.Gte{Column: number, Value: s.Prefix + "0"}, gorm.Expr(like, number, pattern))
	}
	width, hasOwn, hasOther := utf8.RuneCountInString(fmt.Sprint(s.Number(1))), false, false
	err = c.read(s, s.Values, where, append(tail, c.locking(lock)...), func(row foundRow) {
		hasOwn, hasOther = hasOwn || row.samePer, hasOther || !row.samePer
		// In {Code}{####}, the code A1 with 0001 also reads as the code A with 10001.
		if !row.sameTouching && utf8.RuneCountInString(row.number) > width {
			return
		}
		found.blocking = max(found.blocking, s.Position(row.number))
		switch position, isDoubtful := s.Read(row.number); {
		case !row.samePer:
		case isDoubtful:
			found.doubtful = row.number
		case model.Unpad(fmt.Sprint(s.Number(position))) == row.number:
			found.highest, found.printed = max(found.highest, position), max(found.printed, position)
		default:
			found.highest = max(found.highest, position)
		}
	})
	// Another spelling would get the first number of a later period, and so block the usual one.
	if err == nil && !hasOwn && !hasOther && s.Varies && len(texts(keyed(s))) > 0 {
		where = append(equal(keyed(s)), clause.Neq{Column: number, Value: nil})
		err = c.read(s, keyed(s), where, []clause.Expression{gorm.Expr(fmt.Sprint("LIMIT ", maxList))},
			func(row foundRow) {
				hasOwn, hasOther = hasOwn || row.samePer, hasOther || !row.samePer
			})
	}
	found.otherSpelling = hasOther && !hasOwn
	return found, err
}

var textType = regexp.MustCompile(`(?i)char|text|clob`)

func (c conn) keepsText(field *schema.Field) bool {
	column := c.live.Columns.Find(field.DBName)
	return column != nil && textType.MatchString(column.Type.Name)
}

func (c conn) locking(lock bool) []clause.Expression {
	if lock && c.Server.ReadsSnapshot {
		return []clause.Expression{gorm.Expr("FOR UPDATE")}
	}
	return nil
}

var escapeLike = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace

// held has the numbers that a search has found. Each is true unless only the
// collation takes its row's per values as equal.
type held map[string]bool

// has reports whether a row of the series has exactly that number.
func (h held) has(number any) bool { return h[model.Unpad(fmt.Sprint(number))] }

// hasText reports whether any row has exactly that number.
func (h held) hasText(number any) bool {
	_, found := h[model.Unpad(fmt.Sprint(number))]
	return found
}

// maxList is far below each database's limit on parameters.
const maxList = 1000

// Find looks for numbers through the unique key. If there are keys, one for each
// number, it finds only rows that have one of those too. With lock, it also sees rows
// that are newer than the transaction's snapshot.
func (c conn) Find(s model.Series, numbers, keys []any, lock bool) (held, error) {
	found := held{}
	for start := 0; start < len(numbers); start += maxList {
		end := min(start+maxList, len(numbers))
		where := append(equal(keyed(s)), clause.IN{Column: columnOf(s.Field), Values: numbers[start:end]})
		if keys != nil {
			where = append(where, clause.IN{Column: clause.Column{Name: clause.PrimaryKey}, Values: keys[start:end]})
		}
		err := c.read(s, keyed(s), where, c.locking(lock), func(row foundRow) { found[row.number] = row.samePer })
		if err != nil {
			return found, err
		}
	}
	return found, nil
}

// Renumber gives a row of the series another number.
func (c conn) Renumber(s model.Series, from, to any) error {
	update := gorm.Expr("UPDATE ? SET ? = ?", clause.Table{Name: c.Table, Raw: true}, columnOf(s.Field), to)
	return c.Exec(c.Build(update, append(equal(keyed(s)), clause.Eq{Column: columnOf(s.Field), Value: from})))
}

// foundRow is a row that a search found.
type foundRow struct {
	number                string
	samePer, sameTouching bool
}

func (c conn) read(s model.Series, per []model.Value, where, tail []clause.Expression, each func(foundRow)) error {
	var (
		number   sql.NullString
		touching = sql.NullBool{Bool: true}
		stored   = make([]sql.NullString, len(texts(per)))
	)
	selected, targets := []any{columnOf(s.Field)}, []any{&number}
	if s.Touching != nil {
		selected, targets = append(selected, clause.And(equal(s.Touching)...)), append(targets, &touching)
	}
	per = texts(per)
	for i, v := range per {
		selected, targets = append(selected, columnOf(v.Field)), append(targets, &stored[i])
	}
	head := "SELECT ?" + strings.Repeat(", ?", len(selected)-1) + " FROM ?"
	query, args := c.Build(gorm.Expr(head, append(selected, clause.Table{Name: c.Table, Raw: true})...), where, tail...)
	return c.Scan(query, args, targets, func() {
		each(foundRow{model.Unpad(number.String), slices.EqualFunc(per, stored, c.isStoredAs), touching.Bool})
	})
}

func (c conn) isStoredAs(v model.Value, stored sql.NullString) bool {
	if v.Text == stored.String || model.Unpad(v.Text) != model.Unpad(stored.String) {
		return v.Text == stored.String
	}
	column := c.live.Columns.Find(v.Field.DBName)
	return model.IsChar(string(v.Field.DataType)) || column != nil && model.IsChar(column.Type.Name)
}

func columnOf(field *schema.Field) clause.Column { return clause.Column{Name: field.DBName} }

// keyed returns the values that share the unique key with the number.
func keyed(s model.Series) []model.Value {
	return slices.DeleteFunc(slices.Clone(s.Values), func(v model.Value) bool {
		return !slices.Contains(s.Keyed, v.Field)
	})
}

// texts returns the values that a collation applies to.
func texts(values []model.Value) []model.Value {
	return slices.DeleteFunc(slices.Clone(values), func(v model.Value) bool { return !model.IsString(v.Field) })
}

func equal(values []model.Value) (conditions []clause.Expression) {
	for _, v := range values {
		conditions = append(conditions, clause.Eq{Column: columnOf(v.Field), Value: v.Bound})
	}
	return conditions
}
