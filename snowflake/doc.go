// Package snowflake issues 64-bit ids that rise with time and never repeat. It
// needs only the standard library, so it serves database/sql and pgx users as
// well as the gormid plugin.
//
//	ids, err := snowflake.Join(ctx, sqlDB, snowflake.LeaseConfig{})
//	if err != nil {
//		return err
//	}
//	defer ids.Close()
//	id, err := ids.Next(ctx)
//
// # Layouts
//
// An id is a time, a node number, a sequence number and optional shard bits. A
// [Layout] gives their widths, decodes ids, and turns times into id bounds. One
// node issues at most 2^SequenceBits ids a tick; callers that ask for more sleep.
//
// # Leased nodes
//
// [Lease] picks a node and reserves a window of its ticks in a database table.
// The generator issues ids only inside windows that the database acknowledged,
// and windows on one node never overlap. So a crash, a pause or a wrong clock
// cannot repeat an id. Clocks decide only how true the timestamps are.
//
// While the database is down, ids keep coming: first with true timestamps, then
// from a reserve at the window's end, with timestamps that lag.
// [Generator.Status] shows both.
//
// A database can lose its last commits in a failover or a restore. Every fourth
// node is kept free for that case: new processes take those spare nodes, or
// nodes that closing processes hand over, until each window that the table may
// have forgotten has ended.
//
// # Several databases
//
// [Join] is Lease for a process that may use several databases. The process holds
// one node in all of them, so its ids differ from those of every process with which
// it shares one. A [Group] also gives ids whose database is not chosen yet.
//
// Generators that share no table, and fixed nodes, need node ranges that do not overlap.
//
// # Fixed nodes
//
// [New] takes a node number that you assign, and uses no database.
// [Fake] is for tests.
package snowflake
