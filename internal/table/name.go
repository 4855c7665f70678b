package table

import (
	"database/sql"
	"regexp"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// Name says which table of which database a statement uses. One table may have
// several Names, since the text is as the caller spelled it.
type Name struct {
	pool *sql.DB // nil if middleware hides it
	text string
}

// NameOf returns the name of the statement's table. For the usual statement it allocates nothing.
func NameOf(db *gorm.DB) Name {
	stmt := db.Statement
	name := Name{poolOf(db), stmt.Table}
	if insert, _ := stmt.Clauses["INSERT"].Expression.(clause.Insert); insert.Table.Name != "" {
		name.text = insert.Table.Name
	} else if stmt.TableExpr != nil && len(stmt.TableExpr.Vars) > 0 {
		name.text = quotedName(db)
	} else if stmt.TableExpr != nil {
		name.text = stmt.TableExpr.SQL
	}
	return name
}

// Is reports whether both are one table, however each is quoted and whatever its alias.
func (n Name) Is(other Name) bool {
	return n.pool == other.pool && unquote.Replace(withoutAlias(n.text)) == unquote.Replace(withoutAlias(other.text))
}

// poolOf returns the pool that the statement's connection is from, or else the handle's.
func poolOf(db *gorm.DB) *sql.DB {
	if pool, err := db.DB(); err == nil {
		return pool
	}
	pool, _ := basePool(db.ConnPool).(*sql.DB)
	return pool
}

// quotedName returns the statement's table as it is written in SQL.
func quotedName(db *gorm.DB) string {
	table := clause.Table{Name: clause.CurrentTable}
	if insert, _ := db.Statement.Clauses["INSERT"].Expression.(clause.Insert); insert.Table.Name != "" {
		table = insert.Table
	}
	q := &gorm.Statement{DB: db, Table: db.Statement.Table, TableExpr: db.Statement.TableExpr}
	q.WriteQuoted(table)
	return withoutAlias(q.SQL.String())
}

// withoutAlias keeps what comes before the first space outside quotes.
var withoutAlias = regexp.MustCompile("(?:\"[^\"]*\"|`[^`]*`|\\S)+").FindString

var unquote = strings.NewReplacer(`"`, "", "`", "")
