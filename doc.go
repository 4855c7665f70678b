// Package gormid is a GORM plugin that fills tagged fields with snowflake ids,
// ordered UUIDs, counters or invoice numbers when rows are created.
//
//	type Order struct {
//		ID     types.ID   `gorm:"primaryKey;snowflake"`
//		Ticket types.UUID `gorm:"uuidbin"`
//	}
//
//	ids := gormid.New(gormid.Config{})
//	if err := db.Use(ids); err != nil { // leases a node number from db
//		return err
//	}
//	defer ids.Close()
//	db.Create(&order)
//
// # Tags
//
//	snowflake                         the generator's next id
//	snowflake;shardBy:Field;shards:N  an id on the same one of N shards as Field
//	uuidbin                           a version 7 UUID; version 1 for a types.SwappedUUID
//	segment, segment:name             a counter's next id; the default name is the table's
//	gapless;per:Field;format:N-{###}  the next number of a series, such as an invoice's
//
// Only zero fields are filled, before the model's own hooks run. A tag on a
// field that cannot hold its value fails every Create of that model. So does an
// id that the real column would cut: a table's first Create reads what it is like.
// A Create that certainly stored nothing clears the values that it generated.
//
// A gapless number is taken later, in the INSERT's transaction, from a row of
// [Series]. [Issue] numbers a draft, [SetNext] steers a series, and [KeepNumbers] allows an import.
//
// # Upserts
//
// When an upsert or an association save hits a row that is already there, the
// caller's value gets that row's keys and tagged columns, before its children
// copy them. A row that a query on the same handle would not find, such as another
// tenant's, is not revealed. [SkipReadBack] turns the read-back off.
//
// # Existing applications
//
// Embed [Model] in place of gorm.Model, or tag every model at once with Config.Tag.
// [Inspect] says beforehand what would break, and writes the migration's SQL.
// [Check] returns only its errors, and [Backfill] fills a new column in old rows.
//
// # Several databases
//
// With several databases, use the plugin on each. A process holds one node in all
// of them, so its ids differ from those of every process with which it shares one.
// [Assign] and [Shards] choose a row's shard.
//
// # Tests
//
// In-memory SQLite needs no set-up. With go-sqlmock, or for ids that a test can
// predict, give the plugin a [snowflake.Fake].
package gormid
