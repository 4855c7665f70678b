package gormid

import (
	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/upsert"
)

// SkipReadBack is a scope for an upsert that must send no extra query, as when
// sharding middleware cannot route one. It applies to association saves too.
//
//	db.Scopes(gormid.SkipReadBack).Clauses(clause.OnConflict{DoNothing: true}).Create(&rows)
//
// A row that hit a stored one may then have an id that is in no row, so do not use
// the ids. Where the database says which rows it skipped, their generated values are zero.
func SkipReadBack(db *gorm.DB) *gorm.DB { return db.Set(upsert.SkipSetting, true) }
