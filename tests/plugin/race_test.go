//go:build race

package plugin_test

// Under the race detector a sync.Pool drops a quarter of what it is given.
const raceSlack = 4
