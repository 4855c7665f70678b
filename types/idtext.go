package types

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"

	"github.com/gormid/gormid/internal/idtext"
)

// parseID does not use strconv.ParseInt, whose errors repeat the whole input and
// which would have to copy a []byte.
func parseID[T string | []byte](s T) (ID, error) {
	digits, limit := s, uint64(math.MaxInt64)
	negative := len(s) > 0 && s[0] == '-'
	if negative {
		digits, limit = s[1:], limit+1
	}
	for len(digits) > 19 && digits[0] == '0' {
		digits = digits[1:]
	}
	var n uint64
	for i := range len(digits) {
		digit := digits[i] - '0'
		if digit > 9 {
			return 0, badID(s, "want decimal digits")
		}
		n = n*10 + uint64(digit)
	}
	switch {
	case len(digits) == 0:
		return 0, badID(s, "want decimal digits")
	case len(digits) > 19 || n > limit:
		return 0, badID(s, "it does not fit in 64 bits")
	case negative:
		return -ID(n), nil
	}
	return ID(n), nil
}

func badID[T string | []byte](s T, reason string) error {
	return idtext.Invalid(errors.New("types: invalid id " + idtext.Excerpt(s) + ": " + reason))
}

// format returns the id's digits, which it writes in buffer. Snowflakes have 17
// to 19 digits, and take a path that is faster than strconv's.
func (id ID) format(buffer *[24]byte) []byte {
	if id < 1e16 {
		return strconv.AppendInt(buffer[:0], int64(id), 10)
	}
	n := uint64(id)
	binary.LittleEndian.PutUint64(buffer[0:], eightDigits(n/1e16))
	binary.LittleEndian.PutUint64(buffer[8:], eightDigits(n/1e8%1e8))
	binary.LittleEndian.PutUint64(buffer[16:], eightDigits(n%1e8))
	digits := buffer[24-19:]
	for digits[0] == '0' {
		digits = digits[1:]
	}
	return digits
}

// eightDigits returns n, which is below 1e8, as eight ASCII digits with the first
// digit in the lowest byte. It splits the word into lanes, and one multiplication
// divides all the lanes at once.
func eightDigits(n uint64) uint64 {
	lanes := n/1e4 | n%1e4<<32
	hundreds := lanes * 10486 >> 20 & 0x0000007f_0000007f
	lanes = hundreds | (lanes-100*hundreds)<<16
	tens := lanes * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (lanes-10*tens)<<8 | 0x30303030_30303030
}
