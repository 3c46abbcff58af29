package lambda

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/blob"
	"skiff/internal/localrun"
	"skiff/internal/sandbox/logs"
	"skiff/internal/sandbox/wire"
)

const logTailSize = 4096

// A Runner runs an account's functions as local processes.
type Runner struct {
	host      wire.Host
	processes *localrun.Runner
}

// NewRunner returns a runner, which must be closed.
func NewRunner(host wire.Host) *Runner {
	return &Runner{host: host, processes: localrun.NewRunner(host.Warn)}
}

// Close ends every process.
func (r *Runner) Close() error { return r.processes.Close() }

// A Result is the outcome of an invocation.
type Result struct {
	localrun.Result
	Version   string
	RequestID string
	LogTail   []byte
}

// Invoke runs the function that a name or an ARN refers to. The caller must not hold the account.
func (r *Runner) Invoke(ctx context.Context, region, reference string, event []byte) (Result, error) {
	var fn localrun.Function
	err := r.host.Use(ctx, func(a *wire.Account) (err error) {
		fn, err = r.resolve(a.Region(region), reference, "")
		return err
	})
	if err != nil {
		return Result{}, err
	}
	return r.run(ctx, fn, event)
}

// StopStale ends the processes of functions that have changed or gone.
func (r *Runner) StopStale(a *wire.Account) {
	r.processes.StopStale(func(old localrun.Function) localrun.Function {
		current, _ := r.resolve(a.Region(old.Region), old.ARN, "") // zero, if it has gone
		return current
	})
}

// resolve returns what an invocation would run.
func (r *Runner) resolve(region *wire.Region, reference, qualifier string) (localrun.Function, error) {
	f, suffix, err := findFunction(region, reference)
	if err != nil {
		return localrun.Function{}, err
	}
	qualifier = cmp.Or(qualifier, suffix)
	v, err := f.invoked(qualifier)
	if err != nil {
		return localrun.Function{}, err
	}
	if err := v.checkRunnable(); err != nil {
		return localrun.Function{}, err
	}
	c := v.Config
	fn := localrun.Function{
		ARN:      f.arn(),
		Name:     *c.FunctionName,
		Version:  *c.Version,
		Runtime:  string(c.Runtime),
		Handler:  wire.Value(c.Handler),
		MemoryMB: int(*c.MemorySize),
		Timeout:  time.Duration(*c.Timeout) * time.Second,
		LogGroup: cmp.Or(wire.Value(wire.Value(c.LoggingConfig).LogGroup), "/aws/lambda/"+*c.FunctionName),
		Env:      wire.Value(c.Environment).Variables,
		Code:     v.Code.blob(region.Account.Blobs),
		Region:   region.Name,
		Endpoint: r.host.URL(),
	}
	if qualifier != "" {
		fn.ARN += ":" + qualifier
	}
	for _, attached := range c.Layers {
		layer := findLayer(region, *attached.Arn)
		if layer == nil || layer.Code.isPlaceholder() {
			r.host.Warn("the sandbox does not have the layer " + *attached.Arn + ", and runs functions without it")
			continue
		}
		fn.Layers = append(fn.Layers, layer.Code.blob(region.Account.Blobs))
	}
	return fn, nil
}

func (v *version) checkRunnable() error {
	switch {
	case v.Config.State == types.StatePending:
		return conflict("The function is currently in the following state: Pending")
	case v.Code.Image != "":
		return cannotRun(*v.Config.FunctionName, errors.New("the sandbox runs no container image; invoke it on AWS"))
	case v.Code.isPlaceholder():
		return cannotRun(*v.Config.FunctionName, errors.New("its code is in a bucket outside the sandbox; invoke it on AWS"))
	}
	return nil
}

func (c code) isPlaceholder() bool {
	if c.Inline == nil {
		return false
	}
	reader, err := c.open(nil)
	return err == nil && reader.File[0].Name == wire.Placeholder
}

func (c code) blob(blobs *wire.Blobs) blob.Blob {
	if c.Inline != nil {
		return blob.Blob{Digest: c.Zip, Data: c.Inline}
	}
	return blobs.Blob(c.Zip)
}

func cannotRun(name string, cause error) error {
	return wire.BadRequest("SandboxUnsupported", "cannot run %s: %v", name, cause)
}

// run invokes a function, and writes its output to its log group.
func (r *Runner) run(ctx context.Context, fn localrun.Function, event []byte) (Result, error) {
	result := Result{Version: fn.Version, RequestID: newRequestID()}
	log := func(stream string, lines []localrun.Line) {
		var events []logs.Event
		for _, line := range lines {
			events = append(events, logs.Event{Time: line.Time, Message: line.Text})
			result.LogTail = append(result.LogTail, line.Text...)
		}
		result.LogTail = result.LogTail[max(len(result.LogTail)-logTailSize, 0):]
		err := r.host.Use(context.WithoutCancel(ctx), func(a *wire.Account) error {
			logs.Put(a, fn.LogGroup, stream, events)
			return nil
		})
		if err != nil {
			r.host.Warn("some of the log of " + fn.Name + " is lost: " + err.Error())
		}
	}
	answer, err := r.processes.Invoke(ctx, fn, localrun.Invocation{RequestID: result.RequestID, Event: event, Log: log})
	switch {
	case errors.Is(err, localrun.ErrBusy):
		return Result{}, wire.Errorf(http.StatusTooManyRequests, "TooManyRequestsException", "Rate Exceeded: %v", err)
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case err != nil:
		return Result{}, cannotRun(fn.Name, err)
	}
	result.Result = answer
	return result, nil
}

func newRequestID() string {
	id := make([]byte, 16)
	rand.Read(id)
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}
