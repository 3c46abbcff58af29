package sandbox_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
)

func TestLogs(t *testing.T) {
	f := open(t, "")
	client := cloudwatchlogs.NewFromConfig(f.config)
	in := &cloudwatchlogs.FilterLogEventsInput{LogGroupName: new("g"), FilterPattern: new("ERROR")}
	f.contains(refusal(client.FilterLogEvents(t.Context(), in)), "ResourceNotFoundException")
	f.AddLog("g", "fine")
	f.AddLog("g", "ERROR here")
	equal(f, *must(client.FilterLogEvents(t.Context(), in)).Events[0].Message, "ERROR here")
}
