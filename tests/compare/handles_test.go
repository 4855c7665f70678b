//go:build !race

package compare_test

import (
	"cmp"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/logger"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/testkit/check"
)

// dialector opens a pool with the driver's settings that c asks for.
func (s storage) dialector(t *testing.T, c choices) gorm.Dialector {
	switch {
	case c["driver"] != "unprepared":
	case s.IsMySQL():
		s.DB = s.With("interpolateParams=true")
	case s.Kind == "postgres":
		s.DB = s.With("default_query_exec_mode=simple_protocol")
	}
	if c.on("lax") && s.IsMySQL() {
		s.DB = s.With("sql_mode=%27%27")
	}
	d := s.Dialector(t)
	if c["driver"] == "other" && s.Kind == "postgres" {
		return renamed{d, d.(gorm.SavePointerDialectorInterface), d.(gorm.ErrorTranslator)}
	}
	return d
}

// renamed is a dialector with a name of its own.
type renamed struct {
	gorm.Dialector
	gorm.SavePointerDialectorInterface
	gorm.ErrorTranslator
}

func (renamed) Name() string { return "renamed" }

// settings returns GORM's settings that c asks for.
func (s storage) settings(c choices) (config gorm.Config, tablePrefix string) {
	return gorm.Config{
		PrepareStmt: c.on("PrepareStmt"), SkipDefaultTransaction: c.on("SkipDefaultTransaction"),
		FullSaveAssociations: c.on("FullSaveAssociations"), TranslateError: c.on("TranslateError"),
		QueryFields: c.on("QueryFields"), CreateBatchSize: map[bool]int{true: 2}[c.on("CreateBatchSize")],
	}, map[bool]string{true: cmp.Or(s.Schema, "main") + "."}[c.on("TablePrefix")]
}

// open returns a quiet handle, and keeps its pool for reading and resetting the tables.
func (s *storage) open(t *testing.T, dialector gorm.Dialector, config gorm.Config, tablePrefix string) *gorm.DB {
	config.Logger, config.NamingStrategy = logger.Discard, namer{schema.NamingStrategy{TablePrefix: tablePrefix}}
	db, err := gorm.Open(dialector, &config)
	check.Must(t, err)
	s.pool, err = db.DB()
	check.Must(t, err)
	return db
}
