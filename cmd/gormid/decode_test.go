package main

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gormid/gormid/internal/testkit/check"
)

const (
	tweet     = "1541815603606036480"
	v7        = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f"
	tweetJSON = `{"id":"1541815603606036480","type":"snowflake","time":"2022-06-28T16:07:40.105Z","node":378,"datacenter":11,"worker":26,"sequence":0,"shard":0}` + "\n"
	v7JSON    = `{"id":"017f22e2-79b0-7cc3-98c4-dc0c0c07398f","type":"uuid","time":"2022-02-22T19:22:22Z","version":7}` + "\n"
)

func TestDecode(t *testing.T) {
	check.Equal(t, succeed(t, "decode", tweet, "--json", v7), tweetJSON+v7JSON)
	check.Equal(t, succeed(t, "decode", tweet, v7, "919108f7-52d1-4320-9bac-f847db4148a8"), ""+
		"ID                                    TYPE       TIME                          NODE  SEQUENCE  SHARD\n"+
		"1541815603606036480                   snowflake  2022-06-28T16:07:40.105Z       378         0      0\n"+
		"017f22e2-79b0-7cc3-98c4-dc0c0c07398f  uuid v7    2022-02-22T19:22:22Z             -         -      -\n"+
		"919108f7-52d1-4320-9bac-f847db4148a8  uuid v4    -                                -         -      -\n")
	for args, want := range map[string]string{
		"--layout discord 175928847299117063":                                                 `11:18:25.796Z","node":32,"datacenter":1,"worker":0,"sequence":7`,
		"--layout epoch=1474300800000,tick=1s,time=29,node=21,sequence=13 180363646902239241": `2017-01-19T04:15:46Z","node":4,.*"sequence":9`,
		"--layout twitter,sequence=8,shard=4 291":                                             `"sequence":18,"shard":3`,
		"--swapped 0x1026BABA6CCD780C95645B8C656024DB":                                        `"6ccd780c-baba-1026-9564-5b8c656024db".*"version":1`,
		"--swapped 1026BABA6CCD780C95645B8C656024DB":                                          `"6ccd780c-baba-1026-9564-5b8c656024db"`,
		"--swapped 6ccd780c-baba-1026-9564-5b8c656024db":                                      `"6ccd780c-baba-1026-9564-5b8c656024db"`,
	} {
		wantMatch(t, succeed(t, strings.Fields("decode --json "+args)...), want)
	}
}

func TestDecodeReadsPrefixedIDs(t *testing.T) {
	const order, customer = "order_line_1asd13xh1f800", "cus_01fwhe4ydgfk1shh6w1g60eecf"
	want := strings.Replace(tweetJSON, `"type"`, `"prefix":"order_line","type"`, 1) + strings.Replace(v7JSON, `"type"`, `"prefix":"cus","type"`, 1)
	check.Equal(t, succeed(t, "decode", order, customer), succeed(t, "decode", tweet, v7))
	check.Equal(t, succeed(t, "decode", "--json", "--swapped", order, customer), want)
	check.Equal(t, gormid("order_id\r\n"+order+"\r\n“"+customer+"”", "decode", "--json"), result{out: want})
	check.Equal(t, gormid("note;ref_id\na;"+order+"\nb;"+customer, "decode", "--json", "--column", "ref_id"), result{out: want})
	wantMatch(t, gormid("a_0aaaaaaaaaaaa\n", "decode").out, "snowflake") // a first line with few digits is no heading

	for bad, want := range map[string]string{
		strings.ToUpper(customer): `want "cus_" and then 26 .* lower case`, customer[:29]: "then 26", order + "0": "then 13",
		"cus_8" + customer[5:]: "too large", "_" + customer: "no prefix",
	} {
		wantMatch(t, gormid(bad, "decode").err, "line 1: .*"+want)
	}
}

