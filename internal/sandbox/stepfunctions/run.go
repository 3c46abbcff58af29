package stepfunctions

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"skiff/internal/sandbox/lambda"
	"skiff/internal/sandbox/wire"
)

const maxData = 256 << 10

// An execution is a run of a state machine.
type execution struct {
	arn       string
	region    string
	states    []state
	functions *lambda.Runner

	mu          sync.Mutex
	description sdk.DescribeExecutionOutput
	history     []types.HistoryEvent
}

// A failure is what ends an execution early.
type failure struct{ name, cause string }

func (e *execution) run(ctx context.Context) {
	data := *e.description.Input
	e.record(types.HistoryEvent{
		Type:                         types.HistoryEventTypeExecutionStarted,
		ExecutionStartedEventDetails: &types.ExecutionStartedEventDetails{Input: new(data)},
	})
	for _, s := range e.states {
		e.record(types.HistoryEvent{
			Type:                     types.HistoryEventType(s.Type + "StateEntered"),
			StateEnteredEventDetails: &types.StateEnteredEventDetails{Name: &s.name, Input: new(data)},
		})
		var failed *failure
		data, failed = e.runState(ctx, s, data)
		if failed != nil {
			e.fail(failed)
			return
		}
		e.record(types.HistoryEvent{
			Type:                    types.HistoryEventType(s.Type + "StateExited"),
			StateExitedEventDetails: &types.StateExitedEventDetails{Name: &s.name, Output: new(data)},
		})
	}
	e.record(types.HistoryEvent{
		Type:                           types.HistoryEventTypeExecutionSucceeded,
		ExecutionSucceededEventDetails: &types.ExecutionSucceededEventDetails{Output: &data},
	})
}

func (e *execution) runState(ctx context.Context, s state, input string) (output string, failed *failure) {
	switch s.Type {
	case "Fail":
		return "", &failure{name: s.Error, cause: s.Cause}
	case "Task":
		return e.runTask(ctx, s, input)
	}
	return cmp.Or(string(s.Result), input), nil
}

func (e *execution) runTask(ctx context.Context, s state, input string) (output string, failed *failure) {
	function, event := s.call(input)
	result, err := e.functions.Invoke(ctx, e.region, function, []byte(event))
	output = string(result.Payload)
	switch {
	case err != nil:
		return "", &failure{name: "States.TaskFailed", cause: err.Error()}
	case result.Failed:
		var thrown struct{ ErrorType string }
		_ = json.Unmarshal(result.Payload, &thrown) // a runtime may send anything
		return "", &failure{name: cmp.Or(thrown.ErrorType, "Lambda.Unknown"), cause: output}
	case len(output) > maxData:
		return "", &failure{name: "States.DataLimitExceeded", cause: "The function's reply is larger than 256 KiB."}
	case s.Resource == lambdaInvoke && s.OutputPath != "$.Payload":
		return fmt.Sprintf(`{"ExecutedVersion":%q,"Payload":%s,"StatusCode":200}`, result.Version, output), nil
	}
	return output, nil
}

func (e *execution) fail(f *failure) {
	details := &types.ExecutionFailedEventDetails{Error: wire.Optional(f.name), Cause: wire.Optional(f.cause)}
	e.record(types.HistoryEvent{Type: types.HistoryEventTypeExecutionFailed, ExecutionFailedEventDetails: details})
}

// record adds to the history, and has the description follow it.
func (e *execution) record(event types.HistoryEvent) {
	e.mu.Lock()
	defer e.mu.Unlock()
	event.PreviousEventId = int64(len(e.history))
	event.Id = event.PreviousEventId + 1
	event.Timestamp = new(time.Now())
	e.history = append(e.history, event)
	d := &e.description
	if success := event.ExecutionSucceededEventDetails; success != nil {
		d.Status = types.ExecutionStatusSucceeded
		d.StopDate = event.Timestamp
		d.Output = success.Output
	}
	if failure := event.ExecutionFailedEventDetails; failure != nil {
		d.Status = types.ExecutionStatusFailed
		d.StopDate = event.Timestamp
		d.Error = failure.Error
		d.Cause = failure.Cause
	}
}

func (e *execution) describe() *sdk.DescribeExecutionOutput {
	e.mu.Lock()
	defer e.mu.Unlock()
	return new(e.description)
}

func (e *execution) events() []types.HistoryEvent {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.history)
}
