package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
)

func TestQuickstart(t *testing.T) {
	var out strings.Builder
	check.Must(t, run(&out))
	want := regexp.MustCompile(`^(\{"ID":"\d{19}","Ticket":"[0-9a-f-]{36}","Item":"\w+"\}\n){3}\d{19} was made at 20\S+ on node 0, `)
	if !want.MatchString(out.String()) {
		t.Fatal(out.String())
	}
}
