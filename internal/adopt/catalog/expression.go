package catalog

import (
	"regexp"
	"strings"
)

// An expression in a check or an index is understood only if it uses a column in ways that
// hold for integers of any size. To tell, it is reduced to a shape with one letter for each token:
//
//	c  the column    o  another name   1  a constant   &  AND, OR   ?  IS [NOT] NULL
//	>  >, >=, <>     =  =, <, <=       f  coalesce     n  num_nonnulls   !  NOT   x  the rest

var sqlToken = regexp.MustCompile(`(?i)(?:_\w+)?'(?:[^'\\]|\\.|'')*'(?:::\w+(?: varying)?)?|"(?:[^"]|"")*"|` +
	"`(?:[^`]|``)*`" +
	`|::(?:text|bigint|numeric)\b|IS (?:NOT )?NULL\b|NOT NULL\b|[\pL\d_$]+\(?|[<>=!]+|\S`)

// reductions rewrite a shape until no more apply.
var reductions = []struct {
	pattern *regexp.Regexp
	result  string
}{
	{regexp.MustCompile(`(^|[^fnx])\(([co1])\)`), "$1$2"},
	{regexp.MustCompile(`f\([o1,]*c[co1,]*\)`), "c"},
	{regexp.MustCompile(`n\([co,]+\)`), "o"},
	{regexp.MustCompile(`(^|[(&])(?:c\?|c>1|[co][>=][co])($|[)&])`), "${1}o$2"},
}

// isUnderstood reports whether an expression, or a list of them, will take any id in a column.
func isUnderstood(expression, column string) bool {
	shape := shapeOf(expression, column)
	for before := ""; shape != before && !strings.Contains(shape, "!"); { // NOT could make a limit of any comparison.
		before = shape
		for _, r := range reductions {
			shape = r.pattern.ReplaceAllString(shape, r.result)
		}
	}
	return !strings.Contains(shape, "c") || plainList.MatchString(shape)
}

var plainList = regexp.MustCompile(`^\(?[co](,[co])*\)?$`)

func shapeOf(expression, column string) string {
	var shape strings.Builder
	for _, token := range sqlToken.FindAllString(expression, -1) {
		shape.WriteString(letterOf(strings.ToLower(token), strings.ToLower(column)))
	}
	return shape.String()
}

func letterOf(token, column string) string {
	switch token {
	case "(", ")", ",":
		return token
	case "::text", "::bigint", "::numeric":
		return ""
	case "and", "or":
		return "&"
	case "is null", "is not null":
		return "?"
	case ">", ">=", "<>", "!=":
		return ">"
	case "=", "<", "<=":
		return "="
	case "coalesce(":
		return "f("
	case "num_nonnulls(", "num_nulls(":
		return "n("
	case "not", "not(":
		return "!"
	case "default", "as": // What follows is the value of another column.
		return "x"
	}
	switch first := token[0]; {
	case strings.HasSuffix(token, "("):
		return "x("
	case first == '`' || first == '"':
		quote := token[:1]
		token = strings.ReplaceAll(strings.TrimSuffix(token[1:], quote), quote+quote, quote)
	case '0' <= first && first <= '9', strings.Contains(token, "'"):
		return "1"
	case !word.MatchString(token):
		return "x"
	}
	if token == column {
		return "c"
	}
	return "o"
}

var word = regexp.MustCompile(`[\pL\d_$]+`)
