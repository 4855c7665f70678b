// Package server describes a database server: its family, and what it can do and
// needs. Callers ask those things, and never what a server is called, so a new
// server is added here alone. It imports neither GORM nor a driver.
package server

import "strings"

// Family is a group of servers that share their SQL and their catalog.
type Family int

// MariaDB, TiDB and Vitess are of the MySQL family.
const (
	Unknown Family = iota
	MySQL
	Postgres
	SQLite
)

// Server is what is known of one server. It is shared, so it must not be changed.
// The zero value is a server of which nothing is known.
type Server struct {
	Family Family

	// Columns and values.

	UUIDColumn        string // the type for a UUID field with no type tag
	HasUUIDType       bool
	BindsUUIDAsText   bool // the driver is given a UUID's text, and not its 16 bytes
	KeepsAnyValue     bool // a column's type is only a hint, so one column may hold text, bytes and numbers
	IntegersAreWide   bool // every integer has 64 bits, whatever its column's type says
	TimesAreText      bool // it stores and compares a time as the text that the driver sent
	CountsByRowID     bool // an auto-increment key is the row's own number, and has no index
	ComparesAsDoubles bool // text is compared with an integer that way, so neighbouring ids are equal
	RefusesBadText    bool // it will not compare a text column with bytes that are not in its character set
	PadsChars         bool // it reads a char column back with spaces at its end
	CannotAlterKeys   bool // it refuses to change the type or the auto-increment of a key
	MatchesKeyTypes   bool // both ends of a foreign key must have one type
	MaySkipChecks     bool // a session can store rows that break a CHECK

	// The catalog.

	CatalogStartsSnapshot bool // a question about a table counts as the transaction's first read
	HidesTriggers         bool // it has triggers, and shows them only to an account that may change them

	// Upserts.

	// ConflictsOnAnyKey means that an upsert ignores the key that it names. Its row
	// count has 1 for a new row, 2 for an updated row and 0 for an unchanged one.
	ConflictsOnAnyKey bool
	// ReadsSnapshot means that a write may meet a row that is newer than the
	// transaction's snapshot, and that only a locking read sees that row.
	ReadsSnapshot   bool
	SnapshotAtBegin bool // the snapshot is taken by BEGIN, and not by the first plain read
	LocksGaps       bool // a locking read that finds no row keeps other writers from inserting near it
	UnionDropsLocks bool // FOR UPDATE is lost from the parts of a UNION
	// MayIsolateSnapshots means that a session can be set to refuse a write to any row
	// that is newer than its snapshot. IsolatesSnapshots asks a session.
	MayIsolateSnapshots bool

	// Transactions.

	LocksFile      bool // there is one writer at a time, no FOR UPDATE, and no replica
	DDLCommits     bool // CREATE TABLE commits an open transaction
	FailureAborts  bool // after a statement has failed, its transaction refuses all others
	CommitsByShard bool // a transaction may commit on one shard and fail on another
	IsDistributed  bool // the server that answers has no data of its own, so its restart says nothing
}

var (
	unknown = Server{UUIDColumn: "binary(16)"}

	mysql = Server{
		Family: MySQL, UUIDColumn: "binary(16)", ComparesAsDoubles: true, RefusesBadText: true, MatchesKeyTypes: true,
		ConflictsOnAnyKey: true, ReadsSnapshot: true, LocksGaps: true, DDLCommits: true,
		CatalogStartsSnapshot: true, HidesTriggers: true,
	}
	mysql5  = mysql.with(func(s *Server) { s.RefusesBadText, s.CatalogStartsSnapshot = false, false })
	mariaDB = mysql5.with(func(s *Server) { s.HasUUIDType, s.MaySkipChecks = true, true })
	tiDB    = mysql.with(func(s *Server) {
		s.SnapshotAtBegin = true
		s.LocksGaps = false
		s.CannotAlterKeys = true
		s.HidesTriggers = false
		s.IsDistributed = true
	})
	vitess = mysql.with(func(s *Server) {
		s.UnionDropsLocks, s.CommitsByShard, s.HidesTriggers, s.IsDistributed = true, true, false, true
	})

	postgres = Server{
		Family:          Postgres,
		UUIDColumn:      "uuid",
		HasUUIDType:     true,
		BindsUUIDAsText: true,
		PadsChars:       true,
		FailureAborts:   true,
	}
	// Under another driver name, the tables may have bytea columns. pgx stores 16
	// bytes in a uuid column just as well.
	renamedPostgres = postgres.with(func(s *Server) { s.BindsUUIDAsText = false })

	sqlite = Server{
		Family: SQLite, UUIDColumn: "blob",
		KeepsAnyValue: true, IntegersAreWide: true, TimesAreText: true, CountsByRowID: true, LocksFile: true,
	}
	// With another column type, AutoMigrate would rebuild the tables that this driver has made.
	sqlite3 = sqlite.with(func(s *Server) { s.UUIDColumn = "binary(16)" })
)

func (s Server) with(change func(*Server)) Server {
	change(&s)
	return s
}

// Driver is what a GORM dialector knows of its server without asking it.
type Driver interface {
	Name() string
	BytesType() string // its name for a column of bytes
	Version() string   // what a server of the MySQL family told it, or ""
}

// OfDriver describes the server behind d. It sends no SQL and allocates nothing,
// so it may be called for each value that is bound.
func OfDriver[D Driver](d D) *Server {
	switch d.Name() {
	case "mysql":
		return OfMySQLVersion(d.Version())
	case "postgres":
		return &postgres
	case "sqlite":
		return &sqlite
	case "sqlite3":
		return &sqlite3
	}
	// A driver may have a name of its own. No other family uses these two types.
	switch d.BytesType() {
	case "longblob":
		return OfMySQLVersion(d.Version())
	case "bytea":
		return &renamedPostgres
	}
	return &unknown
}

// OfMySQLVersion describes a server of the MySQL family by its VERSION(), which may
// be followed by its version_comment.
func OfMySQLVersion(version string) *Server {
	switch {
	case strings.Contains(version, "MariaDB"):
		return &mariaDB
	case strings.Contains(version, "TiDB"):
		return &tiDB
	// Vitess can be set to give any version, but its comment always tells how it was built.
	case strings.Contains(version, "Vitess"), strings.Contains(version, "Git revision"):
		return &vitess
	case strings.HasPrefix(version, "5."):
		return &mysql5
	}
	return &mysql
}
