package model

import (
	"reflect"
	"sync"
	"testing"

	"github.com/glebarez/sqlite"
	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/table"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/types"
)

type seat struct {
	ID     types.UUID `gorm:"uuidbin"`
	Hall   int        `gorm:"uniqueIndex:place"`
	Number int        `gorm:"uniqueIndex:place"`
	Code   string     `gorm:"unique"`
	Name   string     `gorm:"index:,unique,expression:lower(name),where:hall > 0"`
}

func resolve(t *testing.T) *Model {
	s, err := schema.Parse(&seat{}, &sync.Map{}, schema.NamingStrategy{})
	check.Must(t, err)
	m := Resolver{Server: dialect.Of(sqlite.Open("")), Namer: schema.NamingStrategy{}}.Resolve(s)
	check.Must(t, m.Err)
	return m
}

func TestUniqueKeysComeFromTheTags(t *testing.T) {
	keys, err := resolve(t).UniqueKeys()
	check.Must(t, err)
	check.Equal(t, keys, []table.UniqueKey{
		table.KeyOn("code"), table.KeyOn("hall", "number"),
		{Parts: []table.KeyPart{{Column: "name", Expression: "lower(name)"}}, Where: table.Predicate("hall > 0")},
	})
}

func TestCellsClearOnlyWhatTheyGenerated(t *testing.T) {
	var (
		m, seats = resolve(t), []seat{{}, {ID: types.UUID{1}}, {}}
		r        rows.Rows
		cells    Cells
	)
	check.Must(t, r.Load(&gorm.Statement{Schema: m.Schema, ReflectValue: reflect.ValueOf(seats)}))
	cells.Reset(m.Columns[0], &r)
	check.Must(t, cells.Fill(Pass{}))
	seats[2].ID = types.UUID{2} // as a hook would
	cells.ClearGenerated()
	check.Equal(t, seats, []seat{{}, {ID: types.UUID{1}}, {ID: types.UUID{2}}})

	check.Must(t, cells.Fill(Pass{}))
	filled := seats[0]
	cells.Reset(m.Columns[0], &r) // for the next statement, the value is the caller's
	cells.ClearGenerated()
	check.Equal(t, seats[0], filled)
}
