// Package leasetest has a lease.Store in memory, for simulations, and a log
// that tests can read.
package leasetest

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gormid/gormid/internal/lease"
)

// Memory is a lease.Store that never fails. The zero value is empty.
type Memory struct {
	mu     sync.Mutex
	rows   []lease.Row
	marks  int   // how often the mark has changed
	starts int64 // how often the server has started; 0 if it does not say
}

// Now implements lease.Store.
func (m *Memory) Now(context.Context) (time.Time, error) { return time.Now().UTC(), nil }

// IsClosed implements lease.Store.
func (m *Memory) IsClosed() bool { return false }

// Prepare implements lease.Store.
func (m *Memory) Prepare(context.Context) error { return nil }

// Read implements lease.Store.
func (m *Memory) Read(_ context.Context, first, last int64) (lease.Snapshot, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	rows := slices.DeleteFunc(slices.Clone(m.rows), func(r lease.Row) bool {
		return r.Node >= 0 && (r.Node < first || r.Node > last)
	})
	return lease.Snapshot{Mark: m.mark(), Rows: rows, Started: m.starts}, nil
}

// Insert implements lease.Store.
func (m *Memory) Insert(_ context.Context, guard lease.Guard, row lease.Row) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.compare(guard); err != nil {
		return err
	}
	i, found := m.find(row.Node)
	if found {
		return lease.ErrRace
	}
	m.rows = slices.Insert(m.rows, i, row)
	return nil
}

// Swap implements lease.Store.
func (m *Memory) Swap(_ context.Context, guard lease.Guard, version int64, row lease.Row) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.compare(guard); err != nil {
		return false, err
	}
	i, found := m.find(row.Node)
	if !found || m.rows[i].Version != version {
		return false, nil
	}
	m.rows[i] = row
	return true, nil
}

// All returns every row.
func (m *Memory) All() []lease.Row {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.rows)
}

// ChangeMark changes the mark and loses nothing.
func (m *Memory) ChangeMark() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.marks++
}

// Promote replaces every row and changes the mark, as promoting a replica would.
func (m *Memory) Promote(rows []lease.Row) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rows = slices.Clone(rows)
	m.marks++
}

// Restore replaces every row and keeps the mark, as restoring a disk snapshot would.
func (m *Memory) Restore(rows []lease.Row) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rows = slices.Clone(rows)
}

// Restart gives the server a later start. With rows, it starts on a copy that has those.
func (m *Memory) Restart(rows ...lease.Row) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.starts++
	if rows != nil {
		m.rows = slices.Clone(rows)
	}
}

func (m *Memory) mark() string { return strconv.Itoa(m.marks) }

func (m *Memory) compare(guard lease.Guard) error {
	if !guard.Allows(lease.Snapshot{Mark: m.mark(), Rows: m.rows}.Guard()) || !guard.AllowsStart(m.starts) {
		return lease.ErrChanged
	}
	return nil
}

func (m *Memory) find(node int64) (int, bool) {
	return slices.BinarySearchFunc(m.rows, node, func(r lease.Row, node int64) int { return cmp.Compare(r.Node, node) })
}
