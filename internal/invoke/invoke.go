// Package invoke runs a deployed function or state machine, and waits for its
// answer. It never retries: a call that seems lost may have run.
package invoke

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"skiff/internal/inventory"
	"skiff/internal/suggest"
	"skiff/telemetry"
)

// MaxEvent is the size of the largest event that anything takes, in bytes.
const MaxEvent = 6 << 20

// A Request is what to send.
type Request struct {
	Event string // JSON
	// Parameters are more fields of the call, by their names in AWS's API.
	Parameters map[string]string
}

// Choose returns the function or state machine with a path or a physical id.
// With no name it returns the only function or, if there is none, the only state machine.
func Choose(resources []inventory.Resource, name string) (inventory.Resource, error) {
	const what = "function or state machine"
	runnable := inventory.OfType(resources, inventory.Function, inventory.StateMachine)
	if name != "" || len(runnable) == 0 {
		return inventory.Find(runnable, name, what)
	}
	if functions := inventory.OfType(resources, inventory.Function); len(functions) == 1 {
		return functions[0], nil
	}
	if len(runnable) == 1 {
		return runnable[0], nil
	}
	var paths []string
	for _, r := range runnable {
		paths = append(paths, r.Path)
	}
	return inventory.Resource{}, fmt.Errorf("name the %s to invoke: %s", what, strings.Join(paths, ", "))
}

// Named returns what an ARN or a function's name stands for, outside any stack.
func Named(name string) (inventory.Resource, error) {
	parsed, _ := arn.Parse(name)
	switch parsed.Service {
	case "", "lambda":
		return inventory.Outside(inventory.Function, name), nil
	case "states":
		return inventory.Outside(inventory.StateMachine, name), nil
	}
	return inventory.Resource{}, fmt.Errorf("%s is not a function or a state machine; skiff invokes nothing else", name)
}

// Run invokes a target, between an InvokeStart and an InvokeEnd event. A
// function that fails, or an execution, gives both its answer and an error.
func Run(
	ctx context.Context,
	cfg aws.Config,
	events *telemetry.Stream,
	target inventory.Resource,
	r Request,
) (*telemetry.Invocation, error) {
	event := telemetry.Event{Type: telemetry.InvokeStart, Resource: target.Path, ResourceType: target.Type}
	events.Emit(event)
	began := time.Now()
	var err error
	if target.Type == inventory.Function {
		event.Invocation, err = runFunction(ctx, cfg, target, r)
	} else {
		event.Invocation, err = newMachine(cfg, events, target).run(ctx, r)
	}
	event.Type = telemetry.InvokeEnd
	event.Duration = time.Since(began)
	switch {
	case err == nil:
		event.Status = telemetry.Succeeded
	case ctx.Err() != nil:
		err = fmt.Errorf("interrupted; %s may still be running", target.Path)
		event.Status = telemetry.Abandoned
	default:
		err = fmt.Errorf("%s: %w", target.Path, err)
		event.Status = telemetry.Failed
		event.Error = err.Error()
	}
	events.Emit(event)
	return event.Invocation, err
}

// CheckEvent says what is wrong with an event, without quoting it.
func CheckEvent(event string) error {
	if len(event) > MaxEvent {
		return errors.New("the event is larger than 6 MB, which is Lambda's limit")
	}
	err := json.Unmarshal([]byte(event), new(json.RawMessage))
	if mistake, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + strings.Count(event[:max(mistake.Offset-1, 0)], "\n")
		return fmt.Errorf("line %d: the event is not valid JSON: %w", line, err)
	}
	return err
}

// fill sets the fields of a call from the request's parameters, in any letter case.
func (r Request) fill(fields map[string]**string) error {
	known := slices.Sorted(maps.Keys(fields))
	for _, name := range slices.Sorted(maps.Keys(r.Parameters)) {
		i := slices.IndexFunc(known, func(field string) bool { return strings.EqualFold(field, name) })
		if i < 0 {
			return fmt.Errorf("the call has no parameter %s%s; it takes %s",
				name, suggest.Hint(name, known), strings.Join(known, ", "))
		}
		*fields[known[i]] = aws.String(r.Parameters[name])
	}
	return nil
}
