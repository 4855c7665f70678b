//go:build !race

package compare_test

import (
	"maps"
	"slices"
	"strings"
)

// dimension is one thing that varies. Its first value is the plainest.
type dimension struct {
	name   string
	values []string
}

var offOn = []string{"off", "on"}

var dimensions = []dimension{
	{"key", keyNames()},
	{"database", []string{"sqlite", "mysql", "mariadb", "postgres"}},
	{"foreign key", []string{"pointer", "value", "string", "*string"}},
	{"tables", []string{"AutoMigrate", "by hand"}},
	{"plugin", []string{"on", "off"}},
	{"column", []string{"untagged", "snowflake", "gapless"}},
	// "unprepared" has the driver put values into the SQL. "other" is Postgres
	// under another dialect name, and MariaDB with its own uuid columns.
	{"driver", []string{"default", "unprepared", "other"}},
	{"PrepareStmt", offOn},
	{"SkipDefaultTransaction", offOn},
	{"CreateBatchSize", offOn},
	{"FullSaveAssociations", offOn},
	{"TranslateError", offOn},
	{"QueryFields", offOn},
	{"TablePrefix", offOn},
	{"transaction", offOn},
	{"generics", offOn},
}

// choices has a value for each dimension, by name.
type choices map[string]string

func (c choices) on(name string) bool { return c[name] == "on" }

func (c choices) with(name, value string) choices {
	c = maps.Clone(c)
	c[name] = value
	return c
}

func validForOperations(c choices) bool {
	switch foreign := c["foreign key"]; {
	case !c.on("plugin") && !keyNamed(c["key"]).isIDType: // That is plain GORM.
	case c.on("generics") && foreign != "pointer" && foreign != "string": // addGenerics is not built for it.
	case foreign == "*string" && (c["key"] == "int64" || c["key"] == "uint"): // Plain GORM stores one character, also of a small id.
	default:
		return true
	}
	return false
}

func (c choices) hasStringForeignKeys() bool { return strings.HasSuffix(c["foreign key"], "string") }

// storyDimensions are those of the stories: the ones above that bear on a Create, and their own.
var storyDimensions = append(dimensionsNamed(
	"key", "database", "driver", "PrepareStmt", "SkipDefaultTransaction", "CreateBatchSize",
	"FullSaveAssociations", "TranslateError", "QueryFields", "TablePrefix", "transaction",
),
	// What fills a key. "segment" is a counter that is younger than the table's rows.
	dimension{"ids", []string{"tag", "segment", "mistyped tag", "no plugin"}},
	// All but the first are made by hand, and differ from the model.
	dimension{"schema", []string{"AutoMigrate", "auto-increment", "narrow keys", "narrow foreign keys"}},
	// Whether the model knows that an email is unique. The table always does.
	dimension{"unique key", []string{"declared", "undeclared"}},
	// What hides one of the stored accounts from the handle.
	dimension{"filter", []string{"none", "callback", "conditions", "soft delete"}},
	// MySQL without strict mode cuts a value to fit its column.
	dimension{"lax", offOn},
)

func dimensionsNamed(names ...string) []dimension {
	return slices.DeleteFunc(slices.Clone(dimensions), func(d dimension) bool {
		return !slices.Contains(names, d.name)
	})
}

func validForStories(c choices) bool {
	key := keyNamed(c["key"])
	switch {
	case c.lacksIDs() && !key.isIDType: // That is plain GORM.
		return false
	case c["ids"] == "segment", c["schema"] == "auto-increment":
		return key.isInteger()
	case c["schema"] != "AutoMigrate": // A column that is too narrow for a UUID could hold no old row either.
		return !key.isUUID()
	}
	return true
}

// lacksIDs reports whether the application has a mistake that leaves its keys zero.
func (c choices) lacksIDs() bool { return c["ids"] == "mistyped tag" || c["ids"] == "no plugin" }
