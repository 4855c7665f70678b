package main

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
)

// TestMain lets a test run this binary as the command.
func TestMain(m *testing.M) {
	if os.Getenv("GORMID_RUN_MAIN") != "" {
		main()
	}
	os.Unsetenv("GORMID_DSN")
	m.Run()
}

type result struct {
	out, err string
	code     int
}

func gormid(input string, args ...string) result {
	var out, errs strings.Builder
	code := run(console{strings.NewReader(input), &out, &errs}, args)
	return result{out.String(), errs.String(), code}
}

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	r := gormid("", args...)
	check.Equal(t, r, result{out: r.out})
	return r.out
}

func wantMatch(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Fatalf("%q does not match %s", text, pattern)
	}
}

// dsnOf gives MariaDB's as a URL and MySQL's in the driver's own form.
func dsnOf(t *testing.T, d testdb.DB) string {
	switch d.Kind {
	case "sqlite":
		file, _, _ := strings.Cut(d.DSN, "?")
		return "sqlite:" + file
	case "mariadb":
		c, err := mysql.ParseDSN(d.DSN)
		check.Must(t, err)
		return (&url.URL{Scheme: "mysql", User: url.UserPassword(c.User, c.Passwd), Host: c.Addr, Path: c.DBName}).String()
	}
	return d.DSN
}

func parseIDs(t *testing.T, text string) (ids []int64) {
	t.Helper()
	for line := range strings.Lines(text) {
		id, err := strconv.ParseInt(strings.TrimSpace(line), 10, 64)
		check.Must(t, err)
		ids = append(ids, id)
	}
	return ids
}

func TestHelp(t *testing.T) {
	for _, cmd := range commands {
		wantMatch(t, succeed(t, "--help"), "\n  "+cmd.name+" ")
		wantMatch(t, succeed(t, cmd.name, "--help"), "(?s)^Usage: gormid "+cmd.name+".*"+regexp.QuoteMeta(cmd.summary))
		check.Equal(t, succeed(t, "help", cmd.name), succeed(t, cmd.name, "-h"))
	}
	wantMatch(t, succeed(t, "serve", "--help"), `(?s)\[COUNTER\.\.\.\].*\n  --segment NAME.*further arguments are counter names`)
}

func TestVersion(t *testing.T) {
	wantMatch(t, succeed(t, "version"), `^gormid \S+ go1\.\S+ \w+/\w+\n$`)
	check.Equal(t, succeed(t, "--version"), succeed(t, "version"))
}

func TestAPostgresDSNOfSettings(t *testing.T) {
	d := testdb.New(t, "postgres")
	c, err := pgx.ParseConfig(d.DSN)
	check.Must(t, err)
	dsn := fmt.Sprintf("search_path=%s host=%s port=%d user=%s password='%s' dbname=%s application_name='a://b@c' TimeZone=Asia/Shanghai",
		d.Schema, c.Host, c.Port, c.User, c.Password, c.Database)
	check.Equal(t, len(parseIDs(t, succeed(t, "new", "--layout", "twitter", "--dsn", dsn, "-n", "3"))), 3)
	wantMatch(t, succeed(t, "nodes", "--dsn", d.DSN), "released")
}

func TestWrongUsage(t *testing.T) {
	for args, want := range map[string]string{
		"": "unknown command", "frob": "unknown command", "decode --frob": "not defined", "ddl": "name one of", "ddl oracle": "name one of",
		"ddl mysql --table a.b.c": "schema.table", "nodes": "GORMID_DSN", "nodes x": "no arguments", "serve x": "first counter as --segment",
		"version x": "no arguments", "decode --column=": "needs the name", "decode --column id a b": "one file",
		"new snowflake": "GORMID_DSN", "new ulid": "name one of", "new -n -1": "negative", "new uuid --node 1": "needs no",
		"new --prefix cus_": "no prefix", "new --node 1 --dsn x": "one or the other", "new --node 1024": "0 to 1023", "new --dsn sqlite::memory:": "needs a file",
		"decode --layout x": "presets", "decode --layout twitter,x=1": "settings are", "decode --layout time=41": "no Epoch",
		"decode --layout twitter,epoch=1474300800": "not seconds", "decode --layout twitter,shard=1": "63 bits", "decode --layout tick=0": "empty",
	} {
		r := gormid("", strings.Fields(args)...)
		check.Equal(t, r, result{err: r.err, code: exitUsage})
		wantMatch(t, r.err, want)
	}
}

