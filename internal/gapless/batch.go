// Package gapless keeps one promise: after any commit, the numbers that a series has
// given are consecutive, each in one row. It takes numbers in the transaction of the
// statement that stores them, and gives back those that were not stored.
package gapless

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"sync/atomic"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/series"
	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/sqltable"
	"github.com/gormid/gormid/internal/table"
)

// Database serves one database. It keeps nothing for each series.
type Database struct {
	Server *server.Server
	Tables *table.Tables

	hasOneShard atomic.Bool // a transaction is known to commit as a whole
	memory      memory
}

// New returns a Database that asks tables what each is like.
func New(tables *table.Tables) *Database { return &Database{Server: tables.Server, Tables: tables} }

// Batch is the numbers of one statement. Call Add for each row, then Take, then send
// the statement, and call Settle or SettleStored unless it has plainly stored every row. Always call End,
// and defer Abort.
type Batch struct {
	*Database
	db       *gorm.DB
	conn     series.Conn
	table    string        // as a series' name has it
	outer    gorm.ConnPool // the statement's own pool, if the batch began the transaction
	tx       gorm.TxCommitter
	config   *gorm.Config        // the statement's own
	counters map[string]*counter // by name
	last     *counter            // the previous row's, which saves most rows of a batch from building a name

	live *table.Description // nil until the table has been vetted

	mayBeSkipped bool
	rolledBack   bool // End has rolled back a transaction that the batch began
	ownsTx       bool // the batch or GORM began the transaction for this one statement, and End has not run
}

// counter is one series of a batch.
type counter struct {
	series.Series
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
	if _, inTransaction := stmt.ConnPool.(gorm.TxCommitter); !inTransaction {
		tx := db.Begin()
		if tx.Error != nil {
			return nil, fmt.Errorf("beginning the transaction that gapless numbers need: %w", tx.Error)
		}
		b.outer, stmt.ConnPool, b.ownsTx = stmt.ConnPool, tx.Statement.ConnPool, true
	}
	if db.TranslateError { // Only the driver's own error tells which key a duplicate is in.
		untranslated := *db.Config
		untranslated.TranslateError, db.Config = false, &untranslated
	}
	b.conn.Conn = table.NewConn(db, d.Server)
	b.tx, _ = stmt.ConnPool.(gorm.TxCommitter)
	b.table = b.conn.TableName()
	return b, nil
}

// BeforeRead must be called before the transaction reads the table.
func (b *Batch) BeforeRead() error {
	counters := b.conn.Conn
	counters.Table = series.Table // The statement's own table may be a view.
	return explainMissing(counters.LockFile())
}

// Add asks for a number for row i, whose fields are those of the struct row.
// The key is the model's main primary field, or nil if the statement does not store it.
func (b *Batch) Add(c *model.Cells, i int, row reflect.Value, key *schema.Field) error {
	s, err := c.Series.Of(row)
	if err != nil {
		return err
	}
	asked := claim{row: i}
	if key != nil && key != c.Field && key.Serializer == nil && key.GORMDataType != schema.Time && !rows.IsZero(c.Rows().Get(i, key)) {
		asked.key = c.Rows().Get(i, key).Interface()
	}
	counter := b.counterOf(c, s)
	counter.claims = append(counter.claims, asked)
	return nil
}

// Keep lets a row's own number lift its counter. One that is in no series lifts none.
func (b *Batch) Keep(c *model.Cells, row reflect.Value) error {
	number := rows.Unwrap(rows.FieldOf(row, c.Field))
	s, err := c.Series.Of(row)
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

func (b *Batch) counterOf(c *model.Cells, s series.Series) *counter {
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
	if c.floor = c.before; c.before == 0 {
		if c.floor, err = b.conn.Highest(c.Series); err != nil {
			return fmt.Errorf("searching for the highest number: %w", err)
		}
	}
	last := c.above(func(any) bool { return true })
	if n := int64(len(c.claims)); n > math.MaxInt64-last {
		return fmt.Errorf("the series %s has run out of numbers", c.name)
	} else if n > 0 {
		if err := b.checkFit(c.cells.Column, c.Number(last+n)); err != nil {
			return err
		}
	}
	for k := range c.claims {
		last++
		c.claims[k].number = c.Number(last)
		c.cells.SetNumber(c.claims[k].row, c.claims[k].number)
		b.memory.forget(placeOf(c.cells, c.claims[k].row))
	}
	return b.move(c, last)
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
	if b.db.Config, b.ownsTx = b.config, false; b.outer == nil {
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

// RolledBack reports whether End has ended the batch's own transaction with no attempt to commit it.
func (b *Batch) RolledBack() bool { return b.rolledBack }

// Abort keeps a panic from leaving a series locked. After End, it does nothing.
// It does not wait, because database/sql never returns from Rollback after a panic inside a query.
func (b *Batch) Abort() {
	if b.ownsTx {
		go func() { _ = b.tx.Rollback() }()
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

var errNoTable = errors.New("there is no table " + series.Table + " for its counters; run AutoMigrate(&gormid.Series{}), or the SQL that gormid ddl prints")

func explainMissing(err error) error {
	if sqltable.IsMissing(err) {
		return fmt.Errorf("%w: %w", errNoTable, err)
	}
	return err
}
