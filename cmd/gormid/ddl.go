package main

import (
	"errors"
	"flag"
	"fmt"
	"strings"

	"github.com/gormid/gormid/internal/server"
	"github.com/gormid/gormid/internal/sqltable"
)

var dialects = map[string]server.Family{
	"mysql": server.MySQL, "mariadb": server.MySQL, "postgres": server.Postgres,
	"postgresql": server.Postgres, "sqlite": server.SQLite,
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
		nodes, nodesErr := sqltable.Nodes.DDL(d, nodeTable)
		counters, countersErr := sqltable.Counters.DDL(d, *counterTable)
		series, seriesErr := sqltable.Series.DDL(d, "")
		if err := errors.Join(nodesErr, countersErr, seriesErr); err != nil {
			return usageError(err.Error())
		}
		_, err := fmt.Fprintf(c.out, "%s;\n\n%s;\n\n%s;\n", nodes, counters, series)
		return err
	}
}
