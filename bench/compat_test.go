//go:build unix

package main

import (
	"testing"

	bwmarrin "github.com/bwmarrin/snowflake"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/snowflake"
)

// docs/migrating.md relies on this.
func TestTheDefaultLayoutIsBwmarrins(t *testing.T) {
	l := snowflake.Twitter()
	check.Equal(t, [3]int64{l.Epoch.UnixMilli(), int64(l.NodeBits), int64(l.SequenceBits)},
		[3]int64{bwmarrin.Epoch, int64(bwmarrin.NodeBits), int64(bwmarrin.StepBits)})
	check.Equal(t, l.Decode(must(bwmarrin.NewNode(511)).Generate().Int64()).Node, 511)
}
