package stepfunctions

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/aws/smithy-go"

	"skiff/internal/sandbox/lambda"
	"skiff/internal/sandbox/wire"
)

const maxExecutions = 100

// executions are the newest standard ones. They are not saved, as they end with
// the process that runs them. Only a call that holds the account uses the list.
type executions struct {
	host      wire.Host
	functions *lambda.Runner
	list      []*execution
}

func (x *executions) prepare(r *wire.Region, m *stateMachine, name, input *string) (*execution, error) {
	r.Account.Changed = false
	name = cmp.Or(name, new(wire.RandomID(26)))
	input = cmp.Or(input, new("{}"))
	if len(*input) > maxData {
		return nil, wire.BadRequest("ValidationException", "The input must be at most %d bytes.", maxData)
	}
	if !json.Valid([]byte(*input)) {
		return nil, wire.BadRequest("InvalidExecutionInput", "Invalid State Machine Execution Input: it is not JSON")
	}
	states, err := statesOf(*m.Definition)
	if err != nil {
		return nil, err
	}
	arn := r.ARN("states", "execution:"+*m.Name+":"+*name)
	if m.Type == types.StateMachineTypeExpress {
		arn = r.ARN("states", "express:"+*m.Name+":"+*name+":"+wire.RandomID(26))
	}
	e := &execution{arn: arn, region: r.Name, states: states, functions: x.functions}
	e.description = sdk.DescribeExecutionOutput{
		ExecutionArn:    &arn,
		StateMachineArn: m.StateMachineArn,
		Name:            name,
		Input:           input,
		Status:          types.ExecutionStatusRunning,
		StartDate:       new(time.Now()),
	}
	return e, nil
}

func (x *executions) start(r *wire.Region, in *sdk.StartExecutionInput) (*sdk.StartExecutionOutput, error) {
	m, err := find(r, wire.Value(in.StateMachineArn))
	if err != nil {
		return nil, err
	}
	e, err := x.prepare(r, m, in.Name, in.Input)
	if err != nil {
		return nil, err
	}
	d := e.describe()
	if earlier, err := x.find(e.arn); err == nil {
		first := earlier.describe()
		if first.Status != types.ExecutionStatusRunning || *first.Input != *d.Input {
			return nil, wire.BadRequest("ExecutionAlreadyExists", "Execution Already Exists: '%s'", e.arn)
		}
		return &sdk.StartExecutionOutput{ExecutionArn: first.ExecutionArn, StartDate: first.StartDate}, nil
	}
	if m.Type != types.StateMachineTypeExpress {
		x.list = append(x.list[max(len(x.list)+1-maxExecutions, 0):], e)
	}
	x.host.Go(e.run)
	return &sdk.StartExecutionOutput{ExecutionArn: d.ExecutionArn, StartDate: d.StartDate}, nil
}

func (x *executions) startSync(r *wire.Region, in *sdk.StartSyncExecutionInput) (wire.Later, error) {
	m, err := find(r, wire.Value(in.StateMachineArn))
	if err != nil {
		return nil, err
	}
	if m.Type != types.StateMachineTypeExpress {
		const message = "This operation is not supported by this type of state machine"
		return nil, wire.BadRequest("StateMachineTypeNotSupported", message)
	}
	e, err := x.prepare(r, m, in.Name, in.Input)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (smithy.Serializable, error) {
		e.run(ctx)
		d := e.describe()
		return &sdk.StartSyncExecutionOutput{
			ExecutionArn:    d.ExecutionArn,
			StateMachineArn: d.StateMachineArn,
			Name:            d.Name,
			Status:          types.SyncExecutionStatus(d.Status),
			StartDate:       d.StartDate,
			StopDate:        d.StopDate,
			Input:           d.Input,
			Output:          d.Output,
			Error:           d.Error,
			Cause:           d.Cause,
		}, nil
	}, nil
}

func (x *executions) find(arn string) (*execution, error) {
	for _, e := range x.list {
		if e.arn == arn {
			return e, nil
		}
	}
	return nil, wire.BadRequest("ExecutionDoesNotExist", "Execution Does Not Exist: '%s'", arn)
}

func (x *executions) describe(_ *wire.Region, in *sdk.DescribeExecutionInput) (*sdk.DescribeExecutionOutput, error) {
	e, err := x.find(wire.Value(in.ExecutionArn))
	if err != nil {
		return nil, err
	}
	return e.describe(), nil
}

func (x *executions) history(_ *wire.Region, in *sdk.GetExecutionHistoryInput) (*sdk.GetExecutionHistoryOutput, error) {
	e, err := x.find(wire.Value(in.ExecutionArn))
	if err != nil {
		return nil, err
	}
	events := e.events()
	if in.ReverseOrder {
		slices.Reverse(events)
	}
	events, next := wire.Page(events, in.NextToken, int(cmp.Or(in.MaxResults, 100)))
	return &sdk.GetExecutionHistoryOutput{Events: events, NextToken: next}, nil
}
