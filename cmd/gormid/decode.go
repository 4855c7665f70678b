package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/gormid/gormid/snowflake"
)

// decoder prints one row for each id, and reports bad ones as it goes.
type decoder struct {
	layout        snowflake.Layout
	swapped, json bool

	out       *bufio.Writer
	errs      io.Writer
	good, bad int
}

func setupDecode(flags *flag.FlagSet) func(console, []string) error {
	var d decoder
	layoutFlag(flags, &d.layout)
	flags.BoolVar(&d.json, "json", false, "print one JSON object a line")
	flags.BoolVar(&d.swapped, "swapped", false, "read UUIDs without dashes as the hex of MySQL's UUID_TO_BIN(u, 1)")
	return func(c console, args []string) (err error) {
		d.out, d.errs = bufio.NewWriter(c.out), c.err
		for i, arg := range args {
			d.decode("argument", i+1, clean(arg))
		}
		if len(args) == 0 {
			err = d.decodeColumn(newColumn(flushBeforeRead{c.in, d.out}))
		}
		if err = errors.Join(err, d.out.Flush()); err == nil && d.bad > 0 {
			err = fmt.Errorf("%d of %d could not be decoded", d.bad, d.bad+d.good)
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

func (d *decoder) decodeColumn(c *column) error {
	var (
		heading     string
		headingLine int
	)
	for {
		switch cell, err := c.next(); {
		case errors.Is(err, io.EOF):
			// With nothing under it, a word is a heading only if it reads like one.
			if heading != "" && d.good+d.bad == 0 && !strings.HasSuffix(strings.ToLower(heading), "id") {
				d.decode("line", headingLine, heading)
			}
			return nil
		case errors.Is(err, errLongLine):
			d.report("line", c.number, err)
		case err != nil:
			return err
		case heading == "" && d.good+d.bad == 0 && isHeading(cell) && len(cell) != 32 && len(cell) != 36:
			heading, headingLine = cell, c.number
		default:
			d.decode("line", c.number, cell)
		}
	}
}

func (d *decoder) decode(place string, number int, cell string) {
	f, err := inspect(cell, d.layout, d.swapped)
	if err != nil {
		d.report(place, number, err)
		return
	}
	// A failed write shows at the next flush.
	if d.good++; d.json {
		_ = json.NewEncoder(d.out).Encode(f)
		return
	}
	if d.good == 1 {
		d.printRow("ID", "TYPE", "TIME", "NODE", "SEQUENCE", "SHARD")
	}
	when := cmp.Or(f.Time, "-")
	if f.Version != nil {
		d.printRow(f.ID, fmt.Sprint("uuid v", *f.Version), when, "-", "-", "-")
	} else {
		d.printRow(f.ID, f.Type, when, fmt.Sprint(f.Node), fmt.Sprint(f.Sequence), fmt.Sprint(f.Shard))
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
