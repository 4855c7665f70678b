//go:build unix

package sqltable

import (
	"os"
	"syscall"
)

// copyOwner does what the process may: root can give a file away, and others only to a group of theirs.
func copyOwner(to *os.File, from os.FileInfo) {
	if stat, ok := from.Sys().(*syscall.Stat_t); ok {
		_ = to.Chown(-1, int(stat.Gid))
		_ = to.Chown(int(stat.Uid), -1)
	}
}
