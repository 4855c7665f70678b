package main

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
)

// maxLine is far more than any id needs, and bounds memory on any input.
const maxLine = 4096

var errLongLine = errors.New("the line is too long to be an id")

// column reads ids as people paste and export them, one a line.
type column struct {
	in      *bufio.Reader
	number  int // of the last line read
	afterCR bool
	line    []byte
}

func newColumn(r io.Reader) *column {
	in := bufio.NewReader(r)
	// UTF-16 shows by its byte order mark, or else by a zero byte in an ASCII character.
	switch start, _ := in.Peek(2); {
	case len(start) < 2 || start[0] == 0 && start[1] == 0:
	case string(start) == "\xff\xfe" || start[1] == 0:
		in = bufio.NewReader(encoding.UTF16(encoding.LittleEndian, encoding.IgnoreBOM).NewDecoder().Reader(in))
	case string(start) == "\xfe\xff" || start[0] == 0:
		in = bufio.NewReader(encoding.UTF16(encoding.BigEndian, encoding.IgnoreBOM).NewDecoder().Reader(in))
	}
	return &column{in: in}
}

// next returns the next cell that is neither blank nor a table's frame. After
// errLongLine it can go on; any other error, io.EOF included, is the end.
func (c *column) next() (string, error) {
	for {
		line, err := c.readLine()
		if err != nil {
			return "", err
		}
		if cell := clean(line); !frame.MatchString(cell) {
			return cell, nil
		}
	}
}

// readLine takes LF, CRLF or CR as the end of a line.
func (c *column) readLine() (string, error) {
	c.line = c.line[:0]
	for {
		b, err := c.in.ReadByte()
		if err != nil && (!errors.Is(err, io.EOF) || len(c.line) == 0) {
			return "", err
		}
		secondHalf := c.afterCR && b == '\n'
		c.afterCR = b == '\r'
		switch {
		case secondHalf:
		case err != nil || b == '\n' || b == '\r':
			if c.number++; len(c.line) > maxLine {
				return "", errLongLine
			}
			return string(c.line), nil
		case len(c.line) <= maxLine:
			c.line = append(c.line, b)
		}
	}
}

// frame matches what mysql, psql and Excel put around a column.
var frame = regexp.MustCompile(`^([-+]{2,}|\(\d+ rows?\)|\d+ rows? in set\b.*|sep=?|)$`)

var colour = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")

// clean strips a terminal's colours, spaces, invisible marks, quotes, empty cells and Excel's ="…".
func clean(line string) string {
	return strings.TrimFunc(colour.ReplaceAllString(line, ""), func(r rune) bool {
		return unicode.In(r, unicode.White_Space, unicode.Cf, unicode.Quotation_Mark) || strings.ContainsRune("`=,;|\x1a", r)
	})
}

// isHeading is true of a column's name, and false of an id with a typo, which has more digits.
func isHeading(cell string) bool {
	digits := 0
	for _, r := range cell {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	return digits <= 2 && !unicode.IsDigit(rune(cell[0])) && cell[0] != '-' && strings.ContainsFunc(cell, unicode.IsLetter)
}
