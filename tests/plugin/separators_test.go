package plugin_test

import (
	"context"
	"reflect"
	"strconv"
	"testing"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
)

func TestATagAfterACommaOrABlankIsRefused(t *testing.T) {
	one := func(context.Context, *schema.Field) (any, error) { return 1, nil }
	db := dry(t, gormid.Config{Generators: map[string]gormid.Func{"ticket": one, "sort": one}})
	create := func(tag string) error {
		field := reflect.StructField{
			Name: "Code", Type: reflect.TypeFor[string](), Tag: reflect.StructTag("gorm:" + strconv.Quote(tag)),
		}
		return db.Table("things").Create(reflect.New(reflect.StructOf([]reflect.StructField{field})).Interface()).Error
	}
	for _, tag := range []string{
		"primaryKey,snowflake", "primaryKey, snowflake", "primaryKey snowflake", "snowflake,primaryKey", ",uuidbin",
		"not null,uuidbin", "unique,segment:orders", "index,ticket", "primaryKey,snowflake;comment:the key",
		"column:code,snowflake", "type:decimal(20,0),snowflake", "size:36 uuidbin", "<-:create,uuidbin",
		"primaryKey,autoIncrement:false,snowflake", "uniqueIndex:by_code,gapless", "index:,segment:orders",
	} {
		t.Run(tag, func(t *testing.T) { check.ErrorHas(t, create(tag), "Code", "separated by semicolons") })
	}
	for _, tag := range []string{
		"comment:region,segment", "comment:an id; see the segment table", "default:a,segment", "column:segment",
		"column:market segment", "check:named,segment <> ''", "check:coalesce(code,segment) <> ''", "<-:create,update",
		"type:enum('a','segment')", "index:segment,sort:desc", "index:,composite:segment", "snowflake:false",
		`index:,expression:concat(a\,segment\,b)`, "primaryKey; snowflake",
		"gapless;unique;format:A,segment {###}",
	} {
		t.Run(tag, func(t *testing.T) { check.Must(t, create(tag)) })
	}
}
