//go:build unix

package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/gormid/gormid/internal/testdb"
)

func TestEveryKindOfKeyIsMeasuredAndDrawn(t *testing.T) {
	testdb.Env(t, "POSTGRES_BIN")
	r, err := databases[1].measure(batch)
	testdb.Must(t, err)
	testdb.Equal(t, slices.Min(r.megabytes) > 0.1, true)
	testdb.Equal(t, strings.Count(chart([]results{r}), "<rect x="), len(kinds))
}
