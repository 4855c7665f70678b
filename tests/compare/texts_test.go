//go:build !race

package compare_test

import (
	"database/sql"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/idfield"
)

// sqlForms are conditions on vans that only a reader of the finished SQL can bind. Each ? and @id is one key.
var sqlForms = []string{
	"id <> ?", "? = vans.id", "id <> @id", "depot_id IN (@id)", "id BETWEEN ? AND ?", "(id, depot_id) IN ((?, ?))",
	"name <> 'select' /* it's */ AND NOT depot_id = ?", "CASE id WHEN ? THEN 1 ELSE 0 END = 1",
	"name IN (SELECT name FROM (SELECT * FROM vans) v WHERE v.id = ?)",
	"EXISTS (SELECT 1 FROM depots d WHERE d.id = ? AND vans.depot_id = ?)",
}

// texts runs each form of SQL with a key, and with the text of that key. That needs the plugin.
func (w world[K, F]) texts(all catalogue) {
	if _, isIDType := any(w.a).(idfield.ID); isIDType && !w.on("plugin") {
		return
	}
	key := w.b
	if w.choices["key"] == "types.SwappedUUID" {
		key = w.a // which, like all that the tag makes for this type, is not of version 7
	}
	for given, value := range map[string]any{"the id": key, "its text": w.public(key)} {
		for _, form := range sqlForms {
			if w.hasStringForeignKeys() && strings.Contains(form, "depot_id") {
				continue // Only the application knows what text such a column has.
			}
			arguments := []any{sql.Named("id", value)}
			if n := strings.Count(form, "?"); n > 0 {
				arguments = slices.Repeat([]any{value}, n)
			}
			name := " where " + form + ", given " + given
			all.add("", map[string]action{
				"Find" + name: func(db *gorm.DB) (any, error) { return find[Van[K, F]](db.Where(form, arguments...)) },
				"Raw" + name: func(db *gorm.DB) (any, error) {
					return find[Van[K, F]](db.Raw("SELECT * FROM vans WHERE "+form, arguments...))
				},
				"no model" + name: func(db *gorm.DB) (any, error) {
					return into(int64(0), func(n *int64) *gorm.DB { return db.Table("vans").Where(form, arguments...).Count(n) })
				},
			})
			all["Exec"+name] = operation{writes: "vans", run: func(db *gorm.DB) (any, error) {
				return affected(db.Exec("DELETE FROM vans WHERE "+form, arguments...))
			}}
		}
		all["a join in SQL, given "+given] = operation{run: func(db *gorm.DB) (any, error) {
			return find[Van[K, F]](db.Joins("JOIN depots d ON d.id = ?", value).Having("vans.id = ?", value).Group("vans.id"))
		}}
	}
}
