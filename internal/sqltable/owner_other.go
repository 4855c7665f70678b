//go:build !unix

package sqltable

import "os"

// copyOwner has nothing to do where a file takes its rights from its folder.
func copyOwner(*os.File, os.FileInfo) {}
