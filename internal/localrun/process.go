package localrun

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// A process serves one invocation at a time, until it is stopped or exits.
type process struct {
	fn        Function
	logStream string
	stale     bool // guarded by the runner's lock
	ctx       context.Context
	cancel    context.CancelCauseFunc

	api     *runtimeAPI
	output  *output
	cmd     *exec.Cmd
	started time.Time // zero after the first invocation
	cleanup sync.WaitGroup
}

// An exitError is why a process that nobody stopped has ended.
type exitError struct{ status error }

func (e exitError) Error() string {
	if e.status == nil {
		return "Runtime exited without providing a reason"
	}
	return "Runtime exited with error: " + e.status.Error()
}

func newProcess(ctx context.Context, fn Function) *process {
	p := &process{
		fn:        fn,
		logStream: time.Now().UTC().Format("2006/01/02/") + "[" + fn.Version + "]" + randomHex(16),
		api:       newRuntimeAPI(),
	}
	p.ctx, p.cancel = context.WithCancelCause(ctx)
	return p
}

func (p *process) isNew() bool { return p.cmd == nil }

func (p *process) stop() { p.cancel(nil) }

// wait returns when the process has been stopped, and is gone.
func (p *process) wait() {
	<-p.ctx.Done()
	p.cleanup.Wait()
}

func (p *process) start(program program, f files) error {
	args, err := program(p.fn, f)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: p.api.handler(), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	group, err := newGroup()
	if err != nil {
		return errors.Join(err, server.Close())
	}
	p.cleanup.Go(func() {
		<-p.ctx.Done()
		group.kill() // first, or the process would report that its API has gone
		_ = server.Close()
	})
	p.output, err = newOutput(f.lambdaPaths())
	if err != nil {
		return err
	}
	p.cleanup.Go(func() {
		<-p.ctx.Done()
		p.output.close()
	})

	p.started = time.Now()
	err = p.exec(group, args, f.task, environment(p.fn, f, listener.Addr().String(), p.logStream))
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		const format = "%s does not start on this machine (%s/%s), and may be for another: %w; invoke it on AWS"
		return fmt.Errorf(format, filepath.Base(args[0]), runtime.GOOS, runtime.GOARCH, failure.Err)
	}
	if err != nil {
		return err
	}
	p.cleanup.Go(func() { p.cancel(exitError{p.cmd.Wait()}) })
	return nil
}

// exec tries again while a file that was just unpacked counts as open for
// writing, which it does until every child forked in that moment has started.
func (p *process) exec(group *group, args []string, dir string, env []string) error {
	for {
		p.cmd = exec.CommandContext(p.ctx, args[0], args[1:]...)
		p.cmd.Dir = dir
		p.cmd.Env = env
		p.cmd.Stdout = p.output.writer
		p.cmd.Stderr = p.output.writer
		err := group.start(p.cmd)
		if !errors.Is(err, syscall.ETXTBSY) || time.Since(p.started) > initTimeout {
			return err
		}
	}
}

// peakMemoryMB returns 0 where the system does not tell.
func (p *process) peakMemoryMB() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	kilobytes, _ := strconv.Atoi(string(match[1]))
	return (kilobytes + 1023) / 1024
}

func randomHex(bytes int) string {
	random := make([]byte, bytes)
	rand.Read(random)
	return hex.EncodeToString(random)
}
