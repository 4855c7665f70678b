package main

import (
	"cmp"
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
)

func setupVersion(*flag.FlagSet) func(console, []string) error {
	return func(c console, args []string) error {
		if len(args) > 0 {
			return usageError("it takes no arguments")
		}
		// The go command records the module's version, or one made from the checkout's commit.
		var version string
		if info, ok := debug.ReadBuildInfo(); ok {
			version = info.Main.Version
		}
		_, err := fmt.Fprintf(c.out, "gormid %s %s %s/%s\n", cmp.Or(version, "(devel)"),
			runtime.Version(), runtime.GOOS, runtime.GOARCH)
		return err
	}
}
