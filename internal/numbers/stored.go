package numbers

import (
	"maps"
	"reflect"
	"regexp"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid/internal/list"
	"github.com/gormid/gormid/internal/model"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/table"
	"github.com/gormid/gormid/internal/undo"
	"github.com/gormid/gormid/internal/upsert"
)

// meeting is the rows of an upsert that are stored already, for one gapless
// column. They use no number, and keep theirs.
type meeting struct {
	*Insert
	cells    *model.Cells
	conflict clause.OnConflict
	retried  map[int]bool
	// assigned has the inputs that the statement updates. A nil value stands for the one that a row was sent with.
	assigned map[*schema.Field]*clause.Assignment
	inputs   []*schema.Field // to read; nil if it updates none
}

// meetStored finds the rows of an upsert that are stored already, checks what it would do to them, and
// gives them their stored numbers. It does nothing for a plain INSERT.
func (n *Insert) meetStored(c *model.Cells, retried map[int]bool) (upsert.Answer, error) {
	if !upsert.Is(n.DB.Statement) {
		return upsert.Answer{}, nil
	}
	if err := n.batch.BeforeRead(); err != nil {
		return upsert.Answer{}, err
	}
	m := meeting{
		Insert:   n,
		cells:    c,
		conflict: upsert.ConflictOf(n.DB.Statement),
		retried:  retried,
		assigned: n.assignedInputs(c.Gapless),
	}
	if len(m.assigned) > 0 {
		m.inputs = n.batch.printer.storedInputs(c.Gapless)
	}
	found, err := upsert.FindStored(n.Insert, upsert.Question{
		Column: c, Fields: list.Add(slices.Clone(m.inputs), c.Gapless.Keyed...),
		IsBlank: m.isBlank, CouldBeNew: m.couldBeNew, MustLock: m.isMovedDraft,
		IsInserted: n.isInserted, MayBringValue: n.isImport,
	})
	if err != nil {
		return found, err
	}
	var written []any // the numbers that the caller has asked to replace stored ones with
	for _, i := range n.Rows.Distinct() {
		stored, isStored := found.Stored[i]
		if !isStored {
			continue
		}
		hasNumber := !m.isBlank(c, i) && !retried[i]
		if hasNumber && m.namesNumber() {
			written = append(written, c.Get(i).Interface())
			continue
		}
		if err := m.check(i, stored, hasNumber && !isSameNumber(c.Get(i), stored.Get(c.Field))); err != nil {
			return found, err
		}
		m.useStored(i, stored)
	}
	m.guardAssignment(written)
	return found, nil
}

// isBlank reports whether row i has no value in a column yet. A number from a transaction that rolled
// back counts as none, since another row may have it by now. In a model with no primary key it still
// counts, as nothing else identifies the row.
func (m *meeting) isBlank(c *model.Cells, i int) bool {
	return rows.IsZero(c.Get(i)) || m.selection.Omits(c.Field) ||
		c == m.cells && m.retried[i] && len(m.Model.Schema.PrimaryFields) > 0
}

func (m *meeting) couldBeNew(i int) bool {
	return !slices.ContainsFunc(m.cells.Gapless.Per, func(field *schema.Field) bool {
		return rows.IsZero(m.Rows.Get(i, field))
	})
}

// isMovedDraft reports whether the upsert moves a draft to another series. Such a row is locked, so
// that no other transaction issues it in its old series meanwhile.
func (m *meeting) isMovedDraft(i int, stored upsert.StoredRow) bool {
	if !rows.IsZero(stored.Get(m.cells.Field)) {
		return false
	}
	moves, err := m.moves(i, stored, "")
	return moves || err != nil
}

func (n *Insert) mayMoveRows(f *model.Format) bool {
	return len(n.assignedInputs(f)) > 0 && Refuse(n.DB, n.Tables.Server) == nil && !n.Table.IsMock
}