func TestNoMessageHasThePassword(t *testing.T) {
	// The server hangs up on everyone.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check.Must(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	for _, dsn := range []string{
		"postgres://u:hunter2@HOST/db", "postgres://u@HOST/db?password=hunter2&sslmode=x", "postgres://u:hunter2%zz@HOST/db",
		"postgres://u:12/hunter2@HOST/db", "postgres://u:12#hunter2@HOST/db", "mysql://u:hunter2@HOST/db", "mysql://u:hunter2@tcp(HOST)/db",
		"u:hunter2@tcp(HOST)/db", "u:hunter2/x@tcp(HOST)", "u:hunter2(HOST)/db", "oracle://u:hunter2@HOST/db",
		"SETTINGS password=hunter2", "SETTINGS password='hunter2", "SETTINGS user= password=hunter2", "SETTINGS user=u;Password=hunter2",
		"SETTINGS password=a hunter2 dbname=d", "SETTINGS sslmode=x password=hunter2",
	} {
		settings := fmt.Sprint("host=127.0.0.1 port=", listener.Addr().(*net.TCPAddr).Port)
		dsn = strings.NewReplacer("HOST", listener.Addr().String(), "SETTINGS", settings).Replace(dsn)
		t.Setenv("GORMID_DSN", dsn)
		for _, args := range [][]string{
			{"nodes"}, {"new", "--dsn", dsn}, {"serve", "--listen", "127.0.0.1:0"}, {dsn}, {"nodes", dsn}, {"new", dsn}, {"nodes", "--help"},
		} {
			r := gormid("", args...)
			if strings.Contains(r.out+r.err, "hunter2") || r.out+r.err == "" {
				t.Errorf("%q printed %+v", args, r)
			}
			if strings.Contains(r.err, "gave up") {
				t.Fatalf("%q waited for the database: %s", args, r.err)
			}
		}
	}
}

// The server's own error would repeat the second word.
func TestAPasswordWithABareSpaceIsRefused(t *testing.T) {
	_, err := openDatabase("host=127.0.0.1 password=two words dbname=d", toRead)
	check.ErrorIs(t, err, errBadSettings)
}

func TestNew(t *testing.T) {
	wantMatch(t, succeed(t, "new"), `^[0-9a-f-]{14}7[0-9a-f-]{21}\n$`)
	wantMatch(t, succeed(t, "new", "uuid1", "-n", "2"), `^([0-9a-f-]{14}1[0-9a-f-]{21}\n){2}$`)
	wantMatch(t, succeed(t, "decode", "--json", succeed(t, "new", "--prefix", "cus")), `"prefix":"cus".*"version":7`)
	wantMatch(t, succeed(t, "decode", "--json", succeed(t, "new", "--prefix", "ord", "--node", "5")), `"prefix":"ord".*"node":5,`)
	ids := parseIDs(t, succeed(t, "new", "--node", "5", "--layout", "jssafe", "--count", "300"))
	check.Distinct(t, ids)
	check.Equal(t, [2]int{len(ids), snowflake.JSSafe().Decode(ids[299]).Node}, [2]int{300, 5})
}

