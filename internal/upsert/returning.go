package upsert

import (
	"context"
	"database/sql"
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/undo"
)

const returningClause = "RETURNING"

// returning stands in for the statement's pool during the INSERT, and reads its
// RETURNING rows before GORM can. GORM gives them to the caller's rows by
// position, which is wrong once a row was skipped.
type returning struct {
	gorm.ConnPool
	upsert  *Upsert
	columns []clause.Column // that the caller or GORM asked for
	all     bool            // the caller asked for RETURNING *
	result  *result         // nil until the INSERT has run
}

// planReturning adds to RETURNING what tells its rows apart.
func (u *Upsert) planReturning() {
	stmt := u.db.Statement
	if u.Server.Family == server.Unknown || !slices.Contains(stmt.BuildClauses, returningClause) {
		return
	}
	r := &returning{upsert: u}
	if asked, ok := stmt.Clauses[returningClause].Expression.(clause.Returning); ok {
		r.columns, r.all = asked.Columns, len(asked.Columns) == 0 || asked.Columns[0].Name == "*"
	} else {
		r.columns = columnsOf(slices.DeleteFunc(slices.Clone(stmt.Schema.FieldsWithDefaultDBValue),
			func(f *schema.Field) bool {
				return !f.Readable
			}))
	}
	if u.isPlain && !u.isDoubted || !r.all && len(r.columns) == 0 && !u.gainsByReturning() {
		return
	}
	written := clause.Returning{Columns: slices.Clone(r.columns)}
	fields := u.idFields()
	for _, key := range u.keys {
		fields = union(fields, u.fieldsOf(key.Columns()))
	}
	for _, column := range columnsOf(fields) {
		isSame := func(c clause.Column) bool { return c.Name == column.Name && c.Alias == "" }
		if !r.all && !slices.ContainsFunc(r.columns, isSame) {
			written.Columns = append(written.Columns, column)
		}
	}
	// It may give rows that were there before. MariaDB gives even those that it skipped.
	meetsRows := !u.isPlain && (u.updates() || u.Server.ConflictsOnAnyKey) &&
		u.hasRowsToVerify() && u.visibility() != nil
	undo.SetKey(u.changes, stmt.Clauses, returningClause, clause.Clause{
		// GORM looks at this, and would empty the caller's list if it saw RETURNING *.
		Expression: clause.Returning{Columns: make([]clause.Column, 1)},
		Builder: func(_ clause.Clause, b clause.Builder) {
			clause.Clause{Name: returningClause, Expression: written}.Build(b)
			if meetsRows {
				u.writeHidden(b)
			}
			if b == clause.Builder(stmt) {
				r.stepIn()
			}
		},
	})
	u.returning = r
	u.changes.Add(r.stepAside)
}

// gainsByReturning reports whether to add the clause to a statement that has none.
func (u *Upsert) gainsByReturning() bool {
	switch {
	case len(u.idFields()) == 0:
		return false
	case u.isPlain:
		return u.db.Statement.Result == nil // RETURNING would leave the caller no sql.Result.
	case u.Server.ConflictsOnAnyKey:
		return false // On MariaDB, it would cost the caller the count that tells inserts from updates.
	}
	// In a mixed batch, a count cannot show that a row with a generated key was skipped.
	generated := u.countRows(func(row int) bool { return u.isFresh(u.primary, row) })
	isMixed := 0 < generated && generated < len(u.order) && !u.updates()
	return u.hasRowsToVerify() || u.isDoubted || isMixed && u.live.IsReadable()
}

func (u *Upsert) hasRowsToVerify() bool {
	return u.countRows(func(row int) bool { return u.outlookOf(row) == toVerify }) > 0
}

func columnsOf(fields []*schema.Field) (columns []clause.Column) {
	for _, field := range fields {
		columns = append(columns, clause.Column{Name: field.DBName})
	}
	return columns
}

// QueryContext runs the INSERT, and leaves GORM no row to scan.
func (r *returning) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	r.stepAside()
	rows, err := r.ConnPool.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	r.result, err = r.upsert.scan(rows, r.isWanted)
	return rows, err
}

// BehindReturning lets package binding, which looks at the finished SQL, read the catalog first.
func (r *returning) BehindReturning() gorm.ConnPool { return r.ConnPool }

// GetDBConn does the same for gorm.DB.DB.
func (r *returning) GetDBConn() (*sql.DB, error) {
	return (&gorm.DB{Config: &gorm.Config{ConnPool: r.ConnPool}}).DB()
}

// stepIn waits for the last clause, since a value may send queries of its own as GORM writes it.
func (r *returning) stepIn() {
	r.stepAside()
	stmt := r.upsert.db.Statement
	r.ConnPool, stmt.ConnPool = stmt.ConnPool, r
}

func (r *returning) stepAside() {
	if stmt := r.upsert.db.Statement; stmt.ConnPool == gorm.ConnPool(r) {
		stmt.ConnPool = r.ConnPool
	}
}

// isWanted is false of a column that is returned only to tell the rows apart.
func (r *returning) isWanted(column string) bool {
	field := r.upsert.model.Schema.LookUpField(column)
	return r.all || field == nil || slices.Contains(r.upsert.idFields(), field) ||
		slices.ContainsFunc(r.columns, func(c clause.Column) bool {
			return c.Name == column || c.Alias == column || c.Raw
		})
}

// fields returns those of the model that the caller or GORM asked for.
func (r *returning) fields() []*schema.Field {
	var columns []string
	for _, column := range r.result.columns {
		if column.wanted {
			columns = append(columns, column.name)
		}
	}
	return r.upsert.fieldsOf(columns)
}

// dropSkipped does as GORM does after RETURNING * with no update: it leaves only
// the inserted rows in the caller's slice.
func (r *returning) dropSkipped() {
	u, list := r.upsert, r.upsert.rows.Structs()
	if !r.all || u.updates() || list.Kind() != reflect.Slice || !list.CanSet() || len(r.result.rows) == len(u.order) {
		return
	}
	var inserted []int
	for _, stored := range r.result.rows {
		if stored.takenBy != nobody {
			inserted = append(inserted, u.order[stored.takenBy])
		}
	}
	list.Set(pick(list, inserted))
}
