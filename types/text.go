package types

import (
	"bytes"
	"encoding/json"

	"github.com/gormid/gormid/internal/idtext"
)

// ErrInvalid is wrapped by every refusal of an id's text: by a parser or an unmarshaler, also
// of package opaque, and by a statement that is given the text. An API can answer 400 or 404 to it.
var ErrInvalid = idtext.ErrInvalid

// parseInto stores the parsed text in *dst, and leaves *dst unchanged on an error.
func parseInto[V any, T string | []byte](dst *V, text T, parse func(T) (V, error)) error {
	v, err := parse(text)
	if err == nil {
		*dst = v
	}
	return err
}

// unmarshal is parseInto with empty text as zero, which is what a browser sends
// for a field that was left blank.
func unmarshal[V any, T string | []byte](dst *V, text T, parse func(T) (V, error)) error {
	if len(text) == 0 {
		*dst = *new(V)
		return nil
	}
	return parseInto(dst, text, parse)
}

// jsonString returns the content of data if it is a JSON string.
func jsonString(data []byte) ([]byte, bool) {
	if len(data) < 2 || data[0] != '"' || data[len(data)-1] != '"' {
		return nil, false
	}
	if bytes.IndexByte(data, '\\') < 0 {
		return data[1 : len(data)-1], true
	}
	// The copy keeps data from escaping on the common path.
	var s string
	err := json.Unmarshal(bytes.Clone(data), &s)
	return []byte(s), err == nil
}
