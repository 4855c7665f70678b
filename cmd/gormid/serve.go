package main

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/gormid/gormid/segment"
	"github.com/gormid/gormid/snowflake"
)

// Both are longer than a generator ever waits for its database.
const (
	requestTimeout = 8 * time.Second
	drainTimeout   = 10 * time.Second
)

func setupServe(flags *flag.FlagSet) func(console, []string) error {
	var s service
	dsn, config, counterTable := dsnFlag(flags), leaseFlags(flags), counterTableFlag(flags)
	address := flags.String("listen", "127.0.0.1:8080", "the `ADDRESS` to listen on; there is no authentication")
	gap := flags.Int64("failover-gap",
		0, "how many `IDS` every counter jumps after a failover or restore, or -1 for none;\n"+
			"by default each gap suits its counter's load")
	flags.Func("segment", "the `NAME` of a counter to serve; repeat the flag for more.\n"+
		"Once it is given, further arguments are counter names too", func(name string) error {
		s.names = append(s.names, name)
		return nil
	})

	return func(c console, args []string) (err error) {
		if len(args) > 0 && len(s.names) == 0 {
			return usageError("give the first counter as --segment NAME, and the database as --dsn")
		}
		s.names = append(s.names, args...)
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		logger := slog.New(slog.NewTextHandler(c.err, nil))
		config.Logger = logger

		db, err := connect(ctx, *dsn, toCreate)
		if err != nil {
			return err
		}
		defer db.Close()
		listener, err := net.Listen("tcp", *address)
		if err != nil {
			return err
		}
		defer listener.Close()

		if len(s.names) > 0 {
			store, err := segment.SQL(ctx, db, segment.SQLConfig{Table: *counterTable, FailoverGap: *gap})
			if err != nil {
				return err
			}
			s.counters = segment.New(store, segment.Config{Logger: logger})
			defer s.counters.Close()
		}
		// This takes no id. It finds a bad name or missing rights before any client does.
		for _, name := range s.names {
			if err := s.counters.Advance(ctx, name, 0); err != nil {
				return err
			}
		}
		s.snowflakes, err = snowflake.Lease(ctx, db, *config)
		if err != nil {
			return err
		}
		logger.Info("listening", "address", listener.Addr().String(), "node", s.snowflakes.Status().Node)
		return errors.Join(serveUntil(ctx, listener, s.handler(), logger), s.snowflakes.Close())
	}
}

// serveUntil drains the requests under way once ctx ends, and cuts off those that take too long.
func serveUntil(ctx context.Context, listener net.Listener, handler http.Handler, logger *slog.Logger) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       drainTimeout,
		WriteTimeout:      drainTimeout,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    16 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	if err := server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	logger.Warn("closing connections whose requests did not finish in time", "waited", drainTimeout)
	return server.Close()
}
