package snowflake

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/gormid/gormid/internal/lease"
	"github.com/gormid/gormid/internal/sqltable"
)

const (
	defaultWindow  = 5 * time.Minute
	firstWindow    = 10 * time.Second
	restoreWait    = 30 * time.Second
	minWindow      = time.Second
	minWindowTicks = 10
	runAhead       = 100 * time.Millisecond
	startTimeout   = 15 * time.Second
)

// LeaseConfig says where and how to lease a node. The zero value works.
type LeaseConfig struct {
	// Layout must be the same in every process that shares Table.
	// The default is Twitter().
	Layout Layout
	// Table is "table" or "schema.table", and is created if it is missing.
	// Its schema is looked up once, at start.
	// One table is one id space. The default is "gormid_nodes".
	Table string
	// FirstNode and Nodes are the numbers to lease from.
	// Nodes 0 means all from FirstNode up.
	FirstNode, Nodes int
	// Window is how far ahead to reserve, and so how long a crash holds a node.
	// By default it starts at 10 seconds and grows with the generator's age, up
	// to 5 minutes. It must be at least a second, and is raised to 10 ticks.
	Window time.Duration
	// Logger hears of clock trouble, failed renewals and recovery.
	// The default is slog.Default().
	Logger *slog.Logger
}

// Lease returns a generator on a node that it reserves in db, which may be
// MySQL, MariaDB, Postgres or SQLite. It renews the lease in the background
// until Close. The context bounds start-up only, which takes 15 seconds at most.
// Within that time, Lease waits for a database that cannot be reached.
//
// Its ids differ only from those of other leases on the same table. For several databases, use [Join].
//
// Lease fails with [ErrNoNode], [ErrLayoutMismatch] or [ErrExhausted], if the
// configuration is invalid, or if the table cannot be made or written or has
// no unique key.
//
// For a SQLite file, the lease is kept in a file beside it, whose name ends in
// "-gormid". An in-memory SQLite database cannot be shared with another process,
// so nothing is leased there: all such generators of one layout draw from one
// sequence on FirstNode.
func Lease(ctx context.Context, db *sql.DB, cfg LeaseConfig) (*Generator, error) {
	return open(ctx, db, cfg, leaseFrom)
}

// starter takes a store into use. It closes the store if it fails.
type starter func(context.Context, lease.Store, LeaseConfig, host) (*Generator, error)

func open(ctx context.Context, db *sql.DB, cfg LeaseConfig, start starter) (*Generator, error) {
	cfg, err := cfg.resolved()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	h := realHost(cfg.Logger)
	var store lease.Store
	err = h.keepTrying(ctx, slowestRetry, func(ctx context.Context) (err error) {
		store, err = openStore(ctx, db, cfg)
		return err
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("snowflake: %w", err)
	case store == nil:
		return processWide(cfg)
	}
	return start(ctx, store, cfg, h)
}

// openStore returns nil for a database in memory.
func openStore(ctx context.Context, db *sql.DB, cfg LeaseConfig) (lease.Store, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	table, err := sqltable.Open(ctx, db, sqltable.Nodes, cfg.Table)
	if err != nil {
		return nil, err
	}
	if file, isSQLite, err := table.File(ctx); err != nil || isSQLite && file == "" {
		return nil, err
	}
	home := lease.SQL{Table: table}
	beside, err := table.Beside(ctx, true)
	if beside == nil {
		return home, err
	}
	return &lease.Beside{SQL: lease.SQL{Table: beside}, Home: home, Layout: cfg.Layout.record()}, nil
}

// closeStore closes only a pool that openStore has opened.
func closeStore(store lease.Store) {
	if closer, ok := store.(io.Closer); ok {
		_ = closer.Close() // It has no idle connection that could fail to close.
	}
}

// resolved checks c and fills in its defaults. A zero Window stays, and means one that grows.
func (c LeaseConfig) resolved() (LeaseConfig, error) {
	c.Layout = c.Layout.orDefault()
	c.Table = cmp.Or(c.Table, sqltable.Nodes.DefaultName)
	if err := c.Layout.Validate(); err != nil {
		return c, err
	}
	if err := fits("FirstNode", c.FirstNode, c.Layout.NodeBits); err != nil {
		return c, err
	}
	available := int(mask(c.Layout.NodeBits)) - c.FirstNode + 1
	c.Nodes = cmp.Or(c.Nodes, available)
	if c.Nodes < 0 || c.Nodes > available {
		return c, fmt.Errorf("snowflake: Nodes is %d, but the layout has %d nodes from FirstNode %d up",
			c.Nodes, available, c.FirstNode)
	}
	if c.Window != 0 && c.Window < minWindow {
		return c, fmt.Errorf("snowflake: Window is %v; it must be at least %v", c.Window, minWindow)
	}
	return c, nil
}

// spanAt returns the length of a window, in ticks, for a generator of the given
// age. The default starts short, so that a crash loop does not hold every node.
func (c LeaseConfig) spanAt(age time.Duration) int64 {
	window := cmp.Or(c.Window, min(max(age, firstWindow), defaultWindow))
	return max(c.Layout.ticksIn(window), minWindowTicks)
}

// leaseFrom makes a team that nobody else can join.
func leaseFrom(ctx context.Context, store lease.Store, cfg LeaseConfig, h host) (*Generator, error) {
	return newTeam(cfg, h).add(store, cfg, h, nil).start(ctx)
}

// memorySources holds the sequences of in-memory databases. Two handles may
// be the same database, and a test may open thousands without closing one.
// They make no runs, since a timer cannot be shared between synctest bubbles.
var memorySources struct {
	sync.Mutex
	byKey map[string]*source
}

func processWide(cfg LeaseConfig) (*Generator, error) {
	memorySources.Lock()
	defer memorySources.Unlock()
	key := fmt.Sprint(cfg.Layout.record(), " ", cfg.FirstNode)
	s := memorySources.byKey[key]
	if s == nil {
		var err error
		s, err = fixedSource(cfg.Layout, cfg.FirstNode, realHost(cfg.Logger))
		if err != nil {
			return nil, err
		}
		if memorySources.byKey == nil {
			memorySources.byKey = map[string]*source{}
		}
		memorySources.byKey[key] = s
	}
	return newGenerator(s), nil
}
