//go:build unix

// Package servers runs throwaway servers on loopback for tests and benchmarks.
// scripts/test finds the programs and names them in GORMID_TEST_<KIND>_BIN.
package servers

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Server is one running server with a data folder of its own.
type Server struct {
	DSN string

	kind    kind
	program string
	dir     string
	port    string
	args    []string
	process *os.Process
	exited  chan struct{}
}

// Program returns the path of a kind's server program, or "" if there is none.
func Program(kind string) string {
	return os.Getenv("GORMID_TEST_" + strings.ToUpper(kind) + "_BIN")
}

// Start runs "mysql", "mariadb", "postgres", "pgbouncer" or "redis" on a free
// port, and waits until it answers. The flags come after the kind's own.
func Start(name string, flags ...string) (*Server, error) {
	return start(name, kinds[name].prepare, flags...)
}

func start(name string, prepare func(*Server, string) ([]string, error), flags ...string) (_ *Server, err error) {
	s := &Server{kind: kinds[name], program: Program(name)}
	s.dir, err = os.MkdirTemp("", "gormid-"+name)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Stop()
			err = fmt.Errorf("starting %s: %w", name, err)
		}
	}()
	if s.dropsRoot() {
		if err := os.Chown(s.dir, nobody, nobody); err != nil {
			return nil, err
		}
	}
	s.port, err = freePort()
	if err != nil {
		return nil, err
	}
	s.args, err = prepare(s, s.port)
	if err != nil {
		return nil, err
	}
	s.args, s.DSN = append(s.args, flags...), fmt.Sprintf(s.kind.dsn, s.port)
	return s, s.Resume()
}

// Crash ends the server without a chance to flush.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Signal(s.kind.crash) // it may be gone already
		<-s.exited
		s.process = nil
	}
}

// Resume runs the server on its port and data.
func (s *Server) Resume() error {
	logPath := filepath.Join(s.dir, "log")
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.command(s.program, s.args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // the log says why
		close(exited)
	}()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); {
		if err = s.ping(); err == nil {
			return nil
		}
		select {
		case <-exited:
			deadline = time.Time{}
		case <-time.After(100 * time.Millisecond):
		}
	}
	output, _ := os.ReadFile(logPath)
	return fmt.Errorf("no answer: %w\n%s", err, output)
}

// Snapshot copies the data folder as a crash leaves it, which is what a disk
// snapshot holds. The function that it returns starts the server from that copy.
func (s *Server) Snapshot() (restore func() error, _ error) {
	restart := func(script string) error {
		s.Crash()
		return errors.Join(s.run("sh", "-c", script), s.Resume())
	}
	return func() error { return restart("rm -r data && mv copy data") }, restart("cp -pR data copy")
}

// Stop ends the server and removes its data.
func (s *Server) Stop() {
	s.Crash()
	_ = os.RemoveAll(s.dir)
}

const nobody = 65534

func (s *Server) dropsRoot() bool { return s.kind.refusesRoot && os.Geteuid() == 0 }

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	if s.dropsRoot() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func (s *Server) run(program string, args ...string) error {
	if output, err := s.command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, errors.Join(err, listener.Close())
}

// StartAsGroup gives cmd a process group, so that its Cancel also ends what it has started.
func StartAsGroup(cmd *exec.Cmd) error {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Setpgid = true
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd.Start()
}
