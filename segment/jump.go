package segment

import (
	"context"
	"database/sql"
	"errors"
	"math"

	"github.com/gormid/gormid/internal/sqltable"
)

var errNoMarkRow = errors.New("the row " + sqltable.CounterMarkRow + " is missing")

// jumpAfterLoss adds gap to every counter if the table may have lost commits,
// and no other process has dealt with that loss yet.
//
// It returns the lowest id that any counter may grant. That is the mark row's
// max_id, which jumps too, and so covers counters whose very rows were lost.
func jumpAfterLoss(ctx context.Context, tx sqltable.Tx, r request, gap int64) (base int64, jumped bool, err error) {
	// The first look takes no lock, so that counters do not queue on the mark row.
	for _, lock := range []string{"", tx.ForUpdate()} {
		var lost bool
		if base, lost, err = findLoss(ctx, tx, r, lock); err != nil || !lost {
			return base, false, err
		}
	}
	limit := math.MaxInt64 - gap
	if _, err := tx.Exec(ctx, "UPDATE {table} SET max_id = CASE WHEN max_id > ? THEN ? ELSE max_id END + ?, "+
		"update_time = CURRENT_TIMESTAMP WHERE biz_tag IS NOT NULL", limit, limit, gap); err != nil {
		return 0, false, err
	}
	_, err = tx.Exec(ctx, "UPDATE {table} SET description = ? WHERE biz_tag = ?", tx.Mark, sqltable.CounterMarkRow)
	return min(base, limit) + gap, true, err
}

func findLoss(ctx context.Context, tx sqltable.Tx, r request, lock string) (base int64, lost bool, err error) {
	var mark sql.NullString
	switch err := tx.QueryRow(ctx, "SELECT max_id, description FROM {table} WHERE biz_tag = ?"+lock, sqltable.CounterMarkRow).Scan(&base, &mark); {
	case errors.Is(err, sql.ErrNoRows):
		return 0, false, errNoMarkRow
	case err != nil:
		return 0, false, err
	case mark.String != tx.Mark:
		return base, true, nil
	case r.had.highest == 0 || base > r.had.base: // a jump since the last grant has covered any loss
		return base, false, nil
	}
	stored, err := readCounter(ctx, tx, r.name, lock)
	return base, r.had.contradicts(stored), err
}
