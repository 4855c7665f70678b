package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gormid/gormid/internal/lease"
	"github.com/gormid/gormid/internal/sqltable"
	"github.com/gormid/gormid/snowflake"
)

func layoutFlag(flags *flag.FlagSet, l *snowflake.Layout) {
	*l = snowflake.Twitter()
	flags.Func("layout", "the snowflake `LAYOUT`: twitter (the default), jssafe or discord; or settings such as\n"+
		"epoch=2025-01-01,tick=1ms,time=41,node=10,sequence=8,shard=4,datacenter=2;\n"+
		"or a preset and then settings, such as twitter,epoch=2025-01-01",
		func(text string) (err error) {
			*l, err = parseLayout(text)
			return err
		})
}

// leaseFlags declares the flags that must agree with the other processes of an id space.
func leaseFlags(flags *flag.FlagSet) *snowflake.LeaseConfig {
	var config snowflake.LeaseConfig
	layoutFlag(flags, &config.Layout)
	nodeTableFlag(flags, &config.Table)
	flags.IntVar(&config.FirstNode, "first-node", 0, "the lowest `NODE` to lease")
	flags.IntVar(&config.Nodes, "nodes", 0, "the `COUNT` of nodes to lease from (default all)")
	flags.DurationVar(&config.Window, "window", 0,
		"the `DURATION` to reserve ahead (by default 10s at first, growing to 5m)")
	return &config
}

func nodeTableFlag(flags *flag.FlagSet, name *string) {
	flags.StringVar(name, "table", sqltable.Nodes.DefaultName, "the node `TABLE`")
}

func counterTableFlag(flags *flag.FlagSet) *string {
	return flags.String("segment-table", sqltable.Counters.DefaultName, "the counter `TABLE`")
}

func shardsFlag(flags *flag.FlagSet, shards *int) {
	flags.Func("shards", "the `NUMBER` of shards, as in the shards tag", func(text string) (err error) {
		*shards, err = strconv.Atoi(text)
		if err != nil || *shards < 1 {
			return errors.New("want a number from 1 up")
		}
		return nil
	})
}

func layoutAt(dsn, table string) (snowflake.Layout, error) {
	db, err := openDatabase(dsn, toRead)
	if err != nil {
		return snowflake.Layout{}, err
	}
	defer db.Close()
	return recordedLayout(context.Background(), db, table)
}

// recordedLayout changes nothing in the database.
func recordedLayout(ctx context.Context, db *sql.DB, name string) (snowflake.Layout, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	table, err := sqltable.Open(ctx, db, sqltable.Nodes, name)
	if err != nil {
		return snowflake.Layout{}, err
	}
	s, err := lease.SQL{Table: table}.Read(ctx, 0, 0)
	switch {
	case errors.Is(err, lease.ErrNoTable) || err == nil && len(s.Rows) == 0:
		return snowflake.Layout{}, fmt.Errorf("%s records no layout in this database; "+
			"check --dsn and --table, or give --layout", name)
	case err != nil:
		return snowflake.Layout{}, fmt.Errorf("reading %s: %w", table.Name, err)
	}
	l, _, err := layoutAndTime(ctx, table, s)
	return l, err
}

// parseLayout also reads the layouts that a node table records.
func parseLayout(text string) (snowflake.Layout, error) {
	l := snowflake.Layout{Tick: time.Millisecond}
	settings := strings.Split(text, ",")
	if name := strings.ToLower(strings.TrimSpace(settings[0])); !strings.Contains(name, "=") {
		l, settings = snowflake.Twitter(), settings[1:]
		switch name {
		case "twitter":
		case "jssafe":
			l = snowflake.JSSafe()
		case "discord":
			l.Epoch = time.UnixMilli(1420070400000)
		default:
			return l, errors.New("the presets are twitter, jssafe and discord")
		}
	}
	widths := map[string]*int{
		"time": &l.TimeBits, "node": &l.NodeBits, "sequence": &l.SequenceBits,
		"shard": &l.ShardBits, "datacenter": &l.DatacenterBits,
	}
	for _, setting := range settings {
		var err error
		switch name, value, _ := strings.Cut(strings.TrimSpace(setting), "="); {
		case name == "epoch":
			l.Epoch, err = parseEpoch(value)
		case name == "tick":
			l.Tick, err = time.ParseDuration(value)
		case widths[name] != nil:
			*widths[name], err = strconv.Atoi(value)
		default:
			err = errors.New("the settings are epoch, tick, time, node, sequence, shard and datacenter")
		}
		if err != nil {
			return l, fmt.Errorf("%s: %w", setting, err)
		}
	}
	if l == (snowflake.Layout{}) { // which would mean Twitter's
		return l, errors.New("the layout is empty")
	}
	return l, l.Validate()
}

func parseEpoch(text string) (time.Time, error) {
	for _, format := range []string{time.RFC3339Nano, time.DateOnly} {
		if t, err := time.Parse(format, text); err == nil {
			return t, nil
		}
	}
	// A smaller number is far more likely to be seconds than a day in the early 1970s.
	if millis, err := strconv.ParseInt(text, 10, 64); err == nil && (millis == 0 || millis >= 1e11) {
		return time.UnixMilli(millis), nil
	}
	return time.Time{}, errors.New("want a date, an RFC 3339 time, or Unix milliseconds (not seconds)")
}
