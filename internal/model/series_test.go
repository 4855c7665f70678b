package model

import (
	"database/sql/driver"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/types"
)

type document struct {
	Shop          types.IDOf[document]
	Owner         *types.SwappedUUID
	Tenant        string
	Raw           []byte
	Broken        broken
	Hash          uint64
	Offset        int8
	Before, After string
	At            time.Time
	Number        string
}

func (document) IDPrefix() string { return "doc" }

func (d *document) Quarter() int { return int(d.At.Month()+2) / 3 }

var documents, _ = schema.Parse(&document{}, &sync.Map{}, schema.NamingStrategy{})

func parse(tag string) (*Format, error) {
	return parseFormat(documents.LookUpField("Number"), schema.ParseTagSetting(tag, ";"))
}

func seriesOf(t *testing.T, tag string, d document) Series {
	t.Helper()
	f, err := parse(tag)
	check.Must(t, err)
	s, err := f.Of(reflect.ValueOf(&d).Elem(), noDates)
	check.Must(t, err)
	return s
}

// Names are stored. If one of these changes, every counter of its kind is lost.
func TestNamesAndNumbers(t *testing.T) {
	d := document{
		Shop: 7, Owner: &types.SwappedUUID{1, 15: 2}, Tenant: "a,b=#%\x00é", Raw: []byte{0, 255}, Hash: 1<<64 - 1, Offset: -1, Before: "发",
		At: time.Date(2026, 12, 31, 16, 5, 0, 0, time.UTC),
	}
	for _, c := range []struct{ tag, name, number string }{
		{"", "app.t,number,#", "42"},
		{"per:Shop;format:INV-{At:2006}-{######};zone:UTC", "app.t,number,shop=7,INV-2026-#", "INV-2026-000042"},
		{"format:{#}/{At:06 15:04}/Q{Quarter};zone:Asia/Shanghai", "app.t,number,#/27 00:05/Q4", "42/27 00:05/Q4"},
		{"per:Tenant, Shop", "app.t,number,shop=7,tenant=a%2Cb%3D%23%25%00%C3%A9,#", "42"},
		{"per:Raw,Owner", "app.t,number,owner=01000000-0000-0000-0000-000000000002,raw=00ff,#", "42"},
		{"per:Hash,Offset", "app.t,number,hash=18446744073709551615,offset=-1,#", "42"},
		{"format:{Before}{Shop}#{###}", "app.t,number,%E5%8F%917%23#", "发7#042"},
	} {
		s := seriesOf(t, c.tag, d)
		check.Equal(t, []any{s.Name("app.t"), s.Number(42), s.Position(c.number)}, []any{c.name, c.number, int64(42)})
	}
}

type broken string

func (b broken) Value() (driver.Value, error) {
	if b != "" {
		panic("no")
	}
	return "", nil
}

// A panic would leave the statement's transaction open.
func TestAPerValueThatPanicsIsAnError(t *testing.T) {
	f, err := parse("per:Broken")
	check.Must(t, err)
	_, err = f.Of(reflect.ValueOf(&document{Broken: "a"}).Elem(), noDates)
	check.ErrorHas(t, err, "Broken", "panics")
}

func TestWhatDoesNotFitThePattern(t *testing.T) {
	s := seriesOf(t, "format:A{##}B", document{})
	for _, number := range []string{"", "AB", "A1", "1B", "a1B", "A-1B", "A+1B", "A 1B", "A1_0B", "A0x1B", "A１B", "A9223372036854775808B"} {
		check.Equal(t, s.Position(number), 0)
	}
}

func FuzzOtherSeriesHaveOtherNames(f *testing.F) {
	f.Add("a", "b,", "", "a,b", "", "")
	f.Add("a", "#", "", "a", "", "#")
	f.Add("%23", "", "", "#", "", "")
	f.Fuzz(func(t *testing.T, tenant, before, after, tenant2, before2, after2 string) {
		const tag = "per:Tenant;format:{Before}{##}{After}"
		a, b := seriesOf(t, tag, document{Tenant: tenant + ".", Before: before, After: after}), seriesOf(t, tag, document{Tenant: tenant2 + ".", Before: before2, After: after2})
		check.Equal(t, a.Name("t") == b.Name("t"), tenant == tenant2 && before == before2 && after == after2)
		check.Equal(t, a.Position(a.Number(107).(string)), 107)
	})
}

func FuzzParse(f *testing.F) {
	for _, format := range []string{"{#}", "{{#}}", "{At:2006}{##}{", "{:}{#}", "{#x}", "{Quarter}{#}{Owner}"} {
		f.Add(format)
	}
	f.Fuzz(func(t *testing.T, format string) {
		if _, err := parse("zone:UTC;format:" + format); err == nil && !strings.Contains(format, ";") {
			s := seriesOf(t, "zone:UTC;format:"+format, document{At: time.Unix(1e9, 0)})
			check.Equal(t, s.Position(s.Number(5).(string)), 5)
		}
	})
}

func noDates(*schema.Field) bool { return false }
