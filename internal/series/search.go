package series

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"gorm.io/gorm/clause"
)

// The database compares text by a collation, which may take other series' text as
// equal. So its conditions only narrow a search, and each row is compared again here.

// Highest returns the position of the series' highest number in the table, or 0.
func (c Conn) Highest(s Series) (highest int64, err error) {
	number, where, tail := s.column(), equal(s.per), ""
	switch {
	case !s.isText():
		where = append(where, clause.Gt{Column: number, Value: 0})
		if len(texts(s.per)) == 0 {
			tail = " ORDER BY " + c.NewQuery().Quote(number) + " DESC LIMIT 1"
		}
	case s.suffix == "": // Unlike LIKE, a range can use the index under any collation.
		where = append(where, clause.Gte{Column: number, Value: s.prefix + "0"}, clause.Lte{Column: number, Value: s.prefix + strings.Repeat("9", 18)})
	default:
		where = append(where, clause.Gte{Column: number, Value: s.prefix + "0"},
			clause.Expr{SQL: "? LIKE ? ESCAPE '!'", Vars: []any{number, escapeLike(s.prefix) + "%" + escapeLike(unpad(s.suffix)) + "%"}})
	}
	width := utf8.RuneCountInString(fmt.Sprint(s.Number(1)))
	err = c.read(s, s.per, where, tail, func(row found) {
		// In {Code}{####}, the code A1 with 0001 also reads as the code A with 10001.
		if row.samePer && (row.sameTouching || utf8.RuneCountInString(row.number) <= width) {
			highest = max(highest, s.Position(row.number))
		}
	})
	return highest, err
}

var escapeLike = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace

// Held tells which numbers a table has.
type Held struct {
	exact map[string]bool
	// Any is also set for a row whose number or per values only the collation takes as equal.
	Any bool
}

// Has reports whether a row of the series has exactly that number.
func (h Held) Has(number any) bool { return h.exact[unpad(fmt.Sprint(number))] }

// maxList is far below each database's limit on parameters.
const maxList = 1000

// Find looks for numbers through the unique key. If there are keys, one for each
// number, it finds only rows that have one of those too. With lock, it also sees rows
// that are newer than the transaction's snapshot.
func (c Conn) Find(s Series, numbers, keys []any, lock bool) (Held, error) {
	held, tail := Held{exact: map[string]bool{}}, ""
	if lock && c.Server.ReadsSnapshot {
		tail = " FOR UPDATE"
	}
	for start := 0; start < len(numbers); start += maxList {
		end := min(start+maxList, len(numbers))
		where := append(equal(s.keyed()), clause.IN{Column: s.column(), Values: numbers[start:end]})
		if keys != nil {
			where = append(where, clause.IN{Column: clause.Column{Name: clause.PrimaryKey}, Values: keys[start:end]})
		}
		err := c.read(s, s.keyed(), where, tail, func(row found) {
			held.Any, held.exact[row.number] = true, row.samePer
		})
		if err != nil {
			return held, err
		}
	}
	return held, nil
}

// Renumber gives a row of the series another number.
func (c Conn) Renumber(s Series, from, to any) error {
	update := clause.Expr{SQL: "UPDATE ? SET ? = ?", Vars: []any{clause.Table{Name: c.Table, Raw: true}, s.column(), to}}
	return c.Exec(c.Build(update, append(equal(s.keyed()), clause.Eq{Column: s.column(), Value: from}), ""))
}

// PerTexts returns the values that share the unique key with the number.
func (s Series) PerTexts() (list []string) {
	for _, v := range s.keyed() {
		list = append(list, v.text)
	}
	return list
}

// found is a row that a search found.
type found struct {
	number                string
	samePer, sameTouching bool
}

func (c Conn) read(s Series, per []value, where []clause.Expression, tail string, each func(found)) error {
	var (
		number   sql.NullString
		touching = sql.NullBool{Bool: true}
		stored   = make([]sql.NullString, len(texts(per)))
	)
	selected, targets := []any{s.column()}, []any{&number}
	if s.touching != nil {
		selected, targets = append(selected, clause.And(equal(s.touching)...)), append(targets, &touching)
	}
	per = texts(per)
	for i, v := range per {
		selected, targets = append(selected, clause.Column{Name: v.field.DBName}), append(targets, &stored[i])
	}
	head := "SELECT ?" + strings.Repeat(", ?", len(selected)-1) + " FROM ?"
	query, args := c.Build(clause.Expr{SQL: head, Vars: append(selected, clause.Table{Name: c.Table, Raw: true})}, where, tail)
	return c.Scan(query, args, targets, func() {
		same := slices.EqualFunc(per, stored, func(v value, text sql.NullString) bool { return unpad(v.text) == unpad(text.String) })
		each(found{unpad(number.String), same, touching.Bool})
	})
}

func (s Series) column() clause.Column { return clause.Column{Name: s.Field.DBName} }

func (s Series) keyed() []value {
	return slices.DeleteFunc(slices.Clone(s.per), func(v value) bool { return !slices.Contains(s.Keyed, v.field) })
}

// texts returns the values that a collation applies to.
func texts(values []value) []value {
	return slices.DeleteFunc(slices.Clone(values), func(v value) bool { return !isString(v.field) })
}

func equal(values []value) (conditions []clause.Expression) {
	for _, v := range values {
		conditions = append(conditions, clause.Eq{Column: clause.Column{Name: v.field.DBName}, Value: v.bound})
	}
	return conditions
}
