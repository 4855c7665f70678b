package main

import (
	"errors"
	"flag"
	"fmt"
	"strings"

	"github.com/gormid/gormid/internal/dialect"
)

var dialects = map[string]dialect.Dialect{
	"mysql": dialect.MySQL, "mariadb": dialect.MySQL, "postgres": dialect.Postgres, "postgresql": dialect.Postgres, "sqlite": dialect.SQLite,
}

func setupDDL(flags *flag.FlagSet) func(console, []string) error {
	var nodeTable string
	nodeTableFlag(flags, &nodeTable)
	counterTable := counterTableFlag(flags)
	return func(c console, args []string) error {
		d, ok := dialects[strings.ToLower(strings.Join(args, " "))]
		if !ok {
			return usageError("name one of mysql, postgres and sqlite")
		}
		nodes, nodesErr := dialect.Nodes.DDL(d, nodeTable)
		counters, countersErr := dialect.Counters.DDL(d, *counterTable)
		if err := errors.Join(nodesErr, countersErr); err != nil {
			return usageError(err.Error())
		}
		_, err := fmt.Fprintf(c.out, "%s;\n\n%s;\n", nodes, counters)
		return err
	}
}
