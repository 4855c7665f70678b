package segment

import (
	"context"
	"database/sql"
	"errors"

	"github.com/gormid/gormid/internal/sqltable"
)

// row is one row of the table, as a transaction has read it. Its maxID is NULL if there is none.
type row struct {
	maxID       sql.NullInt64
	description sql.NullString
}

func (r *row) lookups(name, lock string) []sqltable.Lookup {
	return []sqltable.Lookup{lookup("max_id", name, lock, &r.maxID), lookup("description", name, lock, &r.description)}
}

func lookup(column, name, lock string, into any) sqltable.Lookup {
	return sqltable.Lookup{
		SQL:  "SELECT " + column + " FROM {table} WHERE biz_tag = ?" + lock,
		Args: []any{name},
		Into: into,
	}
}

// lock reads the row as it is now, where a lookup could read it as it was when its statement began.
func (r *row) lock(ctx context.Context, tx sqltable.Tx, name, forUpdate string) error {
	query := "SELECT max_id, description FROM {table} WHERE biz_tag = ?" + forUpdate
	err := tx.QueryRow(ctx, query, name).Scan(&r.maxID, &r.description)
	if errors.Is(err, sql.ErrNoRows) {
		return missingRow(name)
	}
	return err
}

// replace leaves the description alone if it is given none.
func (r *row) replace(ctx context.Context, tx sqltable.Tx, name string, maxID int64, description string) error {
	set, args := "max_id = ?", []any{maxID}
	if description != "" {
		set, args = set+", description = ?", append(args, description)
	}
	// A cluster with several primaries locks the row on only one of them.
	n, err := tx.Exec(ctx, "UPDATE {table} SET "+set+
		", update_time = CURRENT_TIMESTAMP WHERE biz_tag = ? AND max_id = ?",
		append(args, name, r.maxID.Int64)...)
	if err == nil && n == 0 && maxID != r.maxID.Int64 { // MySQL does not count a row that stays the same
		return sqltable.ErrConflict
	}
	return err
}

// missingRow is the name of a row that must be inserted first.
type missingRow string

// Error leaves out the name, whose words could pass for a server's.
func (missingRow) Error() string { return "a row is missing, and nothing may delete it" }
