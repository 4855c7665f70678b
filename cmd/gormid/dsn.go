package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	_ "github.com/glebarez/go-sqlite" // the "sqlite" driver
	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// A parser's own errors may quote the password, and a DSN that is misread can
// pass it off as a host name. So these stand in, and doubtful DSNs are refused.
const (
	errNoDSN  usageError = "no database; give --dsn or set GORMID_DSN"
	errBadDSN usageError = "the DSN is not postgres://..., host=... user=..., " +
		"mysql://..., user:password@tcp(host:port)/db or sqlite:FILE"
	errBadURL usageError = "the DSN is not a valid URL; " +
		"percent-encode any @ : / ? # or % in the user name and password"
	errBadSettings usageError = "the Postgres DSN has a bad setting; write key=value with spaces " +
		"between the settings, and put single quotes around a value that is empty or has spaces"
)

var (
	// postgresSettings matches a DSN such as "host=db user=app".
	postgresSettings = regexp.MustCompile(`^(\w+\s*=.*\s)?(host|port|user|password|dbname|service)\s*=`)
	// strayPassword matches a password that would be read as part of the setting before it.
	strayPassword = regexp.MustCompile(`(?i)(=\s*|[,;&])(ssl)?password\s*=`)
)

func dsnFlag(flags *flag.FlagSet) *string {
	return flags.String("dsn", "",
		"the database: a `DSN` such as postgres://..., \"host=... user=...\", mysql://...,\n"+
			"user:password@tcp(host:port)/db or sqlite:FILE (default $GORMID_DSN)")
}

// connect fails at once if the database cannot be reached. Lease would keep
// trying for 15 seconds, and the command would say nothing meanwhile.
func connect(ctx context.Context, dsn string, mode access) (*sql.DB, error) {
	db, err := openDatabase(dsn, mode)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	if err := db.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("connecting to the database: %w", err), db.Close())
	}
	return db, nil
}

// access is what a command may do with a SQLite file, as the mode of its URL.
type access string

const (
	toRead   access = "ro"
	toWrite  access = "rw"
	toCreate access = "rwc"
)

// openDatabase does not connect.
func openDatabase(dsn string, mode access) (*sql.DB, error) {
	dsn = strings.TrimSpace(cmp.Or(dsn, os.Getenv("GORMID_DSN")))
	switch scheme, rest, _ := strings.Cut(dsn, ":"); {
	case dsn == "":
		return nil, errNoDSN
	case postgresSettings.MatchString(dsn):
		return openPostgresSettings(dsn)
	case scheme == "sqlite":
		return openSQLite(strings.TrimPrefix(rest, "//"), mode)
	case !strings.HasPrefix(rest, "//"):
		return openMySQL(dsn, nil)
	}
	u, err := url.Parse(dsn)
	if err != nil || strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@") {
		return nil, errBadURL
	}
	switch u.Scheme {
	case "mysql", "mariadb":
		return openMySQL("tcp("+u.Host+")/"+url.PathEscape(strings.TrimPrefix(u.Path, "/"))+"?"+u.RawQuery, u.User)
	case "postgres", "postgresql":
		config, err := pgx.ParseConfig(dsn)
		if err != nil {
			return nil, usageError("the Postgres URL has a bad setting: " +
				cmp.Or(errors.Unwrap(err), error(errBadURL)).Error())
		}
		return stdlib.OpenDB(*config), nil
	}
	return nil, errBadDSN
}

func openPostgresSettings(dsn string) (*sql.DB, error) {
	config, err := pgx.ParseConfig(dsn)
	if err != nil || strayPassword.MatchString(dsn) {
		return nil, errBadSettings
	}
	// The rest of a password with a space would become a key, which the server's error repeats.
	for key := range config.RuntimeParams {
		if strings.ContainsFunc(key, unicode.IsSpace) {
			return nil, errBadSettings
		}
	}
	return stdlib.OpenDB(*config), nil
}

func openMySQL(dsn string, user *url.Userinfo) (*sql.DB, error) {
	config, err := mysql.ParseDSN(dsn)
	if err != nil || !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, config.Net) {
		return nil, errBadDSN
	}
	if user != nil {
		config.User = user.Username()
		config.Passwd, _ = user.Password()
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, errBadDSN
	}
	return sql.OpenDB(connector), nil
}

func openSQLite(file string, mode access) (*sql.DB, error) {
	if file == "" || file == ":memory:" {
		return nil, usageError("sqlite: needs a file, so that other processes see the same leases and counters")
	}
	if _, err := os.Stat(file); err != nil && mode != toCreate {
		return nil, err
	}
	return sql.Open("sqlite", "file:"+url.PathEscape(file)+"?_pragma=busy_timeout(2000)&mode="+string(mode))
}
