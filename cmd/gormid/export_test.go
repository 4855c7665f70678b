package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gormid/gormid/internal/testkit/check"
)

// withIDs puts a snowflake in place of $1 and a UUID in place of $2.
var withIDs = strings.NewReplacer("$1", tweet, "$2", v7).Replace

func TestAColumnOfAnExportDecodesAsACleanOne(t *testing.T) {
	for name, input := range map[string]string{
		"commas":              "n,order_id,m\n1,$1,2\n3,$2,4",
		"semicolons":          "sep=;\r\nprice;order_id\r\n1,5;$1\r\n2,5;$2\r\n",
		"tabs":                "a\tb\torder_id\n\t\t$1\nx, y\t5\" nail\t$2\n",
		"tabs and a quote":    "a\torder_id\n\"Best\" seller\t$1\nx\t$2\n",
		"CR and a BOM":        "\ufefforder_id,n\r$1,1\r$2,2\r",
		"one column":          "order_id\n$1\n$2\n",
		"titles":              "Orders, \"all\nSorted by,order_id\n,,\nn,m,order_id\n1,2,$1\n3,4,$2\n",
		"quoted cells":        "\"a, b\",\"order_id\"\n\"1,2\",\"$1\"\n\"x\n\n\"\"y\"\",7\nz\",$2\n",
		"spaces":              "a, Order_ID \n\"1,2\", $1\n3, \"$2\"\n",
		"the name in words":   "a,Order ID\n1,$1\n2,$2\n",
		"a similar name":      "OrderID,order_id\n1,$1\n2,$2\n",
		"Excel's text":        "order_id,a\n=\"$1\",\"1,2\"\n=\"$2\",\"3\n4\"\n",
		"blanks":              "a,order_id,b\n1,$1\n,,\n\n2,,3\n4,$2,5,,\n",
		"two files in one":    "a,order_id\n1,$1\na,order_id\n2,$2\n",
		"mysql":               "+---+----+\n| a | order_id |\n+---+----+\n| 1 | $1 |\n| 2 | $2 |\n+---+----+\n2 rows in set (0.00 sec)\n",
		"psql":                " a | order_id\n---+----\n 1 | $1\n 2 | $2\n(2 rows)\n",
		"a long cell besides": "a,order_id\n" + strings.Repeat("x", 2*maxLine) + ",$1\n,$2\n",
	} {
		t.Run(name, func(t *testing.T) {
			wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(withIDs(input))
			check.Must(t, err)
			for _, text := range []string{withIDs(input), wide} {
				check.Equal(t, gormid(text, "decode", "--json", "--column", "order_id"), result{out: tweetJSON + v7JSON})
			}
		})
	}
}

func TestAnExportMayBeAFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "orders.csv")
	wantMatch(t, gormid("", "decode", "--column", "id", file).err, "is a file.*no such file")
	check.Must(t, os.WriteFile(file, []byte(withIDs("a,id\n1,$1\n")), 0o600))
	check.Equal(t, succeed(t, "decode", "--json", "--column", "id", file), tweetJSON)
}

func TestAFaultInAnExportIsNamed(t *testing.T) {
	for _, c := range []struct{ input, out, err string }{
		{"", "", "is empty"},
		{"Report\nkey,name\n1,\"a, b, c\"\n", "", `no line has a column named "id".*"key,name"`},
		{"id,a,id\n1,2,3\n", "", "line 1 has two columns"},
		{"a,id\n1,234,$1\n5,$1\n", tweetJSON, "line 2: the row has 3 cells, but the header has 2"},
		{"a,id\nTotal\n5,$1\n", tweetJSON, "line 2: the row has 1 cells"},
		{"a,id\n\"x\ny\",NULL\n5,$1\n6,x\n", tweetJSON, `line 2: "NULL".*\n.*line 5: "x"`},
		{"id,a\n$1,x\n$2,\"open\n$2,y\n", tweetJSON, "line 3: a quote is not closed.* through 4"},
		{"id,a\n$2,\"open\n$2,\"y\"\n$1,z\n", tweetJSON, "line 2: a quote is not closed.* through 3"},
		{"id,a\n$1.0,x\n", "", "line 2: .*floating-point"},
	} {
		r := gormid(withIDs(c.input), "decode", "--json", "--column", "id")
		check.Equal(t, r, result{c.out, r.err, exitFailure})
		wantMatch(t, r.err, c.err)
	}
}

func TestWithoutTheFlagAnExportPointsToIt(t *testing.T) {
	for _, input := range []string{"id,a\n$1,x\n", "$1;x\n", "a\tid\n1\t$1\n", "Orders\n\nid\n$1\n", "Made on 2024-01-02\nid\n$1\n"} {
		wantMatch(t, gormid(withIDs(input), "decode").err, "--column NAME\n$")
	}
	wantMatch(t, gormid(withIDs("id\n$1\n7,09905e+18\nNULL\n"), "decode").err, "could not be decoded\n$")
}

func FuzzExport(f *testing.F) {
	f.Add("title\na;id\n\"1\n2\";" + tweet)
	f.Add("id\t\"\n\"\t1")
	f.Fuzz(func(t *testing.T, input string) {
		if r := gormid(input, "decode", "--column", "id"); (r.code == 0) != (r.err == "") {
			t.Fatalf("the exit code and the messages disagree: %+v", r)
		}
	})
}
