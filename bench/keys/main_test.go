//go:build unix

package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

func TestEveryKindOfKeyIsMeasuredAndDrawn(t *testing.T) {
	testdb.Env(t, "POSTGRES_BIN")
	r, err := databases[1].measure(batch)
	check.Must(t, err)
	if slices.Min(r.megabytes) <= 0.1 {
		t.Fatalf("the tables have %v MB", r.megabytes)
	}
	check.Equal(t, strings.Count(chart([]results{r}), "<rect x="), len(kinds))
}
