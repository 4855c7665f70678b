//go:build !race

package compare_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gorm.io/gorm"
)

// outcome is all that a caller could see of some operations. Keys appear as
// labels, so that outcomes compare across types of key.
type outcome struct {
	results string
	err     error  // of the first operation that failed, which ends the run
	rows    string // the tables afterwards, if they changed
	fault   string // something that is wrong whatever the control does
}

func (o outcome) String() string { return o.fault + o.results + errorKind(o.err) + o.rows }

// errorKind is as much of an error as two sides must agree on.
func errorKind(err error) string {
	kind := map[bool]string{true: "an error"}[err != nil]
	for _, sentinel := range []error{gorm.ErrRecordNotFound, gorm.ErrDuplicatedKey, gorm.ErrMissingWhereClause} {
		if errors.Is(err, sentinel) {
			kind = sentinel.Error()
		}
	}
	return kind
}

// try runs operations in turn, and then undoes them.
func (s side) try(t *testing.T, names []string) (o outcome) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // This ends a transaction that a panic left open.
	defer func() {
		if p := recover(); p != nil {
			o.fault = fmt.Sprintf("panic: %v\n%s", p, debug.Stack())
		} else if s.pool.Stats().InUse > 0 {
			o.fault = "a connection was not returned\n"
		}
	}()
	db, pool := s.db.WithContext(ctx), gorm.ConnPool(s.pool)
	if s.choices.on("transaction") {
		db = db.Begin()
		defer db.Rollback()
		pool = db.Statement.ConnPool
	}

	var results []any
	written, labels := map[string][][]string{}, s.firstLabels()
	for _, name := range names {
		op := s.operations[name]
		result, err := op.run(db)
		if o.err = err; err != nil && s.choices.on("transaction") {
			clear(written) // The caller would roll back.
			break
		}
		for table := range strings.FieldsSeq(op.writes) {
			if written[table], err = s.read(pool, table); err != nil {
				t.Fatalf("%q: %v", names, err)
			}
			labels.add(table, written[table])
		}
		if o.err != nil {
			break
		}
		results = append(results, result)
	}

	for _, result := range results {
		o.results += labels.describe(reflect.ValueOf(result)) + "; "
	}
	o.fault = s.checkSeries(pool, written["vans"], names) + s.checkSerials(written["vans"], names)
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if rows := labels.describeRows(written[name]); rows != labels.describeRows(firstRows(name)) {
			if o.rows += "\n\t" + name + ": " + rows; !s.choices.on("transaction") {
				s.reset(t, name)
			}
		}
	}
	return o
}

func firstRows(name string) (rows [][]string) {
	for row := range strings.SplitSeq(tables[name].rows, ",") {
		rows = append(rows, strings.Fields(row))
	}
	if name == "vans" {
		side{}.checkSerials(rows, nil)
	}
	return rows
}

// checkSerials wants a value in the tagged column of each van, and a stored one unchanged.
// It then blanks that column, which the control cannot fill.
func (s side) checkSerials(vans [][]string, names []string) (fault string) {
	stored := map[string]string{textOf(s.keys["A"]): "1", textOf(s.keys["B"]): "2", textOf(s.keys["C"]): "3"}
	if len(names) > 1 && slices.ContainsFunc(names[:len(names)-1], deletesBySQL.MatchString) {
		clear(stored) // A later operation may make a new van with the same key.
	}
	for _, van := range vans {
		first := stored[van[0]]
		if serial := van[3]; s.choices.on("plugin") && s.choices["column"] != "untagged" && (serial == "-" || first != "" && serial != first) {
			fault = fmt.Sprintf("van %s has the serial %s\n", van[1], serial)
		}
		van[3] = ""
	}
	return fault
}

// checkSeries wants the gapless numbers of the new vans to follow those of the first three,
// and their counter to stand at the last. Only a delete may leave a hole.
func (s side) checkSeries(pool gorm.ConnPool, vans [][]string, names []string) (fault string) {
	if !s.hasSeries || !s.choices.on("plugin") || vans == nil {
		return ""
	}
	var highest, added int
	if err := pool.QueryRowContext(context.Background(), "SELECT COALESCE(MAX(highest), 0) FROM gormid_series").Scan(&highest); err != nil {
		return err.Error()
	}
	for _, van := range vans {
		if serial, _ := strconv.Atoi(van[3]); serial > max(3, highest) {
			return fmt.Sprintf("van %s has passed the counter, which is at %d\n", van[1], highest)
		} else if serial > 3 {
			added++
		}
	}
	if added != max(3, highest)-3 && !slices.ContainsFunc(names, deletesVans.MatchString) {
		return fmt.Sprintf("%d new vans have taken the counter to %d\n", added, highest)
	}
	return ""
}

var (
	deletesVans  = regexp.MustCompile(`(?i)delete|unscoped|^Exec where`)
	deletesBySQL = regexp.MustCompile(`^Exec where`)
)

// labels has a name for each key, by its text.
type labels map[string]string

// firstLabels names the first keys by their letters.
func (s side) firstLabels() labels {
	l := labels{"": "0", textOf(reflect.Zero(s.keyType).Interface()): "0"}
	for letter, key := range s.keys {
		l[textOf(key)] = letter
	}
	return l
}

// add names each new key by the row that it is first seen in.
func (l labels) add(table string, rows [][]string) {
	for _, row := range rows {
		if strings.HasPrefix(tables[table].columns, "id:key") && l[row[0]] == "" {
			l[row[0]] = table + ":" + row[1]
		}
	}
}

func (l labels) of(text string) string {
	if label, ok := l[text]; ok {
		return label
	}
	return text
}

func (l labels) describeRows(rows [][]string) string { return l.describe(reflect.ValueOf(rows)) }

// describe sorts lists of rows, since few queries name an order.
func (l labels) describe(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Invalid:
		return "-"
	case reflect.Pointer, reflect.Interface:
		return l.describe(v.Elem())
	case reflect.Struct:
		if deleted, ok := v.Interface().(gorm.DeletedAt); ok {
			return fmt.Sprint("deleted:", deleted.Valid)
		}
		for i := range v.NumField() {
			if v.Type().Field(i).Name != "Serial" {
				parts = append(parts, l.describe(v.Field(i)))
			}
		}
		return "{" + strings.Join(parts, " ") + "}"
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, l.describe(v.Index(i)))
		}
		if v.Type() != reflect.TypeFor[[]string]() && v.Type() != reflect.TypeFor[[]any]() {
			slices.Sort(parts)
		}
		return fmt.Sprint(parts)
	}
	return l.of(textOf(v.Interface()))
}
