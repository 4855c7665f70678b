//go:build unix

package sqltable

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
)

func TestAFileThatRootMakesBelongsToTheDatabasesOwner(t *testing.T) {
	name := filepath.Join(t.TempDir(), "app.db")
	check.Must(t, os.WriteFile(name, nil, 0o600))
	if os.Chown(name, 4321, 1234) != nil {
		t.Skip("only root may give a file away")
	}
	database, err := os.Stat(name)
	check.Must(t, err)
	check.Equal(t, makeFile(name+besideSuffix, database), true)
	made, err := os.Stat(name + besideSuffix)
	check.Must(t, err)
	stat := made.Sys().(*syscall.Stat_t)
	check.Equal(t, []uint32{stat.Uid, stat.Gid}, []uint32{4321, 1234})
}
