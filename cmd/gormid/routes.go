package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
)

// service answers as Leaf's server does: with the bare decimal id.
type service struct {
	snowflakes *snowflake.Generator
	counters   *segment.Allocator
	names      []string // of the counters that clients may use
}

// retryPause is how long a counter rests after a failure. An empty counter asks
// its database on every call, so without a rest each request would dial a dead one.
const retryPause = time.Second

var errResting = errors.New("the counter has just failed")

// servedCounter is one name that clients may use.
type servedCounter struct {
	name    string
	resting atomic.Bool
}

func (c *servedCounter) next(ctx context.Context, counters *segment.Allocator) (int64, error) {
	if c.resting.Load() {
		return 0, errResting
	}
	id, err := counters.Next(ctx, c.name)
	// A client that hangs up says nothing about the database.
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) && !c.resting.Swap(true) {
		time.AfterFunc(retryPause, func() { c.resting.Store(false) })
	}
	return id, err
}

func (s service) handler() http.Handler {
	served := map[string]*servedCounter{}
	for _, name := range s.names {
		served[name] = &servedCounter{name: name}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/snowflake/get/{key}", func(w http.ResponseWriter, r *http.Request) {
		id, err := s.snowflakes.Next(r.Context())
		answer(w, id, err)
	})
	mux.HandleFunc("GET /api/segment/get/{key}", func(w http.ResponseWriter, r *http.Request) {
		counter := served[r.PathValue("key")]
		if counter == nil {
			http.Error(w, "no such counter", http.StatusNotFound)
			return
		}
		id, err := counter.next(r.Context(), s.counters)
		answer(w, id, err)
	})
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if status := s.snowflakes.Status(); status.Err != nil && status.Remaining == 0 {
			http.Error(w, "the lease has run out", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store") // a cached id is a duplicate
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		mux.ServeHTTP(w, r.WithContext(ctx))
	})
}

// answer keeps the cause, which may name hosts and roles, from clients. The generators log it.
func answer(w http.ResponseWriter, id int64, err error) {
	if err != nil {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "cannot issue an id now", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprint(w, id)
}
