//go:build unix

// Package shards_test runs whole processes on several databases, since a team belongs to a process.
package shards_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
	"github.com/gormid/gormid/types"
)

type Order struct {
	ID types.ID `gorm:"primaryKey;snowflake"`
}

// small has so few nodes that processes would soon meet on one.
var small = snowflake.LeaseConfig{Layout: snowflake.JSSafe(), Window: 3 * time.Second}

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	if os.Getenv("GORMID_WORKER") != "" {
		serve()
		return
	}
	m.Run()
}

// request is one database to use, or else a number of rows to create in one that is used.
type request struct {
	Driver, DSN string
	Rows        int
}

type reply struct {
	Err string
	IDs []int64
}

// serve is an application with one plugin for all its databases.
func serve() {
	ids, dbs := gormid.New(gormid.Config{Lease: small}), map[string]*gorm.DB{}
	defer ids.Close()
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var q request
		if in.Decode(&q) != nil {
			return
		}
		var err error
		orders := make([]Order, q.Rows)
		if q.Rows > 0 {
			err = dbs[q.DSN].Create(&orders).Error
		} else {
			open := map[string]func(string) gorm.Dialector{"mysql": mysql.Open, "pgx": postgres.Open}[q.Driver]
			if dbs[q.DSN], err = gorm.Open(open(q.DSN), &gorm.Config{Logger: logger.Discard}); err == nil {
				pool, _ := dbs[q.DSN].DB()
				pool.SetMaxIdleConns(0) // so that no Create meets a connection to a server that was killed
				err = dbs[q.DSN].Use(ids)
			}
		}
		var r reply
		for _, order := range orders {
			r.IDs = append(r.IDs, int64(order.ID))
		}
		if err != nil {
			r = reply{Err: fmt.Sprint(err)}
		}
		_ = out.Encode(r) // The next read ends the process.
	}
}

type process struct {
	t    *testing.T
	in   *json.Encoder
	out  *json.Decoder
	stop func()
}

// start returns a process that uses the databases, in that order.
func start(t *testing.T, databases ...testdb.DB) *process {
	t.Helper()
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), os.Args[0])
	cmd.Env = append(os.Environ(), "GORMID_WORKER=1", "GORACE=atexit_sleep_ms=0")
	in, err := cmd.StdinPipe()
	check.Must(t, err)
	out, err := cmd.StdoutPipe()
	check.Must(t, err)
	check.Must(t, cmd.Start())
	p := &process{t, json.NewEncoder(in), json.NewDecoder(out), sync.OnceFunc(func() {
		check.Must(t, in.Close())
		check.Must(t, cmd.Wait())
	})}
	t.Cleanup(p.stop)
	for _, d := range databases {
		p.send(d, 0)
		p.receive()
	}
	return p
}

func (p *process) send(d testdb.DB, rows int) {
	check.Must(p.t, p.in.Encode(request{d.Driver, d.DSN, rows}))
}

func (p *process) receive() []int64 {
	p.t.Helper()
	var r reply
	check.Must(p.t, p.out.Decode(&r))
	check.Equal(p.t, r.Err, "")
	return r.IDs
}

// createEverywhere has all processes create rows at once, in each database in turn.
// Two on one node would seldom meet in a tick, so it fails for that alone.
func createEverywhere(t *testing.T, processes []*process, databases ...testdb.DB) (all []int64) {
	t.Helper()
	users := map[int]*process{}
	for turn := range databases {
		for i, p := range processes {
			p.send(databases[(turn+i)%len(databases)], 300)
		}
		clear(users)
		for _, p := range processes {
			ids := p.receive()
			if other := users[nodeOf(ids[0])]; other != nil {
				t.Errorf("two processes are on node %d", nodeOf(ids[0]))
			}
			users[nodeOf(ids[0])], all = p, append(all, ids...)
		}
	}
	return all
}

func nodeOf(id int64) int { return small.Layout.Decode(id).Node }
