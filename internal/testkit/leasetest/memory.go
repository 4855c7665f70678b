// Package leasetest has a lease.Store in memory, for simulations.
package leasetest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/gormid/gormid/internal/lease"
)

// Memory is a lease.Store that never fails. The zero value is empty.
type Memory struct {
	mu   sync.Mutex
	rows []lease.Row
}

// Now implements lease.Store.
func (m *Memory) Now(context.Context) (time.Time, error) { return time.Now().UTC(), nil }

// Prepare implements lease.Store.
func (m *Memory) Prepare(context.Context) error { return nil }

// Rows implements lease.Store.
func (m *Memory) Rows(_ context.Context, first, last int64) ([]lease.Row, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.rows), func(r lease.Row) bool { return r.Node < first || r.Node > last }), nil
}

// Insert implements lease.Store.
func (m *Memory) Insert(_ context.Context, row lease.Row) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	i, found := m.find(row.Node)
	if found {
		return errors.New("duplicate key")
	}
	m.rows = slices.Insert(m.rows, i, row)
	return nil
}

// Swap implements lease.Store.
func (m *Memory) Swap(_ context.Context, version int64, row lease.Row) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i, found := m.find(row.Node)
	if !found || m.rows[i].Version != version {
		return false, nil
	}
	m.rows[i] = row
	return true, nil
}

// Restore replaces every row, as restoring a backup would.
func (m *Memory) Restore(rows []lease.Row) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rows = slices.Clone(rows)
}

func (m *Memory) find(node int64) (int, bool) {
	return slices.BinarySearchFunc(m.rows, node, func(r lease.Row, node int64) int { return cmp.Compare(r.Node, node) })
}
