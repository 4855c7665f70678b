package sqlscan

// keyword returns name for any word that the scanner need not know.
func keyword(word string) kind {
	var lower [len("straight_join")]byte
	if len(word) > len(lower) {
		return name
	}
	for i := range len(word) {
		lower[i] = word[i]
		if 'A' <= word[i] && word[i] <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	switch string(lower[:len(word)]) {
	case "binary", "collate", "div", "mod", "like", "escape", "interval":
		return operator
	case "xor", "by", "do", "all", "exists":
		return connective
	case "or", "into", "ignore", "only", "lateral", "low_priority", "high_priority",
		"delayed", "abort", "fail", "rollback", "recursive", "materialized":
		return modifier
	case "where", "group", "limit", "window", "union", "except", "intersect", "for":
		return endOfList
	case "having", "order":
		return kwHaving
	case "insert", "replace":
		return kwInsert
	case "join", "straight_join":
		return kwJoin
	case "and":
		return kwAnd
	case "as":
		return kwAs
	case "between":
		return kwBetween
	case "case":
		return kwCase
	case "delete":
		return kwDelete
	case "distinct":
		return kwDistinct
	case "else":
		return kwElse
	case "end":
		return kwEnd
	case "from":
		return kwFrom
	case "in":
		return kwIn
	case "is":
		return kwIs
	case "not":
		return kwNot
	case "on":
		return kwOn
	case "returning":
		return kwReturning
	case "select":
		return kwSelect
	case "set":
		return kwSet
	case "then":
		return kwThen
	case "update":
		return kwUpdate
	case "using":
		return kwUsing
	case "values":
		return kwValues
	case "when":
		return kwWhen
	case "with":
		return kwWith
	}
	return name
}
