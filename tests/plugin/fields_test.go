package plugin_test

import (
	"context"
	"database/sql"
	"math"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/types"
)

func TestEveryFieldType(t *testing.T) {
	type named int64
	type Wide struct {
		ID       types.ID      `gorm:"primaryKey;snowflake"`
		Signed   int64         `gorm:"Snowflake"`
		Unsigned uint64        `gorm:"snowflake:true"`
		Named    named         `gorm:"snowflake"`
		Nil      *types.ID     `gorm:"snowflake"`
		ToZero   *int64        `gorm:"snowflake"`
		Null     sql.NullInt64 `gorm:"snowflake"`
		Decimal  string        `gorm:"snowflake;size:19"`
		Default  int64         `gorm:"snowflake;default:5"`

		UUID       types.UUID         `gorm:"uuidbin"`
		Swapped    types.SwappedUUID  `gorm:"uuidbin"`
		NilUUID    *types.UUID        `gorm:"uuidbin"`
		NilSwapped *types.SwappedUUID `gorm:"uuidbin"`
		Bytes      []byte             `gorm:"uuidbin;size:16"`
		Text       string             `gorm:"uuidbin;type:char(36)"`
		Google     uuid.UUID          `gorm:"uuidbin"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, zero := open(t, d, &Wide{}), new(int64)
		rows := []Wide{{ToZero: zero, Null: sql.NullInt64{Valid: true}}, {ToZero: zero, Bytes: []byte{}}}
		check.Must(t, db.Create(rows).Error)
		wantStored(t, db, "id", rows...)
		check.Must(t, gormid.Check(db, &Wide{}))

		var (
			ids   = []int64{5}
			uuids []uuid.UUID
		)
		for _, w := range rows {
			decimal, _ := strconv.ParseInt(w.Decimal, 10, 64)
			ids = append(ids, int64(w.ID), w.Signed, int64(w.Unsigned), int64(w.Named), int64(*w.Nil), *w.ToZero, w.Null.Int64, decimal, w.Default)
			uuids = append(uuids, uuid.UUID(w.Swapped), uuid.UUID(*w.NilSwapped),
				uuid.UUID(w.UUID), uuid.UUID(*w.NilUUID), uuid.UUID(w.Bytes), uuid.MustParse(w.Text), w.Google)
		}
		wantSet(t, ids...)
		wantSet(t, uuids...)
		for i, version := range []uuid.Version{1, 1, 7, 7, 7, 7, 7} {
			check.Equal(t, uuids[i].Version(), version)
		}
	})
}

func TestNativeUUIDColumns(t *testing.T) {
	type Native struct {
		ID     uuid.UUID  `gorm:"primaryKey;uuidbin;type:uuid"`
		String string     `gorm:"uuidbin;type:uuid"`
		Ours   types.UUID `gorm:"uuidbin;type:uuid;unique"`
	}
	testdb.On(t, []string{"postgres", "mariadb"}, func(t *testing.T, d testdb.DB) {
		db, row := open(t, d, &Native{}), Native{}
		check.Must(t, db.Create(&row).Error)
		wantSet(t, row.ID, uuid.MustParse(row.String), uuid.UUID(row.Ours))
		again := Native{Ours: row.Ours}
		check.Must(t, db.Clauses(doNothing).Create(&again).Error)
		check.Equal(t, again, row)
		check.Must(t, gormid.Check(db, &row))
		wantStored(t, db, "id", row)
	})
}

type Base struct {
	ID  types.ID `gorm:"primaryKey;snowflake"`
	Ref types.ID `gorm:"snowflake"`
}

func TestModelShapes(t *testing.T) {
	type ByPointer struct {
		*Base
		Audit *Base `gorm:"embedded;embeddedPrefix:audit_"`
	}
	type Shadowing struct {
		Base
		Ref      types.ID
		Off      types.ID `gorm:"snowflake:false"`
		ReadOnly types.ID `gorm:"snowflake;->"`
		Ignored  types.ID `gorm:"snowflake;-"`
	}
	type Composite struct {
		Tenant int        `gorm:"primaryKey;autoIncrement:false"`
		ID     types.UUID `gorm:"primaryKey;uuidbin"`
		Name   string     `gorm:"size:9;unique"`
	}
	type Stamped struct {
		ID    types.ID `gorm:"primaryKey;snowflake"`
		Count int      `gorm:"default:(1+1)"`
		Name  string
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		d.Needs(t, "mysql", 8)
		db := open(t, d, &ByPointer{}, &Shadowing{}, &Composite{}, &Stamped{})

		p := ByPointer{Audit: &Base{}}
		check.Must(t, db.Create(&p).Error)
		wantSet(t, p.ID, p.Ref, p.Audit.ID, p.Audit.Ref)
		wantStored(t, db, "id", p)

		var s Shadowing
		check.Must(t, db.Create(&s).Error)
		wantSet(t, s.ID)
		check.Equal(t, s, Shadowing{Base: Base{ID: s.ID}})
		wantStored(t, db, "id", s)

		c := []Composite{{Tenant: 1, Name: "a"}, {Tenant: 2, Name: "a"}}
		check.Must(t, db.Clauses(doNothing).Create(c).Error)
		wantSet(t, c[0].ID)
		wantStored(t, db, "id", c[1])

		maps := []map[string]any{{"name": "a"}, {"name": "b"}}
		check.Must(t, db.Model(&Stamped{}).Create(maps).Error)
		wantStored(t, db, "id", Stamped{maps[0]["id"].(types.ID), 2, "a"}, Stamped{maps[1]["id"].(types.ID), 2, "b"})
	})
}

// withTag returns a pointer to a struct whose one field is ID.
func withTag(zero any, tag string) any {
	return reflect.New(reflect.StructOf([]reflect.StructField{
		{Name: "ID", Type: reflect.TypeOf(zero), Tag: reflect.StructTag(`gorm:"` + tag + `"`)},
	})).Interface()
}

func TestWhatCannotHoldTheValueIsRefusedBeforeAnyInsert(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, statements := testdb.Record(open(t, d))
		for _, c := range []struct {
			zero      any
			tag, want string
			applies   bool
		}{
			{int32(0), "snowflake", "64-bit integer or a string, not int32", true},
			{0.0, "snowflake", "not float64", true},
			{types.UUID{}, "snowflake", "not types.UUID", true},
			{int64(0), "snowflake;size:32", "not a 32-bit integer", true},
			{int64(0), "snowflake;type:INT UNSIGNED", "not INT UNSIGNED", true},
			{int64(0), "snowflake;type:integer", "not integer", d.Kind != "sqlite"},
			{int64(0), "snowflake;type:double precision", "19 digits", true},
			{int64(0), "snowflake;type:numeric(20, 2)", "19 digits", true},
			{"", "snowflake;size:18", "size 18", true},
			{"", "snowflake;type:character varying(18)", "19 digits", true},
			{int64(0), "snowflake;serializer:json", "serializer", true},
			{int64(0), "snowflake;uuidbin", "snowflake and uuidbin", true},
			{int64(0), "snowflake:primaryKey", "takes no value", true},
			{int64(0), "shardBy:ID", "only with the snowflake tag", true},
			{int64(0), "snowflake;shardBy:Nobody", "another field", true},
			{int64(0), "segment", "Config.Segments", true},
			{int64(0), "uuidbin", "not int64", true},
			{[16]byte{}, "uuidbin", "not [16]uint8", true},
			{"", "uuidbin;type:binary(16)", "bound as text", true},
			{"", "uuidbin;size:32", "36 characters", true},
			{uuid.UUID{}, "uuidbin;type:binary(16)", "github.com/google/uuid.UUID is bound as text", true},
			{[]byte{}, "uuidbin;size:8", "binary(16)", true},
			{[]byte{}, "uuidbin;type:binary(32)", "binary(16)", true},
			{types.UUID{}, "uuidbin;type:char(36)", "use a string field", d.IsMySQL()},
			{types.SwappedUUID{}, "uuidbin;type:uuid", "binary(16)", d.IsMySQL()},
			{types.UUID{}, "uuidbin;type:bytea", "uuid column", d.Kind == "postgres"},
		} {
			if c.applies {
				check.ErrorHas(t, db.Table("t").Create(withTag(c.zero, c.tag)).Error, "gormid: .ID: ", c.want)
			}
		}
		type Narrow struct {
			Code int32 `gorm:"snowflake"`
		}
		check.Equal(t, db.Create(&Narrow{Code: 1}).Error.Error(),
			"gormid: Narrow.Code: the snowflake tag needs a 64-bit integer or a string, not int32")
		wantVerbs(t, statements, "")
	})
}

func TestColumnsThatAreWideEnough(t *testing.T) {
	db := dry(t, gormid.Config{})
	for _, c := range []struct {
		zero any
		tag  string
	}{
		{0, "snowflake;type:bigint(11) unsigned"}, {0, "snowflake;type:int"}, {0, "snowflake;type:numeric(20)"},
		{0, "snowflake;type:my_domain"}, {"", "snowflake;type:bigint"}, {types.UUID{}, "uuidbin;type:BINARY(16)"},
		{uuid.NullUUID{}, "uuidbin;type:uuid"},
	} {
		row := withTag(c.zero, c.tag)
		check.Must(t, db.Table("t").Create(row).Error)
		wantSet(t, reflect.ValueOf(row).Elem().Field(0).Interface(), c.zero)
	}
}

func TestValuesThatCannotBeFilled(t *testing.T) {
	type dto struct{ Amount int64 }
	db := dry(t, gormid.Config{})
	for want, values := range map[string][]any{
		"pass a pointer":        {Order{}, [1]Order{}},
		"element 1 is nil":      {[]*Order{{}, nil}},
		"map 0 is nil":          {map[string]any(nil), []map[string]any{nil}},
		"pass the model itself": {&dto{}, []dto{{}}, []any{&Order{}}},
		"empty slice":           {[]Order{}, []map[string]any{}},
		"invalid value":         {(*Order)(nil)},
	} {
		for _, value := range values {
			check.ErrorHas(t, db.Model(&Order{}).Create(value).Error, want)
		}
	}
}

func TestAFuncsValueFitsExactlyOrFails(t *testing.T) {
	type key struct{}
	db := dry(t, gormid.Config{Generators: map[string]gormid.Func{"Mine": func(ctx context.Context, field *schema.Field) (any, error) {
		check.Equal(t, field.TagSettings["MINE"], "x")
		err, _ := ctx.Value(key{}).(error)
		return ctx.Value(key{}), err
	}}})
	create := func(result, row any) *gorm.DB {
		return db.WithContext(context.WithValue(t.Context(), key{}, result)).Table("t").Create(row)
	}
	now, seven := time.Now(), int16(7)
	for _, c := range [][2]any{
		{7, int32(7)}, {uint8(7), types.ID(7)}, {7, "7"}, {uint64(math.MaxUint64), "18446744073709551615"}, {"7", types.ID(7)},
		{7, &seven}, {&seven, sql.NullInt64{Int64: 7, Valid: true}}, {"abc", "abc"}, {now, now},
		{ticket, ticketText}, {ticketText, ticket}, {ticket, ticket.Bytes()}, {uuid.UUID(ticket), types.SwappedUUID(ticket)},
	} {
		row := withTag(c[1], "mine:x")
		check.Must(t, create(c[0], row).Error)
		check.Equal(t, reflect.ValueOf(row).Elem().Field(0).Interface(), c[1])
	}
	for _, c := range [][2]any{
		{1 << 40, int32(0)}, {-1, uint64(0)}, {uint64(1 << 63), int64(0)}, {1.5, int64(0)}, {"x", types.ID(0)}, {ticket, int64(0)},
		{"toolong", ""}, {[]byte{1}, types.UUID{}},
	} {
		check.ErrorHas(t, create(c[0], withTag(c[1], "mine:x;size:6")).Error, ".ID", "does not fit")
	}
	for _, zero := range []any{nil, 0, "", new(int), types.UUID{}} {
		check.ErrorHas(t, create(zero, withTag("", "mine:x")).Error, ".ID", "zero value")
	}
	check.ErrorIs(t, create(sql.ErrConnDone, withTag("", "mine:x")).Error, sql.ErrConnDone)
}

func TestTheSegmentTag(t *testing.T) {
	type Invoice struct {
		ID     types.ID `gorm:"primaryKey;segment"`
		Number string   `gorm:"segment:Numbers"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := d.Gorm(t, &Invoice{})
		check.Must(t, db.Table("archive").AutoMigrate(&Invoice{}))
		pool, err := db.DB()
		check.Must(t, err)
		pool.SetMaxOpenConns(1)
		store, err := segment.SQL(t.Context(), pool, segment.SQLConfig{})
		check.Must(t, err)
		counters := segment.New(store, segment.Config{Step: 2})
		defer counters.Close()
		check.Must(t, counters.Advance(t.Context(), "Numbers", 100))
		use(t, db, gormid.Config{Segments: counters, DisableSnowflake: true})

		check.Must(t, db.Create(make([]Invoice, 3)).Error)
		check.Must(t, db.Table("archive").Create(&Invoice{}).Error)
		wantStored(t, db, "id", Invoice{1, "101"}, Invoice{2, "102"}, Invoice{3, "103"})
		wantStored(t, db.Table("archive"), "id", Invoice{4, "104"})
	})
}

