// Package excerpt quotes untrusted input for error messages.
package excerpt

import "strconv"

// limit is long enough to show a whole UUID in braces.
const limit = 40

// Quote returns the start of s as a Go string literal, so that an error stays
// short and printable whatever was sent. It does not make s escape.
func Quote[T string | []byte](s T) string {
	if len(s) > limit {
		return strconv.Quote(string(s[:limit])) + "…"
	}
	return strconv.Quote(string(s))
}
