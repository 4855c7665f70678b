// Package types has id types that store well and reach browsers as strings.
//
//	Type         MySQL                Postgres  SQLite         JSON
//	ID           bigint               bigint    bigint         "2136204358412939264"
//	UUID         binary(16)           uuid      blob           "019b5503-6e1c-7a3f-…"
//	SwappedUUID  binary(16), swapped  uuid      blob, swapped  "c232ab00-9414-11ec-…"
//
// [IDOf] and [UUIDOf] are ID and UUID for one kind of thing. They are stored in the
// same way, and their text may have a prefix, as in "cus_01h455vb4pex5vsknk084sn02q".
//
// They all work as GORM fields and conditions, with database/sql and pgx, as JSON
// values and map keys, as gqlgen scalars, and in gin's URI, query and form binding.
//
// # Zero and NULL
//
// The zero value is stored as zero, not as NULL, and NULL is read as zero. Use
// a pointer for an optional column. In JSON, text and forms, the empty string
// is read as zero, and JSON's null changes nothing.
//
// An INSERT that sends zero for a model's only primary key is an error, unless
// the key has a tag such as snowflake:false. So is zero for a field with one of
// gormid's tags, on a handle that lacks the plugin.
//
// # UUIDs outside GORM
//
// A UUID's Value is text, which on MySQL and SQLite matches nothing in a binary
// column. Through GORM it gets the right form, and with the plugin so does its
// text. With plain database/sql on those two, pass [UUID.Bytes].
package types
