package localrun

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"
)

const (
	initTimeout = 10 * time.Second // a process has this and its function's timeout to start
	logInterval = time.Second
)

// errGone says that a warm process ended before it had the event, which a new one may then get.
var errGone = errors.New("the process ended while it was idle")

// An Invocation is one call of a function.
type Invocation struct {
	RequestID string
	Event     []byte
	// Log gets the function's output as it goes, with Lambda's START, END and
	// REPORT lines. It has had them all when Invoke returns.
	Log func(stream string, lines []Line)
}

// A Result is a function's reply, or its error in Lambda's format.
type Result struct {
	Payload []byte
	Failed  bool
}

// A call is an invocation under way.
type call struct {
	Invocation
	*process
	began  time.Time // zero until the process has the event
	status string    // for the REPORT line, if the process failed
}

func (p *process) invoke(ctx context.Context, in Invocation) (Result, error) {
	defer context.AfterFunc(ctx, p.stop)()
	c := &call{Invocation: in, process: p}
	result, err := c.await()
	if errors.Is(err, errGone) {
		c.output.catchUp() // with its last words
	} else {
		c.report()
	}
	if err != nil || c.status != "" {
		p.stop()
	}
	c.flush()
	return result, err
}

// await hands the event over when the process asks for it, and waits for the answer.
func (c *call) await() (Result, error) {
	limit := initTimeout + c.fn.Timeout
	timeout := time.NewTimer(limit)
	defer timeout.Stop()
	logs := time.NewTicker(logInterval)
	defer logs.Stop()
	waiting := c.api.waiting
	for {
		select {
		case events := <-waiting:
			waiting = nil
			c.begin()
			limit = c.fn.Timeout
			timeout.Reset(limit)
			events <- c.event()
		case a := <-c.api.answers:
			if a.requestID == "" || a.requestID == c.RequestID {
				return c.result(a), nil
			}
		case <-logs.C:
			c.flush()
		case <-timeout.C:
			c.status = "timeout"
			return c.failure("Sandbox.Timedout", fmt.Sprintf("Task timed out after %.2f seconds", limit.Seconds())), nil
		case <-c.ctx.Done():
			if wasWarm := c.started.IsZero(); wasWarm && c.began.IsZero() {
				return Result{}, errGone
			}
			c.status = "error"
			if exit, ok := errors.AsType[exitError](context.Cause(c.ctx)); ok {
				return c.failure("Runtime.ExitError", exit.Error()), nil
			}
			return Result{}, c.ctx.Err()
		}
	}
}

func (c *call) begin() {
	c.output.catchUp()
	c.output.add(fmt.Sprintf("START RequestId: %s Version: %s", c.RequestID, c.fn.Version))
	c.began = time.Now()
}

func (c *call) event() event {
	header := http.Header{}
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(len(c.Event)))
	header.Set("Lambda-Runtime-Aws-Request-Id", c.RequestID)
	header.Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(c.began.Add(c.fn.Timeout).UnixMilli(), 10))
	header.Set("Lambda-Runtime-Invoked-Function-Arn", c.fn.ARN)
	header.Set("Lambda-Runtime-Trace-Id", fmt.Sprintf("Root=1-%08x-%s;Sampled=0", c.began.Unix(), randomHex(12)))
	return event{header: header, payload: c.Event}
}

func (c *call) result(a answer) Result {
	if a.requestID == "" {
		c.status = "error"
	}
	switch {
	case len(a.payload) > MaxPayload:
		const format = "Response payload size exceeded maximum allowed payload size (%d bytes)."
		return c.failure("Function.ResponseSizeTooLarge", fmt.Sprintf(format, MaxPayload))
	case a.failed:
		return Result{Payload: []byte(c.output.paths.Replace(string(a.payload))), Failed: true}
	}
	return Result{Payload: a.payload}
}

func (c *call) failure(errorType, message string) Result {
	payload, _ := json.Marshal(map[string]string{ // it is plain data
		"errorType":    errorType,
		"errorMessage": "RequestId: " + c.RequestID + " Error: " + message,
	})
	return Result{Payload: payload, Failed: true}
}

// report ends the invocation's log as Lambda does.
func (c *call) report() {
	if c.began.IsZero() {
		c.begin()
	}
	duration := milliseconds(time.Since(c.began))
	const format = "REPORT RequestId: %s\tDuration: %.2f ms\tBilled Duration: %.0f ms\tMemory Size: %d MB\t"
	report := fmt.Sprintf(format, c.RequestID, duration, math.Ceil(duration), c.fn.MemoryMB)
	if peak := c.peakMemoryMB(); peak > 0 {
		report += fmt.Sprintf("Max Memory Used: %d MB\t", peak)
	}
	if !c.started.IsZero() {
		report += fmt.Sprintf("Init Duration: %.2f ms\t", milliseconds(c.began.Sub(c.started)))
		c.started = time.Time{}
	}
	if c.status != "" {
		report += "Status: " + c.status
	}
	c.output.catchUp()
	c.output.add("END RequestId: " + c.RequestID)
	c.output.add(report)
}

func (c *call) flush() {
	if lines := c.output.take(); len(lines) > 0 {
		c.Log(c.logStream, lines)
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
