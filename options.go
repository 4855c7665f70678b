package gormid

import (
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/create"
	"github.com/gormid/gormid/internal/numbers"
)

// SkipReadBack is for an upsert that must send no extra query, as when sharding middleware
// cannot route one. It is a scope and an option of gorm.G, and applies to association saves too.
//
//	db.Scopes(gormid.SkipReadBack).Clauses(clause.OnConflict{DoNothing: true}).Create(&rows)
//	gorm.G[Row](db, gormid.SkipReadBack, clause.OnConflict{DoNothing: true}).Create(ctx, &row)
//
// A row that hit a stored one may then have an id that is in no row, so do not use
// the ids. Where the database says which rows it skipped, their generated values are zero.
var SkipReadBack = newOption(create.SkipSetting)

// KeepNumbers is for imports and copies, whose rows come with their gapless numbers. Without
// it, such a row is an error. It is a scope and an option of gorm.G, and applies to association saves too.
//
//	db.Scopes(gormid.KeepNumbers).Create(&imported)
//	gorm.G[Invoice](db, gormid.KeepNumbers).Create(ctx, &imported)
//
// A number that fits its row's pattern lifts the counter. A nil number stays a draft,
// and a blank field that cannot be nil is numbered as usual.
var KeepNumbers = newOption(numbers.KeepSetting)

// option is a scope that is also a clause, because gorm.G drops scopes.
type option func(*gorm.DB) *gorm.DB

func newOption(setting string) option {
	return func(db *gorm.DB) *gorm.DB { return db.Set(setting, true) }
}

// ModifyStatement implements [gorm.StatementModifier].
func (o option) ModifyStatement(stmt *gorm.Statement) { o(stmt.DB) }

// Build implements [clause.Expression].
func (option) Build(clause.Builder) {}
