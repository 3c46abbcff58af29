//go:build unix

package localrun_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"skiff/internal/build/buildtest"
	"skiff/internal/localrun"
)

// parent shares a connection with a child, so it closes only when both are gone.
const parent = `
import os, socket, subprocess, time
def handler(event, context):
    global connection
    connection = socket.create_connection(("127.0.0.1", int(os.environ["PORT"])))
    subprocess.Popen(["sleep", "600"], stdout=connection)
    connection.send(b"!")
    time.sleep(event)
`

const portVariable = "SKIFF_TEST_PORT"

func (f *fixture) parent(port string) localrun.Function {
	fn := f.python(parent)
	fn.Env = map[string]string{"PORT": port}
	return fn
}

func TestChildrenEndToo(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "python3")
	// Each starts the function, and returns what ends it.
	tests := map[string]func(f *fixture, fn localrun.Function) (end func()){
		"close": func(f *fixture, fn localrun.Function) func() {
			f.invoke(fn, "0")
			return func() { _ = f.Close() }
		},
		"new code": func(f *fixture, fn localrun.Function) func() {
			f.invoke(fn, "0")
			return func() { f.StopStale(func(localrun.Function) localrun.Function { return f.python("") }) }
		},
		"timeout": func(f *fixture, fn localrun.Function) func() {
			fn.Timeout = 2 * time.Second
			f.invoke(fn, "600")
			return func() {}
		},
		"caller gives up": func(f *fixture, fn localrun.Function) func() {
			ctx, cancel := context.WithCancel(f.Context())
			in := localrun.Invocation{RequestID: "id", Event: []byte("600"), Log: func(string, []localrun.Line) {}}
			go func() { _, _ = f.Invoke(ctx, fn, in) }()
			return cancel
		},
		"runner is killed": func(f *fixture, fn localrun.Function) func() {
			runner := exec.CommandContext(f.Context(), os.Args[0], "-test.run=^TestRunnerToBeKilled$")
			runner.Env = append(os.Environ(), portVariable+"="+fn.Env["PORT"], "TMPDIR="+f.TempDir())
			if err := runner.Start(); err != nil {
				f.Fatal(err)
			}
			return func() {
				_ = runner.Process.Kill()
				_ = runner.Wait()
			}
		},
	}
	for name, start := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := buildtest.New(t, nil)
			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			p.Must(err)
			defer listener.Close()
			deadline := time.Now().Add(2 * time.Minute)
			p.Must(listener.SetDeadline(deadline))
			f := newFixture(t)
			end := start(f, f.parent(fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)))

			connection, err := listener.Accept()
			p.Must(err)
			defer connection.Close()
			p.Must(connection.SetDeadline(deadline))
			_, err = connection.Read(make([]byte, 1))
			p.Must(err)
			end()
			_, err = io.ReadAll(connection)
			p.Must(err)
		})
	}
}

func TestRunnerToBeKilled(t *testing.T) {
	port := os.Getenv(portVariable)
	if port == "" {
		t.Skip("TestChildrenEndToo runs this")
	}
	f := newFixture(t)
	t.Fatal("outlived the invocation:", f.invoke(f.parent(port), "600"))
}
