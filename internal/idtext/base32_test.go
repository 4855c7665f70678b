package idtext_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/internal/testkit/check"
)

// reference is the slow and obvious way to write a number.
func reference(hi, lo uint64, digits int) string {
	n, _ := new(big.Int).SetString(fmt.Sprintf("%x%016x", hi, lo), 16)
	return strings.Map(func(r rune) rune {
		return rune("0123456789abcdefghjkmnpqrstvwxyz"[strings.IndexRune("0123456789abcdefghijklmnopqrstuv", r)])
	}, fmt.Sprintf("%0*s", digits, n.Text(32)))
}

func TestNumbersMatchTheReferenceAndComeBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		hi, lo := random.Uint64()>>random.IntN(65), random.Uint64()>>random.IntN(65)

		var short [idtext.Len64]byte
		idtext.Put64(&short, lo)
		check.Equal(t, string(short[:]), reference(0, lo, idtext.Len64))
		n, flaws := idtext.Parse64(short[:])
		check.Equal(t, [2]uint64{n, uint64(flaws)}, [2]uint64{lo, 0})

		var long [idtext.Len128]byte
		idtext.Put128(&long, hi, lo)
		check.Equal(t, string(long[:]), reference(hi, lo, idtext.Len128))
		gotHi, gotLo, flaws := idtext.Parse128(long[:])
		check.Equal(t, [3]uint64{gotHi, gotLo, uint64(flaws)}, [3]uint64{hi, lo, 0})
	}
}

func TestFlaws(t *testing.T) {
	for text, want := range map[string]idtext.Flaws{
		"fzzzzzzzzzzzz": 0, "g000000000000": idtext.Overflow, "000000000000Z": idtext.UpperCase,
		"000000000000u": idtext.NoDigit, "-000000000001": idtext.NoDigit,
	} {
		_, flaws := idtext.Parse64(text)
		check.Equal(t, flaws, want)
	}
	for text, want := range map[string]idtext.Flaws{
		"7zzzzzzzzzzzzzzzzzzzzzzzzz": 0, "80000000000000000000000000": idtext.Overflow,
		"0000000000000Z000000000000": idtext.UpperCase, "0000000000000o000000000000": idtext.NoDigit,
	} {
		_, _, flaws := idtext.Parse128(text)
		check.Equal(t, flaws, want)
	}
}
