//go:build unix

package main

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

// go-redis asks for MarshalBinary, which the types cannot have: gob would
// switch to it, and could no longer read the ids that it has stored.
func TestAnIDGoesToRedisAsItsString(t *testing.T) {
	client, err := connect(testdb.Env(t, "redis"))
	check.Must(t, err)
	defer client.Close()
	key, id := rand.Text(), types.ID(1<<62+1)
	check.ErrorHas(t, client.Set(t.Context(), key, id, time.Minute).Err(), "can't marshal")
	check.Must(t, client.Set(t.Context(), key, id.String(), time.Minute).Err())
	check.Equal(t, client.Get(t.Context(), key).Val(), "4611686018427387905")
}
