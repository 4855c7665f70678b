package types

import (
	"encoding/binary"
	"errors"
	"strings"

	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/uuidbin"
)

// These are the offsets of each byte's two digits in the text, with and without dashes.
var (
	dashed   = [16]uint8{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34}
	undashed = [16]uint8{0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30}
)

// hexValues maps a hex digit to its value, and any other byte to 0xff.
var hexValues = func() (values [256]byte) {
	for c := range values {
		values[c] = byte(strings.IndexByte("0123456789abcdef", byte(c)))
	}
	copy(values['A':], values['a':'f'+1])
	return values
}()

// ParseUUID reads 32 hex digits in any letter case, with or without the usual
// dashes, bare, in braces or after "urn:uuid:". It also reads them after "0x",
// as the mysql client prints a binary column.
func ParseUUID(s string) (UUID, error) { return parseUUID(s) }

func parseUUID[T string | []byte](s T) (u UUID, err error) {
	const urn = "urn:uuid:"
	body := s
	switch n := len(s); {
	case n == 36 || n == 32:
	case isStoredHex(s):
		body = s[2:]
	case n > 2 && s[0] == '{' && s[n-1] == '}':
		body = s[1 : n-1]
	case n > len(urn) && strings.EqualFold(string(s[:len(urn)]), urn):
		body = s[len(urn):]
	}
	offsets := &undashed
	if len(body) == 36 && body[8] == '-' && body[13] == '-' && body[18] == '-' && body[23] == '-' {
		offsets = &dashed
	} else if len(body) != 32 {
		return UUID{}, badUUID(s)
	}
	var seen byte
	for i, at := range offsets {
		hi, lo := hexValues[body[at]], hexValues[body[at+1]]
		u[i] = hi<<4 | lo
		seen |= hi | lo
	}
	if seen > 0xf {
		return UUID{}, badUUID(s)
	}
	return u, nil
}

// parseSwapped takes the "0x" form for stored bytes, which are swapped.
func parseSwapped[T string | []byte](s T) (SwappedUUID, error) {
	u, err := parseUUID(s)
	if isStoredHex(s) {
		u = uuidbin.Unswap(u)
	}
	return SwappedUUID(u), err
}

func isStoredHex[T string | []byte](s T) bool {
	return len(s) == 34 && s[0] == '0' && (s[1] == 'x' || s[1] == 'X')
}

func badUUID[T string | []byte](s T) error {
	return idtext.Invalid(errors.New("types: invalid UUID " + idtext.Excerpt(s) +
		": want 32 hex digits, grouped 8-4-4-4-12 or not at all"))
}

// format writes the canonical form.
func (u *UUID) format(text *[36]byte) {
	order := binary.BigEndian
	order.PutUint64(text[0:], eightHex(u[0:]))
	second, third := eightHex(u[4:]), eightHex(u[8:])
	order.PutUint32(text[9:], uint32(second>>32))
	order.PutUint32(text[14:], uint32(second))
	order.PutUint32(text[19:], uint32(third>>32))
	order.PutUint32(text[24:], uint32(third))
	order.PutUint64(text[28:], eightHex(u[12:]))
	text[8], text[13], text[18], text[23] = '-', '-', '-', '-'
}

// eightHex returns four bytes as eight hex digits. It moves each half-byte into a
// byte of its own, and then converts all eight at once.
func eightHex(b []byte) uint64 {
	const ones = 0x01010101_01010101
	n := uint64(binary.BigEndian.Uint32(b))
	n = (n<<16 | n) & 0x0000ffff_0000ffff
	n = (n<<8 | n) & 0x00ff00ff_00ff00ff
	n = (n<<4 | n) & (0xf * ones)
	letters := (n + 6*ones) >> 4 & ones
	return n + '0'*ones + ('a'-'9'-1)*letters
}

// unmarshalUUIDJSON reads a JSON string, and takes null to change nothing.
func unmarshalUUIDJSON[U ~[16]byte](dst *U, data []byte, parse func([]byte) (U, error)) error {
	if text, ok := jsonString(data); ok {
		return unmarshal(dst, text, parse)
	}
	if string(data) == "null" {
		return nil
	}
	return idtext.Invalid(errors.New("types: invalid UUID " + idtext.Excerpt(data) + ": want a JSON string"))
}
