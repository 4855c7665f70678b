package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
)

// service answers as Leaf's server does: with the bare decimal id.
type service struct {
	snowflakes *snowflake.Generator
	counters   *segment.Allocator
	names      []string // of the counters that clients may use
}

func (s service) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/snowflake/get/{key}", func(w http.ResponseWriter, r *http.Request) {
		id, err := s.snowflakes.Next(r.Context())
		answer(w, id, err)
	})
	mux.HandleFunc("GET /api/segment/get/{key}", func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains(s.names, r.PathValue("key")) {
			http.Error(w, "no such counter", http.StatusNotFound)
			return
		}
		id, err := s.counters.Next(r.Context(), r.PathValue("key"))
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
