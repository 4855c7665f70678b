//go:build unix

package servers

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Pair is a primary and an asynchronous replica that follows it.
type Pair struct {
	Primary, Replica *Server
	postgres         bool
}

// StartPair runs a pair of "postgres" or "mysql" servers. The flags are for a Postgres standby.
func StartPair(name string, standbyFlags ...string) (_ *Pair, err error) {
	p := &Pair{postgres: name == "postgres"}
	defer func() {
		if err != nil {
			p.Stop()
		}
	}()
	if p.postgres {
		p.Primary, err = Start(name)
		if err != nil {
			return nil, err
		}
		p.Replica, err = start(name, func(s *Server, port string) ([]string, error) {
			return postgresArgs(port), s.run(Tool(name, "pg_basebackup"), "-d",
				p.Primary.DSN, "-D", "data", "-R", "-c", "fast", "--no-sync")
		}, standbyFlags...)
		return p, err
	}
	// The replica starts from a copy of the new data folder, which is quicker than making one.
	p.Primary, err = start(name, func(primary *Server, port string) ([]string, error) {
		args, err := prepareMySQL(primary, port)
		if err != nil {
			return nil, err
		}
		p.Replica, err = start(name, func(s *Server, port string) ([]string, error) {
			data := filepath.Join(s.dir, "data")
			// Without auto.cnf, the copy gets a server_uuid of its own.
			return mysqlArgs(s, port), errors.Join(os.CopyFS(data, os.DirFS(filepath.Join(primary.dir, "data"))),
				os.Remove(filepath.Join(data, "auto.cnf")))
		}, "--server-id=2")
		return args, err
	}, "--log-bin=binlog", "--sync-binlog=0", "--server-id=1")
	if err != nil {
		return nil, err
	}
	return p, p.Replica.exec("SET GLOBAL super_read_only = ON",
		"CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = "+
			p.Primary.port+", SOURCE_USER = 'root', GET_SOURCE_PUBLIC_KEY = 1",
		"START REPLICA")
}

// StartPgpool puts Pgpool-II before a Postgres pair. It sends the standby every read
// that it can, also one that calls a volatile function. Stop it before the pair.
func (p *Pair) StartPgpool() (*Server, error) {
	return start("pgpool", func(s *Server, port string) ([]string, error) {
		config := fmt.Sprintf(`backend_clustering_mode = 'streaming_replication'
			listen_addresses = '127.0.0.1'
			port = %[1]s
			pcp_listen_addresses = ''
			socket_dir = '%[2]s'
			unix_socket_directories = '%[2]s'
			pcp_socket_dir = '%[2]s'
			logdir = '%[2]s'
			pid_file_name = '%[2]s/pid'
			pool_passwd = ''
			sr_check_user = 'postgres'
			backend_hostname0 = '127.0.0.1'
			backend_port0 = %[3]s
			backend_weight0 = 0
			backend_hostname1 = '127.0.0.1'
			backend_port1 = %[4]s
			backend_weight1 = 1
			load_balance_mode = on
			write_function_list = 'nextval,setval'
			`, port, s.dir, p.Primary.port, p.Replica.port)
		return []string{
			"-n", "-f", s.dir + "/pgpool.conf", "-F", os.DevNull,
		}, os.WriteFile(filepath.Join(s.dir, "pgpool.conf"), []byte(config), 0o644)
	})
}

// Detach lets the replica catch up, and then stops it from getting any more commits.
func (p *Pair) Detach() error {
	if err := p.Primary.exec("CREATE SCHEMA detached", "CREATE TABLE detached.here (n int)"); err != nil {
		return err
	}
	if err := p.Replica.await("SELECT count(*) = 0 FROM detached.here"); err != nil {
		return err
	}
	if !p.postgres {
		return p.Replica.exec("STOP REPLICA")
	}
	if err := p.Replica.exec("ALTER SYSTEM SET primary_conninfo = ''", "SELECT pg_reload_conf()"); err != nil {
		return err
	}
	return p.Primary.await("SELECT count(*) = 0 FROM pg_stat_replication")
}

// Promote makes the replica take writes.
func (p *Pair) Promote() error {
	if p.postgres {
		return p.Replica.exec("SELECT pg_promote()")
	}
	return p.Replica.exec("STOP REPLICA", "RESET REPLICA ALL", "SET GLOBAL read_only = OFF")
}

// Stop ends both servers and removes their data.
func (p *Pair) Stop() {
	for _, s := range []*Server{p.Replica, p.Primary} {
		if s != nil {
			s.Stop()
		}
	}
}

// Tool returns the path of a program that is installed beside a kind's server.
func Tool(kind, name string) string {
	program := Program(kind)
	if target, err := filepath.EvalSymlinks(program); err == nil {
		program = target
	}
	return filepath.Join(filepath.Dir(program), name)
}

func (s *Server) exec(statements ...string) error {
	db, err := sql.Open(s.kind.driver, s.DSN)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

// await returns once query selects true.
func (s *Server) await(query string) error {
	db, err := sql.Open(s.kind.driver, s.DSN)
	if err != nil {
		return err
	}
	defer db.Close()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		var done bool
		if err = db.QueryRow(query).Scan(&done); done {
			return nil
		}
	}
	log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return fmt.Errorf("gave up waiting for %s: %w\n%s", query, err, log)
}
