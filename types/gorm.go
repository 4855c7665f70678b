package types

import (
	"context"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/dialect"
	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/sqlscan"
)

// GormDataType names the column type. GORM would make a key of its own "int"
// type auto-increment.
func (ID) GormDataType() string { return "bigint" }

// GormDBDataType makes the key of a new SQLite table NOT NULL. For any other
// column it returns "", which leaves the type to GORM.
func (ID) GormDBDataType(db *gorm.DB, field *schema.Field) string {
	return idfield.WithNotNull(db, field, "")
}

// GormValue binds the id as a plain int64, which sharding plugins look for.
func (id ID) GormValue(_ context.Context, db *gorm.DB) clause.Expr {
	idfield.CheckUnscoped(db)
	return bind(int64(id))
}

// QueryClauses is for GORM, which calls it when it parses a model. It makes
// GORM read and set the field as it does an integer, and returns no clause.
func (ID) QueryClauses(field *schema.Field) []clause.Interface {
	idfield.Adapt[ID](field)
	return nil
}

// GormDataType names the type to GORM.
func (UUID) GormDataType() string { return idfield.DataType }

// GormDBDataType returns the column type for db, unless the field has a type
// tag or is a foreign key that must have the type of its key. The key of a new
// SQLite table is NOT NULL.
func (UUID) GormDBDataType(db *gorm.DB, field *schema.Field) string {
	return idfield.WithNotNull(db, field, idfield.ColumnType(db, field))
}

// GormValue binds text on Postgres and bytes elsewhere, also on Postgres under
// another dialect name.
func (u UUID) GormValue(_ context.Context, db *gorm.DB) clause.Expr {
	idfield.CheckUnscoped(db)
	switch s := dialect.Of(db.Dialector); {
	case s.BindsUUIDAsText:
		return bind(u.String())
	case idfield.MayMeetNativeColumn(db, s):
		// The driver sends bytes as characters, which MariaDB's uuid type would try
		// to parse. A binary string suits both that type and binary(16).
		return clause.Expr{SQL: sqlscan.HexPlaceholder, Vars: []any{idfield.BoundText(u.String())}}
	}
	stored := idfield.BoundUUID(u.Bytes())
	return bind(&stored)
}

// QueryClauses is like [ID.QueryClauses]. It also makes GORM bind a UUID's text
// as the UUID, in a map and wherever else GORM knows the column.
func (UUID) QueryClauses(field *schema.Field) []clause.Interface {
	idfield.Adapt[UUID](field)
	return nil
}

// GormDataType names the type to GORM.
func (SwappedUUID) GormDataType() string { return idfield.DataType }

// GormDBDataType is like [UUID.GormDBDataType].
func (SwappedUUID) GormDBDataType(db *gorm.DB, field *schema.Field) string {
	return idfield.WithNotNull(db, field, idfield.ColumnType(db, field))
}

// GormValue binds canonical text on Postgres and swapped bytes elsewhere.
func (u SwappedUUID) GormValue(_ context.Context, db *gorm.DB) clause.Expr {
	idfield.CheckUnscoped(db)
	switch s := dialect.Of(db.Dialector); {
	case s.BindsUUIDAsText:
		return bind(u.String())
	case s.Family == server.Postgres && !idfield.HasByteaColumn(db.Statement):
		return bind(swappedText(u.String()))
	}
	stored := idfield.BoundSwapped(u.Bytes())
	return bind(&stored)
}

// QueryClauses is like [UUID.QueryClauses].
func (SwappedUUID) QueryClauses(field *schema.Field) []clause.Interface {
	idfield.Adapt[SwappedUUID](field)
	return nil
}

// bind must never get a slice. GORM binds the values of a raw subquery or a join
// condition a second time, and then takes a slice after "(" for a list of keys.
func bind(value any) clause.Expr { return clause.Expr{SQL: "?", Vars: []any{value}} }

// swappedText is for Postgres under another dialect name, where the column's
// type is not known. It is canonical text for a uuid column.
type swappedText string

func (s swappedText) String() string { return string(s) }

// BytesValue is what pgx calls instead when the column is a bytea.
func (s swappedText) BytesValue() ([]byte, error) {
	u, err := parseSwapped(string(s))
	return u.Bytes(), err
}
