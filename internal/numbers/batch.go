// Package numbers keeps one promise: after any commit, the numbers that a series has
// given are consecutive, each in one row, and each is what its row prints.
//
// It takes numbers in the transaction of the statement that stores them, and gives back those that
// were not stored. A Create calls [Insert.Before] and [Insert.After], and an update the same of [Update].
package numbers

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/recent"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/table"
)

// Database serves one GORM handle.
type Database struct {
	Server *server.Server
	Tables *table.Tables

	hasOneShard atomic.Bool // a transaction is known to commit as a whole
	passed      passed
	// uncommitted has the numbers that were given in transactions which may have rolled back.
	// A row that brings one again is a retry, and gets a new number where any other would be refused.
	uncommitted recent.Set[given]
}

// New returns a Database that asks tables what each is like.
func New(tables *table.Tables) *Database { return &Database{Server: tables.Server, Tables: tables} }

// Batch is the numbers of one statement. Call Add for each row, then Take, then send
// the statement, and call Settle unless it has plainly stored every row. Always call End,
// and defer Abort.
type Batch struct {
	*Database
	db       *gorm.DB
	conn     conn
	printer  printer
	table    string        // as a series' name has it
	outer    gorm.ConnPool // the statement's own pool, if the batch began the transaction
	tx       gorm.TxCommitter
	config   *gorm.Config        // the statement's own
	counters map[string]*counter // by name
	last     *counter            // the previous row's, which saves most rows of a batch from building a name

	isVetted     bool
	mayBeSkipped bool
	rolledBack   bool // its own transaction, or a savepoint, has undone the statement
	ownsTx       bool // the batch or GORM began the transaction for this one statement, and End has not run
}

// counter is one series of a batch.
type counter struct {
	model.Series
	name   string
	cells  *model.Cells
	claims []claim
	kept   []any // the caller's own numbers that fit the pattern
	before int64 // what the stored counter held before this batch; 0 for a new one
	now    int64 // what it holds
	floor  int64 // the highest number before this batch
}

// claim is a row that gets a number.
type claim struct {
	row    int
	key    any // its primary key, or nil if that is not known
	number any
	met    identity // the stored row that it became or ran into; only Settle knows
}

// Begin gives db's statement a transaction, unless it has one.
func (d *Database) Begin(db *gorm.DB) (*Batch, error) {
	if err := Refuse(db, d.Server); err != nil {
		return nil, err
	}
	b, stmt := &Batch{Database: d, db: db, config: db.Config, counters: map[string]*counter{}}, db.Statement
	b.ownsTx = table.GORMCommits(db)
	b.tx, _ = stmt.ConnPool.(gorm.TxCommitter)
	if b.tx == nil {
		b.tx = table.NewConn(db, d.Server).BegunWithSQL()
	}
	if b.tx == nil {
		tx := db.Begin()
		if tx.Error != nil {
			return nil, fmt.Errorf("beginning the transaction that gapless numbers need: %w", tx.Error)
		}
		b.outer, stmt.ConnPool, b.ownsTx = stmt.ConnPool, tx.Statement.ConnPool, true
		b.tx, _ = stmt.ConnPool.(gorm.TxCommitter)
	}
	if db.TranslateError { // Only the driver's own error tells which key a duplicate is in.
		untranslated := *db.Config
		untranslated.TranslateError, db.Config = false, &untranslated
	}
	b.conn.Conn = table.NewConn(db, d.Server)
	b.table, b.conn.live = b.conn.TableName(), d.Tables.Of(db)
	b.printer = printer{conn: b.conn}
	return b, nil
}

// BeforeRead must be called before the transaction reads the table.
func (b *Batch) BeforeRead() error {
	counters := b.conn.Conn
	counters.Table = Table // The statement's own table may be a view.
	return explainMissing(counters.LockFile())
}

