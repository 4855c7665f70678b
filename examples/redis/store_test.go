//go:build unix

package main

import (
	"crypto/rand"
	"testing"

	"github.com/gormid/gormid/internal/segmenttest"
	"github.com/gormid/gormid/internal/servers"
	"github.com/gormid/gormid/internal/testdb"
	"github.com/gormid/gormid/segment"
)

func open(t *testing.T, url, prefix string) *Store {
	client, err := connect(url)
	testdb.Must(t, err)
	t.Cleanup(func() { client.Close() })
	store, err := NewStore(t.Context(), client, prefix)
	testdb.Must(t, err)
	return store
}

func TestTheStoreConforms(t *testing.T) {
	url, prefix := testdb.Env(t, "redis"), rand.Text()
	segmenttest.Conform(t, func() segment.Store { return open(t, url, prefix) })
}

func TestCountersOutliveACrashAndLaxSettingsAreRefused(t *testing.T) {
	testdb.Env(t, "REDIS_BIN")
	server, err := servers.Start("redis")
	testdb.Must(t, err)
	defer server.Stop()
	testdb.Must(t, run(t.Context(), server.DSN))

	server.Crash()
	testdb.Must(t, server.Resume())
	store := open(t, server.DSN, "counter:")
	var first int64
	testdb.Eventually(t, "Redis has loaded its log", func() bool {
		first, err = store.Reserve(t.Context(), "invoices", 1)
		return err == nil
	})
	testdb.Equal(t, first, 1001)

	testdb.Must(t, store.client.ConfigSet(t.Context(), "appendfsync", "everysec").Err())
	testdb.ErrorHas(t, run(t.Context(), server.DSN), "appendfsync everysec", "always")
}
