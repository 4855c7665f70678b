package idtext

import "strconv"

// excerptLength is long enough to show a whole UUID in braces.
const excerptLength = 40

// Excerpt returns the start of s as a Go string literal, so that an error stays
// short and printable whatever was sent. It does not make s escape.
func Excerpt[T string | []byte](s T) string {
	if len(s) > excerptLength {
		return strconv.Quote(string(s[:excerptLength])) + "…"
	}
	return strconv.Quote(string(s))
}