// AddStored asks for a number for row i, which was read from the table with the given associations.
func (b *Batch) AddStored(c *model.Cells, i int, preloads map[string][]any) error {
	row := c.Rows().Struct(i)
	for _, r := range c.Gapless.UnloadedAssociations(row) {
		isAskedFor := func(name string) bool {
			return name == clause.Associations || strings.Split(name, ".")[0] == r.Name
		}
		if !slices.ContainsFunc(slices.Collect(maps.Keys(preloads)), isAskedFor) {
			return fmt.Errorf("its format reads %s, which is not loaded; add Preload(%[1]q)", r.Name)
		}
	}
	s, err := b.printer.seriesOf(c.Gapless, row)
	if err == nil {
		b.add(c, i, s, c.Field.Schema.PrioritizedPrimaryField)
	}
	return err
}

// add asks for a number for row i. The key is the model's main primary field, or
// nil if the statement does not store it.
func (b *Batch) add(c *model.Cells, i int, s model.Series, key *schema.Field) {
	asked := claim{row: i}
	if key != nil && key.Serializer == nil && key.GORMDataType != schema.Time && !rows.IsZero(c.Rows().Get(i, key)) {
		asked.key = c.Rows().Get(i, key).Interface()
	}
	counter := b.counterOf(c, s)
	counter.claims = append(counter.claims, asked)
}

// keep lets a row's own number lift its counter. One that is in no series lifts none.
func (b *Batch) keep(c *model.Cells, row reflect.Value) error {
	number := rows.Unwrap(rows.FieldOf(row, c.Field))
	s, err := b.printer.seriesOf(c.Gapless, row)
	position := s.Position(textOf(number))
	var kept any = position
	if number.Kind() == reflect.String {
		kept = number.String()
		if err := b.checkFit(c.Column, kept); err != nil {
			return err
		}
	}
	if err == nil && position > 0 {
		counter := b.counterOf(c, s)
		counter.kept = append(counter.kept, kept)
	}
	return nil
}

// textOf spells an integer or a string, and "" for NULL.
func textOf(number reflect.Value) string {
	switch {
	case !number.IsValid():
		return ""
	case number.CanInt():
		return fmt.Sprint(number.Int())
	case number.CanUint():
		return fmt.Sprint(number.Uint())
	}
	return number.String()
}

func (b *Batch) counterOf(c *model.Cells, s model.Series) *counter {
	if b.last != nil && b.last.Equal(s) {
		return b.last
	}
	name := s.Name(b.table)
	if b.counters[name] == nil {
		b.counters[name] = &counter{Series: s, name: name, cells: c}
	}
	b.last = b.counters[name]
	return b.last
}

// each goes through the counters in the one order that all transactions lock them in.
func (b *Batch) each(f func(*counter) error) error {
	for _, name := range slices.Sorted(maps.Keys(b.counters)) {
		if err := f(b.counters[name]); err != nil {
			return model.FieldError(b.counters[name].Field, err)
		}
	}
	return nil
}

// Take puts the numbers into the rows. Set mayBeSkipped for a statement that would not
// fail on a number that is in the table already. After an error, no number is used.
func (b *Batch) Take(mayBeSkipped bool) error {
	b.mayBeSkipped = mayBeSkipped
	// All are raised before the first read, which would start a snapshot.
	err := b.each(b.raise)
	if err == nil {
		err = b.each(b.assign)
	}
	if err == nil && mayBeSkipped {
		err = b.each(b.lookAhead)
	}
	if err != nil {
		return b.giveBack(err)
	}
	return nil
}

func (b *Batch) raise(c *counter) error {
	if _, err := b.describe(false); err != nil {
		return err
	}
	n := int64(len(c.claims))
	highest, raised, err := b.conn.Raise(c.name, n)
	if raised {
		c.before, c.now = highest-n, highest
	}
	return explainMissing(err)
}

