package server

import (
	"database/sql"
	"database/sql/driver"
	"regexp"
	"strings"
)

// Rounding says what a column makes of a value, such as a date of a time.
// It is zero for a column that keeps what it is given.
type Rounding struct {
	Cast  string        // the type to CAST to, if only the server can work it out
	Apply func(any) any // works it out in Go
}

var roundingTypes = map[Family]*regexp.Regexp{
	MySQL:    regexp.MustCompile(`^(?:date|datetime|timestamp|time|decimal|binary)\b(?:\([\d, ]+\))?`),
	Postgres: regexp.MustCompile(`^(?:date|timestamp|timestamptz|time|numeric|decimal|real)\b(?:\([\d, ]+\))?(?: with(?:out)? time zone)?`),
}

// RoundingOf returns the rounding of a column type.
func (f Family) RoundingOf(columnType string) Rounding {
	columnType, pattern := strings.ToLower(columnType), roundingTypes[f]
	switch {
	case pattern == nil, strings.HasSuffix(columnType, "]"):
		return Rounding{}
	case f != MySQL:
		return Rounding{Cast: pattern.FindString(columnType)}
	case strings.HasPrefix(columnType, "binary(16)"): // a UUID, which fills it
		return Rounding{}
	case strings.HasPrefix(columnType, "char"):
		return Rounding{Apply: trimSpaces}
	case columnType == "float", strings.HasPrefix(columnType, "float "): // MySQL 5.7 cannot cast to it
		return Rounding{Apply: toFloat32}
	}
	return Rounding{Cast: strings.Replace(pattern.FindString(columnType), "timestamp", "datetime", 1)}
}

var zoneless = regexp.MustCompile(`(?i)^(date|timestamp)(\(\d\))?( without time zone)?$`)

// DropsZone reports whether a column type of Postgres keeps what the clock said, and not the instant.
func DropsZone(columnType string) bool { return zoneless.MatchString(columnType) }

func trimSpaces(value any) any {
	if text, ok := value.(string); ok {
		return strings.TrimRight(text, " ")
	}
	return value
}

func toFloat32(value any) any {
	var number sql.NullFloat64
	bound, err := driver.DefaultParameterConverter.ConvertValue(value)
	if err != nil || number.Scan(bound) != nil || !number.Valid {
		return value
	}
	return float64(float32(number.Float64))
}
