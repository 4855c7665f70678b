// Package gormid is a GORM plugin that fills tagged fields with snowflake ids,
// ordered UUIDs or dense counters when rows are created.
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
//	snowflake                the generator's next id
//	snowflake;shardBy:Field  an id whose shard bits are the low bits of Field
//	uuidbin                  a version 7 UUID; version 1 for a types.SwappedUUID
//	segment, segment:name    a counter's next id; by default the model's table's
//
// Only zero fields are filled, before the model's own hooks run. A tag on a
// field or column that cannot hold its value fails every Create of that model.
//
// # Upserts
//
// When an upsert or an association save hits a row that is already there, the
// caller's value gets that row's keys and tagged columns, before its children
// copy them. For that, the model must declare its unique keys.
//
// # Several databases
//
// One id space has one coordinator. With shards, lease one generator with
// [snowflake.Lease] and give it to each database's plugin as Config.Snowflake.
//
// # Tests
//
// In-memory SQLite needs no set-up. With go-sqlmock, or for ids that a test can
// predict, replace a tag through Config.Generators.
package gormid
