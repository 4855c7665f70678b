package idtext

import (
	"encoding/binary"
	"fmt"
	"regexp"
)

// Prefix is the start of an id's text, with its underscore. The text of a UUID is a TypeID 0.3.
type Prefix string

// A prefix is never empty, so MySQL cannot read an id's text as a number.
var prefixPattern = regexp.MustCompile(`^[a-z]([a-z_]{0,61}[a-z])?$`)

// NewPrefix takes a name such as "cus".
func NewPrefix(name string) (Prefix, error) {
	if !prefixPattern.MatchString(name) {
		return "", fmt.Errorf("%s is no prefix; use 1 to 63 of the letters a to z, with underscores only between them",
			Excerpt(name))
	}
	return Prefix(name + "_"), nil
}

// AppendInteger appends the text of a 64-bit id.
func (p Prefix) AppendInteger(b []byte, id int64) []byte {
	b = append(append(b, p...), make([]byte, Len64)...)
	Put64((*[Len64]byte)(b[len(b)-Len64:]), uint64(id))
	return b
}

// AppendUUID appends the text of a UUID.
func (p Prefix) AppendUUID(b []byte, u [16]byte) []byte {
	b = append(append(b, p...), make([]byte, Len128)...)
	Put128((*[Len128]byte)(b[len(b)-Len128:]), binary.BigEndian.Uint64(u[:]), binary.BigEndian.Uint64(u[8:]))
	return b
}

// ParseInteger reads what AppendInteger wrote.
func ParseInteger[T string | []byte](p Prefix, text T) (int64, error) {
	if !begins(p, text, Len64) {
		return 0, invalid(p, text, Len64, NoDigit)
	}
	n, flaws := Parse64(text[len(p):])
	if flaws != 0 {
		return 0, invalid(p, text, Len64, flaws)
	}
	return int64(n), nil
}

// ParseUUID reads what AppendUUID wrote.
func ParseUUID[T string | []byte](p Prefix, text T) (u [16]byte, err error) {
	if !begins(p, text, Len128) {
		return u, invalid(p, text, Len128, NoDigit)
	}
	hi, lo, flaws := Parse128(text[len(p):])
	if flaws != 0 {
		return u, invalid(p, text, Len128, flaws)
	}
	binary.BigEndian.PutUint64(u[:], hi)
	binary.BigEndian.PutUint64(u[8:], lo)
	return u, nil
}

func begins[T string | []byte](p Prefix, text T, digits int) bool {
	return len(text) == len(p)+digits && string(text[:len(p)]) == string(p)
}

func invalid[T string | []byte](p Prefix, text T, digits int, flaws Flaws) error {
	reason := ""
	if flaws == Overflow {
		reason = "the number is too large; "
	}
	return fmt.Errorf("%w %s: %swant %q and then %d base32 digits, in lower case",
		ErrInvalid, Excerpt(text), reason, string(p), digits)
}
