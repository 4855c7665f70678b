// Command gormid decodes and makes ids, lists node leases, prints the library's
// tables, and serves ids over HTTP. Run "gormid --help", or see docs/cli.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// command is one verb. Its setup declares flags, and returns what to run once they are parsed.
type command struct {
	name, arguments, summary string
	setup                    func(*flag.FlagSet) func(c console, args []string) error
}

var commands = []command{
	{"decode", "[ID...]", "Show what is inside snowflakes and UUIDs, from arguments or standard input", setupDecode},
	{"new", "[uuid|uuid1|snowflake]", "Print new ids: UUIDs by default, snowflakes with --dsn or --node", setupNew},
	{"nodes", "", "Show who holds which node, and until when", setupNodes},
	{"recover", "", "Keep ids unique after the database has lost commits", setupRecover},
	{"ddl", "mysql|postgres|sqlite", "Print the SQL that creates the library's tables", setupDDL},
	{"serve", "[COUNTER...]", "Serve ids over HTTP on Leaf's routes", setupServe},
	{"version", "", "Print the version of this program", setupVersion},
}

type console struct {
	in       io.Reader
	out, err io.Writer
}

// usageError never quotes an argument, which might be a DSN in the wrong place.
type usageError string

func (e usageError) Error() string { return string(e) }

func main() {
	os.Exit(run(console{os.Stdin, os.Stdout, os.Stderr}, os.Args[1:]))
}

func run(c console, args []string) int {
	if len(args) == 1 && slices.Contains([]string{"-version", "--version"}, args[0]) {
		args = []string{"version"}
	}
	if len(args) == 2 && args[0] == "help" {
		args = []string{args[1], "--help"}
	}
	if len(args) > 0 && slices.Contains([]string{"help", "-h", "-help", "--help"}, args[0]) {
		fmt.Fprint(c.out, overview())
		return 0
	}
	i := slices.IndexFunc(commands, func(cmd command) bool { return len(args) > 0 && cmd.name == args[0] })
	if i < 0 {
		fmt.Fprint(c.err, "gormid: missing or unknown command\n\n", overview())
		return exitUsage
	}

	cmd := commands[i]
	flags := flag.NewFlagSet(cmd.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	action := cmd.setup(flags)
	args, err := parse(flags, args[1:])
	if err == nil {
		err = action(c, args)
	}
	switch {
	case err == nil:
		return 0
	case err == errInterrupted: //nolint:errorlint // anything joined to it must be printed
		return exitFailure
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(c.out, cmd.help(flags))
		return 0
	case errors.As(err, new(usageError)):
		fmt.Fprintf(c.err, "gormid %s: %v\nRun \"gormid %[1]s --help\" for usage.\n", cmd.name, escapedLines(err))
		return exitUsage
	}
	fmt.Fprintf(c.err, "gormid %s: %v\n", cmd.name, escapedLines(err))
	return exitFailure
}

// escaped keeps text from a database or an argument from steering the terminal.
func escaped(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

func escapedLines(err error) string {
	lines := strings.Split(err.Error(), "\n")
	for i := range lines {
		lines[i] = escaped(lines[i])
	}
	return strings.Join(lines, "\n")
}

// parse takes flags before, between and after the arguments, up to a "--".
func parse(flags *flag.FlagSet, args []string) (plain []string, _ error) {
	var rest []string
	if i := slices.Index(args, "--"); i >= 0 {
		args, rest = args[:i], args[i+1:]
	}
	for {
		switch err := flags.Parse(args); {
		case errors.Is(err, flag.ErrHelp):
			return nil, err
		case err != nil && (strings.Contains(err.Error(), "@") || strings.Contains(err.Error(), "password")):
			return nil, usageError("a DSN is in the wrong place; write --dsn DSN")
		case err != nil:
			return nil, usageError(err.Error())
		case flags.NArg() == 0:
			return append(plain, rest...), nil
		}
		plain, args = append(plain, flags.Arg(0)), flags.Args()[1:]
	}
}

// isSet reports whether any of the flags was given.
func isSet(flags *flag.FlagSet, names ...string) (set bool) {
	flags.Visit(func(f *flag.Flag) { set = set || slices.Contains(names, f.Name) })
	return set
}

func overview() string {
	text := "Usage: gormid COMMAND [FLAGS]\n\n"
	for _, cmd := range commands {
		text += fmt.Sprintf("  %-7s %s\n", cmd.name, cmd.summary)
	}
	return text + "\nRun \"gormid COMMAND --help\" for its flags. The exit code is 1 on failure and 2 on wrong usage.\n"
}

func (cmd command) help(flags *flag.FlagSet) string {
	text := strings.TrimSpace("Usage: gormid "+cmd.name+" [FLAGS] "+cmd.arguments) + "\n\n" + cmd.summary + ".\n\n"
	flags.VisitAll(func(f *flag.Flag) {
		value, usage := flag.UnquoteUsage(f)
		if !slices.Contains([]string{"", "0", "0s", "false"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		text += "  " + strings.TrimSpace("--"+f.Name+" "+value) + "\n      " +
			strings.ReplaceAll(usage, "\n", "\n      ") + "\n"
	})
	return text
}
