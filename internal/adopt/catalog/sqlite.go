package catalog

import (
	"regexp"
	"strings"

	"github.com/gormid/gormid/internal/server"
)

// triggerEvent finds the time and event in CREATE TRIGGER. With no time, it is BEFORE.
var triggerEvent = regexp.MustCompile(`(?i)(\bAFTER|\bINSTEAD\s+OF)?\s+(INSERT\s+ON|DELETE\s+ON|UPDATE\s+O[NF])\b`)

// readSQLite leaves out foreign keys, because no column is ever altered there.
func (t *Table) readSQLite() error {
	return t.each(func(r server.Record) {
		m := triggerEvent.FindStringSubmatch(r["sql"])
		if m != nil && m[1] == "" && strings.EqualFold(m[2][:6], "INSERT") {
			t.Triggers = append(t.Triggers, Trigger{Name: r["name"], IsBeforeInsert: true})
		}
	}, "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' "+
		"AND tbl_name = ? COLLATE NOCASE ORDER BY name", t.BareName)
}
