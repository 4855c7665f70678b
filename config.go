package gormid

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
)

// Config says where ids come from. The zero value leases a snowflake node from
// the database that the plugin is used on.
type Config struct {
	// Snowflake is the generator for the snowflake tag. If it is nil, one is
	// leased at Use.
	Snowflake *snowflake.Generator
	// Lease configures that default lease.
	Lease snowflake.LeaseConfig
	// DisableSnowflake leases nothing and makes no table. The snowflake tag is
	// then an error.
	DisableSnowflake bool
	// Segments serves the segment tag, which is an error if this is nil.
	Segments *segment.Allocator
	// Generators adds tags or replaces built-in ones, by name in any letter case.
	Generators map[string]Func
	// Tag gives the tag, such as "snowflake", of a field that has none of gormid's,
	// as in a model that you cannot edit. "" leaves the field alone. It is called
	// once for each column of a model, and never for an implicit join table.
	//
	// The default layout's ids are too large for a JavaScript number. So Create refuses
	// a model if Tag gives them to a field that JSON writes as a number, unless
	// Snowflake or Lease.Layout is set.
	Tag func(*schema.Field) string
}

// Func makes one value for a field. It gets the statement's context, and must be
// safe for concurrent use. A zero value, or one that the field cannot hold
// exactly, fails the Create.
type Func func(context.Context, *schema.Field) (any, error)

// funcs returns Generators by lower-case name, or what is wrong with c.
func (c Config) funcs() (map[string]model.Func, error) {
	funcs := map[string]model.Func{}
	for name, f := range c.Generators {
		tag := strings.ToLower(name)
		switch {
		case tag == "" || strings.ContainsAny(tag, ";: "):
			return nil, fmt.Errorf("gormid: Config.Generators: %q cannot be written as a tag; use one word", name)
		case f == nil:
			return nil, fmt.Errorf("gormid: Config.Generators[%q] is nil", name)
		case funcs[tag] != nil:
			return nil, fmt.Errorf("gormid: Config.Generators has %q twice, in different letter case", tag)
		}
		funcs[tag] = f
	}

	var choices []string
	for _, choice := range []struct {
		name string
		made bool
	}{
		{"Snowflake", c.Snowflake != nil},
		{"Lease", c.Lease != snowflake.LeaseConfig{}},
		{"DisableSnowflake", c.DisableSnowflake},
		{`Generators["snowflake"]`, funcs[model.SnowflakeTag] != nil},
	} {
		if choice.made {
			choices = append(choices, "Config."+choice.name)
		}
	}
	if len(choices) > 1 {
		return nil, fmt.Errorf("gormid: %s contradict each other; set one of them", strings.Join(choices, " and "))
	}
	if c.Segments != nil && funcs[model.SegmentTag] != nil {
		return nil, errors.New(`gormid: Config.Segments and Config.Generators["segment"] contradict each other; ` +
			`set one of them`)
	}
	return funcs, nil
}
