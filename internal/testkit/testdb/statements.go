package testdb

import (
	"context"
	"sync"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

// Statements is a GORM logger that keeps the SQL it sees.
type Statements struct {
	logger.Interface
	mu  sync.Mutex
	sql []string
}

// Record returns a session on db, and the statements that it will run.
func Record(db *gorm.DB) (*gorm.DB, *Statements) {
	s := &Statements{Interface: logger.Discard}
	return db.Session(&gorm.Session{Logger: s}), s
}

// Trace implements logger.Interface.
func (s *Statements) Trace(_ context.Context, _ time.Time, statement func() (string, int64), _ error) {
	sql, _ := statement()
	s.add(sql)
}

func (s *Statements) add(sql string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sql = append(s.sql, sql)
}

// Take returns the statements since the last call.
func (s *Statements) Take() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	sql := s.sql
	s.sql = nil
	return sql
}
