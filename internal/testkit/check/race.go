//go:build race

package check

// UnderRace is true if the race detector is on.
const UnderRace = true
