package types

import (
	"encoding"
	"encoding/json"
	"fmt"
	"io"

	"github.com/gormid/gormid/internal/idtext"
)

// isPlain reports whether the ids of a kind have the text of the plain types.
func isPlain(k *idtext.Kind) bool { return k.Prefix == "" && k.Err == nil }

func ours(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("types: %w", err)
}

func quoted[T encoding.TextAppender](id T) ([]byte, error) {
	text, err := id.AppendText(append(make([]byte, 0, 48), '"'))
	return append(text, '"'), err
}

func writeJSON(w io.Writer, id json.Marshaler) {
	data, err := id.MarshalJSON()
	if err != nil {
		data = []byte("null")
	}
	_, _ = w.Write(data) // gqlgen gives no way to return an error.
}

// unmarshalPrefixedJSON lets parse refuse a value that is no string, so that the error names the prefix.
func unmarshalPrefixedJSON[V any](dst *V, data []byte, parse func([]byte) (V, error)) error {
	if text, ok := jsonString(data); ok {
		return unmarshal(dst, text, parse)
	}
	if string(data) == "null" {
		return nil
	}
	return parseInto(dst, data, parse)
}