func TestDDLNewAndNodes(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, dsn := d.SQL(t), dsnOf(t, d)
		testdb.Exec(t, db, "CREATE TABLE other (id int)")
		for range 2 { // it does not make the table
			check.Equal(t, gormid("", "nodes", "--dsn", dsn).code, exitFailure)
		}
		testdb.Exec(t, db, strings.Split(strings.TrimSuffix(succeed(t, "ddl", d.Kind), ";\n"), ";")...)
		testdb.Exec(t, db, "INSERT INTO leaf_alloc (biz_tag, step) VALUES ('a', 1)", "INSERT INTO gormid_series (id, name, highest) VALUES ('a', 'b', 1)")
		check.Equal(t, succeed(t, "nodes", "--dsn", dsn), "NODE  STATE  UNTIL  HOST  PID\n")

		lease := []string{"new", "--layout", "twitter", "--dsn", dsn, "--first-node", "3", "--nodes", "1", "-n", "5000"}
		check.Distinct(t, parseIDs(t, succeed(t, lease...)+succeed(t, lease...)))
		g, err := snowflake.Lease(t.Context(), db, snowflake.LeaseConfig{FirstNode: 4, Nodes: 1})
		check.Must(t, err)
		defer g.Close()
		testdb.Exec(t, d.Leases().SQL(t), "INSERT INTO gormid_nodes SELECT 5, 1, 999, released, layout, 'gone\x1b[2J', 7 FROM gormid_nodes WHERE node = 4")
		wantMatch(t, succeed(t, "nodes", "--dsn", dsnOf(t, d.ReadOnly())),
			`\n3 +released +20\S+Z .* spare\n4 +held +20\S+Z .* `+strconv.Itoa(os.Getpid())+`\n5 +expired +2010-11-04T01:42:55Z +gone\\x1b\[2J +7\n$`)
	})
}

func TestControlCharactersInAnArgumentDoNotReachTheTerminal(t *testing.T) {
	r := gormid("", "new", "--node", "1", "--layout", "twitter,\x1b[2J=1")
	check.Equal(t, []bool{r.code == exitUsage, strings.Contains(r.err, "\x1b")}, []bool{true, false})
}

func TestNodesMakesNoFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a b?#%.db")
	check.Equal(t, gormid("", "nodes", "--dsn", "sqlite:"+file).code, exitFailure)
	_, err := os.Stat(file)
	check.ErrorIs(t, err, os.ErrNotExist)
	succeed(t, "new", "--layout", "twitter", "--dsn", "sqlite:"+file)
	wantMatch(t, succeed(t, "nodes", "--dsn", "sqlite://"+file), "released")
}

func FuzzParseLayout(f *testing.F) {
	f.Add("twitter,epoch=2020-01-01")
	f.Add("epoch=0,tick=1s,time=31,sequence=32")
	f.Fuzz(func(t *testing.T, text string) {
		if l, err := parseLayout(text); err == nil {
			check.Must(t, l.Validate())
		}
	})
}

func TestTheLayoutComesFromTheDatabase(t *testing.T) {
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, dsn := d.SQL(t), dsnOf(t, d)
		check.Must(t, db.Ping())
		for _, args := range [][]string{{"new", "snowflake", "--dsn", dsn}, {"decode", "--dsn", dsn, "1"}} {
			wantMatch(t, gormid("", args...).err, "gormid_nodes records no layout")
		}
		check.ErrorHas(t, db.QueryRow("SELECT count(*) FROM gormid_nodes").Scan(new(int)))

		succeed(t, "new", "--layout", "jssafe", "--dsn", dsn)
		id := strings.TrimSpace(succeed(t, "new", "snowflake", "--dsn", dsn))
		check.Equal(t, len(id) <= 16, true)
		check.Equal(t, succeed(t, "decode", "--dsn", dsn, id), succeed(t, "decode", "--layout", "jssafe", id))
	})
}

func TestIDsForAShardAreMadeAndRead(t *testing.T) {
	ids := strings.Fields(succeed(t, "new", "--node", "1", "--shard", "41", "--shards", "60", "-n", "3"))
	wantMatch(t, succeed(t, append([]string{"decode", "--shards", "60"}, ids...)...), `^ID.*\n(.* 41\n){3}$`)
	wantMatch(t, succeed(t, "decode", "--json", "--shards", "1", "017f22e2-79b0-7cc3-98c4-dc0c0c07398f"), `"shard":0`)
	wantMatch(t, gormid("", "new", "--node", "1", "--shard", "41").err, "go together")
	wantMatch(t, gormid("", "new", "--node", "1", "--shard", "60", "--shards", "60").err, "no shard 60")
	wantMatch(t, gormid("", "decode", "--shards", "0", "1").err, "from 1 up")
}

func TestAPrefixedTokenIsNotTakenForAUUID(t *testing.T) {
	r := gormid("", "decode", "cus_3zzzzzzzzzzzzzzzzzzzzzzzzz")
	check.Equal(t, r.code, exitFailure)
	wantMatch(t, r.err, "no UUID of a known version; it may be an opaque token")
}
