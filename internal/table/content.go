package table

import (
	"github.com/gormid/gormid/internal/idfield"
	"github.com/gormid/gormid/internal/server"
)

// Content is the form in which a column would keep an id.
type Content int32

// Bytes may be text too, but UUIDBytes has no room for an id's text.
const (
	Uncertain Content = iota
	Numbers
	Characters
	Bytes
	UUIDBytes
	UUIDs // of the server's own type
)

// ContentOf goes by the type of a column of c's table. Any column of SQLite keeps any value, so
// there it goes by the first value, or if it is to look again, by the highest: bytes, then text, then numbers.
func (c Conn) ContentOf(column *Column, again bool) Content {
	if !c.Server.KeepsAnyValue {
		return column.Type.content()
	}
	if known := Content(column.sampled.Load()); known != Uncertain && !again {
		return known
	}
	name := server.SQLite.Quote(column.Name)
	value := "SELECT " + name + " AS v FROM " + c.Table + " WHERE v IS NOT NULL LIMIT 1"
	if again {
		value = "SELECT max(" + name + ") AS v FROM " + c.Table
	}
	if server.IsBusy(c.LockFile()) {
		return Uncertain
	}
	records, err := c.Reader().Records("SELECT typeof(v) AS type, length(v) AS length FROM (" +
		value + ") WHERE v IS NOT NULL")
	if err != nil {
		return Uncertain
	}
	declared := ParseType(column.Type.Name, server.SQLite)
	if len(records) == 0 {
		return c.contentWhenEmpty(column, declared)
	}
	content := map[string]Content{
		"integer": Numbers,
		"real":    Numbers,
		"text":    Characters,
		"blob":    Bytes,
	}[records[0]["type"]]
	if content == Bytes && records[0]["length"] == "16" {
		content = UUIDBytes
	} else if content == Numbers && !declared.IsNumber() {
		content = Bytes // It is meant for values of any kind.
	}
	column.sampled.Store(int32(content))
	return content
}

// contentWhenEmpty asks the process's models about a blob, which may be meant for anything.
func (c Conn) contentWhenEmpty(column *Column, declared Type) Content {
	switch {
	case declared.Class == Binary && idfield.IsUUIDColumn(BareName(c.Table), column.Name):
		return UUIDBytes
	case declared.IsNumber():
		return Numbers
	}
	return Uncertain
}

func (t Type) content() Content {
	switch {
	case t.IsNumber():
		return Numbers
	case t.Class == Binary && t.Size == 16:
		return UUIDBytes
	case t.Class == Binary:
		return Bytes
	case t.Class == Text:
		return Characters
	case t.Class == NativeUUID:
		return UUIDs
	}
	return Uncertain
}
