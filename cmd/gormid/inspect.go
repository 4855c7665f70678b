package main

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/internal/shardkey"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
	"github.com/gormid/gormid/uuidbin"
)

// facts is what an id says of itself, as decode --json prints it.
type facts struct {
	ID      string `json:"id"`
	Prefix  string `json:"prefix,omitempty"`
	Type    string `json:"type"`
	Time    string `json:"time,omitempty"`
	Version *int   `json:"version,omitempty"`
	*parts
	Shard *int `json:"shard,omitempty"`
}

type parts struct {
	Node       int `json:"node"`
	Datacenter int `json:"datacenter"`
	Worker     int `json:"worker"`
	Sequence   int `json:"sequence"`
}

var (
	decimal    = regexp.MustCompile(`^\d+$`)
	shortHex   = regexp.MustCompile(`^0[xX][[:xdigit:]]{1,16}$`)
	floating   = regexp.MustCompile(`^\d+[.,]0+$`)
	prefixed   = regexp.MustCompile(`^([A-Za-z_]+)_\d[[:alnum:]]{10,}$`) // or nearly so, to say what is wrong
	scientific = regexp.MustCompile(`^\d+([.,]\d+)?[eE]\+?\d{1,3}$`)
)

// reading is what the text of an id does not say.
type reading struct {
	layout  snowflake.Layout
	swapped bool
	shards  int // 0 if the layout's shard bits stand for them
}

func (r reading) inspect(text string) (facts, error) {
	layout := r.layout
	if match := prefixed.FindStringSubmatch(text); match != nil {
		plain, err := withoutPrefix(text, strings.ToLower(match[1]))
		if err != nil {
			return facts{}, err
		}
		if u, err := types.ParseUUID(plain); err == nil && !u.IsZero() && !isOfKnownVersion(u) {
			return facts{}, fmt.Errorf("%s is no UUID of a known version; "+
				"it may be an opaque token, which only its key can decode", idtext.Excerpt(text))
		}
		f, err := r.inspect(plain)
		f.Prefix = match[1]
		return f, err
	}
	if hex, ok := strings.CutPrefix(text, `\x`); ok { // a Postgres bytea
		text = "0x" + hex
	}
	if u, err := types.ParseUUID(text); err == nil {
		if r.swapped && !strings.Contains(text, "-") {
			u = uuidbin.Unswap(u)
		}
		return r.uuidFacts(u), nil
	}

	digits, base := text, 10
	switch {
	case shortHex.MatchString(text):
		digits, base = text[2:], 16
	case scientific.MatchString(text):
		return facts{}, fmt.Errorf("a spreadsheet rounded this id to %s, and its digits are lost; "+
			"export the column as text", idtext.Excerpt(text))
	case floating.MatchString(text):
		return facts{}, fmt.Errorf("%s was a floating-point number, which may have changed its last digits; "+
			"export the column as text", idtext.Excerpt(text))
	case !decimal.MatchString(text):
		return facts{}, fmt.Errorf("%s is neither a snowflake (digits only) nor a UUID", idtext.Excerpt(text))
	}
	width := layout.TimeBits + layout.NodeBits + layout.SequenceBits + layout.ShardBits
	id, err := strconv.ParseUint(digits, base, width)
	if err != nil {
		return facts{}, fmt.Errorf("%s does not fit in the layout's %d bits", idtext.Excerpt(text), width)
	}
	p := layout.Decode(int64(id))
	if r.shards > 0 {
		p.Shard = int(id % uint64(r.shards))
	}
	return facts{
		ID: types.ID(id).String(), Type: "snowflake", Time: p.Time.Format(time.RFC3339Nano),
		parts: &parts{p.Node, p.Datacenter, p.Worker, p.Sequence}, Shard: &p.Shard,
	}, nil
}

// withoutPrefix returns the text that SQL knows a prefixed id by.
func withoutPrefix(text, name string) (string, error) {
	prefix, err := idtext.NewPrefix(name)
	if err != nil {
		return "", err
	}
	if len(text)-len(prefix) > (idtext.Len64+idtext.Len128)/2 {
		u, err := idtext.ParseUUID(prefix, text)
		return types.UUID(u).String(), err
	}
	id, err := idtext.ParseInteger(prefix, text)
	return strconv.FormatUint(uint64(id), 10), err
}

func isOfKnownVersion(u types.UUID) bool {
	version, variant := u[6]>>4, u[8]>>6
	return version >= 1 && version <= 8 && variant == 0b10
}

func (r reading) uuidFacts(u types.UUID) facts {
	version := int(u[6] >> 4)
	f := facts{ID: u.String(), Type: "uuid", Version: &version}
	if t, ok := u.Time(); ok {
		f.Time = t.Format(time.RFC3339Nano)
	}
	if r.shards > 0 {
		if shard, err := shardkey.Of(reflect.ValueOf(u), int64(r.shards)); err == nil {
			f.Shard = new(int)
			*f.Shard = int(shard)
		}
	}
	return f
}