func (b *Batch) assign(c *counter) (err error) {
	c.floor, err = b.floorOf(c)
	if err != nil {
		return err
	}
	last := c.above(func(any) bool { return true })
	n := int64(len(c.claims))
	if n > math.MaxInt64-last {
		return fmt.Errorf("the series %.200s has run out of numbers", c.name)
	}
	if n > 0 {
		if err := b.checkFit(c.cells.Column, c.Number(last+n)); err != nil {
			return err
		}
	}
	for k := range c.claims {
		last++
		c.claims[k].number = c.Number(last)
		c.cells.SetNumber(c.claims[k].row, c.claims[k].number)
	}
	return b.move(c, last)
}

// floorOf returns the highest number before this batch. It reads the table only
// for a new series, and for one that was passed.
func (b *Batch) floorOf(c *counter) (int64, error) {
	isNew := c.before == 0
	if !isNew && !b.passed.isAbove(b.placeOf(c), c.before) {
		return c.before, nil
	}
	found, err := b.conn.Survey(c.Series, false)
	switch {
	case err != nil:
		return 0, fmt.Errorf("searching for the highest number: %w", err)
	case !isNew:
		return max(c.before, found.blocking), nil
	case found.otherSpelling:
		return 0, errOtherSpelling(c)
	case found.doubtful == "" && found.highest >= c.Start-1:
		return found.highest, nil
	}
	if isSet, err := b.conn.IsSet(c.name); isSet || err != nil {
		return found.printed, err
	}
	if found.doubtful != "" && len(c.claims) > 0 {
		return 0, fmt.Errorf("the stored number %s has more leading zeros than its format prints, so its digits "+
			"may be no counter; say where the series goes on with gormid.SetNext", idtext.Excerpt(found.doubtful))
	}
	return max(found.highest, c.Start-1), nil
}

// above is where the given numbers start from, if these of the caller's own are stored.
func (c *counter) above(isStored func(number any) bool) int64 {
	highest := c.floor
	for _, number := range c.kept {
		if isStored(number) {
			highest = max(highest, c.Position(fmt.Sprint(number)))
		}
	}
	return highest
}

func (b *Batch) move(c *counter, to int64) error {
	if to == c.now {
		return nil
	}
	err := b.conn.Add(c.name, to-c.now)
	if err == nil {
		c.now = to
	}
	return err
}

// numbers returns those that were given.
func (c *counter) numbers() (numbers []any) {
	for _, claim := range c.claims {
		numbers = append(numbers, claim.number)
	}
	return numbers
}

// End commits a transaction that the batch began, or after an error rolls it back.
func (b *Batch) End(err error) error {
	b.db.Config, b.ownsTx = b.config, false
	if b.outer == nil {
		return err
	}
	b.db.Statement.ConnPool, b.rolledBack = b.outer, err != nil
	if err == nil {
		err = b.translate(b.tx.Commit())
	}
	if err != nil {
		_ = b.tx.Rollback() // a transaction that cannot be rolled back cannot commit either
		b.clear()
	}
	clear(b.counters) // there is nothing to remember
	return err
}

// Abort keeps a panic from leaving a series locked. After End, it does nothing.
func (b *Batch) Abort() {
	if b.ownsTx {
		b.ownsTx = false
		table.Abandon(b.db.Statement.ConnPool)
	}
}

// translate does to a driver's error what TranslateError would have done.
func (b *Batch) translate(err error) error {
	if translator, ok := b.db.Dialector.(gorm.ErrorTranslator); ok && err != nil && b.config.TranslateError {
		return translator.Translate(err)
	}
	return err
}

// clear takes the numbers out of the rows, and leaves the batch empty.
func (b *Batch) clear() {
	for _, c := range b.counters {
		for _, claim := range c.claims {
			if claim.number != nil {
				c.cells.SetNumber(claim.row, nil)
			}
		}
	}
	clear(b.counters)
}

var errNoTable = errors.New("there is no table " + Table + " for its counters; " +
	"run AutoMigrate(&gormid.Series{}), or the SQL that gormid ddl prints")

func explainMissing(err error) error {
	if server.IsMissingTable(err) {
		return fmt.Errorf("%w: %w", errNoTable, err)
	}
	return err
}
