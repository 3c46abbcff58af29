package logs

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/smithy-go/eventstream"
	"github.com/google/go-cmp/cmp"

	"skiff/internal/awsclient"
)

func TestLiveTailPassesOnEntriesWhileItsReplyIsOpen(t *testing.T) {
	const group = "arn:aws-cn:logs:cn-north-1:123456789012:log-group:/aws/lambda/a"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		if strings.Contains(string(request), "GetCallerIdentity") {
			fmt.Fprint(w, `<GetCallerIdentityResponse><GetCallerIdentityResult>
				<Arn>arn:aws-cn:iam::123456789012:user/me</Arn></GetCallerIdentityResult></GetCallerIdentityResponse>`)
			return
		}
		if !strings.Contains(string(request), `["`+group+`"]`) || !strings.Contains(string(request), `"ERROR"`) {
			t.Errorf("got %s, want the group's ARN and the filter", request)
		}
		sendEvent(t, w, "initial-response", "{}")
		sendEvent(t, w, "sessionUpdate", `{"sessionResults": [
			{"logGroupIdentifier": "123456789012:/aws/lambda/a", "logStreamName": "s", "message": "m", "timestamp": 7}]}`)
		<-r.Context().Done()
	}))
	defer server.Close()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL":            server.URL,
		"AWS_ACCESS_KEY_ID":           "test",
		"AWS_SECRET_ACCESS_KEY":       "test",
		"AWS_PROFILE":                 "",
		"AWS_CONFIG_FILE":             t.TempDir() + "/none",
		"AWS_SHARED_CREDENTIALS_FILE": t.TempDir() + "/none",
		"AWS_EC2_METADATA_DISABLED":   "true",
	} {
		t.Setenv(name, value)
	}
	cfg, err := awsclient.Load(t.Context(), awsclient.Options{Region: "cn-north-1"})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []Entry
	err = NewClient(cfg).LiveTail(ctx, []string{"/aws/lambda/a"}, "ERROR", func(entries []Entry) {
		got = entries
		cancel()
	})
	if diff := cmp.Diff([]Entry{{Group: "/aws/lambda/a", Stream: "s", Message: "m", Millis: 7}}, got); diff != "" {
		t.Errorf("entries, after error %v (-want +got):\n%s", err, diff)
	}
}

func sendEvent(t *testing.T, w http.ResponseWriter, kind, payload string) {
	message := eventstream.Message{Payload: []byte(payload)}
	message.Headers.Set(":message-type", eventstream.StringValue("event"))
	message.Headers.Set(":event-type", eventstream.StringValue(kind))
	message.Headers.Set(":content-type", eventstream.StringValue("application/json"))
	if err := eventstream.NewEncoder().Encode(w, message); err != nil {
		t.Error(err)
	}
	w.(http.Flusher).Flush()
}
