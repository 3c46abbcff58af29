package invoke

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"skiff/internal/awsclient"
	"skiff/internal/inventory"
	"skiff/telemetry"
)

const (
	longestExecution = 3 * time.Hour
	// longestUnseen is how long a new execution may not show yet, since reads lag behind.
	longestUnseen = time.Minute
)

// A machine is a state machine to run.
type machine struct {
	inventory.Resource
	api    *sfn.Client
	events *telemetry.Stream
}

func newMachine(cfg aws.Config, events *telemetry.Stream, target inventory.Resource) machine {
	return machine{target, sfn.NewFromConfig(cfg, func(o *sfn.Options) {
		if o.BaseEndpoint != nil {
			o.APIOptions = append(o.APIOptions, awsclient.KeepHost)
		}
	}), events}
}

func noRetry(o *sfn.Options) { o.Retryer = aws.NopRetryer{} }

func (m machine) run(ctx context.Context, r Request) (*telemetry.Invocation, error) {
	input := &sfn.StartExecutionInput{StateMachineArn: &m.ID, Input: &r.Event}
	if m.Alias != "" {
		input.StateMachineArn = aws.String(m.ID + ":" + m.Alias)
	}
	if err := r.fill(map[string]**string{"name": &input.Name, "traceHeader": &input.TraceHeader}); err != nil {
		return nil, err
	}
	described, err := m.api.DescribeStateMachine(ctx, &sfn.DescribeStateMachineInput{StateMachineArn: &m.ID})
	if err != nil {
		return nil, err
	}
	if described.Type == types.StateMachineTypeExpress {
		return m.runExpress(ctx, input)
	}
	started, err := m.api.StartExecution(ctx, input, noRetry)
	if err != nil {
		return nil, err
	}
	ended, err := m.await(ctx, started.ExecutionArn)
	if err != nil {
		return nil, fmt.Errorf("execution %s: %w", aws.ToString(started.ExecutionArn), err)
	}
	if m.Alias == "" {
		m.checkRevision(ctx, started.ExecutionArn, aws.ToString(described.RevisionId))
	}
	run := execution(started.ExecutionArn, ended.Output, ended.StartDate, ended.StopDate)
	if ended.Status == types.ExecutionStatusSucceeded {
		return run, nil
	}
	state := m.lastState(ctx, started.ExecutionArn)
	return run, executionFailure(string(ended.Status), state, ended.Error, ended.Cause)
}

// runExpress cannot name the state that failed, since an express execution has no history.
func (m machine) runExpress(ctx context.Context, in *sfn.StartExecutionInput) (*telemetry.Invocation, error) {
	ended, err := m.api.StartSyncExecution(ctx, &sfn.StartSyncExecutionInput{
		StateMachineArn: in.StateMachineArn,
		Input:           in.Input,
		Name:            in.Name,
		TraceHeader:     in.TraceHeader,
	}, noRetry)
	if err != nil {
		return nil, err
	}
	run := execution(ended.ExecutionArn, ended.Output, ended.StartDate, ended.StopDate)
	if ended.Status == types.SyncExecutionStatusSucceeded {
		return run, nil
	}
	return run, executionFailure(string(ended.Status), "", ended.Error, ended.Cause)
}

func (m machine) await(ctx context.Context, arn *string) (ended *sfn.DescribeExecutionOutput, err error) {
	began := time.Now()
	err = awsclient.Poll(ctx, "its end", longestExecution, func() (bool, error) {
		ended, err = m.api.DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: arn})
		if awsclient.Is(err, "ExecutionDoesNotExist") && time.Since(began) < longestUnseen {
			return false, nil
		}
		return err == nil && ended.Status != types.ExecutionStatusRunning, err
	})
	return ended, err
}

// checkRevision warns of an execution on an old definition, which Step
// Functions may start for a few seconds after an update.
func (m machine) checkRevision(ctx context.Context, arn *string, newest string) {
	ran, err := m.api.DescribeStateMachineForExecution(ctx, &sfn.DescribeStateMachineForExecutionInput{ExecutionArn: arn})
	if err == nil && aws.ToString(ran.RevisionId) != newest {
		m.events.Warnf("%s: Step Functions still ran the definition from before the last update; invoke it again", m.Path)
	}
}

// lastState returns the state in which an execution ended, or "" if the history does not tell.
func (m machine) lastState(ctx context.Context, arn *string) string {
	history, err := m.api.GetExecutionHistory(ctx, &sfn.GetExecutionHistoryInput{
		ExecutionArn:         arn,
		IncludeExecutionData: aws.Bool(false),
		MaxResults:           1000,
		ReverseOrder:         true,
	})
	if err != nil {
		return ""
	}
	// Parallel branches mix their events, so follow each event to the one that led to it.
	var previous int64
	for _, event := range history.Events {
		if previous != 0 && event.Id > previous {
			continue
		}
		if entered := event.StateEnteredEventDetails; entered != nil {
			return aws.ToString(entered.Name)
		}
		previous = event.PreviousEventId
	}
	return ""
}

func execution(arn, output *string, start, stop *time.Time) *telemetry.Invocation {
	run := &telemetry.Invocation{Execution: aws.ToString(arn), Reply: aws.ToString(output)}
	if start != nil && stop != nil {
		run.Duration = stop.Sub(*start)
	}
	return run
}

func executionFailure(status, state string, name, cause *string) error {
	what := "the execution " + strings.ToLower(strings.ReplaceAll(status, "_", " "))
	if state != "" {
		what += " in state " + state
	}
	return errors.New(labeled(what, describeFailure(aws.ToString(name), aws.ToString(cause))))
}
