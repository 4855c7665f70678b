package idtext_test

import (
	"strings"
	"testing"

	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/internal/testkit/check"
)

func TestQuoteIsShortAndPrintable(t *testing.T) {
	forty := strings.Repeat("a", 40)
	for input, want := range map[string]string{
		"":               `""`,
		"a\n\x00\xff\"é": `"a\n\x00\xff\"é"`,
		"\x1b[31m\u202e": `"\x1b[31m\u202e"`,
		forty:            `"` + forty + `"`,
		forty + "b":      `"` + forty + `"…`,
		forty[1:] + "é":  `"` + forty[1:] + `\xc3"…`,
	} {
		check.Equal(t, idtext.Excerpt(input), want)
		check.Equal(t, idtext.Excerpt([]byte(input)), want)
	}
}
