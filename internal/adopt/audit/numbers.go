package audit

import (
	"fmt"

	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/numbers"
	"github.com/gormid/gormid/internal/table"
)

// checkNumbers compares a gapless column with the live tables.
func (a *Auditor) checkNumbers(c *model.Column, t liveTable) error {
	if err := numbers.Refuse(a.db, a.server); err != nil {
		a.fail(c.Field, err)
		return nil
	}
	_, reader := a.locate(c.Field.Schema)
	obstacle, err := numbers.VetShards(reader.Query, a.server)
	if obstacle == nil && err == nil {
		counters := reader.Describe(numbers.Table)
		if counters.Err != nil {
			return counters.Err
		}
		obstacle = numbers.Vet(t.name, t.Description, counters)
	}
	if obstacle != nil {
		a.fail(c.Field, obstacle)
	}
	column := t.Columns.Find(c.Field.DBName)
	if err != nil || column == nil { // a missing column has been reported
		return err
	}
	if err := model.ColumnHolds(column.Type, c.Gapless.Shortest()); err != nil {
		a.fail(c.Field, t.blame(c.Field, err))
	}
	if !c.Gapless.IsText() && column.Type.Class == table.Text { // Not every driver sends an integer as text.
		if _, err := reader.Records("SELECT 1 FROM "+t.name+" WHERE 1 = 0 AND "+
			a.db.Statement.Quote(column.Name)+" = ?", 1); err != nil {
			a.fail(c.Field, t.blame(c.Field, fmt.Errorf("it is text, so make the field a string: %w", err)))
		}
	}
	for _, field := range c.Gapless.Inputs {
		live := t.Columns.Find(field.DBName)
		isUndeclaredChar := live != nil && model.IsChar(live.Type.Name) && !model.IsChar(string(field.DataType))
		if a.server.PadsChars && c.Gapless.Names(field) && isUndeclaredChar {
			a.fail(field, fmt.Errorf("its column adds spaces to a value, which would start another series of %s; "+
				"tag the field type:%s", c.Field.Name, live.Type.Name))
		}
	}
	keys := t.UniqueKeys(c.Field.Schema.DBNames)
	if a.server.CountsByRowID && column.Filler == table.AutoIncrement { // SQLite's rowid, which has no index
		keys = append(keys, table.KeyOn(c.Field.DBName))
	}
	if _, problem := c.KeyedFields(keys); problem != nil {
		a.fail(c.Field, fmt.Errorf("in the table %s, %w", t.name, problem))
	}
	return nil
}
