package types_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/types"
)

func TestEveryIDRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	ids := []types.ID{0, 1, -1, 1 << 53, 1e16 - 1, 1e17, 1e18, math.MaxInt64, math.MinInt64}
	for n := range types.ID(10_000) { // every group of four digits, in every place
		ids = append(ids, 1e16+n*1_0001_0001_0001, types.ID(random.Uint64())>>random.IntN(64))
	}
	for _, id := range ids {
		text := strconv.FormatInt(int64(id), 10)
		check.Equal(t, id.String(), text)
		data, err := json.Marshal(map[types.ID]types.ID{id: id})
		check.Must(t, err)
		check.Equal(t, string(data), `{"`+text+`":"`+text+`"}`)
		var back map[types.ID]types.ID
		check.Must(t, json.Unmarshal(data, &back))
		check.Equal(t, back, map[types.ID]types.ID{id: id})
	}
}

func TestIDFromJSON(t *testing.T) {
	const before = 7
	for data, want := range map[string]types.ID{
		`"12"`: 12, `""`: 0, `null`: before, `12`: 12, `"\u00312"`: 12,
		`9007199254740991`: 1<<53 - 1, `-9007199254740991`: 1 - 1<<53, `"9007199254740993"`: 1<<53 + 1,
	} {
		id := types.ID(before)
		check.Must(t, json.Unmarshal([]byte(data), &id))
		check.Equal(t, id, want)
	}
	const rounded = "JavaScript may have rounded a number this large; send the id as a string"
	for data, want := range map[string]string{
		`9007199254740992`: rounded, `-9007199254740992`: rounded, `7.09905e+18`: rounded, `99999999999999999999999`: rounded,
		`1.5`: "digits", `1e3`: "digits", `true`: "digits", `[1]`: "digits", `" 1"`: "digits", `"null"`: "digits",
		`"9223372036854775808"`: "64 bits", `"-9223372036854775809"`: "64 bits", `"18446744073709551617"`: "64 bits",
	} {
		id := types.ID(before)
		check.ErrorHas(t, json.Unmarshal([]byte(data), &id), want)
		check.Equal(t, id, before)
	}
}

func TestIDScan(t *testing.T) {
	for _, src := range []any{int64(12), int32(12), 12, uint64(12), 12.0, "12", []byte("12"), types.ID(12)} {
		var id types.ID
		check.Must(t, id.Scan(src))
		check.Equal(t, id, 12)
		check.Must(t, id.Scan(nil))
		check.Equal(t, id, 0)
	}
	for _, src := range []any{uint64(1 << 63), 1.5, 1e18, math.NaN(), "", "1.5", []byte("9223372036854775808"), true, time.Now()} {
		id := types.ID(7)
		check.ErrorHas(t, id.Scan(src), "types: ")
		check.Equal(t, id, 7)
	}
}

func TestABlankParameterIsZero(t *testing.T) {
	id, u, s := types.ID(1), types.UUID{1}, types.SwappedUUID{1}
	check.Must(t, id.UnmarshalParam(""))
	check.Must(t, u.UnmarshalParam(""))
	check.Must(t, s.UnmarshalParam(""))
	check.Equal(t, []any{id, u, s}, []any{types.ID(0), types.UUID{}, types.SwappedUUID{}})
}

func TestErrorsQuoteAShortPrefix(t *testing.T) {
	long := strings.Repeat("9", 1<<20)
	for _, v := range []interface {
		UnmarshalParam(string) error
		json.Unmarshaler
		Scan(any) error
	}{new(types.ID), new(types.UUID), new(types.SwappedUUID)} {
		for _, err := range []error{v.UnmarshalParam(long), v.UnmarshalJSON([]byte(long)), v.Scan([]byte(long))} {
			check.ErrorHas(t, err, `"9999`, "…")
			if len(err.Error()) > 250 {
				t.Errorf("%T: an error of %d bytes", v, len(err.Error()))
			}
		}
	}
}

func TestParsingAndAppendingAllocateNothing(t *testing.T) {
	var (
		id                 types.ID
		u                  types.UUID
		s                  types.SwappedUUID
		buffer             = make([]byte, 0, 64)
		idJSON, uuidJSON   = []byte(`"1541815603606036480"`), []byte(`"` + canonical + `"`)
		uuidText, uuidsURN = []byte(canonical), []byte("URN:uuid:" + canonical)
	)
	check.Equal(t, testing.AllocsPerRun(100, func() {
		id, _ = types.ParseID("1541815603606036480")
		u, _ = types.ParseUUID(canonical)
		_, _, _ = id.UnmarshalJSON(idJSON), u.UnmarshalJSON(uuidJSON), s.UnmarshalJSON(uuidJSON)
		_, _, _ = id.UnmarshalText(idJSON[1:20]), u.UnmarshalText(uuidsURN), s.UnmarshalText(uuidText)
		_, _ = id.AppendText(buffer)
		_, _ = u.AppendText(buffer)
		_, _ = s.AppendText(buffer)
	}), 0)
}

func wantValid(t *testing.T, input string, err error, valid bool) {
	t.Helper()
	if (err == nil) != valid {
		t.Fatalf("%q gave the error %v, but valid is %v", input, err, valid)
	}
}

func FuzzParseID(f *testing.F) {
	for _, s := range []string{"", "-", "+1", "0", "-0", "000000000000000000000012", "9223372036854775807", "-9223372036854775808", "9223372036854775808", "1_0"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		id, err := types.ParseID(s)
		want, wantErr := strconv.ParseInt(s, 10, 64)
		wantValid(t, s, err, wantErr == nil && s[0] != '+')
		if err == nil {
			check.Equal(t, int64(id), want)
		}
	})
}

func FuzzIDJSON(f *testing.F) {
	for _, s := range []string{`"1"`, `1`, `null`, `"`, `"\"`, `"\u0031"`, `1e400`, `9007199254740993`} {
		f.Add([]byte(s))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var id types.ID
		if json.Unmarshal(data, &id) != nil || id == 0 {
			_ = id.UnmarshalJSON(data) // must not panic, even on what is not JSON
			return
		}
		var text string
		if json.Unmarshal(data, &text) != nil {
			var float float64 // a bare number must survive JavaScript
			check.Must(t, json.Unmarshal(data, &float))
			text = strconv.FormatFloat(float, 'f', -1, 64)
		}
		want, err := strconv.ParseInt(text, 10, 64)
		check.Must(t, err)
		check.Equal(t, int64(id), want)
	})
}

// Before Go 1.27, the option strips the quotes, and the id looks like a bare number.
func TestTheStringOptionIsNamedWhenItFails(t *testing.T) {
	var row struct {
		ID types.ID `json:"id,string"`
	}
	if err := json.Unmarshal([]byte(`{"id":"1541815603606036480"}`), &row); err != nil {
		check.ErrorHas(t, err, `remove the ",string" option`)
	} else {
		check.Equal(t, row.ID, 1541815603606036480)
	}
}
