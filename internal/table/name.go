package table

import (
	"database/sql"
	"regexp"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/dialect"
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
	name := Name{dialect.PoolOf(db), stmt.Table}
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

// quotedName returns the statement's table as it is written in SQL.
func quotedName(db *gorm.DB) string { return withoutAlias(WithAlias(db)) }

// ColumnOf returns a column of the statement's table, qualified by its alias or its name.
// clause.CurrentTable may be the model's table, where Table or an INSERT clause names another.
func ColumnOf(db *gorm.DB, name string) clause.Column {
	spelled := words.FindAllString(WithAlias(db), -1)
	isOneTable := len(spelled) == 1 || len(spelled) == 2 || len(spelled) == 3 && strings.EqualFold(spelled[1], "AS")
	if !isOneTable { // It has a hint or a join, and GORM has done its best to find the name.
		return clause.Column{Table: clause.CurrentTable, Name: name}
	}
	return clause.Column{Table: BareName(spelled[len(spelled)-1]), Name: name}
}

// WithAlias returns the statement's table as it is written in SQL, with any alias.
func WithAlias(db *gorm.DB) string {
	table := clause.Table{Name: clause.CurrentTable}
	if insert, _ := db.Statement.Clauses["INSERT"].Expression.(clause.Insert); insert.Table.Name != "" {
		table = insert.Table
	}
	q := &gorm.Statement{DB: db, Table: db.Statement.Table, TableExpr: db.Statement.TableExpr}
	q.WriteQuoted(table)
	return q.SQL.String()
}

// words are parted by spaces outside quotes.
var words = regexp.MustCompile("(?:\"[^\"]*\"|`[^`]*`|\\S)+")

func withoutAlias(spelled string) string { return words.FindString(spelled) }

var unquote = strings.NewReplacer(`"`, "", "`", "")
