package main

import (
	"regexp"
	"strings"
	"unicode"
)

// frame matches a blank, and what mysql, psql and Excel put around a column.
var frame = regexp.MustCompile(`^([-+]{2,}|\(\d+ rows?\)|\d+ rows? in set\b.*|sep=?|)$`)

// clean strips spaces, invisible marks, quotes, empty cells and Excel's ="…".
func clean(cell string) string { return strings.TrimFunc(cell, isPadding) }

func isPadding(r rune) bool {
	return unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf, unicode.Quotation_Mark) ||
		strings.ContainsRune("`=,;|", r)
}

// isHeading is true of a column's name, and false of an id with a typo, which has more digits.
func isHeading(cell string) bool {
	if prefixed.MatchString(cell) {
		return false
	}
	digits := 0
	for _, r := range cell {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	return digits <= 2 && !unicode.IsDigit(rune(cell[0])) &&
		cell[0] != '-' && strings.ContainsFunc(cell, unicode.IsLetter)
}
