package table

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/server"
)

const (
	// maxTables bounds the memory of an application that has a table for each tenant.
	maxTables = 10_000
	// retryAfter is how long a table that could not be described is left alone.
	retryAfter = time.Minute
	// missingFor is the same for a table that is not there, and that a migration may be about to make.
	missingFor = time.Second
	// asideWait is the longest that a transaction waits for a second connection.
	asideWait = time.Second
)

// Tables keeps the descriptions for one GORM handle, which may have several pools.
type Tables struct {
	Server *server.Server // as its driver knows it

	learned atomic.Pointer[server.Server] // nil until the server has been asked
	mu      sync.RWMutex
	kept    map[Name]kept
}

type kept struct {
	*Description
	until time.Time // zero for a table that is known
}

// ofDryRun is for a statement that sends nothing, and so reads no description.
var ofDryRun = &Description{}

// Of returns the description of the statement's table, and reads it the first time.
// It never fails: a table that cannot be read is one of which nothing is known.
func (t *Tables) Of(db *gorm.DB) *Description {
	if db.DryRun {
		return ofDryRun
	}
	name := NameOf(db)
	if d := t.lookUp(name); d != nil {
		return d
	}
	return t.read(name, NewConn(db, t.Server))
}

// Again reads the statement's table anew, since tables change under running processes.
func (t *Tables) Again(db *gorm.DB) *Description { return t.read(NameOf(db), NewConn(db, t.Server)) }

// On is Of or Again for the table of a Conn, which may be another than its statement's.
func (t *Tables) On(conn Conn, again bool) *Description {
	if conn.db.DryRun {
		return ofDryRun
	}
	name := Name{dialect.PoolOf(conn.db), conn.Table}
	if d := t.lookUp(name); d != nil && !again {
		return d
	}
	name.text = strings.Clone(name.text) // It may be part of a long statement.
	return t.read(name, conn)
}

// ForgetNamed forgets the tables that some DDL may change.
func (t *Tables) ForgetNamed(ddl string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.kept, func(name Name, _ kept) bool { return strings.Contains(ddl, BareName(name.text)) })
}

// Forget has the statement's table read again by its next user.
func (t *Tables) Forget(db *gorm.DB) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.kept, NameOf(db))
}

func (t *Tables) lookUp(name Name) *Description {
	t.mu.RLock()
	k := t.kept[name]
	t.mu.RUnlock()
	if !k.until.IsZero() && time.Now().After(k.until) {
		return nil
	}
	return k.Description
}

func (t *Tables) keep(name Name, k kept) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept == nil {
		t.kept = map[Name]kept{}
	}
	delete(t.kept, name)
	for other := range t.kept { // in a random order
		if len(t.kept) < maxTables {
			break
		}
		delete(t.kept, other)
	}
	t.kept[name] = k
}

func (t *Tables) read(name Name, conn Conn) *Description {
	if dialect.IsMock(conn.db) {
		d := &Description{IsMock: true}
		t.keep(name, kept{Description: d})
		return d
	}
	d := &Description{Err: conn.LockFile()}
	if !server.IsBusy(d.Err) { // A view cannot be locked, and middleware may be unable to route the lock.
		d = t.describe(name.pool, conn)
	}
	switch {
	case conn.Context.Err() != nil, server.IsBusy(d.Err), errors.Is(d.Err, errNoSpare):
		// The next statement may do better.
	case d.IsKnown():
		old := t.lookUp(name)
		wasProbed := old != nil && old.IsKnown() && !old.MayHideTrigger.Load()
		d.MayHideTrigger.Store(t.Learn(conn).HidesTriggers && !conn.IsBehindMiddleware() && !wasProbed)
		t.keep(name, kept{Description: d})
	case d.Err == nil && !conn.IsBehindMiddleware():
		t.keep(name, kept{d, time.Now().Add(missingFor)})
	default:
		t.keep(name, kept{d, time.Now().Add(retryAfter)})
	}
	return d
}

// describe asks in a way that leaves the statement's transaction as it was.
func (t *Tables) describe(pool *sql.DB, conn Conn) *Description {
	s, reader := t.Learn(conn), conn.Reader()
	if s.HidesTriggers {
		reader.Aside = reader.Query
	}
	if !conn.InTransaction() {
		return reader.Describe(conn.Table)
	}
	switch {
	case s.FailureAborts: // A server that only speaks the protocol of Postgres may refuse a query.
		if conn.run("SAVEPOINT gormid_table") != nil {
			break
		}
		d := reader.Describe(conn.Table)
		if d.Err != nil {
			_ = conn.run("ROLLBACK TO SAVEPOINT gormid_table") // or else the INSERT fails, and says why
		}
		_ = conn.run("RELEASE SAVEPOINT gormid_table")
		return d
	case s.CommitsByShard: // A question would take the transaction to a shard that it has no rows on.
		spare, release := spareOf(conn.Context, pool)
		defer release()
		if spare == nil {
			return &Description{Err: errNoSpare}
		}
		reader.Query = spare
	case s.CatalogStartsSnapshot && reader.Aside != nil:
		spare, release := spareOf(conn.Context, pool)
		defer release()
		reader.Aside = spare
	}
	return reader.Describe(conn.Table)
}

var errNoSpare = errors.New("the pool has no second connection to ask about the table with")

// spareOf returns nil if the pool has no connection to spare. Transactions that
// each waited for a second one could hold the whole pool for good.
func spareOf(ctx context.Context, pool *sql.DB) (_ Query, release func()) {
	if pool == nil {
		return nil, func() {}
	}
	if s := pool.Stats(); s.MaxOpenConnections > 0 && s.InUse >= s.MaxOpenConnections {
		return nil, func() {}
	}
	wait, cancel := context.WithTimeout(ctx, asideWait)
	defer cancel()
	conn, err := pool.Conn(wait)
	if err != nil {
		return nil, func() {}
	}
	query := func(query string, args ...any) (*sql.Rows, error) { return conn.QueryContext(ctx, query, args...) }
	return query, func() { _ = conn.Close() }
}

// Learn returns what the server says of itself. If it will not say, the driver's word must do.
func (t *Tables) Learn(conn Conn) *server.Server {
	if t.learned.Load() == nil {
		if s, err := t.Server.Learn(conn.Context, conn); err == nil {
			t.learned.Store(s)
		}
	}
	return cmp.Or(t.learned.Load(), t.Server)
}
