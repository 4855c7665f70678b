//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/gormid/gormid/internal/testkit/servers"
)

// Shards cannot see a deadlock that spans them, so only the lock timeout ends one.
const vitessCnf = `bind-address = 127.0.0.1
mysqlx = OFF
innodb_flush_method = nosync
innodb_lock_wait_timeout = 2
`

const nobody = 65534

// vitess is a vttestserver, with its vtcombo and its mysqld.
type vitess struct {
	dsn string
	dir string
	cmd *exec.Cmd
}

// startVitess serves the keyspace app on two shards, and main unsharded.
func startVitess(ctx context.Context, schemaDir string) (_ *vitess, err error) {
	v := new(vitess)
	v.dir, err = os.MkdirTemp("", "gormid-vt")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			v.stop()
		}
	}()
	// The schema is copied, because the user nobody may not be able to read the checkout.
	schema, cnf := filepath.Join(v.dir, "schema"), filepath.Join(v.dir, "extra.cnf")
	log, err := os.Create(filepath.Join(v.dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if err := errors.Join(os.CopyFS(schema, os.DirFS(schemaDir)),
		os.WriteFile(cnf, []byte(vitessCnf), 0o644)); err != nil {
		return nil, err
	}
	port, err := freePorts(4)
	if err != nil {
		return nil, err
	}
	v.dsn = fmt.Sprintf("root@tcp(127.0.0.1:%d)/", port+3)

	cmd := exec.CommandContext(ctx, filepath.Join(os.Getenv("VTROOT"), "bin", "vttestserver"),
		"--port", strconv.Itoa(port), "--data-dir", v.dir, "--schema-dir", schema, "--extra-my-cnf", cnf,
		"--keyspaces", "app,main", "--num-shards", "2,1", "--replica-count", "1", "--rdonly-count", "0",
		"--vschema-ddl-authorized-users", "%",
		"--grpc-bind-address", "127.0.0.1", "--mysql-bind-host", "127.0.0.1", "--vtcombo-bind-host", "127.0.0.1")
	cmd.Dir, cmd.Stderr = v.dir, log
	cmd.Env = append(os.Environ(), "VTDATAROOT="+v.dir, "HOME="+v.dir, "TMPDIR="+v.dir)
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		if err := os.Chown(v.dir, nobody, nobody); err != nil {
			return nil, err
		}
	}
	ready, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := servers.StartAsGroup(cmd); err != nil {
		return nil, err
	}
	v.cmd = cmd
	if err := awaitVitess(cmd, ready); err != nil {
		output, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("%w\n%s", errors.Join(err, ctx.Err()), output)
	}
	return v, nil
}

// awaitVitess waits for the JSON that vttestserver prints once the schema is loaded.
func awaitVitess(cmd *exec.Cmd, stdout io.Reader) error {
	timeout := time.AfterFunc(5*time.Minute, func() { _ = cmd.Cancel() })
	defer timeout.Stop()
	return json.NewDecoder(stdout).Decode(new(json.RawMessage))
}

func (v *vitess) stop() {
	if v.cmd != nil {
		_ = v.cmd.Cancel() // it may be gone already
		_ = v.cmd.Wait()
		// Its children are not ours to wait for, and may still be writing.
		for i := 0; i < 100 && v.cmd.Cancel() == nil; i++ {
			time.Sleep(20 * time.Millisecond)
		}
	}
	_ = os.RemoveAll(v.dir)
}

// freePorts returns the first of n free ports in a row. They lie below the range
// that the system gives to outgoing connections.
func freePorts(n int) (first int, err error) {
	for range 100 {
		first, err = 20000+rand.IntN(10000), nil
		for port := first; port < first+n && err == nil; port++ {
			var listener net.Listener
			listener, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
			if err == nil {
				err = listener.Close()
			}
		}
		if err == nil {
			break
		}
	}
	return first, err
}
