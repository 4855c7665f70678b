package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
	"github.com/gormid/gormid/uuidbin"
)

// errInterrupted is not printed, since standard error may lead to the same stalled reader.
var errInterrupted = errors.New("interrupted")

func setupNew(flags *flag.FlagSet) func(console, []string) error {
	dsn, config := dsnFlag(flags), leaseFlags(flags)
	count := flags.Int("count", 1, "the `NUMBER` of ids to print")
	flags.IntVar(count, "n", 1, "the same `NUMBER` as --count")
	node := flags.Int("node", 0, "a fixed `NODE` that nothing else uses, instead of a lease")
	var (
		prefix idtext.Prefix
		shards int
	)
	shard := flags.Int("shard", 0, "make snowflakes that fall on this `SHARD` of --shards")
	shardsFlag(flags, &shards)
	flags.Func("prefix", "write prefixed ids that start with this `NAME` and an underscore",
		func(name string) (err error) {
			prefix, err = idtext.NewPrefix(name)
			return err
		})

	return func(c console, args []string) error {
		fixed := isSet(flags, "node")
		leased := isSet(flags, "dsn", "table", "first-node", "nodes", "window")
		snowflakeFlags := fixed || leased || isSet(flags, "layout", "shard")
		sort := "uuid"
		if len(args) > 0 {
			sort = args[0]
		} else if snowflakeFlags {
			sort = "snowflake"
		}
		newUUID := map[string]func() [16]byte{"uuid": uuidbin.NewV7, "uuid1": uuidbin.NewV1}[sort]

		batch := snowflakes{*count, prefix, *shard, shards}

		// A closed pipe must not end the process before it gives its node back.
		signal.Ignore(syscall.SIGPIPE)
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		switch {
		case len(args) > 1 || newUUID == nil && sort != "snowflake":
			return usageError("name one of uuid, uuid1 and snowflake")
		case *count < 0:
			return usageError("--count is negative")
		case isSet(flags, "shard") != isSet(flags, "shards"):
			return usageError("--shard and --shards go together")
		case newUUID != nil && snowflakeFlags:
			return usageError("a UUID needs no database, node, layout or shard")
		case newUUID != nil:
			return printIDs(ctx, c.out, *count, func() (string, error) {
				if prefix != "" {
					return string(prefix.AppendUUID(nil, newUUID())), nil
				}
				return types.UUID(newUUID()).String(), nil
			})
		case fixed && leased:
			return usageError("--node takes the place of a lease; give one or the other")
		case fixed:
			g, err := snowflake.New(config.Layout, *node)
			if err != nil {
				return usageError(err.Error())
			}
			return batch.print(ctx, c.out, g)
		}
		// Only a layout that was named may start an id space.
		mode := toWrite
		if isSet(flags, "layout") {
			mode = toCreate
		}
		db, err := connect(ctx, *dsn, mode)
		if err != nil {
			return err
		}
		defer db.Close()
		if !isSet(flags, "layout") {
			config.Layout, err = recordedLayout(ctx, db, config.Table)
			if err != nil {
				return err
			}
		}
		g, err := snowflake.Lease(ctx, db, *config)
		if err != nil {
			return err
		}
		return batch.print(ctx, c.out, g)
	}
}

// snowflakes is what the flags ask of a generator.
type snowflakes struct {
	count         int
	prefix        idtext.Prefix
	shard, shards int
}

func (s snowflakes) print(ctx context.Context, w io.Writer, g *snowflake.Generator) error {
	next := g.Next
	if s.shards > 0 {
		next = func(ctx context.Context) (int64, error) { return g.NextForShard(ctx, s.shard, s.shards) }
	}
	err := printIDs(ctx, w, s.count, func() (string, error) {
		id, err := next(ctx)
		if s.prefix != "" {
			return string(s.prefix.AppendInteger(nil, id)), err
		}
		return types.ID(id).String(), err
	})
	if closeErr := g.Close(); closeErr != nil {
		return errors.Join(err, closeErr)
	}
	return err
}

// printIDs returns when ctx ends, even from a write that its reader never takes.
func printIDs(ctx context.Context, w io.Writer, count int, next func() (string, error)) error {
	done := make(chan error, 1)
	go func() { done <- writeLines(w, count, next) }()
	select {
	case <-ctx.Done():
		return errInterrupted
	case err := <-done:
		if errors.Is(err, syscall.EPIPE) {
			return nil // the reader has all that it wants
		}
		return err
	}
}

// writeLines puts only whole lines into each write. Half a snowflake, as an
// interrupt could leave, would look like another id.
func writeLines(w io.Writer, count int, next func() (string, error)) error {
	out := bufio.NewWriter(w)
	for range count {
		id, err := next()
		if err != nil {
			return errors.Join(err, out.Flush())
		}
		line := id + "\n"
		if out.Available() < len(line) {
			_ = out.Flush() // the next write returns its error
		}
		if _, err := out.WriteString(line); err != nil {
			return err
		}
	}
	return out.Flush()
}