func (n *Insert) assignedInputs(f *model.Format) map[*schema.Field]*clause.Assignment {
	conflict := upsert.ConflictOf(n.DB.Statement)
	if !upsert.Updates(conflict, n.Tables.Server) {
		return nil
	}
	assigned := map[*schema.Field]*clause.Assignment{}
	for _, field := range f.Inputs {
		isSent := field.DBName != "" && n.isInserted(field) && !n.selection.NotSelected(field)
		if conflict.UpdateAll && isSent && upsert.InUpdateAll(field) && field.AutoCreateTime == 0 {
			assigned[field] = nil
		}
		if a := assignmentOf(conflict, field); a != nil && isIncoming(*a) {
			assigned[field] = nil
		} else if a != nil {
			assigned[field] = a
		}
	}
	delete(assigned, f.Field)
	return assigned
}

func assignmentOf(conflict clause.OnConflict, field *schema.Field) *clause.Assignment {
	for i, a := range conflict.DoUpdates {
		if field.Schema.LookUpField(table.BareName(a.Column.Name)) == field {
			return &conflict.DoUpdates[i]
		}
	}
	return nil
}

var incoming = regexp.MustCompile("(?i)^\\s*(?:[`\"]?excluded[`\"]?\\.|VALUES\\s*\\(\\s*)[`\"]?(\\w+)[`\"]?\\s*\\)?\\s*$")

// isIncoming reports whether an assignment gives a column the value that the row was sent with.
func isIncoming(a clause.Assignment) bool {
	switch value := a.Value.(type) {
	case clause.Column:
		return value.Table == "excluded" && value.Name == a.Column.Name
	case clause.Expr:
		match := incoming.FindStringSubmatch(value.SQL)
		return match != nil && match[1] == a.Column.Name
	}
	return false
}

func (m *meeting) namesNumber() bool {
	field := m.cells.Field
	isNamed := assignmentOf(m.conflict, field) != nil ||
		m.conflict.UpdateAll && model.SelectsByName(m.DB.Statement, field)
	return isNamed && upsert.Updates(m.conflict, m.Tables.Server)
}

// check refuses to drop the changed number of row i, or to move its stored row to another series.
func (m *meeting) check(i int, stored upsert.StoredRow, isChanged bool) error {
	f := m.cells.Gapless
	if a := assignmentOf(m.conflict, f.Field); a != nil && !isIncoming(*a) {
		return nil // The caller says what the number becomes.
	}
	number := textOf(rows.Unwrap(stored.Get(f.Field)))
	meansAllFields := m.conflict.UpdateAll && !m.selection.NotSelected(f.Field) || m.isImport
	if isChanged && meansAllFields && upsert.Updates(m.conflict, m.Tables.Server) {
		return errRenumbered(f, m.cells.Get(i), stored.Get(f.Field))
	}
	if rows.IsZero(stored.Get(f.Field)) {
		return nil
	}
	moves, err := m.moves(i, stored, number)
	canRecheck := len(m.Model.Schema.PrimaryFields) > 0 && (m.assignsSQL() || len(m.conflict.Where.Exprs) > 0)
	switch {
	case err != nil:
		return err
	case moves && !canRecheck:
		return errMoved(f, number)
	case !moves && (!canRecheck || !f.CallsMethod || !m.assignsSQL()): // A method may read what probing missed.
		return nil
	}
	d := doubt{format: f, number: number, before: m.structOfStored(stored), inputs: m.inputs}
	for _, field := range m.Model.Schema.PrimaryFields {
		d.key = append(d.key, clause.Eq{
			Column: table.ColumnOf(m.DB, field.DBName),
			Value:  stored.Get(field).Interface(),
		})
	}
	m.doubts = append(m.doubts, d)
	return nil
}

// assignsSQL reports whether the statement gives an input a value that only the database can work out.
func (m *meeting) assignsSQL() bool {
	isExpression := func(a *clause.Assignment) bool { return a != nil && isSQL(a.Value) }
	return slices.ContainsFunc(slices.Collect(maps.Values(m.assigned)), isExpression)
}

func (m *meeting) structOfStored(stored upsert.StoredRow) reflect.Value {
	row := reflect.New(m.Model.Schema.ModelType).Elem()
	for _, field := range m.inputs {
		field.ReflectValueOf(m.DB.Statement.Context, row).Set(stored.Get(field))
	}
	return row
}

