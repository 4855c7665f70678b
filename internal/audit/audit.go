// Package audit compares models with the live tables. It owns the findings of gormid.Check.
package audit

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/catalog"
	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
)

type auditor struct {
	db       *gorm.DB
	resolve  func(*schema.Schema) *model.Model
	tables   map[string]map[string]string // column types, by table and column
	findings []error
	reported map[string]bool // a relation is seen from both of its ends
}

// Check returns every finding for the models, joined. It only reads.
func Check(db *gorm.DB, resolve func(*schema.Schema) *model.Model, models []any) error {
	a := &auditor{db: db.Session(&gorm.Session{}), resolve: resolve, tables: map[string]map[string]string{}, reported: map[string]bool{}}
	for _, value := range models {
		stmt := gorm.Statement{DB: db}
		if err := stmt.Parse(value); err != nil {
			a.report(fmt.Errorf("gormid: cannot check %T: %w", value, err))
		} else if err := a.checkModel(stmt.Schema); err != nil {
			return errors.Join(append(a.findings, fmt.Errorf("gormid: checking %s: %w", stmt.Schema.Name, err))...)
		}
	}
	return errors.Join(a.findings...)
}

func (a *auditor) report(finding error) {
	if finding != nil && !a.reported[finding.Error()] {
		a.reported[finding.Error()] = true
		a.findings = append(a.findings, finding)
	}
}

// checkModel fails only if the database cannot be asked.
func (a *auditor) checkModel(s *schema.Schema) error {
	a.report(a.resolve(s).Err)
	table := s.Table
	if expr := a.db.Statement.TableExpr; expr != nil {
		table = expr.SQL
	} else {
		table = a.db.Statement.Quote(table)
	}
	columns, err := a.columnsOf(table)
	if err != nil {
		return err
	}
	if len(columns) == 0 {
		a.report(fmt.Errorf("gormid: %s: there is no table %s; create it, as AutoMigrate does", s.Name, table))
	}
	for _, field := range s.Fields {
		_, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if model.IsIDType(field.IndirectFieldType) && slices.Contains(strings.Split(options, ","), "string") {
			a.report(model.FieldError(field, errors.New(`remove ",string" from its json tag; the type writes a string by itself, and that option can keep it from reading one`)))
		}
		if k := a.kindOf(field); k != other && len(columns) > 0 {
			a.checkColumn(field, k, "it", table, columns)
		}
	}
	r := &s.Relationships
	for _, relation := range slices.Concat(r.BelongsTo, r.HasOne, r.HasMany, r.Many2Many) {
		for _, reference := range relation.References {
			if err := a.checkForeignKey(reference, relation.Polymorphic != nil, map[*schema.Schema]string{s: table}); err != nil {
				return err
			}
		}
	}
	return nil
}

// kind is the sort of id that a column must hold.
type kind int

const (
	other kind = iota
	integer
	uuid
	custom // made by a Func, so only the column's presence can be checked
)

func (a *auditor) kindOf(field *schema.Field) kind {
	if field == nil || field.Schema.FieldsByDBName[field.DBName] != field || !field.Creatable {
		return other
	}
	column := a.resolve(field.Schema).ColumnOf(field)
	switch ours := field.Serializer == nil && model.IsIDType(field.IndirectFieldType); {
	case ours && rows.IsUUID(field.IndirectFieldType), column != nil && column.Tag == model.UUIDTag:
		return uuid
	case ours, column != nil && column.Tag != "":
		return integer
	case column != nil:
		return custom
	}
	return other
}

// checkColumn reports whether all is well.
func (a *auditor) checkColumn(field *schema.Field, k kind, who, table string, columns map[string]string) bool {
	var err error
	switch columnType, exists := columns[strings.ToLower(field.DBName)]; {
	case !exists:
		err = errors.New("there is no such column; add it, and use gormid.Backfill if old rows need values")
	case k == integer:
		err = model.HoldsInteger(who, field, columnType, a.db.Dialector)
	case k == uuid:
		err = model.HoldsUUID(who, field, columnType, a.db.Dialector)
	}
	if err != nil {
		a.report(model.FieldError(field, fmt.Errorf("column %s of %s: %w", field.DBName, table, err)))
	}
	return err == nil
}

// checkForeignKey passes over a table that does not exist. Its model is reported when it is checked itself.
func (a *auditor) checkForeignKey(ref *schema.Reference, polymorphic bool, renamed map[*schema.Schema]string) error {
	key, field, k := ref.PrimaryKey, ref.ForeignKey, a.kindOf(ref.PrimaryKey)
	if k != integer && k != uuid {
		return nil
	}
	tableOf := func(f *schema.Field) string { return cmp.Or(renamed[f.Schema], a.db.Statement.Quote(f.Schema.Table)) }
	keyColumns, keyErr := a.columnsOf(tableOf(key))
	columns, err := a.columnsOf(tableOf(field))
	if err = errors.Join(keyErr, err); err != nil || len(columns) == 0 {
		return err
	}
	keyName := key.Schema.Name + "." + key.Name
	who := "it"
	if a.kindOf(field) != k {
		who = "it refers to " + keyName + ", so it"
	}
	if !a.checkColumn(field, k, who, tableOf(field), columns) || polymorphic && rows.UnwrapType(field.FieldType).Kind() == reflect.String {
		return nil
	}
	goType, keyGoType := rows.UnwrapType(field.FieldType), rows.UnwrapType(key.FieldType)
	columnType, keyType := columns[strings.ToLower(field.DBName)], keyColumns[strings.ToLower(key.DBName)]
	switch {
	case k == uuid && goType != keyGoType && (model.IsUUIDType(goType) || model.IsUUIDType(keyGoType)):
		a.report(model.FieldError(field, fmt.Errorf("it is a %v, but refers to %s, which is a %v; give it that type", goType, keyName, keyGoType)))
	case !model.AreAlike(columnType, keyType, dialect.Of(a.db.Dialector)):
		a.report(model.FieldError(field, fmt.Errorf("its column is %s, but refers to %s, which is %s; give it that type", columnType, keyName, keyType)))
	}
	return nil
}

func (a *auditor) columnsOf(quotedTable string) (map[string]string, error) {
	if columns, ok := a.tables[quotedTable]; ok {
		return columns, nil
	}
	columns, err := catalog.Reader{
		Family: dialect.Of(a.db.Dialector),
		Query:  func(query string, args ...any) (*sql.Rows, error) { return a.db.Raw(query, args...).Rows() },
	}.ColumnTypes(quotedTable)
	a.tables[quotedTable] = columns
	return columns, err
}