func TestAPastedColumnDecodesAsACleanOne(t *testing.T) {
	inputs := []string{
		"A\nB", "\ufeffA\r\nB\r\n", "A\rB\r", "\n  A \t\n\n\u00a0B\u200b\n\n", `"A"` + "\n'B'\n", "“A”,\n`B`;;\n", `="A"` + "\n'B\n",
		"id\nA\nB\n", "\ufeff\"Order ID\"\r\nA\r\nB\r\n", "订单号\nA\nB\n", "sep=;\nuser_id2\nA\nB\n\x1a",
		"+----+\n| id |\n+----+\n| A |\n| B |\n+----+\n2 rows in set (0.00 sec)\n", " id\n----\n A\n B\n(2 rows)\n",
		"0x1565A11F6217A000\n0x017F22E279B07CC398C4DC0C0C07398F\n", "0A\n\\x017f22e279b07cc398c4dc0c0c07398f\n",
	}
	for _, input := range inputs {
		if !strings.Contains(input, "0x") {
			input = strings.NewReplacer("A", tweet, "B", v7).Replace(input)
		}
		check.Equal(t, gormid(input, "decode", "--json"), result{out: tweetJSON + v7JSON})
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(input)
			check.Must(t, err)
			check.Equal(t, gormid(wide, "decode", "--json"), result{out: tweetJSON + v7JSON})
		}
	}
	check.Equal(t, gormid("order_id\n", "decode"), result{})
}

func TestABadLineIsReportedAndTheRestDecode(t *testing.T) {
	for bad, want := range map[string]string{
		"7.09905E+18": "spreadsheet rounded", "7,09905e+18": "spreadsheet rounded", "9223372036854775808": "63 bits",
		"-5": "neither", "12 34": "neither", "c232ab00-9414": "neither", "\xff\x01": "neither", strings.Repeat("1", 5000): "too long",
	} {
		r := gormid("\r\n"+bad+"\r\n"+tweet+"\r\n\r\nNULL\n"+v7, "decode", "--json")
		check.Equal(t, r, result{tweetJSON + v7JSON, r.err, exitFailure})
		wantMatch(t, r.err, "^gormid decode: line 2: .*"+want+`.*\n.*line 5: "NULL".*\n.*2 of 4`)
	}
	wantMatch(t, gormid("nonsense\n", "decode").err, "line 1")
	wantMatch(t, gormid("", "decode", "--layout", "jssafe", "1", tweet).err, "argument 2: .* 53 bits")
}

func TestALongLineIsNotKept(t *testing.T) {
	l := newLines(strings.NewReader(strings.Repeat("1", 4<<20)+"\n2"), maxLine)
	_, err := l.next()
	check.ErrorIs(t, err, errLongLine)
	if cap(l.line) >= 2*maxLine {
		t.Fatalf("the reader keeps %d bytes", cap(l.line))
	}
	cell, err := l.next()
	check.Must(t, err)
	check.Equal(t, cell, "2")
}

func TestDecodeAnswersBeforeItsInputEnds(t *testing.T) {
	in, typed := io.Pipe()
	printed, out := io.Pipe()
	defer typed.Close()
	go run(console{in, out, io.Discard}, []string{"decode", "--json"})
	for lines, n := bufio.NewReader(printed), 0; n < 2; n++ {
		_, err := io.WriteString(typed, tweet+"\r\n")
		check.Must(t, err)
		line, err := lines.ReadString('\n')
		check.Must(t, err)
		check.Equal(t, line, tweetJSON)
	}
}

func FuzzDecode(f *testing.F) {
	for _, input := range []string{"id\n" + tweet, "\xff\xfe1\x00", v7 + "\r1e5", "0x1"} {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		r := gormid(input, "decode", "--json")
		if (r.code == 0) != (r.err == "") {
			t.Fatalf("the exit code and the messages disagree: %+v", r)
		}
		for line := range strings.Lines(r.out) {
			check.Equal(t, succeed(t, "decode", "--json", strings.Split(line, `"`)[3]), line)
		}
	})
}
