package idtext

import (
	"encoding/binary"
	"strings"
)

// Numbers are written in Crockford's digits, highest first, in lower case. Hyphens
// and the letters I, L, O and U are not read, so that a number has only one text.
const alphabet = "0123456789abcdefghjkmnpqrstvwxyz"

// The lengths of a 64-bit and a 128-bit number. The spare top bits are zero.
const (
	Len64  = 13
	Len128 = 26
)

// Flaws is what Parse found wrong with a text.
type Flaws byte

// The low five bits of an entry in values are the digit, so these start above them.
const (
	UpperCase Flaws = 1 << (5 + iota) // the number is valid all the same
	NoDigit
	Overflow
)

var values = func() (values [256]byte) {
	for c := range values {
		values[c] = byte(NoDigit)
	}
	for digit, upper := range []byte(strings.ToUpper(alphabet)) {
		values[upper] = byte(digit) | byte(UpperCase)
		values[alphabet[digit]] = byte(digit)
	}
	return values
}()

// pairs has the two digits of each 10-bit number, the first in the low byte.
var pairs = func() (pairs [1024]uint16) {
	for n := range pairs {
		pairs[n] = uint16(alphabet[n>>5]) | uint16(alphabet[n&31])<<8
	}
	return pairs
}()

// Put64 writes n.
func Put64(text *[Len64]byte, n uint64) { put(text, n>>60, n) }

// Put128 writes the number whose halves are hi and lo.
func Put128(text *[Len128]byte, hi, lo uint64) {
	put((*[Len64]byte)(text[:]), hi>>61, hi>>1)
	put((*[Len64]byte)(text[Len64:]), hi&1<<4|lo>>60, lo)
}

// put writes one digit, and then the low 60 bits of rest.
func put(text *[Len64]byte, first, rest uint64) {
	text[0] = alphabet[first&31]
	binary.LittleEndian.PutUint32(text[1:], four(rest>>40))
	binary.LittleEndian.PutUint32(text[5:], four(rest>>20))
	binary.LittleEndian.PutUint32(text[9:], four(rest))
}

// four returns the digits of the low 20 bits of n.
func four(n uint64) uint32 { return uint32(pairs[n>>10&1023]) | uint32(pairs[n&1023])<<16 }

// Parse64 reads a text of Len64 bytes.
func Parse64[T string | []byte](text T) (n uint64, flaws Flaws) {
	first, rest, flaws := parse(text)
	if first > 15 {
		flaws |= Overflow
	}
	return first<<60 | rest, flaws
}

// Parse128 reads a text of Len128 bytes.
func Parse128[T string | []byte](text T) (hi, lo uint64, flaws Flaws) {
	first, high, flaws := parse(text)
	middle, low, more := parse(text[Len64:])
	if first > 7 {
		flaws |= Overflow
	}
	return first<<61 | high<<1 | middle>>4, middle<<60 | low, flaws | more
}

// IsBase32 reports whether text is a number of either length, in any letter case.
func IsBase32(text string) bool {
	flaws := NoDigit
	switch len(text) {
	case Len64:
		_, flaws = Parse64(text)
	case Len128:
		_, _, flaws = Parse128(text)
	}
	return flaws&^UpperCase == 0
}

// parse is the reverse of put.
func parse[T string | []byte](text T) (first, rest uint64, flaws Flaws) {
	text = text[:Len64]
	seen := values[text[0]]
	for i := 1; i < Len64; i++ {
		value := values[text[i]]
		rest, seen = rest<<5|uint64(value&31), seen|value
	}
	return uint64(values[text[0]] & 31), rest, Flaws(seen &^ 31)
}
