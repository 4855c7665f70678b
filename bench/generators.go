//go:build unix

package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	bwmarrin "github.com/bwmarrin/snowflake"
	gofrs "github.com/gofrs/uuid/v5"
	"github.com/google/uuid"

	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/uuidbin"
)

var ctx = context.Background()

// env holds generators that are really leased, from a SQLite file.
type env struct {
	dir                   string
	db                    *sql.DB
	twitter, wide         *snowflake.Generator // wide has a 20-bit sequence, which never fills up
	shards                []*sql.DB
	joined                snowflake.Group // of two databases, with the layout of wide
	peerTwitter, peerWide *bwmarrin.Node
	counters              *segment.Allocator
}

func newEnv() *env {
	e := &env{dir: must(os.MkdirTemp("", "bench"))}
	e.db = must(sql.Open("sqlite", filepath.Join(e.dir, "coordinator.db")))
	wide := snowflake.Twitter()
	wide.NodeBits, wide.DatacenterBits, wide.SequenceBits = 2, 0, 20
	e.twitter = must(snowflake.Lease(ctx, e.db, snowflake.LeaseConfig{}))
	e.wide = must(snowflake.Lease(ctx, e.db, snowflake.LeaseConfig{Layout: wide, Table: "wide"}))
	e.joined.Config.Layout = wide
	for _, file := range []string{"0.db", "1.db"} {
		e.shards = append(e.shards, must(sql.Open("sqlite", filepath.Join(e.dir, file))))
		must(e.joined.Join(ctx, e.shards[len(e.shards)-1]))
	}
	e.counters = segment.New(must(segment.SQL(ctx, e.db, segment.SQLConfig{})), segment.Config{Step: 1e12})
	must(e.counters.Next(ctx, "orders"))
	must(e.counters.Next(ctx, "people"))

	e.peerTwitter = must(bwmarrin.NewNode(1))
	bwmarrin.NodeBits, bwmarrin.StepBits = 2, 20
	e.peerWide = must(bwmarrin.NewNode(1))
	bwmarrin.NodeBits, bwmarrin.StepBits = 10, 12
	return e
}

func (e *env) close() {
	mustDo(errors.Join(e.twitter.Close(), e.wide.Close(), e.joined.Close(), e.counters.Close()))
	mustDo(errors.Join(e.db.Close(), e.shards[0].Close(), e.shards[1].Close(), os.RemoveAll(e.dir)))
}

func nextLoop(g *snowflake.Generator, each int) func(int) {
	return func(n int) {
		for range n * each {
			if _, err := g.Next(ctx); err != nil {
				mustDo(err)
			}
		}
	}
}

func peerLoop(node *bwmarrin.Node, each int) func(int) {
	return func(n int) {
		for range n * each {
			node.Generate()
		}
	}
}

func inTwo(side func(int)) func(int) {
	return func(n int) {
		var wg sync.WaitGroup
		wg.Go(func() { side(n / 2) })
		side(n / 2)
		wg.Wait()
	}
}

func times(f func()) func(int) {
	return func(n int) {
		for range n {
			f()
		}
	}
}

func (e *env) generators() []contest {
	var (
		batch   = make([]int64, 1000)
		counter atomic.Int64
		fill    = times(func() { mustDo(e.wide.Fill(ctx, batch)) })
		newV7   = times(func() { uuidbin.NewV7() })
		cached  = times(func() { must(e.counters.Next(ctx, "orders")) })
		inTurn  = times(func() { must(e.counters.Next(ctx, "orders")); must(e.counters.Next(ctx, "people")) })
	)
	const b = "bwmarrin"
	return []contest{
		{
			"Burst of 100,000 from idle, 41/10/12", b, nextLoop(e.twitter, 100_000),
			peerLoop(e.peerTwitter, 100_000), 30 * time.Millisecond,
		},
		{"`Next`, 20-bit sequence", b, nextLoop(e.wide, 1), peerLoop(e.peerWide, 1), 0},
		{
			"`Next`, joined to two databases", "a leased generator",
			nextLoop(must(e.joined.Join(ctx, e.shards[0])), 1), nextLoop(e.wide, 1), 0,
		},
		{"`Next`, 2 goroutines", b, inTwo(nextLoop(e.wide, 1)), inTwo(peerLoop(e.peerWide, 1)), 0},
		{"`Fill` of 1,000, 20-bit sequence", b + " in a loop", fill, peerLoop(e.peerWide, 1000), 0},
		{"`NewV7`", "google/uuid", newV7, times(func() { must(uuid.NewV7()) }), 0},
		{"`NewV7`", "gofrs/uuid", newV7, times(func() { must(gofrs.NewV7()) }), 0},
		{"Segment `Next`, cached", b, cached, peerLoop(e.peerWide, 1), 0},
		{"Segment `Next`, cached", "a bare atomic add", cached, times(func() { counter.Add(1) }), 0},
		{
			"Segment `Next`, two names in turn", "two bare atomic adds",
			inTurn, times(func() { counter.Add(1); counter.Add(1) }), 0,
		},
	}
}

// quiet has the work of an application that makes less than one id a millisecond.
func (e *env) quiet() []contest {
	newV7 := times(func() { uuidbin.NewV7() })
	contests := []contest{
		{"Quiet `Next`", "bwmarrin", nextLoop(e.twitter, 1), peerLoop(e.peerTwitter, 1), quietGap},
		{"Quiet `NewV7`", "google/uuid", newV7, times(func() { must(uuid.NewV7()) }), quietGap},
	}
	if standardV7 != nil {
		contests = append(contests, contest{"Quiet `NewV7`", "Go's `uuid`", newV7, times(standardV7), quietGap})
	}
	return contests
}

const quietGap = 1100 * time.Microsecond

// standardV7 is nil before Go 1.27.
var standardV7 func()

// printSustained asks for ids faster than the layout allows.
func (e *env) printSustained() {
	const perMilli, turns = 4096, 5
	var rates, shares [2][]float64
	for range turns {
		for i, side := range []func(int){nextLoop(e.twitter, perMilli), peerLoop(e.peerTwitter, perMilli)} {
			side(200) // spends the 100 ms that a leased generator may run ahead
			start, cpu := time.Now(), cpuTime()
			side(1000)
			elapsed := time.Since(start).Seconds()
			rates[i] = append(rates[i], perMilli/elapsed)
			shares[i] = append(shares[i], 100*(cpuTime()-cpu).Seconds()/elapsed)
		}
	}
	fmt.Println("| Sustained at the cap | Ids a ms | Share of a core |\n|---|--:|--:|")
	fmt.Printf("| gormid | %.0f | %.0f%% |\n", median(rates[0]), median(shares[0]))
	fmt.Printf("| bwmarrin | %.0f | %.0f%% |\n", median(rates[1]), median(shares[1]))
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	mustDo(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