func TestAStringForeignKeyInAModelWithNoIDType(t *testing.T) {
	type Remark struct {
		ID      int
		BaseID  string  `gorm:"size:19"`
		Base    Base    `gorm:"constraint:-"`
		OtherID *string `gorm:"size:19"`
		Other   *Base   `gorm:"constraint:-"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, remark := open(t, d, &Base{}, &Remark{}), Remark{Base: Base{ID: 65}}
		check.Must(t, db.Create(&remark).Error)
		check.Must(t, db.Model(&remark).Association("Other").Append(&Base{}))
		check.Equal(t, []string{remark.BaseID, *remark.OtherID}, []string{"65", remark.Other.ID.String()})
		wantStored(t, db.Preload("Base").Preload("Other"), "id", remark)
	})
}

func TestAnUnscopedCreateBindsTextAsAUUID(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := open(t, d, &Order{})
		check.Must(t, db.Unscoped().Model(&Order{}).Create(map[string]any{"id": 1, "ticket": ticketText}).Error)
		wantStored(t, db.Where("ticket = ?", ticket), "id", Order{ID: 1, Ticket: ticket})
	})
}

func TestANilEmbeddedStructWithANameStaysNil(t *testing.T) {
	type Origin struct {
		Ticket types.UUID `gorm:"uuidbin"`
	}
	type Copy struct {
		ID     types.ID `gorm:"primaryKey;snowflake"`
		Origin *Origin  `gorm:"embedded;embeddedPrefix:origin_"`
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, copies := open(t, d, &Copy{}), []Copy{{}, {Origin: &Origin{}}}
		check.Must(t, db.Create(copies).Error)
		check.Equal(t, copies[0].Origin, nil)
		wantSet(t, copies[1].Origin.Ticket)
		wantCount(t, db.Where("origin_ticket IS NULL"), "copies", 1)
	})
}

func TestAKeyInAFieldThatGORMIgnoresIsRefused(t *testing.T) {
	type Twice struct {
		gorm.Model
		ID types.ID `gorm:"primaryKey;snowflake"`
	}
	db, stored := open(t, testdb.New(t, "sqlite"), &Twice{}), Twice{}
	check.Must(t, db.Create(&stored).Error)
	check.ErrorHas(t, db.Save(&Twice{Model: gorm.Model{ID: uint(stored.ID)}}).Error, "Twice.ID", "Model.ID is set")
	var count int64
	check.Must(t, db.Model(&Twice{}).Count(&count).Error)
	check.Equal(t, count, 1)
}
