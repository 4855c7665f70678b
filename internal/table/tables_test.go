package table

import (
	"strconv"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
)

func TestTheDescriptionsThatAreKeptAreBounded(t *testing.T) {
	var tables Tables
	for i := range 2 * maxTables {
		name, d := Name{text: strconv.Itoa(i)}, &Description{}
		tables.keep(name, kept{Description: d})
		if tables.lookUp(name) != d {
			t.Fatalf("table %d was not kept", i)
		}
	}
	check.Equal(t, len(tables.kept), maxTables)
}
