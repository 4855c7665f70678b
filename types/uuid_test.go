package types_test

import (
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/types"
)

// The example in MySQL's manual.
const (
	canonical  = "6ccd780c-baba-1026-9564-5b8c656024db"
	plainHex   = "6ccd780cbaba102695645b8c656024db"
	swappedHex = "1026baba6ccd780c95645b8c656024db"
)

var example = uuid.MustParse(canonical)

func TestParseUUID(t *testing.T) {
	for _, s := range []string{canonical, plainHex, "{" + canonical + "}", "{" + plainHex + "}", "urn:uuid:" + canonical, "0x" + plainHex} {
		for _, s := range []string{s, strings.ToUpper(s)} {
			u, err := types.ParseUUID(s)
			check.Must(t, err)
			check.Equal(t, u.String(), canonical)
		}
	}
	for _, s := range []string{"", " " + canonical, canonical[1:], "(" + canonical + ")", "{" + canonical + " ", "0x" + canonical,
		strings.Replace(canonical, "c-b", "-cb", 1), strings.Replace(canonical, "6", "g", 1), plainHex + "abcd"} {
		_, err := types.ParseUUID(s)
		check.ErrorHas(t, err, "invalid UUID")
	}
}

func TestStringMatchesAnotherLibrarysForEveryByteInEveryPlace(t *testing.T) {
	for first := range 256 {
		var u types.UUID
		for i := range u {
			u[i] = byte(first + 17*i)
		}
		check.Equal(t, u.String(), uuid.UUID(u).String())
	}
}

func TestTimeMatchesRFC9562(t *testing.T) {
	for _, s := range []string{"C232AB00-9414-11EC-B3C8-9F6BDECED846", "1EC9414C-232A-6B00-B3C8-9F6BDECED846", "017F22E2-79B0-7CC3-98C4-DC0C0C07398F"} {
		made, ok := types.SwappedUUID(uuid.MustParse(s)).Time()
		if !ok || made.Format(time.RFC3339Nano) != "2022-02-22T19:22:22Z" {
			t.Errorf("%s has the time %v, %v", s, made, ok)
		}
	}
	for _, u := range []uuid.UUID{uuid.Nil, uuid.Max, uuid.New(), uuid.MustParse("C232AB00-9414-11EC-03C8-9F6BDECED846")} {
		if made, ok := types.UUID(u).Time(); ok {
			t.Errorf("%s has the time %v", u, made)
		}
	}
}

func TestUUIDJSON(t *testing.T) {
	type both map[types.UUID]types.SwappedUUID
	value := both{types.UUID(example): types.SwappedUUID(example)}
	data, err := json.Marshal(value)
	check.Must(t, err)
	check.Equal(t, string(data), `{"`+canonical+`":"`+canonical+`"}`)
	var back both
	check.Must(t, json.Unmarshal(data, &back))
	check.Equal(t, back, value)

	u := types.UUID(example)
	check.Must(t, json.Unmarshal([]byte(`null`), &u))
	check.ErrorHas(t, json.Unmarshal([]byte(`12`), &u), "JSON string")
	check.ErrorHas(t, json.Unmarshal([]byte(`"12"`), &u), "32 hex digits")
	check.Equal(t, u.String(), canonical)
	check.Must(t, json.Unmarshal([]byte(`""`), &u))
	check.Equal(t, u, types.UUID{})
}

func TestStoredForms(t *testing.T) {
	plain, swapped := types.UUID(example).Bytes(), types.SwappedUUID(example).Bytes()
	check.Equal(t, hex.EncodeToString(plain), plainHex)
	check.Equal(t, hex.EncodeToString(swapped), swappedHex)

	for _, src := range []any{plain, canonical, []byte(canonical), [16]byte(example), "0x" + plainHex} {
		var u types.UUID
		check.Must(t, u.Scan(src))
		check.Equal(t, u.String(), canonical)
		check.Must(t, u.Scan(nil))
		check.Equal(t, u, types.UUID{})
	}
	for _, src := range []any{swapped, canonical, []byte(canonical), [16]byte(example), "0x" + swappedHex} {
		var u types.SwappedUUID
		check.Must(t, u.Scan(src))
		check.Equal(t, u.String(), canonical)
		check.Must(t, u.Scan(nil))
		check.Equal(t, u, types.SwappedUUID{})
	}
	for _, src := range []any{plain[:15], append(plain, 0), []byte{}, "sixteen letters!", int64(1)} {
		check.ErrorHas(t, new(types.UUID).Scan(src), "UUID")
		check.ErrorHas(t, new(types.SwappedUUID).Scan(src), "UUID")
	}
}

func FuzzParseUUID(f *testing.F) {
	const digits = `([0-9a-f]{32}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`
	grammar := regexp.MustCompile(`(?i)^(?:` + digits + `|\{` + digits + `\}|urn:uuid:` + digits + `|0x([0-9a-f]{32}))$`)
	for _, s := range []string{"", "{}", canonical, "0X" + plainHex, "{" + canonical + "}", "urn:uuid:" + plainHex, `"` + canonical + `"`} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		u, err := types.ParseUUID(s)
		match := grammar.FindStringSubmatch(s)
		wantValid(t, s, err, match != nil)
		if err == nil {
			check.Equal(t, uuid.UUID(u), uuid.MustParse(strings.Join(match[1:], "")))
		}
		var swapped types.SwappedUUID
		wantValid(t, s, swapped.UnmarshalText([]byte(s)), err == nil || s == "")
		wantValid(t, s, swapped.Scan([]byte(s)), err == nil || len(s) == 16)
		_, _ = u.UnmarshalJSON([]byte(s)), swapped.UnmarshalJSON([]byte(s)) // must not panic
	})
}
