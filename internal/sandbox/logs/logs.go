// Package logs is the sandbox's CloudWatch Logs.
package logs

import (
	"cmp"
	"math"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/schemas"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"skiff/internal/sandbox/wire"
)

// Service returns the service's routes and providers.
func Service() wire.Service {
	return wire.Service{
		Name:     "logs",
		Protocol: wire.RPCJSON,
		Router: wire.Operations{
			wire.On(schemas.FilterLogEvents, filterLogEvents),
			wire.On(schemas.DescribeLogGroups, describeLogGroups),
			wire.On(schemas.PutRetentionPolicy, putRetentionPolicy),
			wire.On(schemas.DeleteRetentionPolicy, deleteRetentionPolicy),
			wire.On(schemas.DeleteLogGroup, deleteLogGroup),
		},
		Providers: map[string]wire.Provider{
			"AWS::Logs::LogGroup": {Apply: applyGroup, Delete: removeGroup, Adopts: true},
		},
	}
}

func groups(a *wire.Account) wire.Table[[]types.FilteredLogEvent] {
	return wire.GlobalTable[[]types.FilteredLogEvent](a, "Logs")
}

func filterLogEvents(r *wire.Region, in *sdk.FilterLogEventsInput) (*sdk.FilterLogEventsOutput, error) {
	events, ok := groups(r.Account)[wire.Value(cmp.Or(in.LogGroupName, in.LogGroupIdentifier))]
	if !ok {
		return nil, groupNotFound()
	}
	filter, err := parsePattern(wire.Value(in.FilterPattern))
	if err != nil {
		return nil, err
	}
	start := wire.Value(in.StartTime)
	end := cmp.Or(wire.Value(in.EndTime), math.MaxInt64)
	var found []types.FilteredLogEvent
	for _, e := range events {
		if start <= *e.Timestamp && *e.Timestamp <= end && filter.matches(*e.Message) {
			found = append(found, e)
		}
	}
	found, next := wire.Page(found, in.NextToken, int(cmp.Or(wire.Value(in.Limit), 10000)))
	return &sdk.FilterLogEventsOutput{Events: found, NextToken: next}, nil
}
