//go:build unix

package main

import (
	"crypto/rand"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/segmenttest"
	"github.com/gormid/gormid/internal/testkit/servers"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
)

func open(t *testing.T, url, prefix string) *Store {
	client, err := connect(url)
	check.Must(t, err)
	t.Cleanup(func() { client.Close() })
	store, err := NewStore(t.Context(), client, prefix)
	check.Must(t, err)
	return store
}

func TestTheStoreConforms(t *testing.T) {
	url, prefix := testdb.Env(t, "redis"), rand.Text()
	segmenttest.Conform(t, func() segment.Store { return open(t, url, prefix) })
}

func TestCountersOutliveACrashAndLaxSettingsAreRefused(t *testing.T) {
	testdb.Env(t, "REDIS_BIN")
	server, err := servers.Start("redis")
	check.Must(t, err)
	defer server.Stop()
	check.Must(t, run(t.Context(), server.DSN))

	server.Crash()
	check.Must(t, server.Resume())
	store := open(t, server.DSN, "counter:")
	var first int64
	check.Eventually(t, "Redis has loaded its log", func() bool {
		first, err = store.Reserve(t.Context(), "invoices", 1)
		return err == nil
	})
	check.Equal(t, first, 1001)

	check.Must(t, store.client.ConfigSet(t.Context(), "appendfsync", "everysec").Err())
	check.ErrorHas(t, run(t.Context(), server.DSN), "appendfsync everysec", "always")
}
