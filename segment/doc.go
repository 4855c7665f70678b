// Package segment issues dense ids, 1, 2, 3 and on, from named counters that
// many processes share. It suits short keys that may have gaps, and needs only
// the standard library. For invoice numbers, use gormid's gapless tag.
//
//	store, err := segment.SQL(ctx, sqlDB, segment.SQLConfig{})
//	if err != nil {
//		return err
//	}
//	counters := segment.New(store, segment.Config{})
//	defer counters.Close()
//	number, err := counters.Next(ctx, "tickets")
//
// # Blocks
//
// An [Allocator] reserves a block of ids from a [Store], serves it from memory,
// and fetches the next in the background. Ids never repeat, and rise within a
// process. An exit leaves a gap, and processes interleave their blocks. With
// [Config.Strict] nothing is cached and ids rise across all processes.
//
// # Stores
//
// [SQL] uses Meituan Leaf's table, and can share its rows with a running Leaf.
// Give it a pool of its own, and on SQLite a file of its own: a refill needs a
// connection while its callers may hold them all in transactions.
//
// A database can lose its last commits in a failover or a restore. The SQL store
// notices, and every counter then jumps over the ids that were lost.
package segment
