//go:build unix

package servers

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	_ "github.com/go-sql-driver/mysql" // for exec
	_ "github.com/jackc/pgx/v5/stdlib" // for exec
)

// kind is how to run one sort of server. The settings skip fsync, which loses
// nothing when only the process crashes.
type kind struct {
	dsn         string // with %s for the port
	prepare     func(s *Server, port string) (args []string, err error)
	driver      string // for database/sql; empty if it is no SQL server
	crash       syscall.Signal
	refusesRoot bool
}

var kinds = map[string]kind{
	"mysql":   {dsn: "root@tcp(127.0.0.1:%s)/", prepare: prepareMySQL, driver: "mysql", crash: syscall.SIGKILL},
	"mariadb": {dsn: "root@tcp(127.0.0.1:%s)/", prepare: prepareMariaDB, driver: "mysql", crash: syscall.SIGKILL},
	// SIGQUIT is a crash that takes the backends with it.
	"postgres": {
		dsn:     "postgres://postgres@127.0.0.1:%s/postgres?sslmode=disable",
		prepare: preparePostgres, driver: "pgx", crash: syscall.SIGQUIT, refusesRoot: true,
	},
	"pgbouncer": {
		dsn:     "postgres://postgres@127.0.0.1:%s/postgres?sslmode=disable&default_query_exec_mode=simple_protocol",
		prepare: preparePgBouncer, driver: "pgx", crash: syscall.SIGKILL, refusesRoot: true,
	},
	"pgpool": { // see Pair.StartPgpool
		dsn:    "postgres://postgres@127.0.0.1:%s/postgres?sslmode=disable",
		driver: "pgx", crash: syscall.SIGQUIT, refusesRoot: true,
	},
	"redis": {dsn: "redis://127.0.0.1:%s", prepare: prepareRedis, crash: syscall.SIGKILL},
}

func mysqldArgs(s *Server) []string {
	args := []string{"--no-defaults", "--datadir=" + s.dir + "/data", "--tmpdir=" + s.dir}
	if os.Geteuid() == 0 {
		args = append(args, "--user=root")
	}
	return args
}

func mysqldServeArgs(s *Server, port string) []string {
	return append(mysqldArgs(s), "--bind-address=127.0.0.1", "--port="+port, "--socket=socket", "--skip-log-bin",
		"--max-connections=500", "--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=0",
		"--performance-schema=OFF", "--character-set-server=utf8mb4")
}

func mysqlArgs(s *Server, port string) []string {
	// MySQL 5.7 has no X plugin to turn off, and conda-forge's build cannot find its own messages.
	return append(mysqldServeArgs(s, port), "--loose-mysqlx=OFF", "--innodb-flush-method=nosync", mysqlMessages())
}

func mysqlMessages() string { return "--lc-messages-dir=" + Tool("mysql", "../share/mysql") }

func prepareMySQL(s *Server, port string) ([]string, error) {
	return mysqlArgs(s, port),
		s.run(s.program, append(mysqldArgs(s), "--initialize-insecure",
			"--innodb-flush-method=nosync", mysqlMessages())...)
}

func prepareMariaDB(s *Server, port string) ([]string, error) {
	install := Tool("mariadb", "../bin/mariadb-install-db")
	return mysqldServeArgs(s, port),
		s.run(install, append(mysqldArgs(s), "--auth-root-authentication-method=normal", "--skip-test-db")...)
}

func postgresArgs(port string) []string {
	return []string{"-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F", "-N", "300"}
}

func preparePostgres(s *Server, port string) ([]string, error) {
	return postgresArgs(port),
		s.run(Tool("postgres", "initdb"), "-D", "data", "-U", "postgres",
			"-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
}

// preparePgBouncer puts a transaction-mode pool before the tests' Postgres.
func preparePgBouncer(s *Server, port string) ([]string, error) {
	u, err := url.Parse(os.Getenv("GORMID_TEST_POSTGRES"))
	if err != nil || u.Port() == "" {
		return nil, errors.New("GORMID_TEST_POSTGRES must be a URL with a port")
	}
	target := fmt.Sprintf("host=%s port=%s dbname=%s user=%s",
		u.Hostname(), u.Port(), strings.TrimPrefix(u.Path, "/"), u.User.Username())
	if password, ok := u.User.Password(); ok {
		target += " password='" + strings.ReplaceAll(password, "'", "''") + "'"
	}
	config := "[databases]\npostgres = " + target + "\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = " + port +
		"\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n"
	return []string{"pgbouncer.ini"}, os.WriteFile(filepath.Join(s.dir, "pgbouncer.ini"), []byte(config), 0o644)
}

func prepareRedis(_ *Server, port string) ([]string, error) {
	return []string{
		"--bind", "127.0.0.1", "--port", port, "--save", "", "--appendonly", "yes", "--appendfsync", "always",
	}, nil
}

func (s *Server) ping() error {
	if s.kind.driver != "" {
		return s.exec("SELECT 1")
	}
	conn, err := net.Dial("tcp", "127.0.0.1:"+s.port)
	if err != nil {
		return err
	}
	return conn.Close()
}
