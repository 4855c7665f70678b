package main

import (
	"bufio"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// These bound memory on any input. A row has other cells beside its id.
const (
	maxLine = 4096
	maxRow  = 1 << 20
)

// lineError is a fault in one line or row. Reading can go on after it.
type lineError string

func (e lineError) Error() string { return string(e) }

const errLongLine lineError = "the line is too long"

// lines reads text whose lines end in LF, CRLF or CR.
type lines struct {
	in      *bufio.Reader
	limit   int
	number  int // of the last line read
	afterCR bool
	line    []byte
}

func newLines(r io.Reader, limit int) *lines {
	return &lines{in: bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop))), limit: limit}
}

func (l *lines) next() (string, error) {
	l.line = l.line[:0]
	for {
		b, err := l.in.ReadByte()
		if err != nil && (!errors.Is(err, io.EOF) || len(l.line) == 0) {
			return "", err
		}
		secondHalf := l.afterCR && b == '\n'
		l.afterCR = b == '\r'
		switch {
		case secondHalf:
		case err != nil || b == '\n' || b == '\r':
			l.number++
			if len(l.line) > l.limit {
				return "", errLongLine
			}
			return string(l.line), nil
		case len(l.line) <= l.limit:
			l.line = append(l.line, b)
		}
	}
}
