//go:build !race

package compare_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
)

// exception is a case in which gormid cannot match integer keys. It must then
// return this error and write nothing.
type exception struct {
	message string             // The manual quotes it.
	applies func(choices) bool // nil if no operation meets it
}

// noUUIDType is how AutoMigrate fails on MySQL for a string that refers to a UUID,
// in a model that has no UUID field and that its owner does not know about.
const noUUIDType = "near 'uuid"

var exceptions = []exception{
	{noUUIDType, nil},
	{"cannot be compared with the binary UUID", func(c choices) bool {
		return c.hasStringForeignKeys() && strings.Contains(c["key"], "UUID") && c["database"] != "postgres"
	}},
	{"operator does not exist", func(c choices) bool {
		return c.hasStringForeignKeys() && c["database"] == "postgres" && c["tables"] == "by hand"
	}},
	{"GORM would store one character", nil}, // for a join model; see TestAJoinModelOfStringsIsRefused
	{"no model of the statement says how to read it", func(c choices) bool {
		return slices.Contains([]string{"types.SwappedUUID", "opaque.ID", "types.IDOf", "types.UUIDOf"}, c["key"])
	}},
	{"invalid token", func(c choices) bool { return c["key"] == "opaque.ID" && c.hasStringForeignKeys() }}, // for such a key's digits
	{"it is nil, but the stored row has a value", func(c choices) bool { return c["column"] == "snowflake" }},
}

// isExcepted reports whether the last of some operations was rightly refused.
// before is the outcome of those that came before it.
func isExcepted(c choices, got, before outcome) bool {
	return got.err != nil && got.fault == "" && got.results == before.results && (got.rows == before.rows || c.on("transaction")) &&
		slices.ContainsFunc(exceptions, func(e exception) bool {
			return e.applies != nil && e.applies(c) && strings.Contains(got.err.Error(), e.message)
		})
}

func TestTheManualListsEachException(t *testing.T) {
	var manual []byte
	for _, page := range []string{"types.md", "gorm.md"} {
		text, err := os.ReadFile("../../docs/" + page)
		check.Must(t, err)
		manual = append(manual, text...)
	}
	for _, e := range exceptions {
		if !strings.Contains(string(manual), e.message) {
			t.Errorf("the manual does not list %q", e.message)
		}
	}
}
