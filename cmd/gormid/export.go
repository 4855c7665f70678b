package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/gormid/gormid/internal/idtext"
)

const separators = ",;\t|"

var wordMarks = strings.NewReplacer(" ", "", "_", "", "-", "")

// export reads one named column of a CSV or TSV file.
type export struct {
	lines *lines
	name  string

	separator rune
	header    []string // nil until a line has the name
	column    int
	started   bool   // a cell has been returned
	guess     string // the first line that looks like a header, for the error if none has the name
	rowNumber int    // of the first line of the last row
}

// next returns the column's next cell that is neither blank nor a table's frame.
func (e *export) next() (string, error) {
	for {
		line, err := e.lines.next()
		e.rowNumber = e.lines.number
		if errors.Is(err, io.EOF) && e.header == nil {
			return "", e.missingColumn()
		}
		if err != nil {
			return "", err
		}
		// A title may mention the name too, so the last such line above the data is the header.
		if !e.started {
			isHeader, err := e.tryHeader(line)
			if err != nil {
				return "", err
			}
			if isHeader || e.header == nil {
				continue
			}
		}
		if frame.MatchString(clean(line)) {
			continue
		}
		cell, err := e.readCell(line)
		if err != nil || !frame.MatchString(cell) && !e.isName(cell) { // joined files repeat the header
			e.started = true
			return cell, err
		}
	}
}

// isName ignores case and the marks between words, so that order_id matches "Order ID".
func (e *export) isName(cell string) bool {
	return strings.EqualFold(wordMarks.Replace(clean(cell)), wordMarks.Replace(clean(e.name)))
}

func (e *export) isExactName(cell string) bool { return clean(cell) == clean(e.name) }

// tryHeader takes line for the header if one of its cells is the name. The separator
// is the one that gives the most cells.
func (e *export) tryHeader(line string) (bool, error) {
	var header []string
	for _, separator := range separators {
		if cells := split(line, separator); len(cells) > len(header) && slices.ContainsFunc(cells, e.isName) {
			header, e.separator = cells, separator
		}
	}
	if header == nil {
		line = clean(line)
		isFirstWithCells := !strings.ContainsAny(e.guess, separators) && strings.ContainsAny(line, separators)
		if e.guess == "" || isFirstWithCells {
			e.guess = line
		}
		return false, nil
	}
	matches := e.isName
	if slices.ContainsFunc(header, e.isExactName) {
		matches = e.isExactName
	}
	e.header, e.column = header, slices.IndexFunc(header, matches)
	if slices.ContainsFunc(header[e.column+1:], matches) {
		return false, fmt.Errorf("line %d has two columns named %s; rename one of them",
			e.rowNumber, idtext.Excerpt(e.name))
	}
	return true, nil
}

func (e *export) missingColumn() error {
	if e.guess == "" {
		return errors.New("the input is empty, so it has no such column")
	}
	return fmt.Errorf("no line has a column named %s between commas, semicolons, tabs or bars; "+
		"the header may be %.200q", idtext.Excerpt(e.name), e.guess)
}

// readCell returns the column's cell of the row that begins with line.
func (e *export) readCell(line string) (string, error) {
	row, err := e.completeRow(line)
	if err != nil {
		return "", err
	}
	// A separator inside a cell without quotes would put another column in place of ours.
	cells := split(row, e.separator)
	if len(cells) <= e.column || len(cells) > len(e.header) && clean(strings.Join(cells[len(e.header):], "")) != "" {
		return "", lineError(fmt.Sprintf("the row has %d cells, but the header has %d; "+
			"put quotes around a cell that contains %q",
			len(cells), len(e.header), e.separator))
	}
	return clean(cells[e.column]), nil
}

// completeRow adds lines to a row that ends inside a quoted cell.
func (e *export) completeRow(line string) (string, error) {
	if !endsInQuotes(line, e.separator) {
		return line, nil
	}
	for row := []byte(line); len(row) <= maxRow; {
		line, err := e.lines.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return "", err
		}
		row = append(append(row, '\n'), line...)
		hasNoEnd := !strings.Contains(strings.ReplaceAll(line, `""`, ""), `"`)
		if hasNoEnd || endsInQuotes(`"`+line, e.separator) {
			continue
		}
		if _, err := parseCSV(string(row), e.separator); err != nil {
			break
		}
		return string(row), nil
	}
	return "", lineError(fmt.Sprintf("a quote is not closed, so the lines through %d were not read; "+
		"close or remove it", e.lines.number))
}

func endsInQuotes(line string, separator rune) bool {
	if !strings.Contains(line, `"`) {
		return false
	}
	if _, err := parseCSV(line, separator); !errors.Is(err, csv.ErrQuote) {
		return false
	}
	_, err := parseCSV(line+`"`, separator)
	return err == nil
}

// split takes quotes that break CSV's rules for plain text, as in the output of mysql and psql.
func split(row string, separator rune) []string {
	if cells, err := parseCSV(row, separator); err == nil {
		return cells
	}
	return strings.Split(row, string(separator))
}

// excelText matches ="…", which keeps a spreadsheet from rounding an id but is no valid CSV.
var excelText = regexp.MustCompile(`(^|[,;\t|])=("[\w-]+")`)

func parseCSV(row string, separator rune) ([]string, error) {
	r := csv.NewReader(strings.NewReader(excelText.ReplaceAllString(row, "$1$2")))
	r.Comma, r.TrimLeadingSpace = separator, separator != '\t' // a tab would count as a space
	return r.Read()
}
