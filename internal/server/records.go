package server

import (
	"database/sql"
	"strconv"
	"strings"
)

// Record is one row of a catalog's answer, by column name in lower case. NULL is "".
// Going by name matters, because servers differ in how many columns SHOW gives.
type Record map[string]string

// Records reads the rows of a query, and closes them.
func Records(rows *sql.Rows, err error) (records []Record, _ error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	targets := make([]any, len(names))
	for i := range targets {
		targets[i] = new(sql.NullString)
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		r := Record{}
		for i, name := range names {
			r[strings.ToLower(name)] = targets[i].(*sql.NullString).String
		}
		records = append(records, r)
	}
	return records, rows.Err()
}

// Index is a unique index.
type Index struct {
	Name       string
	Parts      []IndexPart
	Predicate  string // of a partial index
	NullsEqual bool   // as with NULLS NOT DISTINCT
}

// IndexPart has either a Column or an Expression.
type IndexPart struct {
	Column, Expression, Collation string
	Prefix                        int // how many leading characters it covers; 0 for all
}

// UniqueIndexes reads the answer to SHOW INDEX, or to another family's query that
// gives the parts of each index in order, under the same names.
func UniqueIndexes(records []Record) (indexes []Index) {
	for _, r := range records {
		if r["non_unique"] == "1" {
			continue
		}
		if len(indexes) == 0 || indexes[len(indexes)-1].Name != r["key_name"] {
			indexes = append(indexes, Index{
				Name:       r["key_name"],
				Predicate:  r["predicate"],
				NullsEqual: r["nulls_equal"] == "true",
			})
		}
		part := IndexPart{Column: r["column_name"], Collation: r["collate_name"]}
		if part.Column == "" || part.Column == "NULL" && r["expression"] != "" { // TiDB gives that word
			part.Column, part.Expression = "", r["expression"]
		}
		part.Prefix, _ = strconv.Atoi(r["sub_part"])
		index := &indexes[len(indexes)-1]
		index.Parts = append(index.Parts, part)
	}
	return indexes
}
