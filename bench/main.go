//go:build unix

// Bench measures gormid beside its peers in one process, and prints the ratios.
// The two sides take turns, so both meet the same noise.
//
//	go run -C bench . [-only REGEXP] [-rounds N] [-profile FILE]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
)

// contest is one piece of work done two ways. Each side does it n times.
type contest struct {
	work, peerName string
	ours, peer     func(n int)
	rest           time.Duration // if set, n is 1 and each turn follows this much idleness
}

func main() {
	only := flag.String("only", "", "run only the rows whose name matches this `regexp`")
	rounds := flag.Int("rounds", 301, "turns for each side")
	profile := flag.String("profile", "", "write a CPU profile to this `file`")
	flag.Parse()
	wanted := must(regexp.Compile(*only)).MatchString
	if *profile != "" {
		mustDo(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	env := newEnv()
	defer env.close()

	fmt.Printf("%s, %s/%s, %d cores; medians of %d turns\n\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), *rounds)
	fmt.Println("| Work | Peer | gormid | Peer's time | Speed |\n|---|---|--:|--:|--:|")
	for _, c := range slices.Concat(env.generators(), env.quiet(), codecs(), env.creates()) {
		if wanted(c.work) {
			fmt.Println(c.run(*rounds))
		}
	}
	for _, section := range []struct {
		name  string
		print func()
	}{{"sustained", env.printSustained}, {"allocations", env.printAllocations}, {"scaling", env.printScaling}} {
		if wanted(section.name) {
			fmt.Println()
			section.print()
		}
	}
}

func (c contest) run(rounds int) string {
	turn := func(side func(int), n int) float64 {
		start := time.Now()
		for last := start; start.Sub(last) < c.rest; { // Waking from a sleep would cost more than a call.
			start = time.Now()
		}
		side(n)
		return float64(time.Since(start)) / float64(n)
	}
	n := 1
	for c.rest == 0 && turn(c.peer, n)*float64(n) < float64(5*time.Millisecond) {
		n *= 2
	}
	var ours, peer, empty, ratios []float64
	for round := range rounds {
		if round%2 == 0 {
			ours, peer = append(ours, turn(c.ours, n)), append(peer, turn(c.peer, n))
		} else {
			peer, ours = append(peer, turn(c.peer, n)), append(ours, turn(c.ours, n))
		}
		empty = append(empty, turn(func(int) {}, n))
	}
	timing := median(empty) // It matters only where a turn is one call.
	for i := range rounds {
		ours[i], peer[i] = max(ours[i]-timing, 1), max(peer[i]-timing, 1)
		ratios = append(ratios, peer[i]/ours[i])
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %.3g× |",
		c.work, c.peerName, nanos(median(ours)), nanos(median(peer)), median(ratios))
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func nanos(ns float64) string {
	switch {
	case ns >= 1e6:
		return fmt.Sprintf("%.2f ms", ns/1e6)
	case ns >= 1e3:
		return fmt.Sprintf("%.2f µs", ns/1e3)
	}
	return fmt.Sprintf("%.1f ns", ns)
}

func mustDo(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	mustDo(err)
	return v
}
