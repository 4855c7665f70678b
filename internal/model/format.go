package model

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/rows"
)

// Format is what the settings of one gapless field say.
type Format struct {
	Field *schema.Field
	Per   []*schema.Field // in the order of their columns' names
	Keyed []*schema.Field // those of Per that share a unique key with Field
	// Inputs are the fields that a number may depend on, and Field. With a method, that is all of them.
	Inputs []*schema.Field
	Start  int64 // the first number of a new series

	CallsMethod   bool
	PrintsSeconds bool
	Varies        bool // rows with the same per values may be in different series

	before, after []part          // the counter
	touches       []*schema.Field // the columns that are printed right beside it
	width         int
	zone          *time.Location
}

// part is literal text, a field or a method.
type part struct {
	text   string // the literal, or else the name
	field  *schema.Field
	method reflect.Value // takes a pointer to the model
	layout string        // of a time
}

func (p part) isLiteral() bool { return p.field == nil && !p.method.IsValid() }

// placeholder also matches a brace that is on its own.
var placeholder = regexp.MustCompile(`\{[^{}]*\}|[{}]`)

// parseFormat reads the settings per, format, zone and start.
func parseFormat(field *schema.Field, settings map[string]string) (*Format, error) {
	f := &Format{Field: field, Start: 1}
	text, formatted := settings["FORMAT"]
	switch t := rows.UnwrapType(field.FieldType); {
	case field.PrimaryKey:
		return nil, errors.New("a gapless number cannot be in the primary key, since a rollback frees " +
			"it for another row; give the model another key, and put the number in a unique index")
	case !f.IsText() && !rows.IsInteger(t):
		return nil, fmt.Errorf("the gapless tag needs an integer or a string, not %v", field.FieldType)
	case !f.IsText() && formatted:
		return nil, fmt.Errorf("format needs a string field, not %v", field.FieldType)
	case !formatted:
		text = "{#}"
	}
	if name, ok := settings["ZONE"]; ok {
		if err := f.parseZone(strings.TrimSpace(name)); err != nil {
			return nil, err
		}
	}
	if start, ok := settings["START"]; ok {
		var err error
		f.Start, err = strconv.ParseInt(strings.TrimSpace(start), 10, 64)
		if err != nil || f.Start < 1 {
			return nil, fmt.Errorf("start:%s must give the first number, such as start:1001", start)
		}
	}
	if names, ok := settings["PER"]; ok {
		if err := f.parsePer(names); err != nil {
			return nil, fmt.Errorf("per:%s: %w", names, err)
		}
	}
	if err := f.parseText(text); err != nil {
		return nil, fmt.Errorf("format:%s: %w", text, err)
	}
	for _, p := range slices.Concat(f.before[max(0, len(f.before)-1):], f.after[:min(1, len(f.after))]) {
		if p.field != nil && p.field.DBName != "" && p.field.Serializer == nil && p.layout == "" {
			f.touches = append(f.touches, p.field)
		}
	}
	for _, p := range slices.Concat(f.before, f.after) {
		f.CallsMethod = f.CallsMethod || p.method.IsValid()
		f.PrintsSeconds = f.PrintsSeconds ||
			unlikeLayouts.Format(p.layout) != unlikeLayouts.Truncate(time.Minute).Format(p.layout)
		f.Varies = f.Varies || !p.isLiteral()
	}
	f.Inputs = slices.DeleteFunc(slices.Clone(field.Schema.Fields), func(other *schema.Field) bool {
		return !f.CallsMethod && other != field && !f.Names(other)
	})
	return f, nil
}

func (f *Format) parseZone(name string) (err error) {
	if name == "" || name == "Local" {
		return fmt.Errorf("zone:%s would differ between machines; name one, as in zone:UTC or zone:Asia/Shanghai", name)
	}
	f.zone, err = time.LoadLocation(name)
	if err != nil {
		return fmt.Errorf(`%w; name one as in zone:Asia/Shanghai, `+
			`and import _ "time/tzdata" if the machine has no list of zones`, err)
	}
	return nil
}

func (f *Format) parsePer(names string) error {
	for name := range strings.SplitSeq(names, ",") {
		field := f.Field.Schema.LookUpField(strings.TrimSpace(name))
		switch {
		case field == nil || field == f.Field || field.DBName == "" ||
			!field.Creatable || slices.Contains(f.Per, field):
			return errors.New("it must name other stored fields of the model, each once")
		case IsTime(field.FieldType):
			return fmt.Errorf("%s is a time, which drivers read back in zones of their own; "+
				"print it in a format, or use a field such as 20260131", field.Name)
		case field.Serializer != nil || !hasText(field.FieldType):
			return fmt.Errorf("%s must be an integer, a string or an id, not %v", field.Name, field.FieldType)
		}
		f.Per = append(f.Per, field)
	}
	slices.SortFunc(f.Per, func(a, b *schema.Field) int { return cmp.Compare(a.DBName, b.DBName) })
	return nil
}

