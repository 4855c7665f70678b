package testdb

import (
	"net"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
)

// Link is a loopback relay to a test's database server. When it goes silent,
// the connections through it lose every byte from then on, and neither end is told.
type Link struct {
	DB DB // the database, as reached through the link

	silent  atomic.Bool
	mu      sync.Mutex
	target  string
	conns   []net.Conn
	stopped bool
}

var address = regexp.MustCompile(`[@(]([\w.-]+:\d+)[)/]`)

// NewLink starts a relay that ends with the test.
func NewLink(t testing.TB, d DB) *Link {
	t.Helper()
	match := address.FindStringSubmatch(d.DSN)
	if match == nil {
		t.Skip("the DSN has no host:port to relay to")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check.Must(t, err)
	l := &Link{DB: d, target: match[1]}
	l.DB.DSN = strings.Replace(d.DSN, match[1], listener.Addr().String(), 1)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.relay(client)
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		l.Cut()
	})
	return l
}

// Silence cuts or mends the link. Connections that lost bytes stay dead.
func (l *Link) Silence(silent bool) { l.silent.Store(silent) }

// Cut closes every connection, and refuses new ones for good.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = true
	for _, conn := range l.conns {
		conn.Close()
	}
}

// Redirect sends new connections to the server of dsn. Old ones stay where they are.
func (l *Link) Redirect(dsn string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.target = address.FindStringSubmatch(dsn)[1]
}

func (l *Link) relay(client net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped {
		client.Close()
		return
	}
	server, err := net.Dial("tcp", l.target)
	if err != nil {
		client.Close()
		return
	}
	l.conns = append(l.conns, client, server)
	var dead atomic.Bool
	pipe := func(dst, src net.Conn) {
		buffer := make([]byte, 16<<10)
		for {
			n, err := src.Read(buffer)
			if l.silent.Load() {
				dead.Store(true)
			}
			if !dead.Load() {
				if _, writeErr := dst.Write(buffer[:n]); err != nil || writeErr != nil {
					dst.Close()
				}
			}
			if err != nil {
				return
			}
		}
	}
	go pipe(client, server)
	go pipe(server, client)
}
