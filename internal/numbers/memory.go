package numbers

import (
	"database/sql"
	"reflect"
	"sync"

	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
)

// given is the number of one row.
type given struct {
	pool                       *sql.DB
	table, column, key, number string
}

// keyOf spells the primary key of the row that get reads.
func keyOf(s *schema.Schema, get func(*schema.Field) reflect.Value) (key string) {
	for _, field := range s.PrimaryFields {
		key += model.PlainText(get(field)) + "\x00"
	}
	return key
}

func (c conn) given(field *schema.Field, key string, number reflect.Value) given {
	return given{c.Pool(), c.TableName(), field.DBName, key, textOf(rows.Unwrap(number))}
}

func (c conn) givenTo(cells *model.Cells, i int) given {
	key := keyOf(cells.Field.Schema, func(field *schema.Field) reflect.Value { return cells.Rows().Get(i, field) })
	return c.given(cells.Field, key, cells.Get(i))
}

// Notes returns a function that remembers the numbers now in the rows, or nil if there
// are none. Call it unless their transaction is known to have committed.
func (b *Batch) Notes() (remember func()) {
	var all []given
	for _, c := range b.counters {
		for _, claim := range c.claims {
			if c.cells.IsGenerated(claim.row) {
				all = append(all, b.conn.givenTo(c.cells, claim.row))
			}
		}
	}
	if all == nil {
		return nil
	}
	return func() { b.uncommitted.Add(all) }
}

// maxPassed bounds passed. A series that it forgets costs one more failed Create.
const maxPassed = 10_000

// passed has the series whose counters another writer may have passed, each with the last number that could
// not be stored. It cannot be cleared when a counter is lifted, since that transaction may roll back.
type passed struct {
	mu   sync.Mutex
	upTo map[place]int64
}

type place struct {
	pool *sql.DB
	name string
}

func (b *Batch) placeOf(c *counter) place { return place{b.conn.Pool(), c.name} }

// suspect has the next Create of a series look for its highest number.
func (b *Batch) suspect(c *counter) {
	p := &b.passed
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.upTo == nil || len(p.upTo) >= maxPassed {
		p.upTo = map[place]int64{}
	}
	p.upTo[b.placeOf(c)] = c.now
}

func (p *passed) isAbove(series place, counter int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.upTo[series] > counter
}

func (p *passed) forget(series place) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.upTo, series)
}
