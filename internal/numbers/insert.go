package numbers

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/undo"
	"github.com/gormid/gormid/internal/upsert"
)

// KeepSetting is the key in a statement's settings that lets new rows bring their numbers.
const KeepSetting = "gormid:keep_numbers"

func keepsNumbers(db *gorm.DB) bool {
	_, keeps := db.Get(KeepSetting)
	return keeps
}

// Insert is the numbers of one Create. Call Before, then After whatever happens, or Abort after a panic.
type Insert struct {
	upsert.Insert // with all the tagged columns
	database      *Database
	batch         *Batch // nil if the statement has nothing to do with numbers
	selection     model.Selection
	now           time.Time // for all rows, as in GORM
	isImport      bool

	isTaken    bool
	standIns   undo.List // for the numbers of stored rows, during the INSERT
	afterwards []func()  // give those rows their stored numbers, once it has succeeded
	doubts     []doubt
	inserts    int64 // how many rows the statement must insert, or 0 if some need not be
}

// NewInsert is for a statement whose hooks have run, and whose other columns are filled.
func (d *Database) NewInsert(in upsert.Insert) *Insert {
	return &Insert{
		Insert:    in,
		database:  d,
		selection: model.SelectionOf(in.DB.Statement),
		isImport:  keepsNumbers(in.DB),
	}
}

// Before puts a number into each new row. If the statement has no transaction, it begins one.
func (n *Insert) Before() error {
	for _, c := range n.Columns {
		if c.Gapless == nil || n.selection.Omits(c.Field) && !n.mayMoveRows(c.Gapless) {
			continue
		}
		if err := n.ask(c.Cells); err != nil {
			return model.FieldError(c.Field, err)
		}
	}
	if n.batch == nil {
		return nil
	}
	err := n.batch.Take(upsert.Is(n.DB.Statement))
	n.isTaken = err == nil
	if n.isTaken && n.doubts != nil {
		return n.savepoint("SAVEPOINT")
	}
	return err
}

func (n *Insert) begin() (err error) {
	if upsert.IsPartial(n.DB.Statement) {
		insert, _ := n.DB.Statement.Clauses["INSERT"].Expression.(clause.Insert)
		return fmt.Errorf("INSERT %s could leave a gap; use clause.OnConflict", insert.Modifier)
	}
	if n.batch == nil {
		n.now = n.DB.NowFunc()
		n.batch, err = n.database.Begin(n.DB)
	}
	return err
}

// ask decides which rows get a number in one column.
func (n *Insert) ask(c *model.Cells) error {
	if err := n.begin(); err != nil {
		return err
	}
	retried := map[int]bool{}
	for i := 0; i < n.Rows.Len() && !n.isImport; i++ {
		if !rows.IsZero(c.Get(i)) && n.database.uncommitted.Has(n.batch.conn.givenTo(c, i)) {
			retried[i] = true
		}
	}
	found, err := n.meetStored(c, retried)
	if err != nil || n.selection.Omits(c.Field) {
		return err
	}
	// A row that will most likely be left out comes last, so that no other has to move down into its number.
	order := n.Rows.Distinct()
	if len(found.Repeats) > 0 {
		isRepeat := func(i int) bool { return found.Repeats[i] }
		isFirst := func(i int) bool { return !found.Repeats[i] }
		order = slices.Concat(slices.DeleteFunc(slices.Clone(order), isRepeat), slices.DeleteFunc(order, isFirst))
	}
	asked := 0
	for _, i := range order {
		_, isStored := found.Stored[i]
		switch number := c.Get(i); {
		case isStored, n.Rows.IsAbsent(i, c.Field):
		case n.isImport && isNullable(c) && !rows.Unwrap(number).IsValid(): // a draft
		case rows.IsZero(number) || retried[i]:
			asked++
			err = n.askFor(c, i)
		case n.isImport:
			err = n.keep(c, i)
		default:
			err = fmt.Errorf("a new row already has the number %s; "+
				"leave it zero, or for an import or a copy use gormid.KeepNumbers",
				idtext.Excerpt(textOf(rows.Unwrap(number))))
		}
		if err != nil {
			return err
		}
	}
	if asked == len(order) {
		n.inserts = int64(asked)
	}
	return nil
}