func (m *meeting) moves(i int, stored upsert.StoredRow, number string) (bool, error) {
	if len(m.assigned) == 0 {
		return false, nil
	}
	f, ctx := m.cells.Gapless, m.DB.Statement.Context
	c := newChange(m.structOfStored(stored))
	var changed []*schema.Field
	for _, field := range m.inputs {
		value, isAssigned := m.newValue(i, field)
		if isAssigned && (m.assigned[field] != nil || !stored.HasSentValue(field)) {
			c.set(ctx, f, field, value)
			changed = append(changed, field)
		}
	}
	if changed == nil {
		return false, nil
	}
	var err error
	c.after, err = m.batch.printer.asStored(f, c.after, changed)
	return err == nil && m.batch.printer.moves(f, c, number), err
}

// newValue returns what the statement writes to a field of the row that row i meets.
func (m *meeting) newValue(i int, field *schema.Field) (value any, isAssigned bool) {
	a, isAssigned := m.assigned[field]
	if !isAssigned {
		return nil, false
	}
	if a != nil {
		return a.Value, true
	}
	sent := m.Rows.Get(i, field)
	isGenerated := func(c upsert.Column) bool { return c.Field == field && c.IsGenerated(i) }
	switch maps := m.Rows.Maps(); {
	case m.conflict.UpdateAll && slices.ContainsFunc(m.Columns, isGenerated):
		return nil, false
	case maps != nil && !sent.IsValid():
		_, isNull := maps[i][m.Rows.Key(i, field)]
		return nil, isNull
	case m.conflict.UpdateAll && field.AutoUpdateTime > 0, isAutomatic(field) && rows.IsZero(sent):
		return m.now, true
	case maps == nil && rows.IsZero(sent) && field.DefaultValueInterface != nil:
		return field.DefaultValueInterface, true
	case !sent.IsValid():
		return nil, true
	}
	return sent.Interface(), true
}

// useStored puts the stored number into a row before the INSERT. With a blank number, the row could
// fail a NOT NULL or a CHECK before the database finds the conflict.
func (m *meeting) useStored(i int, stored upsert.StoredRow) {
	c, number := m.cells, stored.Get(m.cells.Field)
	given := rows.Unwrap(c.Get(i))
	hasItAlready := given.IsValid() && given.Equal(rows.Unwrap(number))
	if m.selection.Omits(c.Field) || m.Rows.IsAbsent(i, c.Field) || hasItAlready {
		return // with no write, as goroutines may share a stored association
	}
	differs := func(field *schema.Field) bool { return !stored.HasSentValue(field) }
	switch maps := m.Rows.Maps(); {
	case slices.ContainsFunc(c.Gapless.Keyed, differs): // With other per values, the number may be another row's.
	case maps != nil:
		undo.SetKey(&m.standIns, maps[i], m.Rows.Key(i, c.Field), number.Interface())
	default:
		m.Rows.Set(i, c.Field, func(cell reflect.Value) {
			original := reflect.ValueOf(cell.Interface())
			cell.Set(number)
			m.standIns.Add(func() { cell.Set(original) })
		})
	}
	if isPrivate := m.IsImplicit && !m.IsCopied(i, c.Field); !isPrivate && !stored.IsHidden {
		m.afterwards = append(m.afterwards, func() { m.Rows.Set(i, c.Field, func(v reflect.Value) { v.Set(number) }) })
	}
}

// guardAssignment lets the statement write only the given numbers over stored
// ones, and never one that was taken for a new row.
func (m *meeting) guardAssignment(written []any) {
	field := m.cells.Field
	a := assignmentOf(m.conflict, field)
	if a == nil && written == nil || a != nil && !isIncoming(*a) {
		return
	}
	guarded := clause.Assignment{Column: columnOf(field), Value: table.ColumnOf(m.DB, field.DBName)}
	if sent := upsert.Incoming(field, m.Tables.Server); written != nil {
		guarded.Value = gorm.Expr("CASE WHEN ? IN ? THEN ? ELSE ? END", sent, written, sent, guarded.Value)
	}
	set := slices.Clone(m.conflict.DoUpdates)
	if a == nil {
		set = append(set, guarded)
	} else {
		*assignmentOf(clause.OnConflict{DoUpdates: set}, field) = guarded
	}
	m.SetAssignments(set)
}
