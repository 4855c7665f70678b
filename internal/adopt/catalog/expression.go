package catalog

import (
	"regexp"
	"strings"
)

// An expression in a check or an index is understood only if it uses a column in ways that
// hold for integers of any size. To tell, it is reduced to a shape with one letter for each token:
//
//	c  the column    o  another name, or a constant     &  AND, OR     ?  IS [NOT] NULL
//	>  >, >=         <  <, <=        =  =       #  <>, IS DISTINCT FROM
//	f  coalesce      n  num_nonnulls            !  NOT     ~  FALSE     x  the rest

var sqlToken = regexp.MustCompile(`(?i)(?:_\w+)?'(?:[^'\\]|\\.|'')*'(?:::\w+(?: varying)?)?|"(?:[^"]|"")*"|` +
	"`(?:[^`]|``)*`" +
	`|::(?:text|bigint|numeric)\b|IS (?:NOT )?NULL\b|NOT NULL\b|IS DISTINCT FROM\b|IS NOT TRUE\b` +
	`|[\pL\d_$]+\(?|[<>=!]+|\S`)

type reduction struct {
	pattern *regexp.Regexp
	result  string
}

var (
	// operands simplifies all but comparisons.
	operands = []reduction{
		{regexp.MustCompile(`[fnx]?\([^c()]*\)`), "o"},
		{regexp.MustCompile(`(^|[^fnx])\(c\)`), "${1}c"},
		{regexp.MustCompile(`f\([o,]*c[co,]*\)`), "c"},
		{regexp.MustCompile(`n\([co,]+\)`), "o"},
	}
	// noUpperLimit matches a condition that no id is too large for.
	noUpperLimit  = reduction{regexp.MustCompile(`(^|[(&])(?:c\?|c[>#]o|o[<#]c)($|[)&])`), "${1}o$2"}
	anyComparison = reduction{regexp.MustCompile(`(^|[(&!])(?:c\?|[co][<>=#][co])($|[)&])`), "${1}o$2"}

	negated   = regexp.MustCompile(`![(c]|~`)
	plainList = regexp.MustCompile(`^\(?[co](,[co])*\)?$`)
)

// isUnderstood reports whether an expression, or a list of them, will take any id in a column.
func isUnderstood(expression, column string) bool {
	shape := reduce(shapeOf(expression, column), operands...)
	if !negated.MatchString(shape) { // which could make an upper limit of a lower one
		shape = reduce(shape, append(operands, noUpperLimit)...)
	}
	return !strings.Contains(shape, "c") || plainList.MatchString(shape)
}

// isPlainPredicate is isUnderstood for the condition of a partial index, which refuses no row.
func isPlainPredicate(expression, column string) bool {
	return !strings.Contains(reduce(shapeOf(expression, column), append(operands, anyComparison)...), "c")
}

// reduce rewrites a shape until no rule applies.
func reduce(shape string, rules ...reduction) string {
	for before := ""; shape != before; {
		before = shape
		for _, r := range rules {
			shape = r.pattern.ReplaceAllString(shape, r.result)
		}
	}
	return shape
}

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
	case ">", ">=", "<", "<=", "=":
		return token[:1]
	case "<>", "!=", "is distinct from":
		return "#"
	case "false", "is not true":
		return "~"
	case "coalesce(":
		return "f("
	case "num_nonnulls(", "num_nulls(":
		return "n("
	case "not", "!":
		return "!"
	case "not(":
		return "!("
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
		return "o"
	case !word.MatchString(token):
		return "x"
	}
	if token == column {
		return "c"
	}
	return "o"
}

var word = regexp.MustCompile(`[\pL\d_$]+`)
