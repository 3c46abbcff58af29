// Package localrun runs a built function as a process of this machine, behind
// Lambda's Runtime API. It isolates nothing: the process may do what the user may.
package localrun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	"skiff/internal/blob"
)

// maxBusy stops a function that invokes itself before it fills the machine.
const maxBusy = 16

// ErrBusy says that too many invocations are under way.
var ErrBusy = fmt.Errorf("%d invocations are running already", maxBusy)

// A Function is the code and the settings that a process is started with.
type Function struct {
	ARN      string // as it is invoked, with any qualifier
	Name     string
	Version  string
	Runtime  string
	Handler  string
	MemoryMB int
	Timeout  time.Duration
	LogGroup string
	Env      map[string]string
	Code     blob.Blob // a zip, as is each layer
	Layers   []blob.Blob

	Region   string
	Endpoint string // where the function's calls to AWS go
}

// A Runner keeps one process warm for each ARN. It is safe for concurrent use.
type Runner struct {
	warn         func(string)
	interpreters interpreters
	ctx          context.Context // ends with Close
	cancel       context.CancelFunc
	work         sync.WaitGroup // invocations and processes

	mu     sync.Mutex
	dir    string // made when first needed
	layers map[string]*layerFolder
	idle   map[string]*process // by ARN
	busy   []*process
}

// NewRunner returns a runner that tells warn where it departs from a function's settings.
func NewRunner(warn func(message string)) *Runner {
	ctx, cancel := context.WithCancel(context.Background())
	return &Runner{
		warn:   warn,
		ctx:    ctx,
		cancel: cancel,
		layers: map[string]*layerFolder{},
		idle:   map[string]*process{},
	}
}

// Invoke runs a function once. An error means that it could not be run here, or
// was cancelled; the function's own failure is a Result.
func (r *Runner) Invoke(ctx context.Context, fn Function, in Invocation) (Result, error) {
	for {
		result, err := r.try(ctx, fn, in)
		if !errors.Is(err, errGone) || ctx.Err() != nil {
			return result, err
		}
	}
}

func (r *Runner) try(ctx context.Context, fn Function, in Invocation) (Result, error) {
	p, err := r.take(fn)
	if err != nil {
		return Result{}, err
	}
	defer r.release(p)
	if p.isNew() {
		if err := r.start(p); err != nil {
			p.stop()
			return Result{}, err
		}
	}
	return p.invoke(ctx, in)
}

// take returns the function's warm process, or else one that is yet to be started.
func (r *Runner) take(fn Function) (*process, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return nil, errors.New("the sandbox is closing")
	}
	if len(r.busy) >= maxBusy {
		return nil, ErrBusy
	}
	p := r.idle[fn.ARN]
	delete(r.idle, fn.ARN)
	if p != nil && !p.runs(fn) {
		p.stop()
		p = nil
	}
	if p == nil {
		p = newProcess(r.ctx, fn)
	}
	r.busy = append(r.busy, p)
	r.work.Add(1)
	return p, nil
}

func (r *Runner) release(p *process) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.work.Done()
	r.busy = slices.DeleteFunc(r.busy, func(other *process) bool { return other == p })
	if p.stale || p.ctx.Err() != nil || r.idle[p.fn.ARN] != nil {
		p.stop()
		return
	}
	r.idle[p.fn.ARN] = p
}

func (p *process) runs(fn Function) bool { return reflect.DeepEqual(p.fn, fn) }

// StopStale ends each process whose code or settings are no longer what current
// returns for it. One that is busy first finishes its invocation.
func (r *Runner) StopStale(current func(old Function) Function) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for arn, p := range r.idle {
		if !p.runs(current(p.fn)) {
			p.stop()
			delete(r.idle, arn)
		}
	}
	for _, p := range r.busy {
		p.stale = !p.runs(current(p.fn))
	}
}

// start unpacks a function and starts its process. All that it made is removed
// once the process is stopped.
func (r *Runner) start(p *process) error {
	program, err := r.programFor(p.ctx, p.fn.Runtime)
	if err != nil {
		return err
	}
	layers, err := r.useLayers(p.fn.Layers)
	if err != nil {
		return err
	}
	files, err := unpack(p.fn.Code, layers)
	if err == nil {
		err = p.start(program, files)
	}
	r.work.Go(func() {
		p.wait()
		_ = os.RemoveAll(files.dir) // Close reports what is left
		layers.users.Add(-1)
	})
	return err
}

// tempDir is not in the project, where Node.js would find packages that the zip lacks.
func (r *Runner) tempDir() (string, error) {
	if r.dir != "" {
		return r.dir, nil
	}
	parent, err := filepath.EvalSymlinks(os.TempDir()) // as a stack trace spells it
	if err == nil {
		r.dir, err = os.MkdirTemp(parent, "skiff-run-")
	}
	return r.dir, err
}

// Close ends every process, and removes the files that they ran from.
func (r *Runner) Close() error {
	r.mu.Lock()
	r.cancel()
	r.mu.Unlock()
	r.work.Wait()
	return os.RemoveAll(r.dir)
}
