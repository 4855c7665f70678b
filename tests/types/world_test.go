package types_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/logger"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/testkit/check"
)

// Depot and the models after it have every kind of relation, on keys of type K.
type Depot[K comparable] struct {
	ID    K `gorm:"primaryKey;autoIncrement:false"`
	Name  string
	Vans  []Van[K]  `gorm:"foreignKey:DepotID"`
	Gate  *Gate[K]  `gorm:"foreignKey:DepotID"`
	Notes []Note[K] `gorm:"polymorphic:Owner"`
}

// Hub is a depot with its routes. It is an alias, because GORM cannot make a
// join table for a type that has brackets in its name.
type Hub[K comparable] = struct {
	ID     K          `gorm:"primaryKey;autoIncrement:false"`
	Routes []Route[K] `gorm:"many2many:stops;joinForeignKey:DepotID;joinReferences:RouteID"`
}

// hubNamer gives Hub, which has no name, the table of Depot.
type hubNamer struct{ schema.NamingStrategy }

func (n hubNamer) TableName(name string) string {
	return n.NamingStrategy.TableName(cmp.Or(name, "Depot"))
}

type Van[K comparable] struct {
	ID        K `gorm:"primaryKey;autoIncrement:false"`
	Name      string
	DepotID   *K
	Depot     *Depot[K] `gorm:"foreignKey:DepotID"`
	RouteID   *K
	Shift     *Shift[K] `gorm:"foreignKey:DepotID,RouteID;references:AtID,OnID"`
	DeletedAt gorm.DeletedAt
}

type Gate[K comparable] struct {
	ID      K `gorm:"primaryKey;autoIncrement:false"`
	DepotID *K
}

type Route[K comparable] struct {
	ID   K `gorm:"primaryKey;autoIncrement:false"`
	Name string
}

type Shift[K comparable] struct {
	AtID K `gorm:"primaryKey;autoIncrement:false"`
	OnID K `gorm:"primaryKey;autoIncrement:false"`
}

type Note[K comparable] struct {
	ID        K `gorm:"primaryKey;autoIncrement:false"`
	OwnerID   K
	OwnerType string
}

type Stop[K comparable] struct {
	DepotID, RouteID K `gorm:"primaryKey;autoIncrement:false"`
}

func (Depot[K]) TableName() string { return "depots" }
func (Van[K]) TableName() string   { return "vans" }
func (Gate[K]) TableName() string  { return "gates" }
func (Route[K]) TableName() string { return "routes" }
func (Shift[K]) TableName() string { return "shifts" }
func (Note[K]) TableName() string  { return "notes" }
func (Stop[K]) TableName() string  { return "stops" }

func integers[K ~int64]() []K { return []K{1<<62 + 1, 1<<62 + 2, 1<<62 + 3, 1<<62 + 4, 1<<62 + 5} }

// uuids rise whether they are swapped or not. They hold zero bytes, quotes,
// placeholders, and bytes that MySQL reads as small numbers.
func uuids[K ~[16]byte]() []K {
	return []K{
		{0, 1, 15: 1},
		{0x01, 0xa2, 0xac, 0xd1, 0x0b, 0x95, 0x74, 0x9c, 0x81, 0, 0x5e, 0x7f, 0x3a, 0x9b, 0x6c, 0x2d},
		{'\'', '\\', '?', 0xff, '"', '@', 0x75, '?', 0x80, '$', '1'},
		{'1', '2', '3', '4', '5', '6', 0x76, '8', '9', '0', '1', '2', '3', '4', ' ', ' '},
		{0xfe, 0xff, 0, 0, 0, 0, 0x7f, 0, 0xbf},
	}
}

func open(t *testing.T, dialector gorm.Dialector, models ...any) *gorm.DB {
	t.Helper()
	db, err := gorm.Open(dialector, &gorm.Config{Logger: logger.Discard, NamingStrategy: hubNamer{}, DisableForeignKeyConstraintWhenMigrating: true})
	check.Must(t, err)
	check.Must(t, db.AutoMigrate(models...))
	return db
}

// world is a database with the same rows for every type of key. The keys a, b
// and c are in use, and d and e are in no row.
type world[K comparable] struct {
	db            *gorm.DB
	a, b, c, d, e K
}

// newWorld calls alter, if there is one, while the tables are still empty.
func newWorld[K comparable](t *testing.T, dialector gorm.Dialector, keys []K, alter func(*gorm.DB)) world[K] {
	db := open(t, dialector, &Depot[K]{}, &Van[K]{}, &Gate[K]{}, &Route[K]{}, &Shift[K]{}, &Note[K]{}, &Stop[K]{})
	if alter != nil {
		alter(db)
	}
	a, b, c := keys[0], keys[1], keys[2]
	check.Must(t, db.Create([]Depot[K]{
		{ID: a, Name: "a", Gate: &Gate[K]{ID: a}, Notes: []Note[K]{{ID: c}}},
		{ID: b, Name: "b"},
		{ID: c, Name: "c"},
	}).Error)
	check.Must(t, db.Create([]Van[K]{{ID: a, DepotID: &a, RouteID: &b}, {ID: b, DepotID: &b}, {ID: c}}).Error)
	check.Must(t, db.Save([]Hub[K]{{a, []Route[K]{{ID: a}, {ID: b}}}, {b, []Route[K]{{ID: b}}}}).Error)
	check.Must(t, db.Create([]Shift[K]{{a, b}, {b, c}}).Error)
	return world[K]{db, a, b, c, keys[3], keys[4]}
}

// describe prints a value with each key as its letter, so that results compare
// across key types. Lists are sorted, since few queries name an order.
func (w world[K]) describe(v reflect.Value) string {
	if !v.IsValid() {
		return "nil"
	}
	var parts []string
	switch value := v.Interface().(type) {
	case K:
		if letter, ok := map[K]string{*new(K): "0", w.a: "A", w.b: "B", w.c: "C", w.d: "D", w.e: "E"}[value]; ok {
			return letter
		}
	case gorm.DeletedAt:
		return fmt.Sprint("deleted:", value.Valid)
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return w.describe(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			parts = append(parts, w.describe(v.Field(i)))
		}
		return "{" + strings.Join(parts, " ") + "}"
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, w.describe(v.Index(i)))
		}
		slices.Sort(parts)
		return fmt.Sprint(parts)
	}
	return fmt.Sprint(v)
}

// try runs an operation and undoes it. It describes the result and the tables
// that the operation may have changed.
func (w world[K]) try(t *testing.T, name string, run operation) (outcome string, err error) {
	tx := w.db.Begin()
	defer tx.Rollback()
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	result, err := run(tx)
	if err != nil {
		return "", err
	}
	outcome = w.describe(reflect.ValueOf(result))
	tables := []any{&[]Van[K]{}, &[]Depot[K]{}, &[]Gate[K]{}, &[]Route[K]{}, &[]Shift[K]{}, &[]Note[K]{}, &[]Stop[K]{}}
	if strings.Contains(name, "by the condition") {
		tables = tables[:1]
	}
	for _, table := range tables {
		check.Must(t, tx.Unscoped().Find(table).Error)
		outcome += "\n\t" + w.describe(reflect.ValueOf(table))
	}
	return outcome, nil
}
