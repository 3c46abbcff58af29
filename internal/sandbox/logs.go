package sandbox

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/schemas"
)

func logService() service {
	return newService(rpcJSON, on(schemas.FilterLogEvents, (*region).filterLogEvents))
}

// filterLogEvents takes a pattern to be words that must all occur.
func (r *region) filterLogEvents(in *cloudwatchlogs.FilterLogEventsInput) (*cloudwatchlogs.FilterLogEventsOutput, error) {
	events, ok := r.account.Logs[value(cmp.Or(in.LogGroupName, in.LogGroupIdentifier))]
	if !ok {
		return nil, refuse(http.StatusBadRequest, "ResourceNotFoundException", "The specified log group does not exist.")
	}
	out, words := &cloudwatchlogs.FilterLogEventsOutput{}, strings.Fields(value(in.FilterPattern))
	for _, e := range events {
		lacks := func(word string) bool { return !strings.Contains(*e.Message, strings.Trim(word, `"`)) }
		if value(in.StartTime) <= *e.Timestamp && *e.Timestamp <= cmp.Or(value(in.EndTime), math.MaxInt64) && !slices.ContainsFunc(words, lacks) {
			out.Events = append(out.Events, e)
		}
	}
	out.Events, out.NextToken = page(out.Events, in.NextToken, int(cmp.Or(value(in.Limit), 10000)))
	return out, nil
}