func (f *Format) parseText(text string) error {
	parts, end := &f.before, 0
	addLiteral := func(literal string) {
		if literal != "" {
			*parts = append(*parts, part{text: literal})
		}
	}
	for _, at := range placeholder.FindAllStringIndex(text, -1) {
		addLiteral(text[end:at[0]])
		end = at[1]
		switch inside := strings.Trim(text[at[0]:end], "{}"); {
		case inside == "":
			return errors.New("braces must come in pairs, around #### or a name")
		case strings.Trim(inside, "#") != "":
			p, err := f.parseName(inside)
			if err != nil {
				return err
			}
			*parts = append(*parts, p)
		case f.width > 0:
			return errors.New("it has two counters; keep one {####}")
		default:
			parts, f.width = &f.after, len(inside)
		}
	}
	addLiteral(text[end:])
	if f.width == 0 {
		return errors.New("it has no counter; add {####} where the number goes")
	}
	return f.checkTimeWidths()
}

// checkTimeWidths refuses a format such as {At:20061}{###}, in which January's 1001 is November's 001.
func (f *Format) checkTimeWidths() error {
	digitsBeside := func(t time.Time) [2]int {
		before, after := sample(f.before, t, "x"), sample(f.after, t, "x")
		const digits = "0123456789"
		return [2]int{
			len(before) - len(strings.TrimRight(before, digits)), len(after) - len(strings.TrimLeft(after, digits)),
		}
	}
	if digitsBeside(shortestTime) != digitsBeside(unlikeLayouts) {
		return errors.New("a time of varying width touches the counter, so one number could be read in two ways; " +
			"use 01 for the month and 02 for the day, or put a separator between them")
	}
	return nil
}

// sample prints parts for a given time, with a stand-in for every other value.
func sample(parts []part, t time.Time, standIn string) (text string) {
	for _, p := range parts {
		switch {
		case p.layout != "":
			text += t.Format(p.layout)
		case p.isLiteral():
			text += p.text
		default:
			text += standIn
		}
	}
	return text
}

// shortestTime has the shortest month and weekday, and one digit for all else.
var shortestTime = time.Date(2000, time.May, 1, 1, 1, 1, 0, time.UTC)

// unlikeLayouts differs in every part from the time that layouts are written with.
var unlikeLayouts = time.Date(1999, time.November, 28, 10, 58, 59, 123456789, time.UTC)

func (f *Format) parseName(inside string) (part, error) {
	name, layout, _ := strings.Cut(inside, ":")
	p := part{text: name, field: f.Field.Schema.LookUpField(name), layout: layout}
	var t reflect.Type
	switch method, ok := reflect.PointerTo(f.Field.Schema.ModelType).MethodByName(name); {
	case p.field != nil && p.field != f.Field:
		t = p.field.FieldType
	case !ok:
		return p, fmt.Errorf("{%s} must name another field of the model, or an exported method", name)
	case method.Type.NumIn() != 1 || method.Type.NumOut() != 1:
		return p, fmt.Errorf("the method %s must take no arguments and return one value", name)
	default:
		p.field, p.method, t = nil, method.Func, method.Type.Out(0)
	}
	switch {
	case IsTime(t) && layout == "":
		return p, fmt.Errorf("%s is a time, and needs a layout, as in {%[1]s:2006}", name)
	case IsTime(t) && unlikeLayouts.Format(layout) == layout:
		return p, fmt.Errorf("%s prints no part of a time; "+
			"write Go's layout, in which 2006 is the year, 01 the month and 02 the day", layout)
	case IsTime(t) && f.zone == nil:
		return p, fmt.Errorf("%s is a time, and needs the zone to print it in, as in zone:UTC", name)
	case IsTime(t):
	case layout != "":
		return p, fmt.Errorf("%s is no time, so it takes no layout; print it through a method", name)
	case !hasText(t):
		return p, fmt.Errorf("%s is a %v, not an integer, a string or an id; print it through a method", name, t)
	}
	return p, nil
}

// IsText reports whether its numbers are strings.
func (f *Format) IsText() bool { return IsString(f.Field) }

// IsString reports whether a field holds a string, which may be nullable.
func IsString(field *schema.Field) bool {
	return rows.UnwrapType(field.FieldType).Kind() == reflect.String
}

// Prints reports whether the format names the field.
func (f *Format) Prints(field *schema.Field) bool {
	names := func(p part) bool { return p.field == field }
	return slices.ContainsFunc(f.before, names) || slices.ContainsFunc(f.after, names)
}

// Names reports whether per or the format names the field.
func (f *Format) Names(field *schema.Field) bool {
	return slices.Contains(f.Per, field) || f.Prints(field)
}

// Shortest returns a number that is no longer than any other of the format.
func (f *Format) Shortest() any {
	return Series{
		Format: f,
		Prefix: sample(f.before, shortestTime, ""),
		Suffix: sample(f.after, shortestTime, ""),
	}.Number(f.Start)
}
