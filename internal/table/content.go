package table

import "github.com/gormid/gormid/internal/server"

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
	if !c.Server.LooseTypes {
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
	records, err := c.Reader().Records("SELECT typeof(v) AS type, length(v) AS length FROM (" + value + ") WHERE v IS NOT NULL")
	if err != nil {
		return Uncertain
	}
	if len(records) == 0 {
		return declaredContent(column.Type.Name)
	}
	content := map[string]Content{"integer": Numbers, "real": Numbers, "text": Characters, "blob": Bytes}[records[0]["type"]]
	if content == Bytes && records[0]["length"] == "16" {
		content = UUIDBytes
	}
	column.sampled.Store(int32(content))
	return content
}

// declaredContent is for an empty column of SQLite, where AutoMigrate keeps a UUID in a blob.
func declaredContent(name string) Content {
	switch t := ParseType(name, server.SQLite); {
	case t.Class == Binary && t.Size == 0:
		return UUIDBytes
	case t.Class == Binary, t.IsNumber():
		return t.content()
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
