package create

import (
	"errors"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/table"
)

// guardAgainstPanics wraps the callbacks that run the application's code. After a panic, GORM leaves the
// transaction of one statement open, and with it the lock on any series that a hook or an association has used.
func guardAgainstPanics(db *gorm.DB) (err error) {
	for c, names := range map[chain][]string{
		db.Callback().Create(): {
			"before_create", "save_before_associations", "create", "save_after_associations", "after_create",
		},
		db.Callback().Update(): {
			"before_update", "save_before_associations", "update", "save_after_associations", "after_update",
		},
		db.Callback().Delete(): {"before_delete", "delete_before_associations", "delete", "after_delete"},
	} {
		for _, name := range names {
			err = errors.Join(err, wrap(c, "gorm:"+name, rollingBack))
		}
	}
	return err
}

// rollingBack ends a transaction that the caller did not begin, if the callback panics.
func rollingBack(callback func(*gorm.DB)) func(*gorm.DB) {
	return func(db *gorm.DB) {
		hasReturned := false
		defer func() {
			if !hasReturned {
				rollBack(db)
			}
		}()
		callback(db)
		hasReturned = true
	}
}

func rollBack(db *gorm.DB) {
	if table.GORMCommits(db) {
		table.Abandon(db.Statement.ConnPool)
	} else if s := stateOf(db); s != nil && s.numbers != nil {
		s.numbers.Abort()
	} else if u := updateState.Get(db.Statement); u != nil && u.numbers != nil {
		u.numbers.Abort()
	}
}
