//go:build !race

package plugin_test

const raceSlack = 0
