//go:build !race

package compare_test

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

// world is one side of a comparison: a database, and the keys that operations use.
// The keys a, b and c are in rows, and d and e are in none.
type world[K, F comparable] struct {
	choices
	a, b, c, d, e K
}

// side is a world with its types hidden.
type side struct {
	storage
	choices    choices
	db         *gorm.DB
	operations map[string]operation
}

func newWorld[K, F comparable](t *testing.T, c choices, seed uint64, k keyType, key keyMaker[K], generics func(world[K, F], catalogue)) side {
	w := world[K, F]{c, key(seed, 0), key(seed, 1), key(seed, 2), key(seed, 3), key(seed, 4)}
	s := side{choices: c, operations: w.operations(generics), storage: storage{
		DB: testdb.New(t, c["database"]), tables: tables, keyType: reflect.TypeFor[K](),
		stringRefs: isString[F](),
		keys:       map[string]any{"A": w.a, "B": w.b, "C": w.c, "D": w.d, "E": w.e},
	}}
	_, swapped := any(w.a).(types.SwappedUUID)
	// To upsert a tagged column, gormid parses the model again, which loses the type tag that tagModels made up.
	native := s.Kind == "mariadb" && c["driver"] == "other" && !swapped && c["column"] == "untagged"
	s.uuidColumn = s.keyType.Kind() == reflect.Array && (s.Kind == "postgres" || native)
	dialector := s.dialector(t, c)
	open := func(config gorm.Config, prefix string) *gorm.DB {
		db := s.open(t, dialector, config, prefix)
		check.Must(t, db.SetupJoinTable(&Hub[K]{}, "Tours", &Visit[K]{}))
		s.tagModels(t, db, k, models[K, F]())
		return db
	}

	migrator := open(gorm.Config{DisableForeignKeyConstraintWhenMigrating: true}, "")
	if c["tables"] == "AutoMigrate" {
		err := migrator.AutoMigrate(models[K, F]()...)
		if s.Kind == "mysql" && s.stringRefs && s.keyType.Kind() == reflect.Array {
			check.ErrorHas(t, err, noUUIDType)
			testdb.Exec(t, s.pool, s.ddl("badges"))
		} else {
			check.Must(t, err)
		}
	}
	if c["column"] == "gapless" {
		check.Must(t, migrator.AutoMigrate(&gormid.Series{}))
		s.hasSeries = true
	}
	for name := range tables {
		if c["tables"] == "by hand" {
			testdb.Exec(t, s.pool, s.ddl(name))
		}
		s.reset(t, name)
	}

	s.db = open(s.settings(c))
	if c.on("plugin") {
		usePlugin(t, s.db, k)
	} else {
		made := len(s.keys)
		giveKeys(t, s.db, func() any { made++; return key(seed, made) })
	}
	return s
}

// tagModels does what struct tags would do, since those cannot depend on a type parameter.
func (s side) tagModels(t *testing.T, db *gorm.DB, k keyType, models []any) {
	var schemas []*schema.Schema
	for _, model := range models {
		stmt := gorm.Statement{DB: db}
		check.Must(t, stmt.Parse(model))
		schemas = append(schemas, stmt.Schema)
		for _, relation := range stmt.Schema.Relationships.Many2Many {
			schemas = append(schemas, relation.JoinTable)
		}
	}
	for _, model := range schemas {
		for _, field := range model.Fields {
			switch {
			case field.Name == "ID" && k.name == "": // The control's keys are the application's own.
				field.AutoIncrement, field.HasDefaultValue, model.FieldsWithDefaultDBValue = false, false, nil
			case field.Name == "ID" && k.tag != "":
				maps.Copy(field.TagSettings, schema.ParseTagSetting(k.tag, ";"))
			case field.Name == "Serial" && s.choices["column"] != "untagged":
				maps.Copy(field.TagSettings, schema.ParseTagSetting(s.choices["column"], ";"))
			}
			if s.uuidColumn && s.IsMySQL() && field.IndirectFieldType == s.keyType {
				field.TagSettings["TYPE"], field.GORMDataType = "uuid", "native uuid"
			}
		}
	}
}

func usePlugin(t *testing.T, db *gorm.DB, k keyType) {
	ids, err := snowflake.Fake(snowflake.Twitter())
	check.Must(t, err)
	config := gormid.Config{Snowflake: ids}
	if k.tag == "" {
		config.Tag = func(field *schema.Field) string { return map[bool]string{true: "snowflake"}[field.Name == "ID"] }
	}
	check.Must(t, db.Use(gormid.New(config)))
}

// giveKeys stands for an application that numbers its new rows itself.
func giveKeys(t *testing.T, db *gorm.DB, next func() any) {
	check.Must(t, db.Callback().Create().Before("*").Register("give keys", func(db *gorm.DB) {
		field, value := db.Statement.Schema.LookUpField("ID"), db.Statement.ReflectValue
		if field == nil {
			return
		}
		list := []reflect.Value{value}
		if value.Kind() == reflect.Slice {
			list = slices.Collect(maps.Values(maps.Collect(value.Seq2())))
		}
		for _, item := range list {
			if m, ok := item.Interface().(row); ok {
				m["id"] = cmp.Or(m["id"], next())
			} else if id := field.ReflectValueOf(db.Statement.Context, item); id.IsZero() {
				id.Set(reflect.ValueOf(next()))
			}
		}
	}))
}

// ref returns a key as a foreign key.
func (w world[K, F]) ref(key K) F {
	for _, value := range []any{key, &key, textOf(key), ptr(textOf(key))} {
		if f, ok := value.(F); ok {
			return f
		}
	}
	panic("F is no form of K")
}

// none is the foreign key of a row with no owner. A column that is not text would refuse "".
func (w world[K, F]) none() (f F) {
	if text, ok := any(&f).(*string); ok {
		*text = textOf(*new(K))
	}
	return f
}

// stored is the key of the row that an upsert will meet, or zero if an earlier
// operation has removed that row. The plugin must find it without being told.
func (w world[K, F]) stored(db *gorm.DB, table, name string) (key K) {
	if !w.on("plugin") {
		_ = db.Table(table).Select("id").Where("name = ?", name).Row().Scan(&key)
	}
	return key
}

// public returns a key as a client would send it back.
func (w world[K, F]) public(key K) any {
	if text, ok := any(key).(interface{ String() string }); ok {
		return text.String()
	}
	return key
}

// asRead returns a key as First(&map) gives it: itself, or with no plugin its stored form.
func (w world[K, F]) asRead(db *gorm.DB, key K) any {
	var route row
	db.Model(&Route[K]{}).First(&route, []K{key})
	return route["id"]
}

func isString[F any]() bool {
	return reflect.TypeFor[F]() == reflect.TypeFor[string]() || reflect.TypeFor[F]() == reflect.TypeFor[*string]()
}

func ptr[T any](v T) *T { return &v }
