package inventory

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
)

// A LogGroup is one that a resource writes to.
type LogGroup struct {
	Name   string
	Path   string    // of the resource
	Active time.Time // when the resource was last changed or run, as far as is known
}

// Loggers returns the resources of the types that can have logs.
func Loggers(resources []Resource) []Resource {
	return OfType(resources, Function, StateMachine, restAPI, httpAPI)
}

// LogGroups returns where resources log to. With an error, it still returns what it found.
func LogGroups(ctx context.Context, cfg aws.Config, resources []Resource) ([]LogGroup, error) {
	c := newClients(cfg)
	return collect(Loggers(resources), func(r Resource) (groups []LogGroup, err error) {
		var names []string
		switch r.Type {
		case Function:
			return []LogGroup{c.functionLogs(ctx, r)}, nil
		case StateMachine:
			names, err = c.stateMachineLogs(ctx, r.ID)
		case restAPI:
			names, err = c.restLogs(ctx, r.ID)
		case httpAPI:
			names, err = c.httpLogs(ctx, r.ID)
		}
		for _, name := range names {
			if name != "" {
				groups = append(groups, LogGroup{Name: name, Path: r.Path})
			}
		}
		return groups, err
	})
}

// functionLogs falls back on Lambda's default, so that reading logs takes no permission on functions.
func (c clients) functionLogs(ctx context.Context, r Resource) LogGroup {
	group := LogGroup{Name: "/aws/lambda/" + r.ID, Path: r.Path}
	function, err := c.lambda.GetFunction(ctx, &lambda.GetFunctionInput{FunctionName: &r.ID})
	if err != nil || function.Configuration == nil {
		return group
	}
	settings := function.Configuration
	group.Active, _ = time.Parse("2006-01-02T15:04:05Z0700", aws.ToString(settings.LastModified))
	if settings.LoggingConfig != nil {
		group.Name = cmp.Or(aws.ToString(settings.LoggingConfig.LogGroup), group.Name)
	}
	return group
}

func (c clients) stateMachineLogs(ctx context.Context, arn string) (names []string, err error) {
	machine, err := c.sfn.DescribeStateMachine(ctx, &sfn.DescribeStateMachineInput{StateMachineArn: &arn})
	if err != nil || machine.LoggingConfiguration == nil {
		return nil, err
	}
	for _, destination := range machine.LoggingConfiguration.Destinations {
		if group := destination.CloudWatchLogsLogGroup; group != nil {
			names = append(names, groupName(group.LogGroupArn))
		}
	}
	return names, nil
}

func (c clients) restLogs(ctx context.Context, id string) (names []string, err error) {
	stages, err := c.rest.GetStages(ctx, &apigateway.GetStagesInput{RestApiId: &id})
	if err != nil {
		return nil, err
	}
	for _, stage := range stages.Item {
		if access := stage.AccessLogSettings; access != nil {
			names = append(names, groupName(access.DestinationArn))
		}
		for _, method := range stage.MethodSettings {
			if logs(aws.ToString(method.LoggingLevel)) {
				names = append(names, "API-Gateway-Execution-Logs_"+id+"/"+aws.ToString(stage.StageName))
				break
			}
		}
	}
	return names, nil
}

func (c clients) httpLogs(ctx context.Context, id string) (names []string, err error) {
	stages, err := c.httpStages(ctx, id)
	for _, stage := range stages {
		if access := stage.AccessLogSettings; access != nil {
			names = append(names, groupName(access.DestinationArn))
		}
		// Only a WebSocket API has a level.
		if routes := stage.DefaultRouteSettings; routes != nil && logs(string(routes.LoggingLevel)) {
			names = append(names, "/aws/apigateway/"+id+"/"+aws.ToString(stage.StageName))
		}
	}
	return names, err
}

func logs(level string) bool { return level != "" && level != "OFF" }

// groupName returns the name in a log group's ARN, or "" for another destination, such as Firehose.
func groupName(arn *string) string {
	_, name, _ := strings.Cut(aws.ToString(arn), ":log-group:")
	return strings.TrimSuffix(name, ":*")
}