func isNullable(c *model.Cells) bool {
	return rows.UnwrapType(c.Field.FieldType) != c.Field.FieldType && !c.Field.NotNull
}

func (n *Insert) askFor(c *model.Cells, i int) error {
	s, err := n.seriesOf(c, i)
	if err != nil {
		return err
	}
	key := n.Model.Schema.PrioritizedPrimaryField
	if key != nil && !n.isInserted(key) {
		key = nil
	}
	n.batch.add(c, i, s, key)
	return nil
}

// seriesOf returns the series that row i is in once it is stored, or fails if that cannot be known.
func (n *Insert) seriesOf(c *model.Cells, i int) (model.Series, error) {
	f := c.Gapless
	row, err := n.structOf(c, i)
	if err != nil {
		return model.Series{}, err
	}
	if err := cmp.Or(n.checkLeftOut(f, row), n.checkKnown(f, i, row), n.batch.checkInputs(f, row)); err != nil {
		return model.Series{}, err
	}
	row, err = n.batch.printer.asStored(f, row, f.Inputs)
	if err != nil {
		return model.Series{}, err
	}
	return n.batch.printer.seriesOf(f, row)
}

func (n *Insert) keep(c *model.Cells, i int) error {
	row, err := n.structOf(c, i)
	if err != nil {
		return err
	}
	// A kept number may be in no series.
	if _, unprintable := n.batch.printer.seriesOf(c.Gapless, row); unprintable == nil {
		if err := n.checkLeftOut(c.Gapless, row); err != nil {
			return err
		}
	}
	row, err = n.batch.printer.asStored(c.Gapless, row, c.Gapless.Inputs)
	if err != nil {
		return err
	}
	return n.batch.keep(c, row)
}

// After gives back the numbers that were not stored, ends a transaction that Before
// began, and sets the statement's error. It returns what [Batch.Notes] does.
//
// The read-back runs inside it, since that needs the transaction, and must look
// for the rows under the numbers that they were sent with.
func (n *Insert) After(readBack func() error) (remember func()) {
	db, b := n.DB, n.batch
	if b == nil {
		if db.Error == nil {
			db.Error = readBack()
		}
		return nil
	}
	defer b.Abort()
	n.standIns.Run()
	switch {
	case !n.isTaken: // Nothing was sent, and Take has cleaned up after itself.
	case db.Error != nil:
		db.Error = b.Settle(db.Error)
	default:
		for _, set := range n.afterwards {
			set()
		}
		db.Error = n.settle(join(readBack(), n.recheck())) // which also corrects the row count
	}
	db.Error = b.End(db.Error)
	return b.Notes()
}

// settle follows an INSERT that worked.
func (n *Insert) settle(readErr error) error {
	stmt, count := n.DB.Statement, n.DB.RowsAffected
	isUpsert := upsert.Is(stmt)
	// A count that needs no search to explain it serves also a role that may not read its own rows.
	countsInserts := !isUpsert || !n.Table.IsReadable() && !upsert.Updates(upsert.ConflictOf(stmt), n.Tables.Server)
	if readErr == nil && countsInserts && int(count) >= len(n.Rows.Distinct()) {
		return nil
	}
	return n.batch.settleStored(readErr, isUpsert && n.inserts > 0 && count != n.inserts)
}

// Abort is [Batch.Abort].
func (n *Insert) Abort() {
	if n.batch != nil {
		n.batch.Abort()
	}
}

// RolledBack reports whether After has undone the statement, with no attempt to commit it.
func (n *Insert) RolledBack() bool { return n.batch != nil && n.batch.rolledBack }
