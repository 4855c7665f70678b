package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
)

// decoder prints one row for each id, and reports bad ones as it goes.
type decoder struct {
	reading
	json bool

	out           *bufio.Writer
	errs          io.Writer
	good, bad     int
	looksExported bool // the input has rows of several cells, or title lines
}

func setupDecode(flags *flag.FlagSet) func(console, []string) error {
	var d decoder
	layoutFlag(flags, &d.layout)
	var table string
	dsn := flags.String("dsn", "", "read the layout from this database: "+
		"a `DSN` as for the command nodes, or \"\" for $GORMID_DSN")
	nodeTableFlag(flags, &table)
	shardsFlag(flags, &d.shards)
	flags.BoolVar(&d.json, "json", false, "print one JSON object a line")
	flags.BoolVar(&d.swapped, "swapped", false, "read UUIDs without dashes as the hex of MySQL's UUID_TO_BIN(u, 1)")
	column := flags.String("column", "", "read the column with this `NAME` from a CSV or TSV export, which is\n"+
		"standard input or the file that the only argument names")
	return func(c console, args []string) (err error) {
		d.out, d.errs = bufio.NewWriter(c.out), c.err
		if isSet(flags, "dsn", "table") {
			if isSet(flags, "layout") {
				return usageError("--dsn takes the place of --layout; give one or the other")
			}
			d.layout, err = layoutAt(*dsn, table)
			if err != nil {
				return err
			}
		}
		switch {
		case isSet(flags, "column"):
			err = d.decodeExport(c.in, args, *column)
		case len(args) == 0:
			err = d.decodeLines(newLines(flushBeforeRead{c.in, d.out}, maxLine))
		default:
			for i, arg := range args {
				d.decode("argument", i+1, clean(arg))
			}
		}
		if err = errors.Join(err, d.out.Flush()); err == nil && d.bad > 0 {
			err = fmt.Errorf("%d of %d could not be decoded", d.bad, d.bad+d.good)
			if d.looksExported {
				err = fmt.Errorf("%w; for a CSV or TSV export, name the column of ids with --column NAME", err)
			}
		}
		return err
	}
}

// flushBeforeRead shows results before it waits for more input.
type flushBeforeRead struct {
	in  io.Reader
	out *bufio.Writer
}

func (f flushBeforeRead) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(p)
}

// decodeLines reads ids as people paste and export them, one a line.
func (d *decoder) decodeLines(l *lines) error {
	var (
		heading     string
		headingLine int
	)
	for {
		line, err := l.next()
		cell := clean(line)
		hasCells := strings.ContainsAny(cell, separators) && !scientific.MatchString(cell)
		d.looksExported = d.looksExported || errors.Is(err, errLongLine) || hasCells
		switch {
		case errors.Is(err, io.EOF):
			// With nothing under it, a word is a heading only if it reads like one.
			if heading != "" && d.good+d.bad == 0 && !strings.HasSuffix(strings.ToLower(heading), "id") {
				d.decode("line", headingLine, heading)
			}
			return nil
		case errors.Is(err, errLongLine):
			d.report("line", l.number, err)
		case err != nil:
			return err
		case frame.MatchString(cell):
		case heading == "" && d.good+d.bad == 0 && isHeading(cell) && len(cell) != 32 && len(cell) != 36:
			heading, headingLine = cell, l.number
		default:
			d.looksExported = d.looksExported || d.good == 0 && isHeading(cell) && len(cell) < 32
			d.decode("line", l.number, cell)
		}
	}
}

func (d *decoder) decodeExport(in io.Reader, files []string, column string) error {
	switch {
	case wordMarks.Replace(clean(column)) == "":
		return usageError("--column needs the name that the header gives the column")
	case len(files) > 1:
		return usageError("--column reads one file, or standard input")
	case len(files) == 1 && files[0] != "-":
		file, err := os.Open(files[0])
		if err != nil {
			return fmt.Errorf("with --column, the argument is a file, and it cannot be opened: %w", errors.Unwrap(err))
		}
		defer file.Close()
		in = file
	}
	for e := (export{lines: newLines(flushBeforeRead{in, d.out}, maxRow), name: column}); ; {
		switch cell, err := e.next(); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.As(err, new(lineError)):
			d.report("line", e.rowNumber, err)
		case err != nil:
			return err
		default:
			d.decode("line", e.rowNumber, cell)
		}
	}
}

func (d *decoder) decode(place string, number int, cell string) {
	f, err := d.inspect(cell)
	if err != nil {
		d.report(place, number, err)
		return
	}
	// A failed write shows at the next flush.
	d.good++
	if d.json {
		_ = json.NewEncoder(d.out).Encode(f)
		return
	}
	if d.good == 1 {
		d.printRow("ID", "TYPE", "TIME", "NODE", "SEQUENCE", "SHARD")
	}
	when, shard := cmp.Or(f.Time, "-"), "-"
	if f.Shard != nil {
		shard = fmt.Sprint(*f.Shard)
	}
	if f.Version != nil {
		d.printRow(f.ID, fmt.Sprint("uuid v", *f.Version), when, "-", "-", shard)
	} else {
		d.printRow(f.ID, f.Type, when, fmt.Sprint(f.Node), fmt.Sprint(f.Sequence), shard)
	}
}

// printRow has fixed widths, since rows are printed as they come.
func (d *decoder) printRow(id, kind, when, node, sequence, shard string) {
	fmt.Fprintf(d.out, "%-36s  %-9s  %-28s  %4s  %8s  %5s\n", id, kind, when, node, sequence, shard)
}

func (d *decoder) report(place string, number int, err error) {
	d.bad++
	_ = d.out.Flush() // keeps the order on a terminal; a failure shows at the last flush
	fmt.Fprintf(d.errs, "gormid decode: %s %d: %v\n", place, number, err)
}
