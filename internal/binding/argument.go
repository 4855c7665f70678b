package binding

import (
	"database/sql"
	"database/sql/driver"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/server"
)

// form is what an argument is, as far as its column may want another.
type form int

const (
	other     form = iota
	anyText        // which only a model can tell to be wrong
	idText         // see idfield.ShapeOf
	bigNumber      // an integer or digits that MySQL may round
	uuidBytes
)

// filter tells the arguments that are worth reading the SQL for. It allocates only for an id.
type filter struct {
	server   *server.Server
	hasModel bool // with a field of an id type, or joins that may have one
	hasRows  bool // it is an INSERT of structs, whose values have the types of their fields
}

func filterOf(stmt *gorm.Statement, s *server.Server) filter {
	f := filter{server: s}
	if stmt.Schema == nil {
		return f
	}
	f.hasModel = idfield.IsAdapted(stmt.Schema) || len(stmt.Joins) > 0
	if len(stmt.BuildClauses) > 0 && stmt.BuildClauses[0] == "INSERT" && !idfield.HoldsMaps(stmt) {
		conflict, isUpsert := stmt.Clauses["ON CONFLICT"].Expression.(clause.OnConflict)
		f.hasRows = !isUpsert || len(conflict.Where.Exprs) == 0 &&
			!slices.ContainsFunc(conflict.DoUpdates, hasArguments)
	}
	return f
}

func hasArguments(a clause.Assignment) bool {
	expr, _ := a.Value.(clause.Expr)
	return len(expr.Vars) > 0
}

func hasCandidate(stmt *gorm.Statement, s *server.Server) bool {
	if len(stmt.Vars) == 0 || s.Family == server.Unknown || stmt.Error != nil {
		return false
	}
	f := filterOf(stmt, s)
	sendsBytesToUUIDs := f.server.Family == server.Postgres && !f.server.BindsUUIDAsText
	if f.hasRows && !sendsBytesToUUIDs && !slices.ContainsFunc(stmt.Schema.Fields, idfield.IsStringForeignKey) {
		return false
	}
	return slices.ContainsFunc(stmt.Vars, func(argument any) bool { return f.formOf(argument) != other })
}

func (f filter) formOf(argument any) form {
	switch v := argument.(type) {
	case string:
		return f.formOfText(v)
	case int64:
		return f.formOfNumber(v >= 1<<53)
	case *idfield.BoundUUID, *idfield.BoundSwapped, idfield.BoundText:
		if !f.hasRows || f.server.Family == server.Postgres { // whose drivers differ in what they make of bytes
			return uuidBytes
		}
		return other
	case nil, bool, float64, time.Time, []byte, idfield.Settled:
		return other
	}
	switch v := reflect.Indirect(reflect.ValueOf(argument)); {
	case v.CanInt():
		return f.formOfNumber(v.Int() >= 1<<53 && v.Type().NumMethod() == 0)
	case v.CanUint():
		return f.formOfNumber(v.Uint() >= 1<<53 && v.Type().NumMethod() == 0)
	case v.Kind() == reflect.Array && f.hasRows:
		return other
	}
	if text, ok := textOf(argument); ok {
		return f.formOfText(text)
	}
	return other
}

func (f filter) formOfNumber(isBig bool) form {
	if isBig && f.server.ComparesAsDoubles && !f.hasRows {
		return bigNumber
	}
	return other
}

func (f filter) formOfText(text string) form {
	if f.hasRows && strings.IndexByte(text, '_') < 0 {
		return other
	}
	shape := idfield.ShapeOf(text)
	switch {
	case shape == idfield.Prefixed:
		return idText
	case f.hasRows:
		return other
	case shape == idfield.Token, shape == idfield.UUIDText && f.server.Family != server.Postgres:
		// Postgres reads a UUID's text by itself.
		return idText
	case f.server.ComparesAsDoubles && len(text) > 15 && isInt64(text):
		return bigNumber
	case f.hasModel:
		return anyText
	}
	return other
}

func isInt64(text string) bool {
	if strings.Trim(text, "0123456789") != "" {
		return false // with no error to allocate
	}
	_, err := strconv.ParseInt(text, 10, 64)
	return err == nil
}

// textOf returns the text that the driver would get. It calls Value only on types
// such as another library's UUID, since any other's may be slow or have effects.
func textOf(argument any) (string, bool) {
	v := reflect.Indirect(reflect.ValueOf(argument))
	valuer, isValuer := argument.(driver.Valuer)
	switch {
	case !v.IsValid():
	case v.Kind() == reflect.String && !isValuer:
		return v.String(), true
	case v.Type() == reflect.TypeFor[sql.NullString](), v.Type() == reflect.TypeFor[sql.Null[string]]():
		return v.Field(0).String(), v.Field(1).Bool()
	case isValuer && (has16Bytes(v.Type()) || isNullOf16Bytes(v.Type())):
		stored, _ := valuer.Value()
		text, ok := stored.(string)
		return text, ok
	}
	return "", false
}

func has16Bytes(t reflect.Type) bool { return t.Kind() == reflect.Array && t.Len() == 16 }

// isNullOf16Bytes is true of a sql.Null and of a uuid.NullUUID.
func isNullOf16Bytes(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 2 && has16Bytes(t.Field(0).Type)
}
