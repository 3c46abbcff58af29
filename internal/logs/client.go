package logs

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"skiff/internal/awsclient"
)

// A Client is CloudWatch Logs.
type Client interface {
	cloudwatchlogs.FilterLogEventsAPIClient
	// LiveTail passes on the new entries of groups, until the session or ctx ends.
	LiveTail(ctx context.Context, groups []string, filter string, receive func([]Entry)) error
}

type client struct {
	*cloudwatchlogs.Client
	cfg aws.Config
}

// NewClient returns the client of an account and a region.
func NewClient(cfg aws.Config) Client {
	return client{cloudwatchlogs.NewFromConfig(cfg, func(o *cloudwatchlogs.Options) {
		if o.BaseEndpoint != nil {
			o.APIOptions = append(o.APIOptions, awsclient.KeepHost)
		}
	}), cfg}
}

func (c client) LiveTail(ctx context.Context, groups []string, filter string, receive func([]Entry)) error {
	prefix, err := c.arnPrefix(ctx)
	if err != nil {
		return fmt.Errorf("find the account: %w", err)
	}
	input := &cloudwatchlogs.StartLiveTailInput{}
	for _, name := range groups {
		input.LogGroupIdentifiers = append(input.LogGroupIdentifiers, prefix+name)
	}
	if filter != "" {
		input.LogEventFilterPattern = &filter
	}
	session, err := c.StartLiveTail(ctx, input)
	if err != nil {
		return err
	}
	stream := session.GetStream()
	defer stream.Close()
	for event := range stream.Events() {
		if update, ok := event.(*types.StartLiveTailResponseStreamMemberSessionUpdate); ok {
			receive(tailed(update.Value.SessionResults))
		}
	}
	if awsclient.Is(stream.Err(), "SessionTimeoutException") {
		return nil
	}
	return stream.Err()
}

// arnPrefix returns what comes before a log group's name in its ARN.
func (c client) arnPrefix(ctx context.Context) (string, error) {
	caller, err := sts.NewFromConfig(c.cfg).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return "", err
	}
	group, err := arn.Parse(aws.ToString(caller.Arn))
	group.Service = "logs"
	group.Region = c.cfg.Region
	group.Resource = "log-group:"
	return group.String(), err
}

func tailed(events []types.LiveTailSessionLogEvent) (entries []Entry) {
	for _, e := range events {
		// The group comes as its name, its ARN or account:name, and a name has no colon.
		group := aws.ToString(e.LogGroupIdentifier)
		entries = append(entries, Entry{
			Group:   group[strings.LastIndex(group, ":")+1:],
			Stream:  aws.ToString(e.LogStreamName),
			Message: aws.ToString(e.Message),
			Millis:  aws.ToInt64(e.Timestamp),
		})
	}
	return entries
}
